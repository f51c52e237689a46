cmake_minimum_required(VERSION 3.26)
project(gcnback LANGUAGES CXX)

option(GCNBACK_IN_PLACE "Put the extensions beside their sources, for development" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
if(NOT MSVC)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  # Folded constants and simulated floats must not depend on whether the host has an FMA.
  add_compile_options(-ffp-contract=off -fno-strict-aliasing -fwrapv)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_VERSION) # empty on free-threaded CPython
  set(abi USE_SABI ${SKBUILD_SABI_VERSION})
endif()

set(src ${CMAKE_CURRENT_SOURCE_DIR}/src)
set(core ${src}/gcnback/_core)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# The generators run while configuring, and again whenever one of their inputs changes. They leave
# an unchanged output untouched, so only the modules that a change reaches are built again.
file(GLOB_RECURSE tables CONFIGURE_DEPENDS ${core}/*.table ${core}/*.rules ${core}/meta/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
execute_process(
  COMMAND ${Python_EXECUTABLE} -B ${core}/meta ${generated} COMMAND_ERROR_IS_FATAL ANY)

set(directives language_level=3 cdivision=True infer_types=True freethreading_compatible=True
               autotestdict=False auto_pickle=False)
list(JOIN directives "," directives)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${core} ${core}/*.pyx)
foreach(module IN LISTS modules)
  cmake_path(GET module STEM stem)
  cmake_path(GET module PARENT_PATH folder)
  cmake_path(REMOVE_EXTENSION module OUTPUT_VARIABLE target)
  string(REPLACE "/" "." target ${target})
  set(cpp ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  add_custom_command(
    OUTPUT ${cpp} DEPENDS ${core}/${module} DEPFILE ${cpp}.dep COMMENT "Cython ${module}"
    COMMAND ${Python_EXECUTABLE} -m cython --cplus --depfile -X ${directives}
            -I ${src} -I ${generated} ${core}/${module} -o ${cpp})
  python_add_library(${target} MODULE ${cpp} WITH_SOABI ${abi})
  target_include_directories(${target} PRIVATE ${src} ${generated})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${stem})
  if(GCNBACK_IN_PLACE)
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${core}/${folder})
  else()
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY modules/${folder})
  endif()
  install(TARGETS ${target} DESTINATION gcnback/_core/${folder})
endforeach()

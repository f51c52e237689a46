cmake_minimum_required(VERSION 3.26)
project(gcnback LANGUAGES CXX)

option(GCNBACK_SANITIZE "Build with ASan and UBSan, and with coverage for the fuzzers" OFF)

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
  cmake_path(REMOVE_EXTENSION module OUTPUT_VARIABLE name)
  string(REPLACE "/" "." name ${name})
  set(cpp ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/${name}.linked.cpp)
  add_custom_command(
    OUTPUT ${cpp} DEPENDS ${core}/${module} DEPFILE ${cpp}.dep COMMENT "Cython ${module}"
    COMMAND ${Python_EXECUTABLE} -m cython --cplus --depfile -X ${directives}
            -I ${src} -I ${generated} ${core}/${module} -o ${cpp})
  add_custom_command(
    OUTPUT ${unit} DEPENDS ${cpp} ${core}/meta/link.py
    COMMAND ${Python_EXECUTABLE} -B ${core}/meta/link.py ${name} ${cpp} ${unit})
  list(APPEND units ${unit})
endforeach()

python_add_library(library MODULE ${units} WITH_SOABI ${abi})
target_include_directories(library PRIVATE ${src} ${generated})
target_compile_definitions(library PRIVATE PY_SSIZE_T_CLEAN CYTHON_COMPRESS_STRINGS=0)
# Parsing these takes as long as compiling the average module.
target_precompile_headers(
  library PRIVATE <Python.h> <algorithm> <atomic> <bit> <cmath> <ios> <mutex> <stdexcept>)

if(GCNBACK_SANITIZE) # needs clang, and the interpreter that tests/fuzz/build makes
  set(unchecked ${CMAKE_CURRENT_SOURCE_DIR}/tests/fuzz/unchecked.txt)
  target_compile_definitions(library PRIVATE GCNBACK_SANITIZE)
  target_compile_options(
    library PRIVATE -fsanitize=address,undefined,fuzzer-no-link -O1 -g1
    -fsanitize-ignorelist=${unchecked} -fsanitize-coverage-ignorelist=${unchecked})
endif()

install(TARGETS library DESTINATION gcnback/_core)

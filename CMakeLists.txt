cmake_minimum_required(VERSION 3.26)
project(gcnback LANGUAGES CXX)

option(GCNBACK_SANITIZE "Build with ASan and UBSan, and with coverage for the fuzzers" OFF)
include(CMakeDependentOption)
cmake_dependent_option(
  GCNBACK_TRAIN "Build twice, and optimize by a profile" ON
  "CMAKE_CXX_COMPILER_ID STREQUAL GNU;CMAKE_CXX_COMPILER_VERSION VERSION_GREATER 12;\
NOT CMAKE_CROSSCOMPILING;NOT SKBUILD_STATE STREQUAL editable" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
if(NOT MSVC)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  # Folded constants and simulated floats must not depend on whether the host has an FMA.
  add_compile_options(-ffp-contract=off -fno-strict-aliasing -fwrapv)
  add_compile_options(-Wno-deprecated-enum-enum-conversion) # Cython adds enumerators as it finds them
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

# One run of Cython for each folder, since it takes five times as long to start as for a module.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS ${core}/*.pyx)
file(GLOB_RECURSE declarations CONFIGURE_DEPENDS ${core}/*.pxd ${generated}/*.pxi)
list(TRANSFORM modules REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  set(translated ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(MAKE_DIRECTORY ${translated})
  file(GLOB sources ${folder}/*.pyx)
  list(TRANSFORM sources REPLACE ".*/(.*)pyx$" "${translated}/\\1cpp" OUTPUT_VARIABLE written)
  list(TRANSFORM written REPLACE "/([^/]*)$" ".\\1" OUTPUT_VARIABLE linked)
  add_custom_command(
    OUTPUT ${linked} DEPENDS ${sources} ${declarations} ${core}/meta/link.py
    COMMENT "Cython ${name}"
    COMMAND ${Python_EXECUTABLE} -m cython --cplus -X ${directives} -I ${src} -I ${generated}
            -o ${translated} ${sources}
    COMMAND ${Python_EXECUTABLE} -B ${core}/meta/link.py ${written})
  if(name STREQUAL "sim")
    set(simulator_units ${linked})
  else()
    list(APPEND compiler_units ${linked})
  endif()
endforeach()

function(add_core name)
  python_add_library(${name} MODULE ${ARGN} WITH_SOABI ${abi})
  target_include_directories(${name} PRIVATE ${src} ${generated})
  target_compile_definitions(${name} PRIVATE PY_SSIZE_T_CLEAN CYTHON_COMPRESS_STRINGS=0)
  # Parsing these takes as long as compiling the average module.
  target_precompile_headers(
    ${name} PRIVATE <Python.h> <algorithm> <atomic> <bit> <cmath> <ios> <mutex> <stdexcept>)
endfunction()

add_core(library ${compiler_units} ${simulator_units})

# A compile mostly starts with cold caches, where the layout of its code counts for much. So a first
# build counts the branches that typical input takes, and the second keeps the common paths together.
if(GCNBACK_TRAIN)
  set(counts ${CMAKE_CURRENT_BINARY_DIR}/counts)
  add_core(trainee ${compiler_units})
  # GCC knows a static function by its -dumpdir too, so both builds must have the same.
  target_compile_options(trainee PRIVATE -dumpdir ${counts}/ -fprofile-generate)
  target_link_options(trainee PRIVATE -fprofile-generate)
  add_custom_command(
    OUTPUT ${counts}.stamp DEPENDS trainee ${tables} COMMENT "Training"
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${counts}
    COMMAND ${Python_EXECUTABLE} -B ${core}/meta/training $<TARGET_FILE:trainee>
    COMMAND ${CMAKE_COMMAND} -E touch ${counts}.stamp)
  add_custom_target(training DEPENDS ${counts}.stamp)
  add_dependencies(library training)
  target_compile_options(
    library PRIVATE -dumpdir ${counts}/ -fbranch-probabilities -fprofile-values
    -fprofile-reorder-functions -fprofile-partial-training -Wno-missing-profile -flto)
  target_link_options(library PRIVATE -flto=auto)
endif()

if(GCNBACK_SANITIZE) # needs clang, and the interpreter that tests/fuzz/build makes
  set(unchecked ${CMAKE_CURRENT_SOURCE_DIR}/tests/fuzz/unchecked.txt)
  target_compile_definitions(library PRIVATE GCNBACK_SANITIZE)
  target_compile_options(
    library PRIVATE -fsanitize=address,undefined,fuzzer-no-link -O1 -g1
    -fsanitize-ignorelist=${unchecked} -fsanitize-coverage-ignorelist=${unchecked})
endif()

install(TARGETS library DESTINATION gcnback/_core)

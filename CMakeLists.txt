cmake_minimum_required(VERSION 3.26)
file(STRINGS src/gcnback/__init__.py version REGEX "^__version__ = ")
string(REGEX MATCH "[0-9]+(\\.[0-9]+)*" version "${version}")
project(gcnback VERSION ${version} DESCRIPTION "A fast compiler back end for AMD GPUs" LANGUAGES CXX)

# Under pip, it builds the Python extension and the C library. By itself, it builds only the latter.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(CheckIPOSupported)
include(CMakeDependentOption)
option(GCNBACK_SANITIZE "Build with ASan and UBSan, and with coverage for the fuzzers" OFF)
cmake_dependent_option(
  GCNBACK_OPTIMIZE "Optimize across modules, which makes every edit slow to link" ON
  "NOT SKBUILD_STATE STREQUAL editable;NOT GCNBACK_SANITIZE" OFF)
cmake_dependent_option(
  GCNBACK_TRAIN "Build twice, and optimize by a profile" ON
  "GCNBACK_OPTIMIZE;CMAKE_CXX_COMPILER_ID STREQUAL GNU;\
CMAKE_CXX_COMPILER_VERSION VERSION_GREATER 12;NOT CMAKE_CROSSCOMPILING" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT MSVC)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
  if(GCNBACK_OPTIMIZE)
    set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  endif()
  # Folded constants and simulated floats must not depend on whether the host has an FMA.
  add_compile_options(-ffp-contract=off -fno-strict-aliasing -fwrapv)
  # At -O0, GCC keeps what support/plain.hpp leaves unused, so the linker must be able to drop it.
  add_compile_options("$<$<NOT:$<CONFIG:Release>>:-ffunction-sections;-fdata-sections>")
  add_compile_options(-Wno-deprecated-enum-enum-conversion) # Cython adds enumerators as it finds them
endif()
if(GCNBACK_OPTIMIZE)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()
if(GCNBACK_SANITIZE) # needs clang, and the interpreter that tests/fuzz/build makes
  set(unchecked ${PROJECT_SOURCE_DIR}/tests/fuzz/unchecked.txt)
  add_compile_definitions(GCNBACK_SANITIZE)
  add_compile_options(
    -fsanitize=address,undefined,fuzzer-no-link -g1
    -fsanitize-ignorelist=${unchecked} -fsanitize-coverage-ignorelist=${unchecked})
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_VERSION) # empty on free-threaded CPython
  set(abi USE_SABI ${SKBUILD_SABI_VERSION})
endif()

# Lists the C++ units that Cython makes of the modules that the patterns match.
function(units_of result)
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  list(TRANSFORM modules REPLACE "^(.*)pyx$" "${PROJECT_BINARY_DIR}/\\1cpp")
  set(${result} ${modules} PARENT_SCOPE)
endfunction()

# One command serves all the modules of a folder, since Cython takes longer to start than to
# translate one. It writes only what an edit reaches, and only that is compiled again.
function(add_translation name folder)
  units_of(units ${folder}/*.pyx)
  add_custom_command(
    OUTPUT ${name}.stamp BYPRODUCTS ${units} ${ARGN} DEPENDS ${inputs}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Translating ${folder}"
    COMMAND ${Python_EXECUTABLE} -B -m tools.translate ${folder} ${PROJECT_BINARY_DIR}
    COMMAND ${CMAKE_COMMAND} -E touch ${PROJECT_BINARY_DIR}/${name}.stamp)
  add_custom_target(${name} DEPENDS ${name}.stamp)
endfunction()

set(core src/gcnback/_core)
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS
  ${core}/*.pyx ${core}/*.pxd ${core}/*.table ${core}/*.rules tests/probes/*.pyx tools/*.py)
set(version_file ${PROJECT_SOURCE_DIR}/src/gcnback/__init__.py)
list(APPEND inputs ${version_file})
# The build must know which headers the translation may write, so the generators run now too.
file(GLOB generators tools/generators/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generators} ${version_file})
execute_process(
  COMMAND ${Python_EXECUTABLE} -B -m tools.generators ${PROJECT_BINARY_DIR}/generated
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
file(GLOB generated_headers ${PROJECT_BINARY_DIR}/generated/*.hpp)
add_translation(translation ${core} ${generated_headers})

# The modules in python/ are the only ones that Python imports. The rest are plain C++.
units_of(python_units ${core}/python/*.pyx)
units_of(plain_units ${core}/*.pyx)
list(REMOVE_ITEM plain_units ${python_units})
foreach(unit IN LISTS plain_units)
  cmake_path(GET unit STEM stem)
  set_property(SOURCE ${unit} PROPERTY COMPILE_DEFINITIONS PyInit_${stem}=gcn_never_imported)
endforeach()

include_directories(src ${PROJECT_BINARY_DIR}/generated)
add_compile_definitions(PY_SSIZE_T_CLEAN CYTHON_COMPRESS_STRINGS=0 GCNBACK_BUILDING)

# Without this, a library exports parts of the C++ library that it instantiates, and the extension's
# own copy of the C interface could give way to a libgcnback of another release in the same process.
function(export_only target prefix)
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-exported_symbol,_${prefix}* LINKER:-dead_strip)
  elseif(NOT WIN32)
    set(script ${PROJECT_BINARY_DIR}/${target}.map)
    file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${prefix}*; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:--gc-sections)
  endif()
endfunction()

# An extension module of the plain units and some that face Python, compiled with these options.
function(add_extension name units)
  add_library(${name}_core OBJECT ${plain_units})
  target_include_directories(${name}_core SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
  target_compile_definitions(${name}_core PRIVATE Py_LIMITED_API=0x030B0000 CYTHON_NO_PYINIT_EXPORT)
  target_compile_options(${name}_core PUBLIC ${ARGN})
  target_precompile_headers(${name}_core PRIVATE ${core}/support/plain.hpp)
  add_dependencies(${name}_core translation)
  python_add_library(${name} MODULE ${units} WITH_SOABI ${abi})
  target_precompile_headers(${name} PRIVATE ${core}/python/startup.hpp)
  target_link_libraries(${name} PRIVATE ${name}_core)
  export_only(${name} PyInit_)
endfunction()

# A compile mostly starts with cold caches, where the layout of its code counts for much. So a first
# build counts the branches that typical input takes, and the second keeps the common paths together.
if(GCNBACK_TRAIN)
  set(counts ${PROJECT_BINARY_DIR}/counts)
  # GCC names a file of counts after its unit alone, and many units of different folders share a name.
  foreach(unit IN LISTS plain_units python_units)
    file(RELATIVE_PATH path ${PROJECT_BINARY_DIR}/${core} ${unit})
    string(REPLACE / - base ${path})
    set_property(SOURCE ${unit} PROPERTY COMPILE_OPTIONS -dumpbase ${base})
  endforeach()
  # GCC knows a static function by its -dumpdir too, so both builds must have the same.
  add_extension(trainee "${python_units}" -dumpdir ${counts}/ -fprofile-generate -fno-lto)
  target_link_options(trainee PRIVATE -fprofile-generate)
  add_custom_command(
    OUTPUT ${counts}.stamp DEPENDS trainee ${inputs} COMMENT "Training"
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${counts}
    COMMAND ${Python_EXECUTABLE} -B -m tools.training $<TARGET_FILE:trainee>
    COMMAND ${CMAKE_COMMAND} -E touch ${counts}.stamp)
  add_custom_target(training DEPENDS ${counts}.stamp)
  add_extension(
    library "${python_units}" -dumpdir ${counts}/ -fbranch-probabilities -fprofile-values
    -fprofile-reorder-functions -fprofile-partial-training -Wno-missing-profile)
  add_dependencies(library_core training)
else()
  add_extension(library "${python_units}")
endif()
if(SKBUILD)
  install(TARGETS library DESTINATION gcnback/_core)
else()
  set_target_properties(library PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# The C library is the same objects without Python's. The linker drops the simulator.
add_library(gcnback SHARED)
target_link_libraries(gcnback PRIVATE library_core)
export_only(gcnback gcnback_)
if(LINUX AND NOT GCNBACK_SANITIZE) # The program brings the sanitizers' runtime.
  target_link_options(gcnback PRIVATE LINKER:--no-undefined)
endif()
include(cmake/InstallLibrary.cmake)

# The tests build these for themselves: see tests/probes.
add_translation(probe_translation tests/probes)
add_dependencies(probe_translation translation)
add_custom_target(probes)
units_of(probe_units tests/probes/*.pyx)
foreach(unit IN LISTS probe_units)
  cmake_path(GET unit STEM stem)
  python_add_library(${stem} MODULE ${unit} WITH_SOABI ${abi})
  set_target_properties(${stem} PROPERTIES EXCLUDE_FROM_ALL ON)
  target_link_libraries(${stem} PRIVATE library_core)
  add_dependencies(${stem} probe_translation)
  add_dependencies(probes ${stem})
endforeach()

# cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH="$(python -m gcnback -prefix)"
cmake_minimum_required(VERSION 3.20)
project(gcnback_examples LANGUAGES C CXX)

find_package(gcnback 0.5 REQUIRED)
find_package(Threads REQUIRED)

add_executable(compile compile.c)
target_link_libraries(compile PRIVATE gcnback::gcnback)

add_executable(jit jit.cpp)
target_compile_features(jit PRIVATE cxx_std_17)
target_link_libraries(jit PRIVATE gcnback::gcnback Threads::Threads)

# The engine and its tests, cross-compiled for AArch64 and run under QEMU by `./dev test --arm`.
# They need only header libraries, so the build machine's packages serve.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(nnferry_arm LANGUAGES CXX)

set(root ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/compiler.cmake)

# All of /usr/include would bring in the build machine's C library too.
set(dependency_includes ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${dependency_includes})
foreach(library hwy fmt)
  file(CREATE_LINK /usr/include/${library} ${dependency_includes}/${library} SYMBOLIC)
endforeach()
include(${root}/cmake/kernels.cmake)

set(gtest /usr/src/googletest/googletest)
file(GLOB sources ${root}/src/graph/*.cpp ${root}/src/ops/*.cpp ${root}/src/passes/*.cpp ${root}/src/kernels/*.cpp
     ${root}/src/engine/*.cpp ${root}/src/engine/steps/*.cpp ${root}/tests/unit/engine_*_test.cpp)
list(FILTER sources EXCLUDE REGEX "/(zip|jpeg|regex|text_hash).cpp")
add_executable(engine_tests ${sources} ${kernel_objects} ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc)
target_include_directories(engine_tests PRIVATE ${root}/include ${root}/src)
target_include_directories(engine_tests SYSTEM PRIVATE ${dependency_includes} ${gtest} ${gtest}/include)
target_compile_options(engine_tests PRIVATE -O1)
target_link_options(engine_tests PRIVATE -static)

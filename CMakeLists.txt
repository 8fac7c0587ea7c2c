cmake_minimum_required(VERSION 3.22)
project(nnferry VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Shows, converts, checks and runs neural networks on the CPU")

option(NNFERRY_TESTS "Build the unit tests" ON)
option(NNFERRY_STATIC_COMMAND "Also link the command as one static binary" ON)
option(NNFERRY_STRICT "Treat warnings as errors" OFF)
set(NNFERRY_SANITIZERS "" CACHE STRING "What to pass to -fsanitize=")


include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/kernels.cmake)
include(cmake/schemas.cmake)
include(cmake/report.cmake)

# The library's code is compiled once, for the shared library, the static command and the unit tests.
# What every run needs is linked first. It then has the templates that all files share, and fills few pages.
set(library_sources "")
foreach(folder graph ops passes engine kernels formats)
  file(GLOB sources CONFIGURE_DEPENDS src/${folder}/*.cpp src/${folder}/steps/*.cpp)
  list(APPEND library_sources ${sources})
endforeach()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(APPEND library_sources ${sources})
list(REMOVE_DUPLICATES library_sources)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|kernels/simd)/")
add_library(nnferry_objects OBJECT ${library_sources} ${schema_sources})
target_include_directories(nnferry_objects PUBLIC include src)
target_include_directories(nnferry_objects SYSTEM PUBLIC ${generated_dir} ${dependency_includes})
target_compile_definitions(nnferry_objects PRIVATE NNFERRY_VERSION="${PROJECT_VERSION}")
set(library_objects $<TARGET_OBJECTS:nnferry_objects> ${kernel_objects})

# These loops run over every weight of a model.
set_source_files_properties(src/graph/conversion.cpp src/graph/region.cpp src/graph/wav.cpp
                            src/ops/elementwise.cpp src/ops/conv.cpp
                            src/engine/weights.cpp src/engine/steps/winograd.cpp PROPERTIES COMPILE_OPTIONS -O3)

# And these over every value that it computes from the samples. They must be free to select without branching.
set_source_files_properties(
  src/quantize/accuracy.cpp src/quantize/calibration.cpp src/quantize/derivatives.cpp src/quantize/fitting.cpp
  src/quantize/matrix.cpp src/quantize/patches.cpp src/quantize/sensitivity.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

add_library(nnferry SHARED ${library_objects})
set_target_properties(nnferry PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(nnferry PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(nnferry PUBLIC cxx_std_20)
target_link_libraries(nnferry PRIVATE ${shared_dependencies})
target_link_options(nnferry PRIVATE LINKER:--no-undefined,-Bsymbolic-functions)
# The names of its functions would add a sixth to its size. To profile, build RelWithDebInfo.
target_link_options(nnferry PRIVATE $<$<CONFIG:Release>:-s>)

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_library(command_objects OBJECT ${command_sources})
target_include_directories(command_objects PRIVATE include src/cli)
target_include_directories(command_objects SYSTEM PRIVATE ${dependency_includes})
target_compile_definitions(command_objects PRIVATE FMT_HEADER_ONLY)
target_compile_options(command_objects PRIVATE -O1)

add_executable(command $<TARGET_OBJECTS:command_objects>)
set_target_properties(command PROPERTIES OUTPUT_NAME nnferry)
target_link_libraries(command PRIVATE nnferry)
# Under these names the command takes the flags of TensorFlow's converters.
foreach(name tflite_convert toco)
  add_custom_command(TARGET command POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink nnferry $<TARGET_FILE_DIR:command>/${name})
endforeach()

if(NNFERRY_STATIC_COMMAND)
  add_executable(static_command $<TARGET_OBJECTS:command_objects> ${library_objects})
  set_target_properties(static_command PROPERTIES OUTPUT_NAME nnferry-static)
  target_link_libraries(static_command PRIVATE -static -s ${static_dependencies})
endif()

# Each binding is a folder that states its own targets and its own install component.
file(GLOB bindings CONFIGURE_DEPENDS bindings/*/CMakeLists.txt)
foreach(binding ${bindings})
  cmake_path(GET binding PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

include(cmake/install.cmake)
include(cmake/debian.cmake)

if(NNFERRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

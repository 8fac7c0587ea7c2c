add_executable(fuzz EXCLUDE_FROM_ALL main.cpp mutations.cpp second_opinion.cpp targets.cpp
                                     ${PROJECT_SOURCE_DIR}/bindings/nbg_parser/nbg_parser.cpp)
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/bindings/nbg_parser)
target_link_libraries(fuzz PRIVATE nnferry_objects ${kernel_objects} ${shared_dependencies})
# Other builds have the target only so that the linter knows how to compile it.
if(NOT NNFERRY_SANITIZERS MATCHES fuzzer)
  return()
endif()

target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
# Coverage of the mutations says nothing of the input.
set_source_files_properties(mutations.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/formats/tensorflow/checkpoint.cpp TARGET_DIRECTORY nnferry_objects
                            PROPERTIES COMPILE_DEFINITIONS FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)

# Each file in cases/TARGET was once a finding.
file(GLOB cases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cases cases/*/*)
foreach(case ${cases})
  cmake_path(GET case PARENT_PATH target)
  add_test(NAME Fuzz.${case} COMMAND fuzz --target=${target} ${CMAKE_CURRENT_SOURCE_DIR}/cases/${case})
  set_tests_properties(Fuzz.${case} PROPERTIES RESOURCE_LOCK fuzzed_model)
endforeach()

# Unlike the other bindings, this one is part of libnnferry.
add_library(ge_objects OBJECT buffer.cpp ge.cpp)
target_include_directories(ge_objects PUBLIC include)
target_link_libraries(ge_objects PRIVATE nnferry_objects)
target_sources(nnferry PRIVATE $<TARGET_OBJECTS:ge_objects>)
target_include_directories(nnferry PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

include(GNUInstallDirs)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT ge)

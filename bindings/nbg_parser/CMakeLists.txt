# This folder also builds on its own, with nothing but a C++ compiler, as for a board: cmake -S bindings/nbg_parser
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(nbg_parser LANGUAGES CXX)
  include(../../cmake/compiler.cmake)
endif()
include(GNUInstallDirs)

add_library(nbg_parser_objects OBJECT nbg_parser.cpp ../../src/formats/nbg/binary.cpp)
target_include_directories(nbg_parser_objects PRIVATE ../../src)
target_compile_options(nbg_parser_objects PRIVATE -fno-exceptions -fno-rtti)

add_library(nbg_parser SHARED $<TARGET_OBJECTS:nbg_parser_objects>)
target_link_options(nbg_parser PRIVATE LINKER:--no-undefined,--as-needed)
add_library(nbg_parser_static STATIC $<TARGET_OBJECTS:nbg_parser_objects>)
set_target_properties(nbg_parser_static PROPERTIES OUTPUT_NAME nbg_parser
                                                   ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

install(TARGETS nbg_parser nbg_parser_static COMPONENT nbg_parser)
install(FILES nbg_parser.h TYPE INCLUDE COMPONENT nbg_parser)

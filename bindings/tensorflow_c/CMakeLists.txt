# The release of TensorFlow whose behaviour is followed.
set(tensorflow_version 2.19.1)
include(GNUInstallDirs)
# A plain install leaves it out, as it would shadow TensorFlow's own.
set(component COMPONENT tensorflow_c EXCLUDE_FROM_ALL)

function(add_tensorflow_library target)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} SHARED ${ARGN} ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME tensorflow VERSION ${tensorflow_version} SOVERSION 2
                                             INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports})
  target_include_directories(${target} PUBLIC include)
  target_compile_definitions(${target} PRIVATE TENSORFLOW_VERSION="${tensorflow_version}-nnferry-${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE nnferry ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--no-undefined,--version-script=${exports})
endfunction()

add_tensorflow_library(tensorflow)

# Remote sessions load this module. Without gRPC, all else works.
find_library(SHARED_grpc grpc)
find_library(SHARED_gpr gpr)
if(SHARED_grpc AND SHARED_gpr)
  add_library(nnferry_grpc MODULE grpc/module.cpp)
  target_include_directories(nnferry_grpc PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(nnferry_grpc PRIVATE ${SHARED_grpc} ${SHARED_gpr})
  target_link_options(nnferry_grpc PRIVATE LINKER:--no-undefined)
  add_dependencies(tensorflow nnferry_grpc)
  install(TARGETS nnferry_grpc LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${component})
else()
  message(STATUS "No gRPC: libtensorflow will refuse remote sessions")
endif()

# For the tests: the binding alone under AddressSanitizer.
add_tensorflow_library(tensorflow_sanitized EXCLUDE_FROM_ALL)
set_target_properties(tensorflow_sanitized PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sanitized)
target_compile_options(tensorflow_sanitized PRIVATE -fsanitize=address -O0 -g1)
target_link_options(tensorflow_sanitized PRIVATE -fsanitize=address)

# Some programs link TensorFlow's second library too.
set(aliases libtensorflow_framework.so libtensorflow_framework.so.2)
foreach(alias ${aliases})
  add_custom_command(TARGET tensorflow POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink libtensorflow.so.2 $<TARGET_FILE_DIR:tensorflow>/${alias})
  install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${alias} TYPE LIB ${component})
endforeach()

# One file for the build tree, and one that holds wherever it is installed.
set(headers ${CMAKE_CURRENT_SOURCE_DIR}/include)
configure_file(tensorflow.pc.in ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/pkgconfig/tensorflow.pc @ONLY)
file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(headers "\${libdir}/${headers}")
configure_file(tensorflow.pc.in tensorflow.pc @ONLY)

install(TARGETS tensorflow ${component})
install(TARGETS nnferry LIBRARY ${component} NAMELINK_SKIP)
install(DIRECTORY include/ TYPE INCLUDE ${component})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tensorflow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${component})

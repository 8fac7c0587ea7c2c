# config.m4 builds the same sources for phpize and PIE.
find_program(PHP_CONFIG php-config)
if(NOT PHP_CONFIG OR CMAKE_CROSSCOMPILING)
  message(STATUS "No php-config for the target: the PHP extension is left out")
  return()
endif()
execute_process(COMMAND ${PHP_CONFIG} --include-dir OUTPUT_VARIABLE php OUTPUT_STRIP_TRAILING_WHITESPACE)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(php_extension MODULE ${sources})
set_target_properties(php_extension PROPERTIES PREFIX "" OUTPUT_NAME tensorflow
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/php)
# The header in stub/ is PHP's own generator's work, so it is spared warnings as PHP's headers are.
target_include_directories(php_extension SYSTEM PRIVATE ${php} ${php}/main ${php}/Zend ${php}/TSRM stub)
target_link_libraries(php_extension PRIVATE tensorflow nnferry)
# Apache unloads and loads PHP's extensions at each restart, and protobuf's registry does not survive that.
target_link_options(php_extension PRIVATE LINKER:-z,nodelete)

# It needs the component tensorflow_c in the same prefix.
include(GNUInstallDirs)
set_target_properties(php_extension PROPERTIES INSTALL_RPATH $ORIGIN/..)
install(TARGETS php_extension DESTINATION ${CMAKE_INSTALL_LIBDIR}/php COMPONENT php EXCLUDE_FROM_ALL)

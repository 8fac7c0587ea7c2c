# Debian packages, which `./dev package` makes with CPack. Those that use TensorFlow's names stand apart.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The nnferry authors")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/arrange.cmake)
set(CPACK_NNFERRY_LIBDIR ${CMAKE_INSTALL_LIBDIR})
set(CPACK_COMPONENTS_ALL "")

# A package of these install components. Each further argument is a field of its control file, such as "DEPENDS=...".
# dpkg-shlibdeps adds the system's libraries to DEPENDS.
macro(add_debian_package name components description)
  string(TOUPPER ${name} key)
  foreach(component ${components})
    list(APPEND CPACK_COMPONENTS_ALL ${component})
    string(TOUPPER ${component} component_key)
    set(CPACK_COMPONENT_${component_key}_GROUP ${name})
  endforeach()
  set(CPACK_DEBIAN_${key}_PACKAGE_NAME ${name})
  set(CPACK_DEBIAN_${key}_DESCRIPTION "${description}")
  foreach(field ${ARGN})
    string(REGEX MATCH "^([A-Z_]+)=(.*)" field "${field}")
    set(CPACK_DEBIAN_${key}_PACKAGE_${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
  endforeach()
endmacro()

set(same "(= ${PROJECT_VERSION})")
add_debian_package(nnferry "nnferry;ge;samediff;nbg_parser" "The command, the libraries and their headers."
                   "SUGGESTS=libflatbuffers-dev")
add_debian_package(nnferry-old-converters old_converters "The command under the names tflite_convert and toco."
                   "DEPENDS=nnferry ${same}")
add_debian_package(nnferry-tensorflow-c tensorflow_c "The TensorFlow C API: libtensorflow.so.2 and its headers."
                   "DEPENDS=nnferry ${same}" "SUGGESTS=nnferry-grpc")

if(TARGET nnferry_grpc)
  install(TARGETS nnferry_grpc LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT debian_grpc EXCLUDE_FROM_ALL)
  add_debian_package(nnferry-grpc debian_grpc "Lets sessions of the TensorFlow C API run on a cluster."
                     "DEPENDS=nnferry-tensorflow-c ${same}")
endif()

if(TARGET php_extension)
  execute_process(COMMAND ${PHP_CONFIG} --extension-dir OUTPUT_VARIABLE php_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${PHP_CONFIG} --version OUTPUT_VARIABLE php_version)
  string(REGEX MATCH "^[0-9]+\\.[0-9]+" php_version ${php_version})
  cmake_path(GET php_folder FILENAME php_api)
  install(TARGETS php_extension DESTINATION ${php_folder} COMPONENT debian_php EXCLUDE_FROM_ALL)
  install(FILES ${CMAKE_CURRENT_LIST_DIR}/debian/tensorflow.ini DESTINATION /etc/php/${php_version}/mods-available
          COMPONENT debian_php EXCLUDE_FROM_ALL)
  add_debian_package(php-nnferry debian_php "The PHP extension tensorflow."
                     "DEPENDS=nnferry-tensorflow-c ${same}, php-common, phpapi-${php_api}")
  foreach(script conffiles postinst prerm postrm)
    configure_file(${CMAKE_CURRENT_LIST_DIR}/debian/${script}.in debian/php/${script} @ONLY)
    list(APPEND CPACK_DEBIAN_PHP-NNFERRY_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/php/${script})
  endforeach()
endif()

include(CPack)

# A plain install has the library, its headers and the command. The names of TensorFlow's converters would shadow
# TensorFlow's own, so they come only with `cmake --install build --component old_converters`.
include(GNUInstallDirs)

file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(command PROPERTIES INSTALL_RPATH "$ORIGIN/${library_from_command}")

install(TARGETS nnferry EXPORT nnferry COMPONENT nnferry INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS command COMPONENT nnferry)
install(DIRECTORY include/nnferry TYPE INCLUDE COMPONENT nnferry)
install(EXPORT nnferry FILE nnferry-config.cmake NAMESPACE nnferry:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/nnferry
        COMPONENT nnferry)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(nnferry-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/nnferry-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/nnferry
        COMPONENT nnferry)

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/nnferry.pc.in nnferry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/nnferry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT nnferry)

# The command prints these itself, from the declarations of its flags.
function(install_generated kind destination)
  cmake_path(GET destination PARENT_PATH folder)
  cmake_path(GET destination FILENAME name)
  add_custom_command(TARGET command POST_BUILD VERBATIM
                     COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:command> generate ${kind} > ${generated_dir}/nnferry.${kind})
  install(FILES ${generated_dir}/nnferry.${kind} DESTINATION ${folder} RENAME ${name} COMPONENT nnferry)
endfunction()

if(CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING)
  install_generated(man ${CMAKE_INSTALL_MANDIR}/man1/nnferry.1)
  install_generated(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/nnferry)
  install_generated(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_nnferry)
  install_generated(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/nnferry.fish)
endif()

foreach(name tflite_convert toco)
  install(FILES $<TARGET_FILE_DIR:command>/${name} TYPE BIN COMPONENT old_converters EXCLUDE_FROM_ALL)
endforeach()

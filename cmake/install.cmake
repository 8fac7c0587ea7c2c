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

foreach(name tflite_convert toco)
  install(FILES $<TARGET_FILE_DIR:command>/${name} TYPE BIN COMPONENT old_converters EXCLUDE_FROM_ALL)
endforeach()

# Headers alone, generated from the schemas that the library reads with. They need nothing but FlatBuffers.
list(FILTER samediff_headers EXCLUDE REGEX "graph_generated.h$")

include(GNUInstallDirs)
install(FILES ${samediff_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/nnferry/samediff COMPONENT samediff)

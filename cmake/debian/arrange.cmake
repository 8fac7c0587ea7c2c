# CPack runs this between installing the components, each into the folder of its package, and packing them.
set(staged ${CPACK_TEMPORARY_DIRECTORY})

# The component tensorflow_c can be installed alone, but no two packages may hold the same file.
file(GLOB repeated ${staged}/nnferry-tensorflow-c/usr/${CPACK_NNFERRY_LIBDIR}/libnnferry*)
file(REMOVE ${repeated})

file(RENAME ${staged}/nnferry/usr/share/zsh/site-functions ${staged}/nnferry/usr/share/zsh/vendor-completions)

file(GLOB packages RELATIVE ${staged} ${staged}/*)
foreach(package ${packages})
  configure_file(${CMAKE_CURRENT_LIST_DIR}/../../LICENSE ${staged}/${package}/usr/share/doc/${package}/copyright COPYONLY)
endforeach()

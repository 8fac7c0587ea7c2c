# All libraries come as the distribution's packages; ./dev installs them.
find_package(Threads REQUIRED)
find_package(Protobuf REQUIRED)
find_program(FLATC flatc REQUIRED)

set(dependency_includes "")
foreach(header flatbuffers/flatbuffers.h hwy/highway.h fmt/core.h CLI/CLI.hpp nlohmann/json.hpp minizip/unzip.h
               stb/stb_image.h farmhash.h re2/re2.h jpeglib.h)
  string(MAKE_C_IDENTIFIER "INCLUDE_${header}" variable)
  find_path(${variable} ${header} REQUIRED)
  list(APPEND dependency_includes ${${variable}})
endforeach()
list(REMOVE_DUPLICATES dependency_includes)

set(shared_dependencies Threads::Threads)
set(static_dependencies Threads::Threads)
set(linked protobuf minizip z stb farmhash re2 jpeg)
if(NNFERRY_SANITIZERS)
  list(APPEND linked hwy)  # for its assertions, which a sanitizer turns on
endif()
foreach(name ${linked})
  find_library(SHARED_${name} ${name} REQUIRED)
  list(APPEND shared_dependencies ${SHARED_${name}})
  if(NNFERRY_STATIC_COMMAND)
    find_library(STATIC_${name} lib${name}.a REQUIRED)
    list(APPEND static_dependencies ${STATIC_${name}})
  endif()
endforeach()

# In the tree, the package appears in build/python, for the Python of .venv. For a wheel, scikit-build-core names the
# Python and installs the component `python`; see pyproject.toml.
if(NOT SKBUILD)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH "The Python to build the package for")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                RESULT_VARIABLE failure OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(failure AND NOT SKBUILD)
  message(STATUS "No nanobind for ${Python_EXECUTABLE}: the Python package is left out")
  return()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/nnferry)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# With a domain of its own, it shares no types or exception handlers with other nanobind modules, such as ONNX's.
nanobind_add_module(python_module NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN nnferry ${sources})
set_target_properties(python_module PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                               INSTALL_RPATH $ORIGIN/lib)
target_compile_definitions(python_module PRIVATE NNFERRY_VERSION="${PROJECT_VERSION}")
target_include_directories(python_module SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(python_module PRIVATE nnferry)

file(MAKE_DIRECTORY ${package}/bin ${package}/lib)
set(library libnnferry.so.${PROJECT_VERSION_MAJOR})
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${library} ${package}/lib/${library} SYMBOLIC)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/nnferry ${package}/bin/nnferry SYMBOLIC)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/nnferry CONFIGURE_DEPENDS nnferry/*.py nnferry/*.pyi nnferry/*.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/nnferry/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  set(component COMPONENT python)
  install(TARGETS python_module DESTINATION nnferry ${component})
  install(TARGETS command DESTINATION nnferry/bin ${component})
  # A wheel holds no links, so this is the file itself.
  install(PROGRAMS $<TARGET_FILE:nnferry> DESTINATION nnferry/lib RENAME $<TARGET_SONAME_FILE_NAME:nnferry> ${component})
  target_link_options(nnferry PRIVATE -s)

  # Two copies of libnnferry on one libprotobuf abort the process, so the package shares libtensorflow.so.2's copy, by
  # having the same name for it. Only with a libprotobuf of its own, from auditwheel, can it do without.
  set(NNFERRY_BUNDLED "" CACHE STRING "The Debian packages of the libraries, if auditwheel is to copy them in")
  if(NNFERRY_BUNDLED)
    set_target_properties(nnferry PROPERTIES OUTPUT_NAME nnferry_python)
  endif()
  separate_arguments(NNFERRY_BUNDLED)
  foreach(name ${NNFERRY_BUNDLED})
    file(REAL_PATH /usr/share/doc/${name}/copyright notice)
    install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME ${name} OPTIONAL ${component})
  endforeach()
  file(GLOB notice ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME nanobind ${component})
endif()

# The page that reports are made of, with the library that lays its graphs out, as one zip archive in C++ syntax.
if(CMAKE_SCRIPT_MODE_FILE)
  # The small build of dagre has lost the notices that its licences ask for, so they are taken from the readable one.
  file(READ ${dagre_dir}/dagre.js source)
  set(notices "")
  string(FIND "${source}" "Copyright" at)
  while(at GREATER -1)
    string(SUBSTRING "${source}" 0 ${at} before)
    string(FIND "${before}" "/*" start REVERSE)
    string(SUBSTRING "${source}" ${start} -1 source)
    string(FIND "${source}" "*/" end)
    string(SUBSTRING "${source}" 0 ${end} notice)
    string(APPEND notices "${notice}*/\n")
    string(SUBSTRING "${source}" ${end} -1 source)
    string(FIND "${source}" "Copyright" at)
  endwhile()
  file(READ ${dagre_dir}/dagre.min.js library)

  set(folder ${output}.files)
  file(REMOVE_RECURSE ${folder})
  file(COPY ${page_dir}/ DESTINATION ${folder})
  file(WRITE ${folder}/dagre.js "/* dagre, with graphlib and Lo-Dash. */\n${notices}${library}")
  file(GLOB names RELATIVE ${folder} ${folder}/*)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env TZ=UTC ${CMAKE_COMMAND} -E tar cf ${output}.zip --format=zip --mtime=2000-01-01 ${names}
                  WORKING_DIRECTORY ${folder} COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${output}.zip bytes HEX)
  string(REGEX REPLACE ".." "0x\\0," bytes ${bytes})
  file(WRITE ${output} ${bytes})
  return()
endif()

find_path(NNFERRY_DAGRE_DIR dagre.min.js PATHS /usr/lib/python3/dist-packages/xstatic/pkg/dagre/data
          NO_CMAKE_FIND_ROOT_PATH REQUIRED DOC "The folder with dagre.js and dagre.min.js (Debian: python3-xstatic-dagre)")
set(page_dir ${PROJECT_SOURCE_DIR}/src/report/page)
file(GLOB page_files CONFIGURE_DEPENDS ${page_dir}/*)
add_custom_command(
  OUTPUT ${generated_dir}/report_page.inc
  COMMAND ${CMAKE_COMMAND} -Dpage_dir=${page_dir} -Ddagre_dir=${NNFERRY_DAGRE_DIR} -Doutput=${generated_dir}/report_page.inc
          -P ${CMAKE_CURRENT_LIST_FILE}
  DEPENDS ${page_files} ${NNFERRY_DAGRE_DIR}/dagre.min.js ${CMAKE_CURRENT_LIST_FILE})
list(APPEND schema_sources ${generated_dir}/report_page.inc)

# Code generated from the formats' schemas.
set(generated_dir ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})

set(tflite_schema ${PROJECT_SOURCE_DIR}/src/formats/tflite/tflite.fbs)
add_custom_command(
  OUTPUT ${generated_dir}/tflite_generated.h ${generated_dir}/tflite_bfbs_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums --schema -b --bfbs-gen-embed --no-warnings -o ${generated_dir} ${tflite_schema}
  DEPENDS ${tflite_schema})

set(tflite_metadata_schema ${PROJECT_SOURCE_DIR}/src/formats/tflite/tflite_metadata.fbs)
add_custom_command(
  OUTPUT ${generated_dir}/tflite_metadata_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums --no-warnings -o ${generated_dir} ${tflite_metadata_schema}
  DEPENDS ${tflite_metadata_schema})

set(graphdef_dir ${PROJECT_SOURCE_DIR}/src/formats/tensorflow)
add_custom_command(
  OUTPUT ${generated_dir}/nnferry_graphdef.pb.h ${generated_dir}/nnferry_graphdef.pb.cc
  COMMAND protobuf::protoc --cpp_out=${generated_dir} -I${graphdef_dir} ${graphdef_dir}/nnferry_graphdef.proto
  DEPENDS ${graphdef_dir}/nnferry_graphdef.proto)
set_source_files_properties(${generated_dir}/nnferry_graphdef.pb.cc PROPERTIES COMPILE_OPTIONS -w)

set(schema_sources ${generated_dir}/tflite_generated.h ${generated_dir}/tflite_bfbs_generated.h
                   ${generated_dir}/tflite_metadata_generated.h
                   ${generated_dir}/nnferry_graphdef.pb.h ${generated_dir}/nnferry_graphdef.pb.cc)

set(master_dir ${PROJECT_SOURCE_DIR}/src/tensorflow)
add_custom_command(
  OUTPUT ${generated_dir}/nnferry_master.pb.h ${generated_dir}/nnferry_master.pb.cc
  COMMAND protobuf::protoc --cpp_out=${generated_dir} -I${master_dir} -I${graphdef_dir} ${master_dir}/nnferry_master.proto
  DEPENDS ${master_dir}/nnferry_master.proto ${graphdef_dir}/nnferry_graphdef.proto)
set_source_files_properties(${generated_dir}/nnferry_master.pb.cc PROPERTIES COMPILE_OPTIONS -w)
list(APPEND schema_sources ${generated_dir}/nnferry_master.pb.h ${generated_dir}/nnferry_master.pb.cc)

set(onnx_dir ${PROJECT_SOURCE_DIR}/src/formats/onnx)
add_custom_command(
  OUTPUT ${generated_dir}/nnferry_onnx.pb.h ${generated_dir}/nnferry_onnx.pb.cc
  COMMAND protobuf::protoc --cpp_out=${generated_dir} -I${onnx_dir} ${onnx_dir}/nnferry_onnx.proto
  DEPENDS ${onnx_dir}/nnferry_onnx.proto)
set_source_files_properties(${generated_dir}/nnferry_onnx.pb.cc PROPERTIES COMPILE_OPTIONS -w)
list(APPEND schema_sources ${generated_dir}/nnferry_onnx.pb.h ${generated_dir}/nnferry_onnx.pb.cc)

set(ge_dir ${PROJECT_SOURCE_DIR}/src/formats/ascend)
add_custom_command(
  OUTPUT ${generated_dir}/nnferry_ge.pb.h ${generated_dir}/nnferry_ge.pb.cc
  COMMAND protobuf::protoc --cpp_out=${generated_dir} -I${ge_dir} ${ge_dir}/nnferry_ge.proto
  DEPENDS ${ge_dir}/nnferry_ge.proto)
set_source_files_properties(${generated_dir}/nnferry_ge.pb.cc PROPERTIES COMPILE_OPTIONS -w)
list(APPEND schema_sources ${generated_dir}/nnferry_ge.pb.h ${generated_dir}/nnferry_ge.pb.cc)

# All but the last are public: see bindings/samediff.
set(samediff_schemas utils array variable graph)
list(TRANSFORM samediff_schemas REPLACE ".+" "${generated_dir}/nnferry/samediff/\\0_generated.h"
     OUTPUT_VARIABLE samediff_headers)
list(TRANSFORM samediff_schemas REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/formats/samediff/schema/\\0.fbs")
add_custom_command(
  OUTPUT ${samediff_headers}
  COMMAND ${FLATC} --cpp --no-warnings -o ${generated_dir}/nnferry/samediff ${samediff_schemas}
  DEPENDS ${samediff_schemas})
list(APPEND schema_sources ${samediff_headers})

// ND4J's types and arrays.
#pragma once

#include <nnferry/samediff/array_generated.h>

#include "formats/flat_vector.h"
#include "graph/type.h"

namespace nnferry::samediff {

/// Unknown for a type that nothing here holds.
DataType data_type(int64_t code);
/// Refuses a type that ND4J cannot load.
nd4j::graph::DType type_code(DataType dtype);

Tensor decode_array(const nd4j::graph::FlatArray& array);
flatbuffers::Offset<nd4j::graph::FlatArray> encode_array(flatbuffers::FlatBufferBuilder& out, const Tensor& tensor);

}  // namespace nnferry::samediff

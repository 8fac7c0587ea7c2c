// A TFLite or ONNX model inside a TensorFlow graph. It is one operation, and is lowered by its own format, so that it
// runs with the same kernels and results as it does alone.
#pragma once

#include "formats/format.h"
#include "formats/tensorflow/signature.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// The operator. Its attribute "value" has the bytes of the model's file.
inline constexpr std::string_view kEmbeddedModel = "NnferryModel";
const Signature& embedded_signature();

bool is_embeddable(std::string_view bytes);
/// A placeholder for each input, the model, and an Identity for each output.
pb::GraphDef embedding_graph(std::string_view bytes);

/// TensorFlow's operators and that one.
const Format& session_format();

}  // namespace nnferry::tensorflow

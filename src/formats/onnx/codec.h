// Between the bytes of an ONNX file and a graph of Foreign nodes, whose `version` is the opset of their domain.
#pragma once

#include "formats/format.h"

namespace nnferry::onnx {

/// Refuses a type that nnferry does not have.
DataType element_type(int64_t code);
/// Refuses a type that ONNX does not have.
int64_t element_code(DataType dtype);

/// The keys under which an annotation names the quantisation of a tensor.
inline constexpr std::string_view kScaleKey = "SCALE_TENSOR", kZeroPointKey = "ZERO_POINT_TENSOR";

/// The key under which the model's doc string is among its metadata.
inline constexpr std::string_view kDocKey = "(doc string)";

/// A body is closed. What it reads from the graphs around it are its last inputs, and the last inputs of its node, in
/// the same order for all bodies of the node. This attribute, which is in no file, has their number.
inline constexpr std::string_view kCaptured = "(captured)";
/// Ends the operator name of a node that calls a function. Its "body" takes the inputs that are not absent.
inline constexpr std::string_view kCallSuffix = "()";

/// A later opset may change what an operator means.
inline constexpr int kFirstOpset = 7, kOldestWrittenOpset = 11, kLastOpset = 29;

/// The default. Only quantising to 16 bits needs the next one, in which ONNX Runtime's optimiser breaks some int8
/// models. The operators that are written mean the same in all later opsets.
inline constexpr int kWrittenOpset = 20;

/// `folder` holds the external data, if there is any.
ModelFile decode(std::string_view bytes, const std::filesystem::path& folder);
/// For a graph from Export.
void encode(const ModelFile& file, const Sink& sink);

}  // namespace nnferry::onnx

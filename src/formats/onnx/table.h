// The operator table. To add an operator, add a row to the file of its family.
#pragma once

#include "formats/import.h"
#include "ops/idioms.h"

namespace nnferry::onnx {

using Translation = std::function<ValueId(Import&)>;

/// The types of its first operand for which ONNX Runtime has an operator. ONNX itself allows more.
enum class Kernels {
  Float32,
  Reals,    ///< And float64.
  Numbers,  ///< And int32 and int64, to which narrower integers are widened.
  Any,
};

struct Row {
  std::string name;
  Reader read;
  /// The core op that computes just the same from the same operands, if there is one. Such a row serves writing too.
  std::optional<Op> same_as;
  Kernels kernels = Kernels::Float32;

  Row(std::string name, Reader read);
  Row(std::string name, const Translation& read, std::optional<Op> same_as = {}, Kernels kernels = Kernels::Float32);
};
using Rows = std::vector<Row>;

Rows algebra_rows();
Rows elementwise_rows();
Rows indexing_rows();
Rows search_rows();
Rows attention_rows();
Rows control_rows();
Rows loss_rows();
Rows movement_rows();
Rows network_rows();
Rows normalization_rows();
Rows quantization_rows();
Rows recurrent_rows();
Rows quantized_operator_rows();
Rows reduction_rows();
Rows resize_rows();
Rows signal_rows();
Rows detection_rows();
Rows sampling_rows();
Rows shape_rows();
Rows text_rows();

const std::map<std::string, Row, std::less<>>& operator_table();

// What the families share.

inline const Encoding kInt32{DataType::Int32}, kInt64{DataType::Int64}, kFloat32{DataType::Float32};

inline int opset(const Import& n) { return n.op().version; }
// Attributes, with their defaults.
int64_t integer(Import& n, std::string_view name, int64_t absent);
/// Refuses any other value than 0 and 1, which some runtimes take as true and others as false.
bool flag(Import& n, std::string_view name, bool absent = false);
float real(Import& n, std::string_view name, float absent);
std::string text(Import& n, std::string_view name, const std::string& absent);
Ints integers(Import& n, std::string_view name, const Ints& absent = {});
/// The attribute "axis", counted from the front of input 0.
int axis_of(Import& n, int64_t absent);
/// A list that was an attribute, and is a constant input from the opset `since`. Empty if it is absent.
Ints moved_list(Import& n, std::string_view name, size_t input, int since);

/// The reader of all calls of a model's own functions.
ValueIds read_call(Import& n);
/// Of these sizes, with the strides, dilations and pads in the node's attributes.
Window explicit_window(Import& n, const Shape& sizes);
/// With the window and the groups in the node's attributes.
ValueId convolve(Import& n, ValueId x, ValueId weights, ValueId bias);
/// With the p in the node's attributes. `sum` adds up the powers.
ValueId lp_norm(Import& n, ValueId x, const std::function<ValueId(ValueId)>& sum);
ValueId average_pool(Import& n, ValueId x);
/// NumPy's matmul.
ValueId multiply_matrices(Builder& b, ValueId left, ValueId right);

}  // namespace nnferry::onnx

// The operator table. A row says how one TFLite operator is read, which core nodes it writes, and what its kernel in
// the runtime takes from which version on.
#pragma once

#include "formats/import.h"
#include "nnferry/tflite/types.h"
#include "ops/compose.h"
#include "tflite_generated.h"

namespace nnferry::tflite {

using Dtype = nnferry::DataType;  // In this namespace, DataType is the mapping of the public header.
using fb::Code;
using fb::Options;

class Export;

/// A type that a kernel takes, and the operator's first version to do so: `q8(2)`.
struct Takes {
  Dtype dtype;
  bool needs_scale = false;
  int version = 1;

  constexpr Takes operator()(int since) const { return {dtype, needs_scale, since}; }
};

// Short, so that a row fits on a line. Those with a q need a scale; the others take the type with or without one.
inline constexpr Takes f16{Dtype::Float16}, f32{Dtype::Float32}, f64{Dtype::Float64}, boolean{Dtype::Bool};
inline constexpr Takes i8{Dtype::Int8}, i16{Dtype::Int16}, i32{Dtype::Int32}, i64{Dtype::Int64};
inline constexpr Takes u8{Dtype::UInt8}, u16{Dtype::UInt16}, u32{Dtype::UInt32};
inline constexpr Takes text{Dtype::String};
inline constexpr Takes q4{Dtype::Int4, true}, q8{Dtype::Int8, true}, q16{Dtype::Int16, true}, qu8{Dtype::UInt8, true};

struct Kernel {
  std::vector<Takes> types;  ///< Of the operand that holds the data. The first that fits counts.
  int max_rank = kMaxRank;
  int version_above_rank_4 = 1;
};

/// Returns false for a node that is not for this row, and throws Unsupported for one that its kernel cannot compute.
using Writer = std::function<bool(Export&)>;

inline constexpr const char* kCustomPrefix = "CUSTOM:";
/// With its number, the name of a builtin operator that is newer than the schema.
inline constexpr const char* kUnknownPrefix = "BUILTIN_";
/// The one attribute of a custom operator: its options, as bytes that only its own row understands.
inline constexpr const char* kCustomOptions = "custom_options";

struct Row {
  Code code;
  Options options;
  Reader read;
  Writer write = {};  ///< Empty for an operator that is read as ops which other rows write.
  Kernel kernel = {};
  std::string custom_name = {};  ///< If the code is CUSTOM.

  std::string name() const { return code == Code::CUSTOM ? kCustomPrefix + custom_name : fb::EnumNameCode(code); }
};
using Rows = std::vector<Row>;

Rows convolution_rows();
Rows image_rows();
Rows signal_rows();
Rows detection_rows();
Rows elementwise_rows();
Rows recurrent_rows();
Rows reduction_rows();
Rows movement_rows();
Rows shape_rows();
Rows indexing_rows();
Rows search_rows();
Rows algebra_rows();
Rows custom_rows();
Rows control_rows();
Rows table_rows();

/// A node is written by the first row that takes it.
const Rows& all_rows();
const Row* find_row(std::string_view operator_name);

// What the readers share.

/// The same stored elements under another quantisation, or none.
ValueId reinterpret(Builder& b, ValueId x, const Quantization& quantization);
/// For operators that work on stored elements whatever their scale: `x` under the scale that the file declares.
ValueId as_declared(Import& in, ValueId x, size_t output = 0);
/// The result of arithmetic on real numbers, rounded to the encoding that the file declares.
ValueId computed(Import& in, Op op, ValueIds inputs);
/// `x` behind the fused activation of the node.
ValueId activated(Import& in, ValueId x);
/// What a fused activation does, if it is one that the kernels apply.
std::optional<Clamp> clamp_of(FusedActivationFunctionType activation);

// What readers and writers share.

/// Some kernels assume a scale and a zero point for their result. Refuses one that is more than a step off them.
void expect_assumed_scale(const Op& op, const Encoding& input, const Encoding& result);
/// Reads and writes padding and strides, and dilations if the operator has them.
Window read_window(Import& in, int rank, bool dilated);
Attributes window_attributes(const Window& window, bool dilated);

}  // namespace nnferry::tflite

// TFLite Micro's reference kernels. They ignore the versions of operators, and trust the shapes that the file states.
#include <algorithm>

#include "formats/tflite/runtime.h"
#include "formats/tflite/runtime_limit.h"

namespace nnferry::tflite {
namespace {

using enum nnferry::DataType;

struct Kernels {
  std::string_view operators;
  std::string_view types;  ///< Of the operand that holds the data. Empty for any.
  size_t operand = 0;
};

constexpr Kernels kKernels[] = {
    {"CEIL COS EXP FLOOR FLOOR_DIV FLOOR_MOD LOG NEG ROUND SIN SQRT CUMSUM CUSTOM:TFLite_Detection_PostProcess",
     "float32"},
    {"ARG_MAX ARG_MIN BATCH_TO_SPACE_ND DEPTH_TO_SPACE ELU GATHER GATHER_ND HARD_SWISH LOG_SOFTMAX MIRROR_PAD "
     "REDUCE_MAX REDUCE_MIN RESIZE_BILINEAR RSQRT SPACE_TO_BATCH_ND SPACE_TO_DEPTH SVDF",
     "float32 int8"},
    {"ABS AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED LEAKY_RELU LOGISTIC MAX_POOL_2D MEAN "
     "PRELU RELU RELU6 RESIZE_NEAREST_NEIGHBOR SOFTMAX SUM TANH TRANSPOSE UNIDIRECTIONAL_SEQUENCE_LSTM",
     "float32 int8 int16"},
    {"TRANSPOSE_CONV", "float32 int8 int16", 2},
    {"SELECT_V2", "float32 int8 int16", 1},
    {"ADD DIV MUL PAD PADV2 SQUARED_DIFFERENCE SUB", "float32 int8 int16 int32"},
    {"SLICE STRIDED_SLICE", "float32 int8 int16 int32 bool"},
    {"CONCATENATION", "float32 int8 int16 int32 int64 bool"},
    {"MAXIMUM MINIMUM", "float32 int8 int16 int32 int64"},
    {"EQUAL NOT_EQUAL", "float32 int8 int32 int64 bool"},
    {"GREATER GREATER_EQUAL LESS LESS_EQUAL", "float32 int8 int32 int64"},
    {"LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL", "bool"},
    {"CAST", "float32 int8 int16 int32 uint32 bool"},
    {"DEQUANTIZE", "int8 int16 uint8"},
    {"QUANTIZE", "float32 int8 int16 uint8"},
    {"FILL", "float32 int8 int32", 1},
    {"ASSIGN_VARIABLE BROADCAST_TO CALL_ONCE IF READ_VARIABLE RESHAPE SHAPE VAR_HANDLE WHILE", ""},
    {"CUSTOM:CIRCULAR_BUFFER CUSTOM:ethos-u CUSTOM:SignalDelay CUSTOM:SignalEnergy CUSTOM:SignalFftAutoScale "
     "CUSTOM:SignalFilterBank CUSTOM:SignalFilterBankLog CUSTOM:SignalFilterBankSpectralSubtraction "
     "CUSTOM:SignalFilterBankSquareRoot CUSTOM:SignalFramer CUSTOM:SignalIrfft CUSTOM:SignalOverlapAdd "
     "CUSTOM:SignalPCAN CUSTOM:SignalRfft CUSTOM:SignalStacker CUSTOM:SignalWindow",
     ""},
};

template <int kRank>
bool is_deeper(O o) {
  return o.rank() > kRank;
}

bool has_offset_weights(O o) {
  return std::ranges::any_of(o.input(1).quantization.zero_points, [](int64_t zero) { return zero != 0; });
}

bool is_plain_lstm(O o) {
  constexpr int kTanh = 4;
  constexpr std::array kPeepholesProjectionAndNorm{9, 10, 11, 16, 17, 20, 21, 22, 23};
  return o.option("fused_activation_function") == kTanh &&
         std::ranges::none_of(kPeepholesProjectionAndNorm, [&](int operand) { return o.has_input(operand); });
}

bool can_quantize(O o) {
  const DataType from = o.input().dtype, to = o.output().dtype;
  return (to != UInt8 || from == Int8) && (from != UInt8 || to == Int8);
}

// clang-format off
constexpr Limit kLimits[] = {
    {"CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED SVDF UNIDIRECTIONAL_SEQUENCE_LSTM", "with 8-bit weights on floats",
     [](O o) { return o.is_hybrid(); }},
    {"CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED", "with a zero point in its weights", has_offset_weights},
    {"FULLY_CONNECTED", "with int4 weights", [](O o) { return o.input(1).dtype == Int4; }},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", "other than a plain one", [](O o) { return !is_plain_lstm(o); }},
    {"RELU6", "to another scale", [](O o) { return o.rescales(); }},
    {"QUANTIZE", "between uint8 and other than int8", [](O o) { return !can_quantize(o); }},
    {"QUANTIZE DEQUANTIZE", "with a scale per channel",
     [](O o) { return o.input().quantization.per_channel() || o.output().quantization.per_channel(); }},
    {"CAST", "to int64, uint8 or bool", [](O o) { return !lists("float32 int8 int16 int32 uint32", to_string(o.output().dtype)); }},
    {"ABS ADD MUL SUB", "of small integers without a scale",
     [](O o) { return element_size(o.input().dtype) < 4 && !o.input().quantized(); }},
    {"ARG_MAX ARG_MIN", "to int64", [](O o) { return o.output().dtype != Int32; }},
    {"GATHER GATHER_ND", "by int64", [](O o) { return o.input(1).dtype != Int32; }},
    {"CONCATENATION", "of more than 10 parts", [](O o) { return o.input_count() > 10; }},
    {"PRELU STRIDED_SLICE", "of more than 4 axes", is_deeper<4>},
    {"TRANSPOSE BROADCAST_TO", "of more than 5 axes", is_deeper<5>},
};
// clang-format on

std::string lack(O o) {
  const std::string& name = o.op().operator_name;
  const auto* kernels = std::ranges::find_if(kKernels, [&](const Kernels& row) { return lists(row.operators, name); });
  if (kernels == std::end(kKernels)) return name;
  const std::string type = to_string(o.input(kernels->operand).dtype);
  if (!kernels->types.empty() && !lists(kernels->types, type)) return message("{} of {}", name, type);
  for (const Type* tensor : o.tensors()) {
    if (tensor->dtype == String) return message("{} of strings", name);
    if (tensor->ranked && !tensor->is_static()) return message("{} with sizes that only a run finds out", name);
  }
  if (is_deeper<6>(o)) return message("{} of more than 6 axes", name);
  const auto* limit = std::ranges::find_if(kLimits, [&](const Limit& row) { return row.hits(o); });
  return limit != std::end(kLimits) ? limit->describe(o) : "";
}

}  // namespace

std::string micro_obstacle(const Operation& operation) {
  const std::string missing = lack(operation);
  return missing.empty() ? "" : missing + " is not in TFLite Micro";
}

}  // namespace nnferry::tflite

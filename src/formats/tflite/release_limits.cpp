// What the kernels of old releases reject or get wrong, though they register the operator's version. Each row was found
// by running the releases: see tests/clients/old_runtimes.
#include <algorithm>

#include "formats/tflite/runtime.h"
#include "formats/tflite/runtime_limit.h"

namespace nnferry::tflite {
namespace {

using enum nnferry::DataType;
constexpr bool kFails = false, kSilent = true;

struct ReleaseLimit {
  Release since;
  bool is_silent;
  Limit limit;
};

bool is_quantized(O o) { return o.input().quantized(); }
bool rescales(O o) { return o.rescales(); }
bool has_deep_broadcast(O o) { return o.broadcasts() && o.rank() > 4; }
template <int kRank>
bool is_deeper(O o) {
  return o.rank() > kRank;
}
template <DataType kType>
bool takes(O o) {
  return o.input().dtype == kType;
}

bool shares_one_scale(O o) {
  return takes<Int8>(o) && !o.input(1).quantization.per_channel() && o.output().rank() == 4 && o.output().dims[3] != 1;
}

bool is_steep(O o) {
  const auto slope = o.op().attributes.find("alpha");
  return slope != o.op().attributes.end() && std::get<float>(slope->second) > 1;
}

/// Whether the last window may end before the input does. XNNPACK then took the padding for negative.
bool leaves_out_the_end(O o) {
  if (o.option("padding") != 0 || o.input(0).rank() != 4 || o.input(1).rank() != 4) return false;
  const Shape image = o.input(0).shape(), weights = o.input(1).shape();
  const auto falls_short = [&](int axis, std::string_view stride_name, std::string_view dilation_name) {
    const int64_t stride = o.option(stride_name), span = (weights[axis] - 1) * o.option(dilation_name) + 1;
    return stride > 0 && span < (image[axis] == kOpen ? stride : (image[axis] - 1) % stride + 1);
  };
  return weights[1] * weights[2] > 1 &&
         (falls_short(1, "stride_h", "dilation_h_factor") || falls_short(2, "stride_w", "dilation_w_factor"));
}

// clang-format off
constexpr ReleaseLimit kLimits[] = {
    {202, kSilent, {"CONV_2D", "in int8 with an activation", [](O o) { return takes<Int8>(o) && o.clamps(); }}},
    {203, kSilent, {"DEPTHWISE_CONV_2D", "in int8 with an activation", [](O o) { return takes<Int8>(o) && o.clamps(); }}},
    {202, kSilent, {"CONV_2D DEPTHWISE_CONV_2D", "in int8 with one scale for several channels", shares_one_scale}},
    {206, kSilent, {"CONV_2D", "with dilated 8-bit weights on floats", [](O o) { return o.is_hybrid() && o.dilates(); }}},
    {221, kSilent, {"CONV_2D DEPTHWISE_CONV_2D", "with SAME padding and strides past its window", leaves_out_the_end}},
    {115, kFails, {"DEPTHWISE_CONV_2D", "with 2 or 3 scales",
                   [](O o) { return o.input(1).quantization.per_channel() && o.input(1).quantization.scales.size() < 4; }}},
    {203, kFails, {"TRANSPOSE_CONV", "in int16", [](O o) { return o.input(2).dtype == Int16; }}},
    {114, kFails, {"TRANSPOSE_CONV", "in uint8", [](O o) { return o.input(2).dtype == UInt8; }}},
    {221, kSilent, {"CONV_3D_TRANSPOSE", "in its tuned kernel", is_deeper<0>}},
    {210, kSilent, {"FULLY_CONNECTED", "with a scale per channel",
                    [](O o) { return o.input(1).quantization.per_channel(); }}},
    {210, kSilent, {"FULLY_CONNECTED", "in int16", takes<Int16>}},
    {201, kFails, {"FULLY_CONNECTED", "in uint8 without a bias", [](O o) { return takes<UInt8>(o) && !o.has_input(2); }}},
    {219, kFails, {"FULLY_CONNECTED", "with int4 weights", [](O o) { return o.input(1).dtype == Int4; }}},
    {205, kSilent, {"RESIZE_BILINEAR", "in int8", takes<Int8>}},

    {204, kFails, {"ELU", "in int8", takes<Int8>}},
    {114, kFails, {"RELU_N1_TO_1", "quantised", is_quantized}},
    {201, kSilent, {"RELU6 RELU_N1_TO_1", "to another scale", rescales}},
    {205, kSilent, {"LOGISTIC TANH", "in int16", takes<Int16>}},
    {203, kFails, {"LEAKY_RELU PRELU", "in int8", takes<Int8>}},
    {203, kSilent, {"LEAKY_RELU PRELU", "in uint8", takes<UInt8>}},
    {115, kSilent, {"LEAKY_RELU", "with a slope above 1", is_steep}},
    {206, kSilent, {"LOG_SOFTMAX", "in int8", takes<Int8>}},

    {201, kSilent, {"MUL", "broadcasting in 8 bits", [](O o) { return is_quantized(o) && o.broadcasts(); }}},
    {215, kFails, {"ADD MUL SUB", "broadcasting over more than 4 axes", has_deep_broadcast}},
    {206, kFails, {"ADD", "in int64", takes<Int64>}},
    {114, kFails, {"EQUAL NOT_EQUAL", "of bool", takes<Bool>}},
    {205, kFails, {"CAST", "of int16", [](O o) { return takes<Int16>(o) || o.output().dtype == Int16; }}},
    {202, kFails, {"QUANTIZE", "from int16", takes<Int16>}},

    {201, kSilent, {"MEAN", "in int8", takes<Int8>}},
    {214, kSilent, {"SUM", "quantised", is_quantized}},
    {220, kSilent, {"SUM", "in int16", takes<Int16>}},
    {114, kSilent, {"ARG_MAX ARG_MIN", "(the shape of its result)", is_deeper<0>}},

    {204, kFails, {"UNIDIRECTIONAL_SEQUENCE_LSTM", "in integers", is_quantized}},
    {212, kSilent, {"UNIDIRECTIONAL_SEQUENCE_LSTM", "in 8 bits", is_quantized}},
    {115, kFails, {"UNIDIRECTIONAL_SEQUENCE_LSTM", "with 24 inputs", [](O o) { return o.input_count() > 20; }}},

    {114, kFails, {"CONCATENATION SUB", "over more than 4 axes", is_deeper<4>}},
    {203, kFails, {"MAXIMUM MINIMUM PRELU SOFTMAX", "over more than 4 axes", is_deeper<4>}},
    {210, kFails, {"SELECT_V2", "over more than 4 axes", is_deeper<4>}},
    {204, kFails, {"CONCATENATION", "of bool", takes<Bool>}},
    {202, kFails, {"STRIDED_SLICE", "of int16", takes<Int16>}},
    {201, kSilent, {"PAD PADV2", "in int8", takes<Int8>}},
};
// clang-format on

}  // namespace

std::vector<Need> needs_of(const Operation& operation) {
  std::vector<Need> needs;
  const Foreign& op = operation.op();
  if (Need need = need_of_version(op.operator_name, op.version); need.since > kOldestRelease) {
    needs.push_back(std::move(need));
  }
  for (const auto& [since, is_silent, limit] : kLimits) {
    if (limit.hits(operation)) needs.push_back({limit.describe(operation), since, is_silent});
  }
  return needs;
}

}  // namespace nnferry::tflite

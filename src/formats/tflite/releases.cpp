// The first release of TFLite to register each version of each operator, and from which on all do.
// tests/clients/old_runtimes holds this table against the releases themselves.
#include <algorithm>
#include <array>

#include "formats/tflite/runtime.h"

namespace nnferry::tflite {
namespace {

struct Registration {
  std::string_view name;
  std::array<int16_t, 14> since;  ///< From version 1 on.
};

// clang-format off
constexpr Registration kRegistrations[] = {
    {"ABS", {113, 204, 205, 206, 212}}, {"ADD", {113, 114, 204, 206, 213}}, {"ADD_N", {114}},
    {"ARG_MAX", {113, 114, 209}}, {"ARG_MIN", {113, 114, 209}}, {"ASSIGN_VARIABLE", {206}}, {"ATAN2", {210}},
    {"AVERAGE_POOL_2D", {113, 114, 203}}, {"BATCH_MATMUL", {203, 203, 204, 205}},
    {"BATCH_TO_SPACE_ND", {113, 114, 203, 213}}, {"BIDIRECTIONAL_SEQUENCE_LSTM", {113, 114, 114}},
    {"BIDIRECTIONAL_SEQUENCE_RNN", {113, 114, 204}}, {"BITCAST", {213}}, {"BITWISE_XOR", {213}},
    {"BROADCAST_ARGS", {207}}, {"BROADCAST_TO", {kLater, 205, 205}}, {"BUCKETIZE", {208}}, {"CALL_ONCE", {205}},
    {"CAST", {113, 207, 208, 209, 213, 215, 219, 221}}, {"CEIL", {114}}, {"COMPLEX_ABS", {205}},
    {"CONCATENATION", {113, 114, 203, 214, 221}}, {"CONV_2D", {113, 114, 114, 203, 204, 209, 212, 215}},
    {"CONV_3D", {205}}, {"CONV_3D_TRANSPOSE", {206}}, {"COS", {114}}, {"CUMSUM", {204}}, {"DENSIFY", {202}},
    {"DEPTHWISE_CONV_2D", {113, 113, 114, 203, 203, 204, 213}}, {"DEPTH_TO_SPACE", {201, 205}},
    {"DEQUANTIZE", {113, 113, 115, 115, 207, 218, 221}}, {"DILATE", {215}}, {"DIV", {113, 203}},
    {"DYNAMIC_UPDATE_SLICE", {209, 218, 219, 220, 221}}, {"ELU", {114}},
    {"EMBEDDING_LOOKUP", {113, 114, 114, 218, 221}}, {"EMBEDDING_LOOKUP_SPARSE", {113}},
    {"EQUAL", {113, 114, 203, 213, 221}}, {"EXP", {113, 213}}, {"EXPAND_DIMS", {113}}, {"FAKE_QUANT", {113, 113}},
    {"FILL", {113, 203, 205, 212}}, {"FLOOR", {113}}, {"FLOOR_DIV", {113, 114, 213}}, {"FLOOR_MOD", {113, 213}},
    {"FULLY_CONNECTED", {113, 113, 114, 114, 115, 201, 203, 203, 204, 213, 215, 217, 218, 221}},
    {"GATHER", {113, 114, 115, 204, 205, 213, 215}}, {"GATHER_ND", {114, 203, 205, 213, 216}}, {"GELU", {208, 209}},
    {"GREATER", {113, 114}}, {"GREATER_EQUAL", {113, 114, 213}}, {"HARD_SWISH", {115}}, {"HASHTABLE", {205}},
    {"HASHTABLE_FIND", {205}}, {"HASHTABLE_IMPORT", {205}}, {"HASHTABLE_LOOKUP", {113}}, {"HASHTABLE_SIZE", {205}},
    {"IF", {115}}, {"IMAG", {205}}, {"L2_NORMALIZATION", {113, 114}}, {"L2_POOL_2D", {113}}, {"LEAKY_RELU", {113, 203}},
    {"LESS", {113, 114, 213}}, {"LESS_EQUAL", {113, 114}}, {"LOCAL_RESPONSE_NORMALIZATION", {113}}, {"LOG", {113, 215}},
    {"LOGICAL_AND", {113}}, {"LOGICAL_NOT", {113}}, {"LOGICAL_OR", {113}}, {"LOGISTIC", {113, 114, 203}},
    {"LOG_SOFTMAX", {113, 114}}, {"LSH_PROJECTION", {113}}, {"LSTM", {113, 113, 114, 204}}, {"MATRIX_DIAG", {114}},
    {"MATRIX_SET_DIAG", {114}}, {"MAXIMUM", {113, 114, 203, 203}}, {"MAX_POOL_2D", {113, 114, 203}},
    {"MEAN", {113, 114, 204}}, {"MINIMUM", {113, 114, 203, 203}}, {"MIRROR_PAD", {113, 203, 213}},
    {"MUL", {113, 114, 115, 203, 206, 211, 213}}, {"MULTINOMIAL", {208}}, {"NEG", {113}},
    {"NON_MAX_SUPPRESSION_V4", {201}}, {"NON_MAX_SUPPRESSION_V5", {201}}, {"NOT_EQUAL", {113, 114, 203, 221}},
    {"ONE_HOT", {113}}, {"PACK", {113, 114, 203, 214}}, {"PAD", {113, 114, 204, 206, 220}},
    {"PADV2", {113, 114, 204, 206, 220}}, {"POW", {113}}, {"PRELU", {113}}, {"QUANTIZE", {114, 115, 207, 221}},
    {"RANDOM_STANDARD_NORMAL", {207}}, {"RANDOM_UNIFORM", {208}}, {"RANGE", {113, 214}}, {"RANK", {114}},
    {"READ_VARIABLE", {206}}, {"REAL", {205}}, {"REDUCE_ALL", {206}}, {"REDUCE_ANY", {113}},
    {"REDUCE_MAX", {113, 114, 205}}, {"REDUCE_MIN", {113, 114, 205}}, {"REDUCE_PROD", {113, 207}},
    {"REDUCE_WINDOW", {215}}, {"RELU", {113, 201, 205}}, {"RELU6", {113, 114, 205}}, {"RELU_0_TO_1", {210}},
    {"RELU_N1_TO_1", {113}}, {"RESHAPE", {113}}, {"RESIZE_BILINEAR", {113, 114, 202, 205}},
    {"RESIZE_NEAREST_NEIGHBOR", {113, 114, 203, 204}}, {"REVERSE_SEQUENCE", {114}}, {"REVERSE_V2", {114, 202, 205}},
    {"RFFT2D", {205}}, {"RIGHT_SHIFT", {213}}, {"RNN", {113, 114, 204}}, {"ROUND", {114}}, {"RSQRT", {113, 205, 215}},
    {"SCATTER_ND", {201}}, {"SEGMENT_SUM", {202}}, {"SELECT", {113, 114, 212, 214}}, {"SELECT_V2", {202, 214}},
    {"SHAPE", {113}}, {"SIGN", {211, 212}}, {"SIN", {113}}, {"SKIP_GRAM", {113}},
    {"SLICE", {113, 114, 114, 204, 205, 214, 221}}, {"SOFTMAX", {113, 114, 203}},
    {"SPACE_TO_BATCH_ND", {113, 114, 203, 213}}, {"SPACE_TO_DEPTH", {113, 114}}, {"SPARSE_TO_DENSE", {113, 114, 115}},
    {"SPLIT", {113, 114, 114, 203}}, {"SPLIT_V", {113, 203}}, {"SQRT", {113, 221}}, {"SQUARE", {113}},
    {"SQUARED_DIFFERENCE", {113, 205}}, {"SQUEEZE", {113, 205}}, {"STABLEHLO_ADD", {216}}, {"STABLEHLO_AND", {218}},
    {"STABLEHLO_CASE", {219}}, {"STABLEHLO_COMPOSITE", {218}}, {"STABLEHLO_GATHER", {216}},
    {"STABLEHLO_MAXIMUM", {216}}, {"STABLEHLO_MINIMUM", {216}}, {"STABLEHLO_MULTIPLY", {216}}, {"STABLEHLO_PAD", {216}},
    {"STABLEHLO_REDUCE_WINDOW", {216}}, {"STABLEHLO_RNG_BIT_GENERATOR", {215}}, {"STABLEHLO_SCATTER", {215}},
    {"STABLEHLO_SHIFT_LEFT", {218}}, {"STRIDED_SLICE", {113, 114, 201, 202, 205, 206, 214, 214}},
    {"SUB", {113, 114, 203, 204, 204}}, {"SUM", {113, 115}}, {"SVDF", {113, 114, 203, 204}}, {"TANH", {113, 114, 203}},
    {"TILE", {113, 202, 208}}, {"TOPK_V2", {113, 114, 213}}, {"TRANSPOSE", {113, 114, 115, 203, 204, 212, 220}},
    {"TRANSPOSE_CONV", {113, 202, 203, 212, 215}}, {"UNIDIRECTIONAL_SEQUENCE_LSTM", {113, 114, 204, 212}},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", {113, 114, 204}}, {"UNIQUE", {114}}, {"UNPACK", {113, 114, 202, 203}},
    {"UNSORTED_SEGMENT_MAX", {210}}, {"UNSORTED_SEGMENT_MIN", {211}}, {"UNSORTED_SEGMENT_PROD", {210}},
    {"UNSORTED_SEGMENT_SUM", {210}}, {"VAR_HANDLE", {206}}, {"WHERE", {114, 208}}, {"WHILE", {115}},
    {"ZEROS_LIKE", {113}},
    {"CUSTOM:AudioSpectrogram", {113}}, {"CUSTOM:Mfcc", {113}}, {"CUSTOM:TFLite_Detection_PostProcess", {113}},
};
// clang-format on

}  // namespace

Need need_of_version(const std::string& operator_name, int version) {
  const auto* row = std::ranges::find(kRegistrations, operator_name, &Registration::name);
  if (row == std::end(kRegistrations)) return {operator_name, kLater};
  const bool is_listed = version >= 1 && version <= std::ssize(row->since) && row->since[version - 1] != 0;
  const Release since = is_listed ? row->since[version - 1] : kLater;
  return {since == row->since[0] ? operator_name : message("{} version {}", operator_name, version), since};
}

}  // namespace nnferry::tflite

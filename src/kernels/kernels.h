// SIMD loops over pointers and sizes. Each is written once, in simd/, and compiled once per instruction set.
// None reads or writes outside the arrays that it is given. 8-bit activations are always unsigned.
// Strides are in bytes. This header holds no code, since each instruction set would make its own copy of it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nnferry::kernels {

enum class Activation { None, PRelu, HardSwish, Sigmoid, Silu, Gelu, Tanh, Exp, Abs, Neg, Sqrt, Rsqrt };

/// (stored + offset) * scale.
struct Affine {
  float scale, offset;
};

/// What happens to a result between the registers and memory.
///
///   float:  clamp(activation(result + residual))
///   8-bit:  q = clamp(round(result + zero_point)), where the result is in steps of the output already;
///           with a residual, then  clamp(round(q * own_scale + residual * residual_scale + offset)).
struct Epilogue {
  Activation activation;
  const float* slopes;  ///< Of PRelu, per channel.
  float low, high, zero_point;
  struct {
    float own_scale, residual_scale, offset, low, high;
  } sum;
};

/// Where the results of a run of pixels go.
struct Target {
  std::byte* output;
  int64_t output_pixel;
  const std::byte* residual;  ///< Or null.
  int64_t residual_pixel;
  const Epilogue* epilogue;
};

/// Per-channel operands of a product. These arrays, and slopes, may be read up to a whole vector past their end.
struct Channels {
  const void* bias;     ///< float, or int32 for 8-bit products.
  const float* scales;  ///< From an 8-bit product to steps of the output.
};

/// The left factor of a matrix product: for each pixel, `depth` elements at each of some offsets from its address.
/// Pixel i is at origin + (i / width) * row + (i % width) * pixel.
struct Patches {
  const std::byte* origin;
  int64_t count, width, pixel, row;
  const int64_t* taps;
  int64_t tap_count;
  int64_t depth;  ///< An 8-bit product reads on to a multiple of 4.
};

/// Patches times a panel of weights, packed as [tap][depth / group][column][group], with the columns padded to whole
/// vectors. For 8 bits a group is 4. For floats it is `fold`.
struct MatrixProduct {
  Patches patches;
  const std::byte* weights;
  int64_t first_channel, columns;
  /// 1, or 2 or 4 for a narrow float panel: each column then has that many lanes, which share out a depth that they
  /// divide, and the panel is 1 or 3 vectors wide.
  int fold;
  const int32_t* pixel_bias;  ///< For 8-bit weights with a zero point, else null.
  Channels channels;
  Target target;  ///< Of channel 0.
};

/// One output row of a float depthwise convolution. Weights are [channel / lanes][tap][lane].
struct DepthwiseRow {
  const std::byte* input;  ///< The first input row under the window that is not padding.
  int64_t input_row, rows;
  int64_t input_width, output_width, channels;
  int64_t size, stride, dilation, before;  ///< Of the window, along the row.
  const float* weights;                    ///< Of the first tap in the row at `input`.
  int64_t tap_count;
  const float* bias;
  Target target;
};

/// One output row of an 8-bit depthwise convolution, over input whose elements are `interleave`d rows.
/// The row is taken as a flat array in which the weights repeat every `period` elements: several pixels, where that
/// fills the vectors. Weights are [element / lanes][tap][lane][4], and a "pixel" of the target is one period.
struct DepthwiseBytes {
  const std::byte* input;
  int64_t input_period;
  const int64_t* taps;
  int64_t tap_count, period, count;
  const std::byte* weights;
  Channels channels;
  Target target;
};

/// Besides 0 and infinity, Winograd's transforms evaluate at plus and minus these. They give smaller rounding errors
/// than the usual 1 and 2.
inline constexpr float kWinogradPoints[2] = {0.625f, 1.5f};

/// From a 6x6 tile of an image to its 36 positions, each padded to whole vectors.
struct WinogradInput {
  const std::byte* corner;
  int64_t row, channels;
  uint64_t inside;  ///< A bit per pixel, row by row: clear for padding.
  std::byte* output;
  int64_t output_position;
};

/// From the sums at 36 positions to up to 4x4 pixels.
struct WinogradOutput {
  const std::byte* sums;
  int64_t sums_position, first_channel, columns;
  int64_t height, width, image_width;
  const float* bias;
  Target target;
};

/// One output row of a pooling. An average of 8-bit values goes through `input` to steps of the output.
struct PoolRow {
  bool average;
  const std::byte* first_row;
  int64_t input_row, rows;
  int64_t input_width, output_width, input_pixel, channels;
  int64_t size, stride, before;
  Affine input;
  Target target;
};

struct Sample {
  int64_t low, high;  ///< Offsets within a row.
  float weight;
};

/// One output row of a bilinear resize.
struct ResizeRow {
  const std::byte *top, *bottom;
  float weight;
  const Sample* columns;
  int64_t width, channels;
  Affine input;
  Target target;
};

enum class Arithmetic { Add, Sub, Mul, Div, Max, Min, SquaredDifference, PRelu };

/// `rows` runs of `size` results, each a "pixel" of the target.
struct BinaryRows {
  struct Operand {
    const std::byte* data;
    int64_t row;
    bool constant_in_row;
    Affine real;  ///< For 8 bits.
  };
  Arithmetic arithmetic;
  Operand a, b;
  int64_t rows, size;
  float output_scale;  ///< For 8 bits: from a real number to steps of the output.
  Target target;
};

/// The kernels that exist for float32 and for uint8 activations.
struct TypedKernels {
  int panel_vectors;  ///< The widest panel of weights that `multiply` takes.
  int tile_rows[5];   ///< Pixels that it computes at once, by the panel's width in vectors.
  void (*multiply)(const MatrixProduct&);
  void (*pool)(const PoolRow&);
  void (*resize)(const ResizeRow&);
  void (*binary)(const BinaryRows&);
};

struct RealSpectra;
struct RecurrentCells;

struct Kernels {
  const char* name;
  int lanes;  ///< Floats in a vector.
  /// 8-bit products multiply the weights with (activation - this).
  int activation_shift;
  TypedKernels floats, bytes;

  void (*winograd_input)(const WinogradInput&);
  void (*winograd_output)(const WinogradOutput&);
  void (*depthwise)(const DepthwiseRow&);
  void (*depthwise_bytes)(const DepthwiseBytes&);
  /// out[4 * i + k] = rows[k][i]. Bytes for k past `row_count` are arbitrary.
  void (*interleave)(const uint8_t* const* rows, int row_count, int64_t size, uint8_t* out);
  /// out[i] = factor * the sum of the bytes of patch i.
  void (*sum_patches)(const Patches&, int32_t factor, int32_t* out);

  void (*recurrent_cells)(const RecurrentCells&);
  void (*real_spectra)(const RealSpectra&);
  void (*activate)(const float* in, int64_t size, const Target&);
  void (*softmax)(const float* in, int64_t rows, int64_t size, float beta, float* out);
  /// out[i] = the sum of row i, divided by `divisor`.
  void (*sum_rows)(const float* in, int64_t rows, int64_t size, float divisor, float* out);
  void (*lookup)(const uint8_t* in, int64_t size, const uint8_t* table, uint8_t* out);
  /// Bytes are flipped by `flip` on the way, which is 0x80 for signed ones.
  void (*dequantize)(const uint8_t* in, int64_t size, uint8_t flip, float scale, float zero_point, float* out);
  void (*quantize)(const float* in, int64_t size, uint8_t flip, float scale, float zero_point, uint8_t* out);
  void (*dequantize_shorts)(const int16_t* in, int64_t size, float scale, float zero_point, float* out);
  void (*quantize_shorts)(const float* in, int64_t size, float scale, float zero_point, int16_t* out);
  void (*flip_sign)(const uint8_t* in, int64_t size, uint8_t* out);
};

}  // namespace nnferry::kernels

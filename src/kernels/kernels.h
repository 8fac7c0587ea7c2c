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
  int64_t depth;  ///< A product reads on to the end of a group.
};

/// The most pixels that the matrix kernel computes at once.
inline constexpr int kTilePixels = 8;

/// Patches times a panel of weights, packed as [tap][depth / group][column][group], with the columns padded to whole
/// vectors and the depth to whole groups. A group is 4 for 8-bit patches, 2 for 16-bit ones, and `fold` for floats.
struct MatrixProduct {
  Patches patches;
  const std::byte* weights;
  int64_t first_channel, columns;
  /// A narrow float panel gives each column several lanes, which share out the depth: 2 or 4 in up to three vectors,
  /// or more in one. Where its columns are whole pixels, bias and slopes must repeat for kTilePixels of them.
  int fold;
  const int32_t* pixel_bias;  ///< For 8-bit weights with a zero point, else null.

  Channels channels;
  Target target;  ///< Of channel 0.
};

/// The scratch that `multiply_nonzeros` needs.
inline constexpr int64_t kNonzeroScratchBytes = 128 << 10;

/// One or two output rows of a float depthwise convolution. Weights are [channel / lanes][tap][lane].
struct DepthwiseRows {
  const std::byte* input;  ///< The top of the first row's window, which may lie in the padding.
  int64_t input_row, input_pixel;
  int64_t first_line, end_line;  ///< The input rows from there on that are under a window, and no padding.
  int64_t rows;                  ///< Two only if the second window lies one input row lower.
  int64_t input_width, output_width, channels;
  int64_t height, size, stride, dilation, before;  ///< Of the window: its height, and the rest along the row.
  const float *weights, *bias;
  Target target;
  int64_t output_row, residual_row;
};

/// One output row of an 8-bit depthwise convolution, from padded input. The row is taken as a flat array in which the
/// weights repeat every `period` elements: several pixels, where that fills the vectors. Those are a "pixel" of the
/// target, which takes no residual. Each vector of bytes has four vectors of sums, in the order that `zipped` gives.
/// Weights are [vector of bytes][tap / 4][set][4 * lanes sums][tap % 4], and their sets add up.
struct DepthwiseBytes {
  const std::byte* input;  ///< May be read up to a vector past the last element.
  int64_t input_period;
  const int64_t* taps;      ///< Padded to a multiple of 4.
  int64_t tap_count, sets;  ///< One or two sets.
  int64_t period, count;
  const std::byte* weights;
  Channels channels;
  Target target;
};

/// `rows` runs of `bytes`.
struct Rectangle {
  const std::byte* from;
  int64_t from_row;
  std::byte* to;
  int64_t to_row, rows, bytes;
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

/// The first half of a bilinear resize: one input row, sampled at the output's columns, as floats.
struct ResizeRow {
  const std::byte* input;
  const Sample* columns;
  int64_t width, channels;
  float* output;  ///< May be written up to a vector past its end.
};

/// The second half: `runs` runs of `size` results between two such rows, each a "pixel" of the target.
struct MixRows {
  const float *top, *bottom;
  float weight;
  int64_t runs, size;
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
  void (*mix_rows)(const MixRows&);
  void (*binary)(const BinaryRows&);
};

struct LineKernels;
struct RealSpectra;
struct SparseProduct;
struct RecurrentCells;

struct Kernels {
  const char* name;
  int lanes;  ///< Floats in a vector.
  /// 8-bit products multiply the weights with (activation - this).
  int activation_shift;
  TypedKernels floats, bytes;
  const LineKernels* lines;

  void (*winograd_input)(const WinogradInput&);
  void (*winograd_output)(const WinogradOutput&);
  /// As `floats.multiply` and with the same results, on finite weights in 6 to 12 vectors, which are panels of `width`
  /// vectors. It leaves out the zeros of the patches, or returns false and does nothing if they are too few.
  bool (*multiply_nonzeros)(const MatrixProduct&, int width, std::byte* scratch);
  void (*multiply_sparse)(const SparseProduct&);
  /// Null unless the CPU has a product of bfloat16, which `to_bf16` then rounds floats to.
  void (*multiply_bf16)(const MatrixProduct&);
  void (*to_bf16)(const float* in, int64_t size, uint16_t* out);
  /// Null if the CPU has a dot product of bytes. Else it is faster to widen the patches once, less their zero point.
  /// The weights then have none.
  void (*multiply_shorts)(const MatrixProduct&);
  void (*to_shorts)(const uint8_t* in, int64_t size, int32_t zero_point, int16_t* out);
  void (*depthwise)(const DepthwiseRows&);
  void (*depthwise_bytes)(const DepthwiseBytes&);
  void (*copy)(const Rectangle&);
  /// Rows of 4-byte elements become columns.
  void (*transpose)(const Rectangle&);
  /// out[i] = factor * the sum of the bytes of patch i. Writes on to the end of a vector.
  void (*sum_patches)(const Patches&, int32_t factor, int32_t* out);

  void (*recurrent_cells)(const RecurrentCells&);
  void (*real_spectra)(const RealSpectra&);
  void (*activate)(const float* in, int64_t size, const Target&);
  void (*lookup)(const uint8_t* in, int64_t size, const uint8_t* table, uint8_t* out);
  /// Bytes are flipped by `flip` on the way, which is 0x80 for signed ones.
  void (*dequantize)(const uint8_t* in, int64_t size, uint8_t flip, float scale, float zero_point, float* out);
  void (*quantize)(const float* in, int64_t size, uint8_t flip, float scale, float zero_point, uint8_t* out);
  void (*dequantize_shorts)(const int16_t* in, int64_t size, float scale, float zero_point, float* out);
  void (*quantize_shorts)(const float* in, int64_t size, float scale, float zero_point, int16_t* out);
  void (*flip_sign)(const uint8_t* in, int64_t size, uint8_t* out);
};

}  // namespace nnferry::kernels

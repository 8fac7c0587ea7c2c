// Kernels that work along the lines of float matrices: products, softmax, normalisation, reductions, and functions.
// Strides are in floats.
#pragma once

#include <cstdint>

namespace nnferry::kernels {

/// out = left * right * scale + bias, with both factors read where they lie.
struct StridedProduct {
  int64_t rows, depth, columns;
  const float* left;
  int64_t left_row, left_step;
  const float* right;
  int64_t right_row;
  float* out;
  int64_t out_row;
  float scale = 1;
  const float* bias = nullptr;  ///< Per column.
};

/// to[column][row] = from[row][column].
struct Transposition {
  int64_t rows, columns;
  const float* from;
  int64_t from_row;
  float* to;
  int64_t to_row;
};

/// A matrix whose rows are whole vectors. Lanes do not mix, so those that fill a row up may hold anything.
struct Panel {
  float* values;
  int64_t rows, width;
};

/// Changes a panel of scores.
struct ScoreMask {
  enum Kind { Add, FillWhereSet, FillWhereClear } kind;
  float fill;
  const float* values;
  int64_t row;
  bool constant_in_row;
};

/// An array of outer x size x inner, whose lines run along the middle axis.
struct Lines {
  int64_t outer, size, inner;
};

/// (x - mean) / sqrt(variance + epsilon) * scale + bias, over each line.
struct Normalization {
  Lines lines;
  int64_t group;  ///< So many neighbouring lines share their statistics.
  bool centres;   ///< Else the mean counts as 0.
  float epsilon;
  const float *scale, *bias;  ///< Each may be null. They run along `inner`, or if that is 1 along `size`.
  float* scratch;             ///< 2 * inner.
};

enum class Reduction { Sum, Max, Min };

enum class Function { Log, Log1p, Power, Sqrt, Floor, Ceil, Round, Elu, Softplus, GeluTanh };

struct LineKernels {
  int panel_width;  ///< The columns that `multiply` takes at once.
  void (*multiply)(const StridedProduct&);
  void (*transpose)(const Transposition&);

  void (*mask_scores)(const Panel&, const ScoreMask&);
  /// In place. A column of NaN becomes one of zeros, if asked.
  void (*softmax_columns)(const Panel&, bool zeroes_nans);
  void (*softmax_rows)(const float* in, int64_t rows, int64_t size, float beta, bool log, float* out);
  void (*normalize)(const float* in, const Normalization&, float* out);

  /// A sum is divided by `divisor`.
  void (*reduce)(const float* in, Lines, Reduction, float divisor, float* out);
  /// The first position of the greatest or least element. No NaN wins, nor is one in first place beaten.
  void (*find_extreme)(const float* in, Lines, bool greatest, int32_t* out);
  void (*find_extreme_byte)(const uint8_t* in, Lines, bool greatest, int32_t* out);

  /// `exponent` is that of Power, from -16 to 16, and positive if it is a whole number.
  void (*map)(const float* in, int64_t size, Function, float exponent, float* out);
};

}  // namespace nnferry::kernels

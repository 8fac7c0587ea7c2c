// What a recurrent layer does in each step after its products: see Recurrent in ops/recurrent.h.
#pragma once

#include <cstdint>

namespace nnferry::kernels {

struct GateFunction {
  enum Kind { Sigmoid, Tanh, Ramp } kind;
  float slope, offset, low, high;  ///< Of a Ramp.
};

/// To the nearest multiple of `step` from `low` to `high` steps. A step of 0 leaves numbers as they are.
struct Rounding {
  float step, low, high;
};

/// One step of some sequences. Sums have one gate after another. Strides are in floats.
struct RecurrentCells {
  /// GruReset gives reset * hidden, as its `output`, for the product that a Gru then needs.
  enum Kind { Plain, GruReset, Gru, GruResetAfter, Lstm } kind;
  int64_t rows, units;
  const float* input_sums;
  int64_t input_row;
  const float* recurrent_sums;
  int64_t recurrent_row;
  float *hidden, *cell;  ///< Updated in place. An Lstm whose output is still to be projected has no `hidden`.
  int64_t state_row;
  float* output;
  int64_t output_row;
  const int32_t* lengths;  ///< Or null. A row whose length is not above `position` gives zeros and keeps its states.
  int64_t position;

  const float* peepholes;  ///< Or null.
  GateFunction gate, candidate, cell_output;
  float sum_clip, cell_clip;
  Rounding hidden_rounding, cell_rounding;
};

}  // namespace nnferry::kernels

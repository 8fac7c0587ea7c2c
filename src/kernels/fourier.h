#pragma once

#include "kernels/kernels.h"

namespace nnferry::kernels {

/// The spectra of real signals whose length is a power of two, from 2. Each lane of a vector has a signal of its own.
struct RealSpectra {
  const float* signals;
  int64_t count, length;
  const float* roots;       ///< Cosine and sine of -2 pi k / length, for k below length.
  const int32_t* reversed;  ///< The bits of k, for k below length / 2, backwards; then a 0.
  enum Result { Parts, Magnitudes } result;
  float* scratch;  ///< `length` vectors.
  float* spectra;
};

}  // namespace nnferry::kernels

// Pooling and resizing of channels-last tensors.
#pragma once

#include "graph/op.h"
#include "ops/window.h"

namespace nnferry {

/// Padding never wins a maximum and does not count in an average.
struct Pool {
  enum Kind { Max, Average };
  Kind kind;
  Window window;

  std::string name() const { return kind == Max ? "MaxPool" : "AveragePool"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// Operands: an image of rank 4, and its new height and width.
struct Resize {
  enum Method { Nearest, Linear };
  /// Which points of the two images coincide: the first pixels, the first and the last, or the outer edges.
  enum Alignment { Origin, Corners, HalfPixel };
  Method method;
  Alignment alignment = Origin;

  /// An output position reads (1 - weight) * input[low] + weight * input[high].
  struct Sample {
    int64_t low, high;
    float weight;
  };
  std::vector<Sample> samples(int64_t input, int64_t output) const;

  static std::string name() { return "Resize"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

}  // namespace nnferry

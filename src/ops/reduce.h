// Ops that combine the elements along axes. Axes are never negative.
#pragma once

#include "graph/op.h"

namespace nnferry {

struct Reduce {
  enum Kind { Sum, Mean, Product, Max, Min, All, Any };
  Kind kind;
  std::vector<int> axes;  ///< Ascending.
  bool keep_dims = false;

  std::string name() const;
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// The first position of the greatest or least element.
struct ArgReduce {
  bool greatest = true;
  int axis = 0;
  DataType dtype = DataType::Int64;

  std::string name() const { return greatest ? "ArgMax" : "ArgMin"; }
  Type infer(const Operands& in) const;
  void evaluate(Inputs in, const Tensor& out) const;
};

/// Of beta * input, along the last axis.
struct Softmax {
  bool log = false;
  float beta = 1;

  std::string name() const { return log ? "LogSoftmax" : "Softmax"; }
  static Type infer(const Operands& in);
  void evaluate(Inputs in, const Tensor& out) const;
};

}  // namespace nnferry

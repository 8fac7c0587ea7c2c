// A model's inputs, from what a Python caller gives.
#pragma once

#include <vector>

#include "nnferry/model.h"
#include "values.h"

namespace nnferry::python {

/// Tensors in the model's order and types. They share the caller's arrays where they can, and keep those alive.
class Feed {
 public:
  /// `values` is a mapping by input name, a list or tuple in the model's order, or the array for its only input.
  /// Arrays are fitted as the command fits those in files.
  Feed(const Model& model, nb::handle values);

  const std::vector<Tensor>& tensors() const { return tensors_; }
  std::vector<Tensor> copies() const;

 private:
  void fill(const Model& model, size_t index, nb::handle value);

  std::vector<nb::object> lenders_;
  std::vector<Tensor> tensors_;
};

}  // namespace nnferry::python

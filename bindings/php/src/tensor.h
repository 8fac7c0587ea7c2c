#pragma once

#include "binding.h"
#include "nnferry/tensor.h"

namespace nnferry::php {

/// Scripts cannot change it, so models, graphs and sessions may all share its elements.
struct TensorObject : Native {
  explicit TensorObject(Tensor value) : tensor(std::move(value)) {}
  const Tensor tensor;
};

/// What a script gave for an input: a Tensor as it is, or nested lists or a scalar in the input's type.
Tensor fed_tensor(zval* value, DataType dtype, const std::string& name);

}  // namespace nnferry::php

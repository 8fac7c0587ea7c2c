#pragma once

#include "boundary.h"
#include "nnferry/tensor.h"

/// Unlike a nnferry::Tensor it may have any type and spare bytes, and its strings are cells. Copies share the bytes.
struct TF_Tensor {
  TF_DataType dtype;
  nnferry::Shape shape;
  nnferry::Buffer bytes;
  /// For a resource that the library made. Its bytes are for show.
  std::string handle = {};
  /// Whether the bytes may have another user than this tensor.
  mutable bool is_shared = false;

  /// Shares numbers, and copies strings.
  static TF_Tensor of(const nnferry::Tensor& value);
  nnferry::Tensor value() const;
};

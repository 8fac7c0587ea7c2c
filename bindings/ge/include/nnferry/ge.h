/// Models and tensors in a ge::Buffer. Each function copies the bytes, so either side may then change or go.
#pragma once

#include <graph/buffer.h>

#include "nnferry/model.h"

namespace nnferry {

/// From the bytes of an .air or .om file, or of any other model.
NNFERRY_API Model load_model(const ge::Buffer& bytes, const LoadOptions& options = {});
/// The bytes of the model as an .air file. Unlike `convert`, it does not run them beside the source.
NNFERRY_API ge::Buffer to_air(const Model& model);

/// From elements in row-major order. Throws Error unless they are just enough for the shape.
NNFERRY_API Tensor to_tensor(const ge::Buffer& elements, DataType dtype, const Shape& shape);
NNFERRY_API ge::Buffer to_ge_buffer(const Tensor& tensor);

}  // namespace nnferry

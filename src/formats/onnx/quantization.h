// What the readers of quantised operators share.
#pragma once

#include "formats/onnx/table.h"

namespace nnferry::onnx {

/// A scale and an optional zero point. They may vary along an axis, with each index or with each block of indices.
struct Parameters {
  ValueId scale, zero;
  int64_t axis = 1, block = 0;
};

/// Without a quantisation on their type.
ValueId stored_integers(Builder& b, ValueId x);
/// The stored integers less the zero point, in float32. The scale is not used.
ValueId steps_from_zero(Builder& b, ValueId x, const Parameters& p);
ValueId dequantize(Builder& b, ValueId x, const Parameters& p);
/// The result has a quantised type where the parameters make one.
ValueId quantize(Builder& b, ValueId x, const Parameters& p, DataType dtype);

}  // namespace nnferry::onnx

// How TFLite files encode types, tensor data, padding and fused activations. Serialize gives what the file holds and
// Deserialize takes it. Both throw Unsupported for a value that the other side does not have.
#pragma once

#include <cstdint>

#include "nnferry/error.h"
#include "nnferry/tensor.h"

namespace nnferry::tflite {

enum class PaddingType : uint8_t { Same, Valid };
/// Relu1 clamps to [-1, 1].
enum class FusedActivationFunctionType : uint8_t { None, Relu, Relu1, Relu6, Tanh, SignBit };

struct NNFERRY_API DataType {
  static int8_t Serialize(nnferry::DataType type);
  static nnferry::DataType Deserialize(int tensor_type);
};

/// The bytes are shared, not copied, except for strings and for int4, of which a file packs two values into a byte.
struct NNFERRY_API DataBuffer {
  static Buffer Serialize(const Tensor& tensor);
  /// Throws Error if there are more or fewer bytes than the type and shape take.
  static Tensor Deserialize(nnferry::DataType type, const Shape& shape, const Buffer& bytes,
                            const Quantization& quantization = {});
};

struct NNFERRY_API Padding {
  static int8_t Serialize(PaddingType padding);
  static PaddingType Deserialize(int padding);
};

struct NNFERRY_API ActivationFunction {
  static int8_t Serialize(FusedActivationFunctionType activation);
  static FusedActivationFunctionType Deserialize(int activation);
};

}  // namespace nnferry::tflite

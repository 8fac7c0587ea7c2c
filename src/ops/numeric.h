// Plain evaluation works on real numbers, in one of three types, whatever the encoding of the operands.
#pragma once

#include <cstring>

#include "graph/op.h"

namespace nnferry {

/// The elements of a tensor as real numbers of type T. Empty for an absent operand.
template <class T>
class Numbers {
 public:
  explicit Numbers(const Tensor& tensor) {
    if (tensor) tensor_ = tensor.converted(data_type_of<T>);
    data_ = reinterpret_cast<const T*>(tensor_.buffer().data());
  }
  explicit operator bool() const { return static_cast<bool>(tensor_); }
  const T& operator[](int64_t index) const { return data_[index]; }

 private:
  Tensor tensor_;
  const T* data_;
};

/// Wide enough that the order of a sum hardly matters.
template <class T>
using Sum = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

/// Calls `work(T* result)` with T as float, double or int64_t, whichever holds the values of `like`, and stores the
/// result in the encoding of `out`.
template <class Work>
void compute(const Tensor& like, const Tensor& out, Work work) {
  const auto in = [&]<class T>(T /*zero*/) {
    if (out.dtype() == data_type_of<T> && out.quantization().empty()) return work(out.values<T>().data());
    const Tensor result(data_type_of<T>, out.shape());
    work(result.values<T>().data());
    const Tensor encoded = result.converted(out.dtype(), out.quantization());
    std::memcpy(out.buffer().data(), encoded.buffer().data(), out.buffer().size());
  };
  if (like.dtype() == DataType::Float64) return in(double{});
  if (is_float(like.dtype()) || !like.quantization().empty()) return in(float{});
  in(int64_t{});
}

inline bool is_real(const Encoding& type) { return is_float(type.dtype) || type.quantized(); }

/// For shape rules: refuses the types that `compute` cannot hold.
inline void expect_numeric(const Type& type) {
  const bool fits = is_real(type) || type.dtype == DataType::Bool || is_integer(type.dtype);
  if (!fits || type.dtype == DataType::UInt64) refuse("arithmetic on {} is not supported", type.dtype);
}

inline void expect_real(const Type& type) {
  if (!is_real(type)) refuse("it is not supported on {}, only on floats and quantised tensors", type.dtype);
}

/// The encoding of a result that keeps that of its operand.
inline const Encoding& inherited(const Type& operand) {
  if (operand.quantization.per_channel()) refuse("its input has a scale per channel, which only weights may have");
  return operand;
}

}  // namespace nnferry

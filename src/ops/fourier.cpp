#include "ops/fourier.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "ops/numeric.h"

namespace nnferry {
namespace {

using Complex = std::complex<double>;

DataType part_type(const Type& type) {
  require(is_complex(type.dtype), "it takes complex numbers, not {}", type.dtype);
  return type.dtype == DataType::Complex64 ? DataType::Float32 : DataType::Float64;
}

DataType complex_type(const Type& part) {
  if (part.dtype != DataType::Float32 && part.dtype != DataType::Float64) refuse("there are no complex {}", part.dtype);
  return part.dtype == DataType::Float32 ? DataType::Complex64 : DataType::Complex128;
}

/// Calls `work` with the numbers of two tensors, real and imaginary parts taking turns.
template <class Work>
void with_parts(const Tensor& in, const Tensor& out, Work work) {
  const auto as = [&]<class T>(T /*zero*/) {
    work(reinterpret_cast<const T*>(in.buffer().data()), reinterpret_cast<T*>(out.buffer().data()));
  };
  out.dtype() == DataType::Float32 || out.dtype() == DataType::Complex64 ? as(float{}) : as(double{});
}

/// Without the checks for NaN that the standard asks of operator*.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// The forward transform of one length: by halving for a power of two, and else as a convolution (Bluestein).
class Transformer {
 public:
  explicit Transformer(size_t length) : length_(length) {
    const size_t size = std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1);
    for (size_t k = 0; k < size / 2; ++k) roots_.push_back(turn(k, size));
    if (size == length) return;
    kernel_.resize(size);
    for (size_t k = 0; k < length; ++k) {
      chirp_.push_back(turn(k * k % (2 * length), 2 * length));
      kernel_[k] = kernel_[(size - k) % size] = std::conj(chirp_[k]) / static_cast<double>(size);
    }
    by_halving(kernel_);
  }

  void operator()(std::vector<Complex>& x) {
    if (chirp_.empty()) return by_halving(x);
    for (size_t k = 0; k < length_; ++k) x[k] = times(x[k], chirp_[k]);
    x.resize(kernel_.size());
    by_halving(x);
    for (size_t k = 0; k < x.size(); ++k) x[k] = std::conj(times(x[k], kernel_[k]));
    by_halving(x);
    x.resize(length_);
    for (size_t k = 0; k < length_; ++k) x[k] = times(std::conj(x[k]), chirp_[k]);
  }

 private:
  static Complex turn(size_t k, size_t n) {
    return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
  }

  /// Stockham's order, which needs no reversal of bits.
  void by_halving(std::vector<Complex>& x) {
    const size_t half = x.size() / 2;
    other_.resize(x.size());
    for (size_t run = 1; run <= half; run *= 2) {
      for (size_t first = 0; first < half; first += run) {
        for (size_t i = first; i < first + run; ++i) {
          other_[first + i] = x[i] + x[i + half];
          other_[first + i + run] = times(x[i] - x[i + half], roots_[first]);
        }
      }
      x.swap(other_);
    }
  }

  size_t length_;
  std::vector<Complex> roots_, chirp_, kernel_, other_;
};

}  // namespace

bool is_complex(DataType dtype) { return dtype == DataType::Complex64 || dtype == DataType::Complex128; }

Type MakeComplex::infer(const Operands& in) {
  require(in[0].dtype == in[1].dtype && std::ranges::equal(in[0].dims, in[1].dims, &Dim::may_equal),
          "{} and {} are not the parts of one tensor", in[0], in[1]);
  return {{complex_type(in[0])}, in[0].dims};
}

void MakeComplex::evaluate(Inputs in, const Tensor& out) {
  for (const int part : {0, 1}) {
    with_parts(in[part], out, [&](const auto* x, auto* y) {
      for (int64_t i = 0; i < out.size(); ++i) y[2 * i + part] = x[i];
    });
  }
}

Type ComplexPart::infer(const Operands& in) const { return {{part_type(in[0])}, in[0].dims}; }

void ComplexPart::evaluate(Inputs in, const Tensor& out) const {
  with_parts(in[0], out, [&]<class T>(const T* x, T* y) {
    for (int64_t i = 0; i < out.size(); ++i, x += 2) {
      const double re = x[0], im = x[1];
      // The squares of floats cannot overflow a double.
      y[i] = kind != Magnitude ? x[kind]
                               : static_cast<T>(sizeof(T) == 4 ? std::sqrt(re * re + im * im) : std::hypot(re, im));
    }
  });
}

Type Fourier::infer(const Operands& in) const {
  constexpr int64_t kLongest = 1 << 26;
  require(length > 0 && length <= kLongest, "its length {} is not from 1 to {}", length, kLongest);
  Dims dims = in[0].dims;
  require(!dims.empty() && dims.back().may_equal(input_size()), "{} does not fit a transform of length {}", dims,
          length);
  dims.back() = output_size();
  if (real && !inverse) return {{complex_type(in[0])}, dims};
  const DataType part = part_type(in[0]);
  return {{real ? part : in[0].dtype}, dims};
}

void Fourier::evaluate(Inputs in, const Tensor& out) const {
  Transformer forward(length);
  std::vector<Complex> row(length);
  // The inverse is the conjugate of the transform of the conjugate.
  const double sign = inverse ? -1 : 1, scale = inverse ? 1 / static_cast<double>(length) : 1;
  with_parts(in[0], out, [&]<class T>(const T* x, T* y) {
    for (int64_t rows = out.size() / output_size(); rows-- > 0;) {
      for (int64_t k = 0; k < input_size(); ++k) {
        const double re = *x++;
        row[k] = {re, real && !inverse ? 0 : sign * *x++};
      }
      for (int64_t k = input_size(); k < length; ++k) row[k] = std::conj(row[length - k]);
      forward(row);
      for (int64_t k = 0; k < output_size(); ++k) {
        *y++ = static_cast<T>(row[k].real() * scale);
        if (!real || !inverse) *y++ = static_cast<T>(row[k].imag() * scale * sign);
      }
    }
  });
}

}  // namespace nnferry

// Fourier transforms and windows. ONNX has no complex numbers: a last axis of size 2 holds their parts.
#include <bit>
#include <cmath>

#include "formats/onnx/export.h"
#include "ops/audio.h"
#include "ops/fourier.h"
#include "passes/signal.h"

namespace nnferry::onnx {
namespace {

/// A last axis of size 1 marks a real signal.
ValueId signal_of(Builder& b, ValueId x) {
  require(b.type(x).rank() >= 2, "its input {} is no signal", b.type(x).dims);
  if (b.type(x).dtype != DataType::Float64) x = cast(b, x, kFloat32);
  return b.type(x).dims.back().value() == 1 ? squeeze(b, x, {-1}) : from_pairs(b, x);
}

ValueId spectrum_of(Import& n, ValueId x, Fourier op, int axis) {
  Builder& b = n.b;
  const bool is_real = !is_complex(b.type(x).dtype);
  if (op.real && is_real == op.inverse) refuse("one side is not enough for this transform");
  if (is_real && !op.real) x = make_complex(b, x, imaginary_part(b, x));
  const ValueId y = transform(b, op, x, axis);
  return cast(b, op.real && op.inverse ? unsqueeze(b, y, -1) : to_pairs(b, y), b.type(n[0]));
}

ValueId read_dft(Import& n) {
  Builder& b = n.b;
  const int rank = b.type(n[0]).rank();
  const int64_t stated = opset(n) < 20                  ? integer(n, "axis", 1)
                         : n.optional_input(2) != kNone ? constant_int(b, n[2])
                                                        : -2;
  const int axis = normalized_axis(stated, rank);
  require(axis < rank - 1, "it cannot transform the axis of the parts");
  Fourier op{0, flag(n, "inverse"), flag(n, "onesided")};
  op.length = n.optional_input(1) != kNone ? constant_int(b, n[1]) : b.type(n[0]).dims[axis].value();
  if (n.optional_input(1) == kNone && op.inverse && op.real) op.length = 2 * (op.length - 1);
  return spectrum_of(n, signal_of(b, n[0]), op, axis);
}

ValueId read_stft(Import& n) {
  Builder& b = n.b;
  // PyTorch leaves out the last axis of a real signal.
  const ValueId window = n.optional_input(2),
                x = signal_of(b, b.type(n[0]).rank() == 2 ? unsqueeze(b, n[0], -1) : n[0]);
  require(n.optional_input(3) != kNone || (window != kNone && b.type(window).rank() == 1),
          "it has neither a window nor a length");
  const int64_t length = n.optional_input(3) != kNone ? constant_int(b, n[3]) : b.type(window).dims[0].value();
  const auto framed = [&](ValueId part) {
    part = frames(b, part, length, constant_int(b, n[1]));
    return window == kNone ? part : b.binary(Binary::Mul, part, cast(b, window, b.type(part)));
  };
  const ValueId real = framed(real_part(b, x));
  const ValueId all = is_complex(b.type(x).dtype) ? make_complex(b, real, framed(imaginary_part(b, x))) : real;
  return spectrum_of(n, all, {length, false, flag(n, "onesided", true)}, -1);
}

ValueId in_stated_type(Import& n, const Tensor& values) {
  return n.b.constant(values.converted(element_type(integer(n, "output_datatype", 1))));
}

Translation window(const std::vector<double>& terms) {
  return [=](Import& n) {
    return in_stated_type(n, cosine_window(constant_int(n.b, n[0]), flag(n, "periodic", true), terms));
  };
}

/// Triangles between whole bins.
ValueId read_mel_weights(Import& n) {
  const int64_t bands = constant_int(n.b, n[0]), length = constant_int(n.b, n[1]), rate = constant_int(n.b, n[2]),
                bins = length / 2 + 1;
  require(bands > 0 && length > 0 && rate > 0 && checked_product(bands, bins) <= (1 << 26),
          "its sizes are out of range");
  const auto mel = [&](int input) {
    const std::optional<double> hertz = n.b[n[input]].uniform_value();
    if (!hertz) refuse("its frequencies are not constants");
    require(*hertz >= 0 && 2 * *hertz <= static_cast<double>(rate), "a rate of {} has no frequency {}", rate, *hertz);
    return 2595 * std::log10(1 + *hertz / 700);
  };
  const double lowest = mel(3), step = (mel(4) - lowest) / static_cast<double>(bands + 2);
  const auto edge = [&](int64_t i) {
    const double hertz = 700 * (std::pow(10, (lowest + static_cast<double>(i) * step) / 2595) - 1);
    return std::floor(static_cast<double>(length + 1) * hertz / static_cast<double>(rate));
  };
  std::vector<double> weights(bins * bands);
  for (int64_t band = 0; band < bands; ++band) {
    const double left = edge(band), centre = edge(band + 1), right = edge(band + 2);
    for (int bin = 0; bin < bins; ++bin) {
      const double weight = bin == centre  ? 1
                            : bin < centre ? (bin - left) / (centre - left)
                                           : (right - bin) / (right - centre);
      weights[bin * bands + band] = std::max(weight, 0.0);
    }
  }
  return in_stated_type(n, Tensor::of(weights, {bins, bands}));
}

/// A Fourier on ONNX's form of signals. It exists only on the way into a file.
struct FourierOfPairs {
  Fourier op;

  std::string name() const { return op.name(); }
  Type infer(const Operands& in) const {
    Type result = in[0];
    result.dims.end()[-2] = op.output_size();
    result.dims.back() = 2;
    return result;
  }
  [[noreturn]] static void evaluate(Inputs /*in*/, const Tensor& /*out*/) { refuse("its input is a constant"); }
};

/// ONNX Runtime's DFT loses precision at lengths that are not powers of two, and old ones have no real inverse.
/// For short ones it is slower than a product.
ValueId fit_fourier(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Fourier>();
  constexpr int64_t kShort = 512;
  if (op == nullptr || op->length <= kShort || (op->real && op->inverse) ||
      !std::has_single_bit(static_cast<uint64_t>(op->length)))
    return fourier_as_product(r, node);
  const ValueId x = node.inputs[0], pairs = op->real ? unsqueeze(r, x, -1) : to_pairs(r, x);
  return squeeze(r, from_pairs(r, r.add(FourierOfPairs{*op}, {unsqueeze(r, pairs, 0)})), {0});
}

ValueId write_dft(Export& e, const FourierOfPairs& pairs) {
  const ValueId axis = e.constant(Tensor::scalar<int64_t>(e.result().rank() - 2));
  return e.emit("DFT", {e[0], kNone, axis},
                {{"inverse", int64_t{pairs.op.inverse}}, {"onesided", int64_t{pairs.op.real}}});
}

}  // namespace

Rows signal_rows() {
  return {
      {"DFT", read_dft},
      {"STFT", read_stft},
      {"HannWindow", window({0.5, 0.5})},
      {"HammingWindow", window({25.0 / 46, 21.0 / 46})},
      {"BlackmanWindow", window({0.42, 0.5, 0.08})},
      {"MelWeightMatrix", read_mel_weights},
  };
}

Writers signal_writers() { return {writer<FourierOfPairs>("DFT", write_dft, Kernels::Reals)}; }

Rules signal_rules() { return complex_rules() + Rules{fit_fourier, expand_mfcc, expand_detection}; }

}  // namespace nnferry::onnx

// Fourier transforms and the audio front end.
#include <bit>

#include "formats/tflite/custom_options.h"
#include "formats/tflite/export.h"
#include "ops/audio.h"
#include "ops/fourier.h"
#include "passes/signal.h"

namespace nnferry::tflite {
namespace {

constexpr Takes c64{Dtype::Complex64}, c128{Dtype::Complex128};

Row part(Code code, ComplexPart::Kind kind) {
  const auto read = [=](Import& in) { return ValueIds{in.b.add(ComplexPart{kind}, {in[0]})}; };
  const auto write = [=](Export& e) {
    return e.op<ComplexPart>() != nullptr && e.op<ComplexPart>()->kind == kind && e.emit(e.operands());
  };
  return {code, Options::NONE, read, write, {{c64, c128}}};
}

bool has_kernel(const Fourier& op) {
  return op.real && !op.inverse && op.length > 1 && std::has_single_bit(static_cast<uint64_t>(op.length));
}

/// RFFT2D computes a transform over one axis as one of height 1.
ValueId fit_fourier(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Fourier>();
  if (op == nullptr || !has_kernel(*op)) return fourier_as_product(r, node);
  const Dims& dims = r.type(node.inputs[0]).dims;
  if (dims.size() > 1 && dims.end()[-2] == 1) return kNone;
  return squeeze(r, r.add(*op, {unsqueeze(r, node.inputs[0], -2)}), {-2});
}

ValueIds read_fourier(Import& in) {
  return {transform_last_axes(in.b, in[0], constant_ints(in.b, in[1]), false, true)};
}

bool write_fourier(Export& e) {
  const auto* op = e.op<Fourier>();
  return op != nullptr && has_kernel(*op) && e.emit({e.operand(0), e.ints({1, op->length})});
}

ValueIds read_spectrogram(Import& in) {
  const CustomOptions options(in);
  return {spectrogram(in.b, in[0], options.integer("window_size"), options.integer("stride"),
                      options.integer("magnitude_squared", 0) != 0)};
}

/// The runtime reads the frequencies as whole numbers.
ValueIds read_mfcc(Import& in) {
  const CustomOptions options(in);
  const auto hertz = [&](const char* name) { return static_cast<float>(options.integer(name)); };
  const Mfcc op{hertz("lower_frequency_limit"), hertz("upper_frequency_limit"),
                options.integer("filterbank_channel_count"), options.integer("dct_coefficient_count")};
  return {in.b.add(op, {in[0], in[1]})};
}

bool write_mfcc(Export& e) {
  const auto* op = e.op<Mfcc>();
  if (op == nullptr) return false;
  const auto lowest = static_cast<int64_t>(op->lowest), highest = static_cast<int64_t>(op->highest);
  if (static_cast<float>(lowest) != op->lowest || static_cast<float>(highest) != op->highest)
    refuse("TFLite takes whole frequencies only");
  return e.emit(e.operands(), custom_attributes({{"lower_frequency_limit", lowest},
                                                 {"upper_frequency_limit", highest},
                                                 {"filterbank_channel_count", op->bands},
                                                 {"dct_coefficient_count", op->coefficients}}));
}

}  // namespace

Rows signal_rows() {
  using enum Code;
  return {
      {RFFT2D, Options::NONE, read_fourier, write_fourier, {{f32}}},
      part(REAL, ComplexPart::Real),
      part(IMAG, ComplexPart::Imaginary),
      part(COMPLEX_ABS, ComplexPart::Magnitude),
      {CUSTOM, Options::NONE, read_spectrogram, {}, {}, "AudioSpectrogram"},
      {CUSTOM, Options::NONE, read_mfcc, write_mfcc, {{f32}}, "Mfcc"},
  };
}

Rules signal_rules() { return complex_rules() + Rules{fit_fourier, expand_mfcc, suppress_class_by_class}; }

}  // namespace nnferry::tflite

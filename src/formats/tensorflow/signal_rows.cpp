// Complex numbers, Fourier transforms and the audio front end.
#include "formats/tensorflow/export.h"
#include "ops/audio.h"
#include "ops/fourier.h"

namespace nnferry::tensorflow {
namespace {

constexpr Types kComplex{DataType::Complex64, DataType::Complex128};

/// Over the last `axes` axes. Transforms over several are written as one per axis.
Row fourier(int axes, bool inverse, bool real) {
  const std::string name = Fourier{0, inverse, real}.name() + (axes > 1 ? message("{}D", axes) : "");
  const std::string signature = !real ? "input: Tcomplex -> output: Tcomplex"
                                : inverse
                                    ? "input: Tcomplex, fft_length: int32 -> output: Treal; Treal: type = float32"
                                    : "input: Treal, fft_length: int32 -> output: Tcomplex; Treal: type = float32";
  const auto read = [=](Import& n) {
    const Dims& dims = n.b.type(n[0]).dims;
    require(std::ssize(dims) >= axes, "its input {} has too few axes", dims);
    Shape lengths = real ? constant_ints(n.b, n[1]) : Shape();
    for (const Dim size : std::span(dims).last(real ? 0 : axes)) lengths.push_back(size.value());
    require(std::ssize(lengths) == axes, "it has {} lengths for {} axes", lengths.size(), axes);
    return ValueIds{transform_last_axes(n.b, n[0], lengths, inverse, real)};
  };
  const auto write = [=](Export& e) {
    const auto* op = e.op<Fourier>();
    if (op == nullptr || op->inverse != inverse || op->real != real) return false;
    return e.emit(real ? ValueIds{e.operand(0), e.ints({op->length})} : e.operands());
  };
  return {name, signature + "; Tcomplex: type = complex64", read,
          axes == 1 ? Writing{write, kReals | kComplex} : Writing{}};
}

Mapping part(ComplexPart::Kind kind) {
  const auto read = [=](Import& n) { return ValueIds{n.b.add(ComplexPart{kind}, {n[0]})}; };
  const auto write = [=](Export& e) {
    return e.op<ComplexPart>() != nullptr && e.op<ComplexPart>()->kind == kind && e.emit(e.operands());
  };
  return {read, {write, kComplex}};
}

ValueId read_conjugate(Import& n) {
  return make_complex(n.b, real_part(n.b, n[0]), n.b.unary(Unary::Neg, imaginary_part(n.b, n[0])));
}

ValueIds read_wav(Import& n) {
  const auto wanted = [&](const char* name) { return std::max(n.get<int64_t>(name), kOpen); };
  return n.b.add_all(DecodeWav{wanted("desired_channels"), wanted("desired_samples")}, {n[0]});
}

bool write_wav(Export& e) {
  const auto* op = e.op<DecodeWav>();
  return op != nullptr && e.emit(e.operands(), {{"desired_channels", op->channels}, {"desired_samples", op->samples}});
}

ValueId read_spectrogram(Import& n) {
  return spectrogram(n.b, n[0], n.get<int64_t>("window_size"), n.get<int64_t>("stride"),
                     n.get<bool>("magnitude_squared"));
}

ValueId read_mfcc(Import& n) {
  return n.b.add(Mfcc{n.get<float>("lower_frequency_limit"), n.get<float>("upper_frequency_limit"),
                      n.get<int64_t>("filterbank_channel_count"), n.get<int64_t>("dct_coefficient_count")},
                 n.inputs());
}

bool write_mfcc(Export& e) {
  const auto* op = e.op<Mfcc>();
  return op != nullptr &&
         e.emit({e.operand(0), reshape(e, e.operand(1), {})}, {{"lower_frequency_limit", op->lowest},
                                                               {"upper_frequency_limit", op->highest},
                                                               {"filterbank_channel_count", op->bands},
                                                               {"dct_coefficient_count", op->coefficients}});
}

}  // namespace

Rows signal_rows() {
  const std::string to_real = ": Tout; T: type = complex64; Tout: type = float32";
  Rows rows{
      {"Complex",
       "real: T, imag: T -> out: Tout; T: type = float32; Tout: type = complex64",
       [](Import& n) { return make_complex(n.b, n[0], n[1]); },
       {write_plainly<MakeComplex>, kReals}},
      {"Real", "input: T -> output" + to_real, part(ComplexPart::Real)},
      {"Imag", "input: T -> output" + to_real, part(ComplexPart::Imaginary)},
      {"ComplexAbs", "x: T -> y" + to_real, part(ComplexPart::Magnitude)},
      {"Angle", "input: T -> output" + to_real,
       [](Import& n) { return n.b.binary(Binary::Atan2, imaginary_part(n.b, n[0]), real_part(n.b, n[0])); }},
      {"Conj", "input: T -> output: T; T: type = complex64", read_conjugate},
      {"DecodeWav",
       "contents: string -> audio: float32, sample_rate: int32; desired_channels: int = -1; desired_samples: int = -1",
       read_wav,
       {write_wav, {DataType::String}}},
      {"AudioSpectrogram",
       "input: float32 -> spectrogram: float32; window_size: int; stride: int; magnitude_squared: bool = false",
       read_spectrogram},
      {"Mfcc",
       "spectrogram: float32, sample_rate: int32 -> output: float32; upper_frequency_limit: float = 4000; "
       "lower_frequency_limit: float = 20; filterbank_channel_count: int = 40; dct_coefficient_count: int = 13",
       read_mfcc,
       {write_mfcc}},
  };
  for (const int axes : {1, 2, 3}) {
    for (const bool inverse : {false, true}) {
      for (const bool real : {false, true}) rows.push_back(fourier(axes, inverse, real));
    }
  }
  return rows;
}

ValueId read_complex_arithmetic(Import& n) {
  Builder& b = n.b;
  const std::string& name = n.op().operator_name;
  if (name == "Cast") {
    n.ignore("Truncate");
    const DataType to = n.declared().dtype;
    if (!is_complex(to)) return cast(b, real_part(b, n[0]), {to});
    const Encoding parts{to == DataType::Complex64 ? DataType::Float32 : DataType::Float64};
    return make_complex(b, cast(b, real_part(b, n[0]), parts), cast(b, imaginary_part(b, n[0]), parts));
  }
  if (name == "Neg")
    return make_complex(b, b.unary(Unary::Neg, real_part(b, n[0])), b.unary(Unary::Neg, imaginary_part(b, n[0])));
  if (name == "Exp") {
    const ValueId size = b.unary(Unary::Exp, real_part(b, n[0])), angle = imaginary_part(b, n[0]);
    return make_complex(b, b.binary(Binary::Mul, size, b.unary(Unary::Cos, angle)),
                        b.binary(Binary::Mul, size, b.unary(Unary::Sin, angle)));
  }
  static const std::map<std::string, Binary::Kind> kinds{{"Add", Binary::Add},     {"AddV2", Binary::Add},
                                                         {"Sub", Binary::Sub},     {"Mul", Binary::Mul},
                                                         {"RealDiv", Binary::Div}, {"Div", Binary::Div}};
  const auto kind = kinds.find(name);
  return kind == kinds.end() ? kNone : complex_arithmetic(b, kind->second, n[0], n[1]);
}

}  // namespace nnferry::tensorflow

// Custom operators that published models rely on. Each is written as builtin ones.
#include <array>
#include <cstring>

#include "formats/tflite/table.h"

namespace nnferry::tflite {
namespace {

/// MediaPipe's options are the bytes of the runtime's C struct: padding, stride in width, stride in height.
Window read_deconvolution_window(Import& in) {
  enum : int32_t { kSame = 1, kValid = 2 };
  const auto& bytes = in.get<std::string>(kCustomOptions);
  std::array<int32_t, 3> fields{};
  require(bytes.size() >= sizeof(fields), "its options have {} bytes, not {}", bytes.size(), sizeof(fields));
  if (bytes.find_first_not_of('\0', sizeof(fields)) != std::string::npos) {
    refuse("options besides padding and strides are not supported");
  }
  std::memcpy(fields.data(), bytes.data(), sizeof(fields));
  const auto [padding, stride_w, stride_h] = fields;
  require(padding == kSame || padding == kValid, "its padding {} is neither SAME nor VALID", padding);
  return {{{.stride = stride_h}, {.stride = stride_w}}, padding == kSame};
}

/// Operands: input, weights, bias. As in LiteRT, the size of the result is the one that the file declares.
ValueIds read_deconvolution(Import& in) {
  const Conv conv{read_deconvolution_window(in), Conv::OutputsFirst, 1, true};
  for (const Dtype dtype :
       {in.b.type(in[0]).dtype, in.b.type(in[1]).dtype, in.b.type(in[2]).dtype, in.declared().dtype}) {
    if (dtype != Dtype::Float32) refuse("{} is not supported", dtype);
  }
  const Dims& result = in.declared().dims;
  if (result.size() != 4 || !result[1].known() || !result[2].known()) {
    refuse("the file does not state the height and width of its result");
  }
  const ValueId size = in.b.ints({result[1].value(), result[2].value()});
  return {in.b.add(conv.sized_for(in.b.type(in[1])), {in[0], in[1], in[2], kNone, size})};
}

}  // namespace

Rows custom_rows() {
  return {
      {Code::CUSTOM, Options::NONE, read_deconvolution, {}, {}, "Convolution2DTransposeBias"},
  };
}

}  // namespace nnferry::tflite

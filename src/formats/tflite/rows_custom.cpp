// Custom operators that published models rely on. Each is written as builtin ones.
#include <array>
#include <cstring>

#include "formats/tflite/table.h"
#include "ops/idioms.h"
#include "ops/image.h"
#include "ops/sampling.h"

namespace nnferry::tflite {
namespace {

/// MediaPipe's options are the bytes of one of the runtime's C structs, which start with the padding and the strides in
/// width and in height. Those of a pool go on with its width, its height and an activation.
template <size_t kFields>
std::pair<Window, std::array<int32_t, kFields>> read_struct(Import& in) {
  enum : int32_t { kSame = 1, kValid = 2 };
  const auto& bytes = in.get<std::string>(kCustomOptions);
  std::array<int32_t, kFields> fields{};
  require(bytes.size() >= sizeof(fields), "its options have {} bytes, not {}", bytes.size(), sizeof(fields));
  std::memcpy(fields.data(), bytes.data(), sizeof(fields));
  require(fields[0] == kSame || fields[0] == kValid, "its padding {} is neither SAME nor VALID", fields[0]);
  return {{{{.stride = fields[2]}, {.stride = fields[1]}}, fields[0] == kSame}, fields};
}

Window read_deconvolution_window(Import& in) {
  if (in.get<std::string>(kCustomOptions).find_first_not_of('\0', 3 * sizeof(int32_t)) != std::string::npos) {
    refuse("options besides padding and strides are not supported");
  }
  return read_struct<3>(in).first;
}

Window read_pool_window(Import& in) {
  auto [window, fields] = read_struct<6>(in);
  if (fields[5] != 0) refuse("an activation is not supported");
  if (in.b.type(in[0]).dtype != Dtype::Float32) refuse("{} is not supported", in.b.type(in[0]).dtype);
  window.axes[1].size = fields[3];
  window.axes[0].size = fields[4];
  window.validate();
  return window;
}

/// The second result is the place of each maximum in its window, as a float a tenth above the whole number.
ValueIds read_pool_with_places(Import& in) {
  const Window window = read_pool_window(in);
  const ValueIds taps = window_taps(in.b, in[0], window, -Clamp::kNoBound);
  ValueIds places;
  while (places.size() < taps.size())
    places.push_back(in.b.constant(Tensor::scalar(static_cast<float>(places.size()) + 0.1f)));
  return {in.b.add(Pool{Pool::Max, window}, {in[0]}), label_of_greatest(in.b, taps, places)};
}

ValueIds read_unpool(Import& in) {
  Builder& b = in.b;
  const Window window = read_pool_window(in);
  const Shape block = window.sizes();
  if (block != Shape{window.axes[0].stride, window.axes[1].stride} || product(block) > 64) {
    refuse("windows that differ from their strides, or have over 64 elements, are not supported");
  }
  const ValueId places = b.unary(Unary::Floor, in[1]);
  ValueIds parts;
  for (int place = 0; place < product(block); ++place) {
    parts.push_back(b.add(Select{}, {with_number(b, Binary::Equal, places, place), in[0], b.scalar_like(in[0], 0)}));
  }
  return {b.add(BlockMove{BlockMove::DepthToSpace, block}, {concat(b, parts, -1)})};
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
      {Code::CUSTOM, Options::NONE, read_pool_with_places, {}, {}, "MaxPoolingWithArgmax2D"},
      {Code::CUSTOM, Options::NONE, read_unpool, {}, {}, "MaxUnpooling2D"},
  };
}

}  // namespace nnferry::tflite

#include "ops/bits.h"

#include <cstring>

#include "ops/idioms.h"

namespace nnferry {

Type Bitcast::infer(const Operands& in) const {
  const auto from = static_cast<int64_t>(element_size(in[0].dtype)), to = static_cast<int64_t>(element_size(dtype));
  const auto is_plain = [](DataType type) { return (is_integer(type) || is_float(type)) && type != DataType::Int4; };
  if (!is_plain(in[0].dtype) || !is_plain(dtype) || in[0].quantized()) {
    refuse("the bytes of {} cannot be read as {}", in[0].dtype, dtype);
  }
  Dims dims = in[0].dims;
  if (from > to) dims.emplace_back(from / to);
  if (from < to) {
    require(!dims.empty() && dims.back().may_equal(to / from), "the last axis of {} must be {}", dims, to / from);
    dims.pop_back();
  }
  return {{dtype}, dims};
}

void Bitcast::evaluate(Inputs in, const Tensor& out) {
  std::memcpy(out.buffer().data(), in[0].buffer().data(), out.buffer().size());
}

ValueId with_bits_flipped(Builder& b, ValueId x) {
  return b.binary(Binary::BitXor, x, b.constant(Tensor::scalar<int64_t>(-1).converted(b.type(x).dtype)));
}

ValueId shift_within_width(Builder& b, Binary::Kind kind, ValueId x, ValueId bits) {
  const auto most = static_cast<double>(8 * element_size(b.type(x).dtype) - 1);
  // As int64, since TFLite has a minimum of few unsigned types.
  const ValueId limited = with_number(b, Binary::Min, cast(b, bits, {DataType::Int64}), most);
  return b.binary(kind, x, cast(b, limited, b.type(bits)));
}

}  // namespace nnferry

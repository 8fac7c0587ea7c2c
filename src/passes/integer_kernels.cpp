// Exact rewrites of quantised ops, for targets whose integer kernels do not take every mix of types and scales.
#include <algorithm>

#include "ops/compose.h"
#include "ops/image.h"
#include "ops/shape.h"
#include "passes/quantization.h"

namespace nnferry {
namespace {

bool is_unsigned(const Encoding& type) { return type.dtype == DataType::UInt8 && type.quantized(); }
Encoding signed_form(const Encoding& type) { return is_unsigned(type) ? with_other_sign(type) : type; }

/// The int8 value that `id` is the uint8 form of, or kNone.
ValueId signed_source(const Rewriter& r, ValueId id) {
  const Node* flip = is_unsigned(r.type(id)) ? r.producer<Cast>(id) : nullptr;
  return flip != nullptr && r.type(flip->inputs[0]).encoding() == signed_form(r.type(id)) ? flip->inputs[0] : kNone;
}

ValueId compute_signed(Rewriter& r, const Node& node) {
  const Encoding result = r.type(node.output());
  if (node.op.is<Reinterpret>() || node.op.returns_results() || signed_source(r, node.output()) != kNone) return kNone;
  if (node.op.is<Cast>()) {
    const ValueId source = signed_source(r, node.inputs[0]);
    if (source == kNone && !is_unsigned(result)) return kNone;
    return cast(r, cast(r, source != kNone ? source : node.inputs[0], signed_form(result)), result);
  }
  ValueIds inputs = node.inputs;
  for (ValueId& id : inputs) id = id == kNone ? kNone : cast(r, id, signed_form(r.type(id)));
  return inputs == node.inputs ? kNone : cast(r, r.add(node.op, inputs, signed_form(result)), result);
}

}  // namespace

Encoding with_other_sign(Encoding type) {
  const bool was_signed = type.dtype == DataType::Int8;
  type.dtype = was_signed ? DataType::UInt8 : DataType::Int8;
  for (int64_t& zero : type.quantization.zero_points) zero += was_signed ? 128 : -128;
  return type;
}

Rules signed_activation_rules() { return {compute_signed}; }

ValueId average_as_convolution(Rewriter& r, const Node& node) {
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr || pool->kind != Pool::Average || pool->window.same || pool->window.has_explicit_padding()) {
    return kNone;
  }
  const Type& x = r.type(node.inputs[0]);
  if (!x.quantized() || !x.dims.back().known()) return kNone;
  const int64_t channels = x.dims.back().value();
  Shape shape = pool->window.sizes();
  const float share = 1.0f / static_cast<float>(product(shape));
  shape.insert(shape.end(), {1, channels});
  const Tensor ones(x.dtype == DataType::UInt8 ? DataType::UInt8 : DataType::Int8, shape, {{share}, {0}});
  std::fill_n(ones.buffer().data(), ones.size(), std::byte{1});
  return r.add(Conv{pool->window, Conv::OutputsLast, channels}, {node.inputs[0], r.constant(ones)},
               r.type(node.output()));
}

}  // namespace nnferry

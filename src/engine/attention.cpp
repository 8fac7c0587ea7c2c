#include "engine/attention.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "ops/idioms.h"
#include "ops/recurrent.h"
#include "passes/normalization.h"

namespace nnferry {
namespace {

using enum Binary::Kind;
using kernels::ScoreMask;

const Encoding kFloat32{DataType::Float32};

template <class List>
List permuted(const List& list, const Permutation& order) {
  List result;
  result.reserve(order.size());
  for (const int axis : order) result.push_back(list[axis]);
  return result;
}

Permutation matrix_order(int rank, bool transposed) {
  Permutation order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (transposed) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

bool keeps_last_axis(const Permutation& order) { return order.back() == std::ssize(order) - 1; }

Dims product_dims(const Dims& a, const Dims& b) {
  const Value left{{}, {kFloat32, a}}, right{{}, {kFloat32, b}};
  return MatMul{}.infer(Operands({&left, &right})).dims;
}

bool is_float_product(const Rewriter& r, const Node* node) {
  const auto is_float = [&](ValueId id) { return r.type(id).dtype == DataType::Float32; };
  return node != nullptr && node->op.is<MatMul>() && std::ranges::all_of(node->inputs, is_float) &&
         is_float(node->output());
}

/// If `id` is a multiple of another value, and nothing else needs it: makes it that value, and scales `scale`.
bool peel_factor(const Rewriter& r, ValueId& id, float& scale) {
  const Node* node = r.sole_producer<Binary>(id);
  if (node == nullptr || r.type(node->inputs[0]) != r.type(id)) return false;
  const Binary::Kind kind = node->op.as<Binary>()->kind;
  const double number = kind == Mul || kind == Div ? r[node->inputs[1]].uniform_value().value_or(0) : 0;
  const auto scaled = static_cast<float>(kind == Mul ? scale * number : number != 0 ? scale / number : 0);
  if (!std::isnormal(scaled)) return false;
  scale = scaled;
  id = node->inputs[0];
  return true;
}

/// Walks from the input of a softmax to the product behind it, through masks and then factors.
const Node* read_scores(Rewriter& r, ValueId id, Attention& op, ValueIds& masks) {
  constexpr size_t kMostMasks = 3;
  if (!r.has_one_use(id) || r.type(id).dtype != DataType::Float32) return nullptr;
  const bool adds = binary_of(r, id, Add) != nullptr;
  if (!adds && r.producer<Select>(id) == nullptr) {
    float scale = 1;
    while (peel_factor(r, id, scale)) continue;
    const Node* product = r.sole_producer<MatMul>(id);
    if (!is_float_product(r, product) || product->op.as<MatMul>()->transpose_a) return nullptr;
    op.scale = scale;
    return product;
  }
  const Node& node = *r.producer(id);
  for (int side = 0; side < 2 && masks.size() < kMostMasks; ++side) {
    const ValueId scores = node.inputs[adds ? side : 1 + side], other = node.inputs[adds ? 1 - side : 2 - side];
    const std::optional<double> fill = r[other].uniform_value();
    if (!adds && (!fill || r.type(other).count() > 1 || r.type(other).rank() > r.type(scores).rank())) continue;
    const auto kind = adds ? ScoreMask::Add : side == 0 ? ScoreMask::FillWhereClear : ScoreMask::FillWhereSet;
    masks.insert(masks.begin(), adds ? other : node.inputs[0]);
    op.masks.insert(op.masks.begin(), {kind, static_cast<float>(fill.value_or(0))});
    if (const Node* product = read_scores(r, scores, op, masks)) return product;
    masks.erase(masks.begin());
    op.masks.erase(op.masks.begin());
  }
  return nullptr;
}

/// The x of Select(x != x, 0, x), if nothing else needs either. Else kNone.
ValueId behind_nan_guard(const Rewriter& r, ValueId id) {
  const Node* select = r.sole_producer<Select>(id);
  if (select == nullptr || r[select->inputs[1]].uniform_value() != 0 || r.type(id) != r.type(select->inputs[2]))
    return kNone;
  const Node* test = binary_of(r, select->inputs[0], NotEqual);
  return test != nullptr && test->inputs == ValueIds(2, select->inputs[2]) ? select->inputs[2] : kNone;
}

ValueId fuse_attention(Rewriter& r, const Node& node) {
  if (!is_float_product(r, &node) || node.op.as<MatMul>()->transpose_a || node.op.as<MatMul>()->transpose_b)
    return kNone;
  const ValueId guarded = behind_nan_guard(r, node.inputs[0]);
  const Node* softmax = guarded != kNone ? r.producer<Softmax>(guarded) : r.sole_producer<Softmax>(node.inputs[0]);
  if (softmax == nullptr || softmax->op.as<Softmax>()->log || softmax->op.as<Softmax>()->beta != 1) return kNone;
  Attention op{.zeroes_nans = guarded != kNone};
  ValueIds masks;
  const Node* product = read_scores(r, softmax->inputs[0], op, masks);
  if (product == nullptr) return kNone;
  ValueIds inputs{product->inputs[0], product->inputs[1], node.inputs[1]};
  for (int k = 0; k < 3; ++k)
    op.orders[k] =
        matrix_order(r.type(inputs[k]).rank(), k == Attention::kKeys && product->op.as<MatMul>()->transpose_b);
  op.result_order = matrix_order(r.type(node.output()).rank(), false);
  for (const ValueId mask : masks) inputs.push_back(cast(r, mask, kFloat32));
  return r.add(op, inputs);
}

/// Takes in the transposes and factors in front of its operands.
ValueId absorb_operands(Rewriter& r, const Node& node) {
  if (!node.op.is<Attention>()) return kNone;
  Attention op = *node.op.as<Attention>();
  ValueIds inputs = node.inputs;
  for (int k = 0; k < 3; ++k) {
    if (k != Attention::kValues && peel_factor(r, inputs[k], op.scale)) continue;
    const Node* transpose = r.producer<Transpose>(inputs[k]);
    if (transpose == nullptr) continue;
    const Permutation order = permuted(transpose->op.as<Transpose>()->order, op.orders[k]);
    if (k != Attention::kKeys && !keeps_last_axis(order)) continue;
    op.orders[k] = order;
    inputs[k] = transpose->inputs[0];
  }
  return inputs != node.inputs ? r.add(op, inputs) : kNone;
}

ValueId absorb_result_transpose(Rewriter& r, const Node& node) {
  const Node* source = node.op.is<Transpose>() ? r.sole_producer<Attention>(node.inputs[0]) : nullptr;
  if (source == nullptr || !keeps_last_axis(node.op.as<Transpose>()->order)) return kNone;
  Attention op = *source->op.as<Attention>();
  op.result_order = permuted(op.result_order, node.op.as<Transpose>()->order);
  return r.add(op, source->inputs);
}

/// The left factor is read with any strides.
ValueId absorb_left_transpose(Rewriter& r, const Node& node) {
  const Node* transpose = is_float_product(r, &node) ? r.producer<Transpose>(node.inputs[0]) : nullptr;
  if (transpose == nullptr || transpose->op.as<Transpose>()->order != matrix_order(r.type(node.inputs[0]).rank(), true))
    return kNone;
  const MatMul& op = *node.op.as<MatMul>();
  return r.add(MatMul{!op.transpose_a, op.transpose_b}, {transpose->inputs[0], node.inputs[1]});
}

}  // namespace

Dims Attention::score_dims(const Operands& in) const {
  Dims dims = product_dims(permuted(in[kQueries].dims, orders[kQueries]), permuted(in[kKeys].dims, orders[kKeys]));
  for (int k = kFirstMask; k < in.size(); ++k) dims = broadcast(dims, in[k].dims);
  return dims;
}

Type Attention::infer(const Operands& in) const {
  return {kFloat32, permuted(product_dims(score_dims(in), permuted(in[kValues].dims, orders[kValues])), result_order)};
}

void Attention::evaluate(Inputs in, const Tensor& out) const {
  const Tensor result = evaluate_built(in, [&](Builder& b, const ValueIds& operands) {
    const auto operand = [&](int k) { return b.add(Transpose{orders[k]}, {operands[k]}); };
    ValueId x = with_number(b, Mul, b.add(MatMul{}, {operand(kQueries), operand(kKeys)}), scale);
    for (size_t i = 0; i < masks.size(); ++i) {
      const ValueId mask = operands[kFirstMask + i];
      const Binary::Kind fills = masks[i].kind == ScoreMask::FillWhereSet ? NotEqual : Equal;
      x = masks[i].kind == ScoreMask::Add
              ? b.binary(Add, x, mask)
              : b.add(Select{}, {with_number(b, fills, mask, 0), b.scalar_like(x, masks[i].fill), x});
    }
    x = b.add(Softmax{}, {x});
    if (zeroes_nans) x = b.add(Select{}, {b.binary(NotEqual, x, x), b.scalar_like(x, 0), x});
    return ValueIds{b.add(Transpose{result_order}, {b.add(MatMul{}, {x, operand(kValues)})})};
  })[0];
  std::memcpy(out.buffer().data(), result.buffer().data(), out.buffer().size());
}

Rules attention_rules() { return {fuse_attention, absorb_operands, absorb_result_transpose, absorb_left_transpose}; }

}  // namespace nnferry

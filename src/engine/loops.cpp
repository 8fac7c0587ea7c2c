#include "engine/loops.h"

#include <algorithm>
#include <set>

#include "engine/normalization.h"
#include "graph/ids.h"
#include "ops/compose.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

/// A loop may end early or never start, so what goes in front of it must be cheap to hold and unable to fail.
constexpr int64_t kMostHoistedBytes = 64 << 20;

bool may_hoist(const Graph& body, const Node& node) {
  const auto is_sized = [&](ValueId id) { return id == kNone || body.type(id).is_static(); };
  const Type& result = body.type(node.output());
  if (!std::ranges::all_of(node.inputs, is_sized) || !result.is_static() || result.bytes() > kMostHoistedBytes)
    return false;
  if (node.op.is<Binary>()) return is_float(body.type(node.inputs[0]).dtype);
  return node.op.moves_elements() || is_elementwise(node.op) ||
         node.op.is<Conv, MatMul, Reduce, Softmax, Normalize, Reshape>();
}

/// The carried values that go up by one each time, by their places among the inputs.
std::set<ValueId> counters_of(const Loop& loop) {
  std::set<ValueId> counters;
  const Graph& body = loop.body();
  ValueIds predecessors(body.values.size(), kNone);
  for (const Node& node : body.nodes) {
    const bool adds = node.op.is<Binary>() && *node.op.as<Binary>() == Binary{Binary::Add};
    if (adds && body.values[node.inputs[1]].uniform_value() == 1) predecessors[node.output()] = node.inputs[0];
  }
  for (size_t i = 0; i < loop.carried; ++i) {
    if (predecessors[body.outputs[1 + i].value] == body.inputs[i].value) counters.insert(static_cast<ValueId>(i));
  }
  return counters;
}

/// Dense(sequence[counter]) is Dense(sequence)[counter], and a dense layer on a concatenation is a sum of two.
/// In a graph that is being rewritten, the inputs are the first values.
struct ProjectionRule {
  std::set<ValueId> counters;
  ValueId first_invariant, end_of_inputs;

  const Node* entry_of_sequence(const Rewriter& r, ValueId id, Dim outputs) const {
    const Node* entry = r.producer<Gather>(id);
    if (entry == nullptr || entry->op.as<Gather>()->axis != 0 || !counters.contains(entry->inputs[1])) return nullptr;
    const ValueId sequence = entry->inputs[0];
    const Type& type = r.type(sequence);
    const bool fits = sequence >= first_invariant && sequence < end_of_inputs && type.is_static() && type.rank() > 1 &&
                      type.count() > 0 && outputs.known() &&
                      checked_product(type.bytes() / type.dims.back().value(), outputs.value()) <= kMostHoistedBytes;
    return fits ? entry : nullptr;
  }

  ValueId operator()(Rewriter& r, const Node& node) const {
    const auto* dense = node.op.as<Conv>();
    const auto is_float_constant = [&](ValueId id) {
      return id == kNone || (r.is_constant(id) && r.type(id).dtype == DataType::Float32);
    };
    if (dense == nullptr || dense->window.rank() > 0 || dense->groups > 1 ||
        r.type(node.inputs[0]).dtype != DataType::Float32 || r.type(node.output()).dtype != DataType::Float32 ||
        !std::ranges::all_of(std::span(node.inputs).subspan(1), is_float_constant))
      return kNone;
    const Dim outputs = r.type(node.output()).dims.back();
    const auto product = [&](ValueId x, ValueId weights, ValueId bias) {
      return r.add(node.op, {x, weights, bias, node.input(Conv::kScale)});
    };
    const ValueId weights = node.inputs[Conv::kWeights], bias = node.input(Conv::kBias);
    if (const Node* entry = entry_of_sequence(r, node.inputs[0], outputs))
      return r.add(entry->op, {product(entry->inputs[0], weights, bias), entry->inputs[1]});

    const Node* both = r.producer<Concat>(node.inputs[0]);
    if (both == nullptr || both->inputs.size() != 2 || !r.type(both->output()).is_static() ||
        both->op.as<Concat>()->axis != r.type(both->output()).rank() - 1 ||
        std::ranges::none_of(both->inputs, [&](ValueId id) { return entry_of_sequence(r, id, outputs) != nullptr; }))
      return kNone;
    const int64_t cut = r.type(both->inputs[0]).dims.back().value();
    const ValueId first = product(both->inputs[0], slice_axis(r, weights, dense->input_axis(), 0, cut), bias);
    return r.binary(Binary::Add, first,
                    product(both->inputs[1], slice_axis(r, weights, dense->input_axis(), cut, Slice::kFar), kNone));
  }
};

}  // namespace

ValueIds hoist_from_loop(Rewriter& r, const Node& node) {
  const auto* loop = node.op.as<Loop>();
  if (loop == nullptr) return {};
  Graph body = rewrite(loop->body(), {ProjectionRule{counters_of(*loop), static_cast<ValueId>(loop->carried),
                                                     static_cast<ValueId>(loop->body().inputs.size())}});
  std::vector<bool> varies(body.values.size());
  for (size_t i = 0; i < loop->carried; ++i) varies[body.inputs[i].value] = true;
  std::vector<Port> hoisted;
  for (const Node& inner : body.nodes) {
    const bool stays = !may_hoist(body, inner) ||
                       std::ranges::any_of(inner.inputs, [&](ValueId id) { return id != kNone && varies[id]; });
    for (const ValueId id : inner.outputs) stays ? void(varies[id] = true) : hoisted.push_back({inner.name, id});
  }
  if (hoisted.empty()) return {};

  Graph front = body;
  front.outputs = hoisted;
  front.prune();
  const ValueIds given = inline_graph(r, front, {node.inputs.begin() + 1, node.inputs.end()});
  body.inputs.insert(body.inputs.end(), hoisted.begin(), hoisted.end());
  body.prune();
  // Built again, it takes only the operands that it reads.
  return add_again(r, Loop{{std::make_shared<Graph>(std::move(body))}, loop->carried}, joined(node.inputs, given), {});
}

}  // namespace nnferry

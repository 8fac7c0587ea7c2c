#include "engine/subsampling.h"

#include <algorithm>

#include "engine/prepare.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace nnferry {
namespace {

bool is_strided_pointwise(const Node& node) {
  const auto* conv = node.op.as<Conv>();
  if (conv == nullptr || conv->transposed || conv->window.rank() != 2 || conv->window.has_explicit_padding())
    return false;
  const std::vector<WindowAxis>& axes = conv->window.axes;
  return axes[0].size * axes[1].size == 1 && axes[0].stride * axes[1].stride > 1;
}

ValueId subsample(Rewriter& r, ValueId image, const Shape& steps) {
  return r.add(Slice{steps}, {image, r.ints(Shape(4, 0)), r.ints(Shape(4, Slice::kFar))});
}

ValueId take_stride_out(Rewriter& r, const Node& node) {
  if (!is_strided_pointwise(node)) return kNone;
  Conv conv = *node.op.as<Conv>();
  std::vector<WindowAxis>& axes = conv.window.axes;
  ValueIds inputs = node.inputs;
  inputs[0] = subsample(r, inputs[0], {1, std::exchange(axes[0].stride, 1), std::exchange(axes[1].stride, 1), 1});
  return r.add(conv, inputs, r.type(node.output()));
}

bool is_subsampling(const Rewriter& r, const Node& node) {
  const auto* slice = node.op.as<Slice>();
  const auto are_all = [&](int operand, int64_t value) {
    return r.is_constant(node.inputs[operand]) &&
           to_vector<int64_t>(r[node.inputs[operand]].constant) == Shape(4, value);
  };
  return slice != nullptr && slice->steps.size() == 4 && slice->steps[0] == 1 && slice->steps[3] == 1 &&
         std::ranges::min(slice->steps) > 0 && are_all(1, 0) && are_all(2, Slice::kFar);
}

ValueId hoist(Rewriter& r, const Node& node) {
  if (!is_subsampling(r, node) || !r.has_one_use(node.inputs[0]) || r.producer(node.inputs[0]) == nullptr) return kNone;
  const Node& source = *r.producer(node.inputs[0]);
  const Shape& steps = node.op.as<Slice>()->steps;
  const Type& image = r.type(source.output());
  ValueIds inputs = source.inputs;
  if (is_elementwise(source.op)) {
    const auto is_whole = [&](ValueId id) { return r.type(id).dims == image.dims; };
    const auto is_per_channel = [&](ValueId id) { return r.type(id).rank() <= 1; };
    if (!std::ranges::all_of(inputs, [&](ValueId id) { return is_whole(id) || is_per_channel(id); })) return kNone;
    for (ValueId& id : inputs) id = is_whole(id) ? subsample(r, id, steps) : id;
    return r.rebuild(source, inputs);
  }
  if (!source.op.is<Conv>() || source.op.as<Conv>()->transposed || source.op.as<Conv>()->window.rank() != 2)
    return kNone;
  const Dims& from = r.type(inputs[0]).dims;
  if (!from[1].known() || !from[2].known()) return kNone;
  Conv conv = *source.op.as<Conv>();
  conv.window = conv.window.resolved({1, from[1].value(), from[2].value(), 1});
  for (const int axis : {0, 1}) conv.window.axes[axis].stride *= steps[axis + 1];
  return r.add(conv, inputs, image);
}

}  // namespace

Graph hoist_subsampling(Graph graph) {
  if (std::ranges::none_of(graph.nodes, is_strided_pointwise)) return graph;
  // The pass without rules lets the convolutions that read the same pixels share one slice.
  for (const Rules& rules : {Rules{take_stride_out}, Rules{}, Rules{hoist, take_stride_out}})
    graph = rewrite(std::move(graph), rules);
  return graph;
}

}  // namespace nnferry

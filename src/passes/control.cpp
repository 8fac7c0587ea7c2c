// Decompositions of control flow.
#include "ops/control.h"

#include <algorithm>

#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/shape.h"
#include "ops/stacks.h"
#include "passes/rules.h"

namespace nnferry {

ValueId expand_expectation(Rewriter& r, const Node& node) {
  if (!node.op.is<Expect>()) return kNone;
  const ValueId index = cast(r, r.unary(Unary::Not, node.inputs[1]), {DataType::Int32});
  return r.add(Gather{}, {unsqueeze(r, node.inputs[0], 0), index});
}

/// Each stack is carried flat, beside its shape, since the sizes of an entry may be unknown before the first iteration.
ValueIds carry_stacks(Rewriter& r, const Node& node) {
  const auto* old = node.op.as<Loop>();
  if (old == nullptr || old->stacked() == 0) return {};
  const size_t carried = old->carried;
  const auto captured = node.inputs.begin() + 1 + static_cast<ptrdiff_t>(carried);
  ValueIds first(node.inputs.begin() + 1, captured);
  for (size_t i = 0; i < old->stacked(); ++i) {
    const Type& entry = old->body().type(old->body().outputs[1 + carried + i].value);
    first.push_back(r.constant(Tensor(entry.dtype, {0}, entry.quantization)));
    first.push_back(sizes_without_iteration(r, node, entry.dims));
  }
  ValueIds results = loop(r, node.inputs[0], first, [&](const ValueIds& current) {
    ValueIds inputs(current.begin(), current.begin() + static_cast<ptrdiff_t>(carried));
    inputs.insert(inputs.end(), captured, node.inputs.end());
    const ValueIds given = inline_graph(r, old->body(), inputs);
    Iteration next{given[0], {given.begin() + 1, given.begin() + 1 + static_cast<ptrdiff_t>(carried)}};
    for (size_t i = 0; i < old->stacked(); ++i) {
      const ValueId entry = given[1 + carried + i], flat = current[carried + 2 * i],
                    shape = current[carried + 2 * i + 1];
      const ValueId count = r.binary(Binary::Add, slice_axis(r, shape, 0, 0, 1), r.ints({1}));
      next.carried.push_back(concat(r, {flat, reshape(r, entry, {-1})}, 0));
      next.carried.push_back(r.type(entry).rank() == 0 ? count : concat(r, {count, r.add(ShapeOf{}, {entry})}, 0));
    }
    return next;
  });
  for (size_t i = 0; i < old->stacked(); ++i) {
    // The sizes that were known stay so.
    const Dims& dims = r.type(node.outputs[carried + i]).dims;
    ValueIds sizes;
    for (int axis = 0; axis < std::ssize(dims); ++axis) {
      sizes.push_back(dims[axis].known() ? r.ints({dims[axis].value()})
                                         : slice_axis(r, results[carried + 2 * i + 1], 0, axis, axis + 1));
    }
    results[carried + i] = r.add(Reshape{}, {results[carried + 2 * i], concat(r, sizes, 0)});
  }
  results.resize(node.outputs.size());
  return results;
}

}  // namespace nnferry

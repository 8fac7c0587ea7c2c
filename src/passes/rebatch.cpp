// The graph is built again for the new batch. The axis of a value whose size has changed is its batch axis.
#include <algorithm>

#include "ops/control.h"
#include "ops/idioms.h"
#include "ops/shape.h"
#include "passes/interface.h"

namespace nnferry {
namespace {

class Rebatcher {
 public:
  Rebatcher(const Graph& source, Builder::Weights weights)
      : source_(source), b_(weights), mapped_(source.values.size(), kNone) {}

  Rebatched run(const std::vector<bool>& batched, Dim batch) {
    for (size_t i = 0; i < source_.inputs.size(); ++i) {
      const Port& port = source_.inputs[i];
      Type type = source_.type(port.value);
      if (i < batched.size() && batched[i]) type.dims[0] = batch;
      mapped_[port.value] = b_.input(port, type);
    }
    for (const Node& node : source_.nodes) at_place(node.place(), [&] { translate(node); });
    std::vector<Port> outputs = source_.outputs;
    for (Port& port : outputs) port.value = mapped(port.value);
    Graph graph = b_.finish(std::move(outputs));
    graph.state = source_.state;
    return {std::move(graph), was_baked_in_};
  }

 private:
  ValueId mapped(ValueId id) {
    if (id != kNone && mapped_[id] == kNone) mapped_[id] = b_.constant(source_.values[id].constant);
    return id == kNone ? kNone : mapped_[id];
  }

  /// Of a value of the source. -1 if it has no batch.
  int batch_axis(ValueId id) {
    const Dims &was = source_.type(id).dims, &is = b_.type(mapped(id)).dims;
    for (size_t axis = 0; axis < std::min(was.size(), is.size()); ++axis) {
      if (was[axis].known() && was[axis] != is[axis]) return static_cast<int>(axis);
    }
    return -1;
  }

  /// A list of sizes with one entry replaced.
  ValueId with_entry(ValueId list, int index, ValueId value) {
    was_baked_in_ = true;
    list = reshape(b_, list, {-1});
    const ValueId typed = cast(b_, value, b_.type(list));
    return concat(b_, {slice_axis(b_, list, 0, 0, index), typed, slice_axis(b_, list, 0, index + 1, Slice::kFar)}, 0);
  }

  /// The batch goes to the first axis that starts where it did and that holds all of it.
  ValueId reshape_target(const Node& node, int axis) {
    const Dims &from = source_.type(node.inputs[0]).dims, &to = source_.type(node.output()).dims;
    const ValueId target = mapped(node.inputs[1]);
    const Dims entries = b_[target].entries();
    const Dim before = element_count(Dims(from.begin(), from.begin() + axis));
    for (int i = 0; i < std::ssize(to); ++i) {
      if (element_count(Dims(to.begin(), to.begin() + i)) != before || (to[i] == 1 && from[axis] != 1)) continue;
      if (!to[i].known() || entries[i] != to[i]) break;  // it follows the batch already
      if (std::ranges::count(entries, Dim(-1)) == 0) return with_entry(target, i, b_.ints({-1}));
      if (to[i] == from[axis]) return with_entry(target, i, size_of(b_, mapped(node.inputs[0]), axis));
      if (all_known(to)) return with_entry(b_.ints(to_shape(to)), i, b_.ints({-1}));
    }
    return target;
  }

  /// Parts that are the same for all samples, such as a class token, are repeated for each.
  void repeat_shared_parts(const Node& node, ValueIds& inputs) {
    const auto varying = std::ranges::find_if(node.inputs, [&](ValueId id) { return batch_axis(id) >= 0; });
    const int axis = varying != node.inputs.end() ? batch_axis(*varying) : -1;
    if (axis < 0 || axis == node.op.as<Concat>()->axis || source_.type(*varying).dims[axis] != 1) return;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (batch_axis(node.inputs[i]) >= 0) continue;
      const ValueId shape = with_entry(b_.add(ShapeOf{}, {inputs[i]}), axis, size_of(b_, mapped(*varying), axis));
      inputs[i] = b_.add(Broadcast{}, {inputs[i], shape});
    }
  }

  void translate(const Node& node) {
    b_.set_name(node.name);
    ValueIds inputs;
    for (const ValueId id : node.inputs) inputs.push_back(mapped(id));
    if (node.op.is<Concat>()) repeat_shared_parts(node, inputs);
    if (const int axis = node.op.is<Reshape, Slice, Broadcast>() ? batch_axis(node.inputs[0]) : -1; axis >= 0) {
      const Type &from = source_.type(node.inputs[0]), &to = source_.type(node.output());
      const int same_axis = axis + to.rank() - from.rank();
      if (node.op.is<Reshape>()) {
        inputs[1] = reshape_target(node, axis);
      } else if (node.op.is<Broadcast>() && b_[inputs[1]].entries()[same_axis] == from.dims[axis]) {
        inputs[1] = with_entry(inputs[1], same_axis, size_of(b_, inputs[0], axis));
      } else if (node.op.is<Slice>() && to.dims[axis] == from.dims[axis] &&
                 b_[inputs[2]].entries()[axis] == from.dims[axis]) {
        inputs[2] = with_entry(inputs[2], axis, b_.ints({Slice::kFar}));
      }
    }
    const ValueIds results = add_again(b_, node.op, inputs, source_.type(node.output()));
    for (size_t i = 0; i < results.size(); ++i) mapped_[node.outputs[i]] = results[i];
  }

  const Graph& source_;
  Builder b_;
  ValueIds mapped_;
  bool was_baked_in_ = false;
};

}  // namespace

Rebatched rebatch(const Graph& graph, const std::vector<bool>& batched, Dim batch, Builder::Weights weights) {
  return Rebatcher(graph, weights).run(batched, batch);
}

}  // namespace nnferry

// Branches, loops and calls. See codec.h for how a body gets what it reads from outside.
#include <algorithm>

#include "formats/onnx/export.h"
#include "formats/variables.h"
#include "graph/ids.h"
#include "ops/gather.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

using enum Binary::Kind;

/// A node's operands as its file has them, and its bodies with what they capture.
class Nested {
 public:
  explicit Nested(Import& n) : n_(n) {
    const int64_t count = integer(n, kCaptured, 0);
    require(count >= 0 && count <= std::ssize(n.inputs()), "it has no body");
    captured_ = std::span(n.inputs()).last(count);
  }

  size_t size() const { return n_.inputs().size() - captured_.size(); }
  ValueId optional(size_t index) const { return index < size() ? n_.optional_input(index) : kNone; }
  ValueIds range(size_t first, size_t end) const {
    ValueIds values;
    for (size_t i = first; i < end; ++i) values.push_back(n_[i]);
    return values;
  }
  const Graph& body(const char* name) const { return *n_.get<Subgraph>(name); }
  ValueIds call(const Graph& body, ValueIds arguments) const {
    return n_.call(body, joined(std::move(arguments), captured_));
  }

 private:
  Import& n_;
  std::span<const ValueId> captured_;
};

ValueIds read_if(Import& n) {
  const Nested node(n);
  const auto side = [&](const char* name) { return [&, &body = node.body(name)] { return node.call(body, {}); }; };
  return n.variables.branch(n[0], side("then_branch"), side("else_branch"));
}

/// A stack, with its number of entries stated so that what follows knows it. `count` is a list of one int32.
ValueId with_length(Builder& b, ValueId stacked, ValueId count) {
  ValueIds sizes{count};
  for (int axis = 1; axis < b.type(stacked).rank(); ++axis) sizes.push_back(size_of(b, stacked, axis));
  return b.add(Reshape{}, {stacked, concat(b, sizes, 0)});
}

/// Exporters declare the counter and the condition as scalars or as lists of one, and bodies rely on that.
ValueId as_declared(Builder& b, ValueId scalar, const Graph& body, size_t input) {
  const bool is_list = input < body.inputs.size() && body.type(body.inputs[input].value).rank() == 1;
  return is_list ? reshape(b, scalar, {1}) : scalar;
}

ValueIds read_loop(Import& n) {
  Builder& b = n.b;
  const Nested node(n);
  const Graph& body = node.body("body");
  const ValueId most = node.optional(0) == kNone ? kNone : cast(b, reshape(b, n[0], {}), kInt64);
  const ValueId yes = cast(b, b.constant(Tensor::scalar(1)), {DataType::Bool}), stated = node.optional(1);
  const ValueId zero = b.constant(Tensor::scalar(int64_t{0}));
  const auto always = [&](ValueId condition) {
    return b.is_constant(condition) && to_vector<int64_t>(b[condition].constant) == Ints{1};
  };
  const auto goes_on = [&](ValueId counter, ValueId condition) {
    condition = as_condition(b, condition);
    if (most == kNone) return condition;
    return always(condition) ? b.binary(Less, counter, most) : b.binary(And, b.binary(Less, counter, most), condition);
  };
  const ValueIds first = joined({zero}, node.range(2, node.size()));
  const auto carried = std::ssize(first);
  require(std::ssize(body.outputs) >= carried, "its body gives too few values");
  bool runs_through = most != kNone && (stated == kNone || always(stated));
  ValueIds results = n.variables.loop(goes_on(zero, stated == kNone ? yes : stated), first, [&](const ValueIds& now) {
    const ValueIds head{as_declared(b, now[0], body, 0), as_declared(b, yes, body, 1)};
    ValueIds next = node.call(body, joined(head, std::span(now).subspan(1)));
    const ValueId condition = std::exchange(next[0], with_number(b, Add, now[0], 1));
    if (stated == kNone && !always(condition)) refuse("runtimes disagree on a body that ends a loop with no condition");
    runs_through &= always(condition);
    return Iteration{
        goes_on(next[0], condition), {next.begin(), next.begin() + carried}, {next.begin() + carried, next.end()}};
  });
  for (ValueId& stacked : std::span(results).subspan(carried)) {
    if (!runs_through || !b.is_constant(most)) break;
    stacked = with_length(b, stacked, b.ints({std::clamp<int64_t>(constant_int(b, most), 0, Slice::kFar)}));
  }
  return {results.begin() + 1, results.end()};
}

using Step = std::function<ValueIds(const ValueIds& states_and_entries)>;

/// Feeds `step` an entry of each sequence at a time. Gives the last states, then a stack of each further result.
ValueIds scan(Import& n, const ValueIds& states, const ValueIds& sequences, const Step& step) {
  Builder& b = n.b;
  for (const ValueId sequence : sequences) {
    require(b.type(sequence).rank() > 0 && b.type(sequence).dims[0].may_equal(b.type(sequences[0]).dims[0]),
            "its sequences differ in length");
  }
  const ValueId count = size_of(b, sequences[0], 0), length = reshape(b, count, {}), zero = b.scalar_like(length, 0);
  const auto carried = std::ssize(states);
  ValueIds results = n.variables.loop(b.binary(Less, zero, length), joined({zero}, states), [&](const ValueIds& now) {
    ValueIds arguments(now.begin() + 1, now.end());
    for (const ValueId sequence : sequences) arguments.push_back(b.add(Gather{}, {sequence, now[0]}));
    const ValueIds next = step(arguments);
    require(std::ssize(next) >= carried, "its body gives too few values");
    const ValueId counter = with_number(b, Add, now[0], 1);
    return Iteration{b.binary(Less, counter, length),
                     joined({counter}, std::span(next).first(carried)),
                     {next.begin() + carried, next.end()}};
  });
  results.erase(results.begin());
  for (ValueId& stacked : std::span(results).subspan(carried)) stacked = with_length(b, stacked, count);
  return results;
}

/// The order that brings one axis to the front.
Permutation axis_first(const Builder& b, ValueId x, int64_t axis) {
  const int rank = b.type(x).rank();
  Permutation order = normalized_axes(axis_range(0, rank), rank);
  const auto place = order.begin() + normalized_axis(axis, rank);
  std::rotate(order.begin(), place, place + 1);
  return order;
}

ValueIds read_scan(Import& n) {
  Builder& b = n.b;
  const Nested node(n);
  const Graph& body = node.body("body");
  const bool batched = opset(n) < 9;
  if (batched && node.optional(0) != kNone) refuse("sequence_lens is not supported");
  const ValueIds operands = node.range(batched ? 1 : 0, node.size());
  const int64_t states = std::ssize(operands) - n.get<int64_t>("num_scan_inputs");
  require(states >= 0 && states < std::ssize(operands), "it has no sequence to scan");
  const auto setting = [&](const char* name, size_t index) {
    const Ints list = integers(n, name);
    require(list.empty() || index < list.size(), "its attribute {} is too short", name);
    return list.empty() ? 0 : list[index];
  };
  const auto directed = [&](const char* name, size_t index, ValueId x) {
    return setting(name, index) != 0 ? reverse(b, x, {0}) : x;
  };
  const Step one_scan = [&](const ValueIds& given) {
    ValueIds sequences(given.begin() + states, given.end());
    for (size_t i = 0; i < sequences.size(); ++i) {
      const ValueId x = b.add(Transpose{axis_first(b, sequences[i], setting("scan_input_axes", i))}, {sequences[i]});
      sequences[i] = directed(batched ? "directions" : "scan_input_directions", i, x);
    }
    ValueIds results = scan(n, {given.begin(), given.begin() + states}, sequences,
                            [&](const ValueIds& arguments) { return node.call(body, arguments); });
    for (size_t i = 0; states + i < results.size(); ++i) {
      const ValueId y = directed("scan_output_directions", i, results[states + i]);
      results[states + i] = b.add(Transpose{inverse(axis_first(b, y, setting("scan_output_axes", i)))}, {y});
    }
    return results;
  };
  return batched ? scan(n, {}, operands, one_scan) : one_scan(operands);
}

ValueIds write_if(Export& e, const If& op) {
  const Attributes attributes{{"then_branch", e.body(*op.bodies[0])},
                              {"else_branch", e.body(*op.bodies[1])},
                              {std::string(kCaptured), std::ssize(e.operands()) - 1}};
  return e.emit_all("If", e.operands(), std::vector<Type>(e.node().outputs.size()), attributes);
}

/// With no iteration, ONNX leaves the open sizes of a stack's entries at 0, where the core takes them from operands.
ValueId with_entry_sizes(Export& e, const Graph& body, ValueId stacked, const Dims& entry) {
  if (all_known(entry)) return stacked;
  ValueIds sizes{size_of(e, stacked, 0)};
  for (int axis = 0; axis < std::ssize(entry); ++axis) {
    ValueId source = stacked;
    auto source_axis = axis + 1;
    for (size_t i = 0; !entry[axis].known() && source == stacked && i < body.inputs.size(); ++i) {
      const Dims& dims = body.type(body.inputs[i].value).dims;
      const auto found = std::ranges::find(dims, entry[axis]);
      if (found == dims.end()) continue;
      source = e[i + 1];
      source_axis = static_cast<int>(found - dims.begin());
    }
    sizes.push_back(size_of(e, source, source_axis));
  }
  return e.add(Reshape{}, {stacked, concat(e, sizes, 0)});
}

ValueIds write_loop(Export& e, const Loop& op) {
  Graph body = op.body();
  const auto unused = [&](const char* name, DataType dtype) {
    return Port{name, body.add_value({name, {{dtype}, {}}})};
  };
  body.inputs.insert(body.inputs.begin(), {unused("iteration", DataType::Int64), unused("condition", DataType::Bool)});
  std::vector<Type> types;
  for (const ValueId id : e.node().outputs) types.push_back(e.type(id));
  const auto captured = static_cast<int64_t>(e.operands().size() - 1 - op.carried);
  ValueIds results = e.emit_all("Loop", joined({kNone}, e.operands()), types,
                                {{"body", e.body(std::move(body))}, {std::string(kCaptured), captured}});
  for (size_t i = op.carried; i < results.size(); ++i) {
    results[i] = with_entry_sizes(e, op.body(), results[i], op.body().type(op.body().outputs[1 + i].value).dims);
  }
  return results;
}

}  // namespace

ValueIds read_call(Import& n) {
  ValueIds arguments = n.inputs();
  std::erase(arguments, kNone);
  return n.call(*n.get<Subgraph>("body"), arguments);
}

Rows control_rows() { return {{"If", read_if}, {"Loop", read_loop}, {"Scan", read_scan}}; }

Writers control_writers() {
  return {writer<If>("If", write_if, Kernels::Any), writer<Loop>("Loop", write_loop, Kernels::Any)};
}

}  // namespace nnferry::onnx

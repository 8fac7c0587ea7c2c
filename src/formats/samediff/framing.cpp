// Branches and loops as the switches, merges and frames that ND4J runs.
#include <algorithm>
#include <array>
#include <set>

#include "formats/samediff/export.h"

namespace nnferry::samediff {
namespace {

class Framer {
 public:
  Graph run(const Graph& source) && {
    ValueIds inputs;
    for (const Port& port : source.inputs) {
      inputs.push_back(graph_.add_value(source.values[port.value]));
      graph_.inputs.push_back({port.name, inputs.back()});
    }
    const ValueIds results = add_body(source, inputs);
    std::set<ValueId> named(inputs.begin(), inputs.end());
    for (size_t i = 0; i < results.size(); ++i) {
      const bool is_own = !graph_.values[results[i]].constant && named.insert(results[i]).second;
      // The inputs are the first values.
      const bool is_input = results[i] < std::ssize(inputs) && source.inputs[results[i]].name == source.outputs[i].name;
      graph_.outputs.push_back(
          {source.outputs[i].name, is_own || is_input ? results[i] : add("identity", {results[i]})});
    }
    return std::move(graph_);
  }

 private:
  static const Graph& body_of(const Node& node, const char* key) {
    return *std::get<Subgraph>(node.op.as<Foreign>()->attributes.at(key));
  }

  ValueId value_like(ValueId other, const std::string& name) { return graph_.add_value({name, graph_.type(other)}); }

  /// A node whose result is like its first input.
  ValueId add(const std::string& op, ValueIds inputs, Attributes attributes = {}) {
    const ValueId result = value_like(inputs[0], op);
    graph_.nodes.push_back({Foreign{op, std::move(attributes)}, std::move(inputs), {result}, ""});
    return result;
  }

  /// The value for false, and that for true. Java mixes them up if the value is the condition itself.
  ValueIds fork(ValueId value, ValueId condition) {
    add("switch", {value == condition ? add("identity", {value}) : value, condition});
    graph_.nodes.back().outputs.push_back(value_like(value, "switch"));
    return graph_.nodes.back().outputs;
  }

  ValueIds add_body(const Graph& body, const ValueIds& inputs) {
    ValueIds own(body.values.size(), kNone);
    for (size_t i = 0; i < inputs.size(); ++i) own[body.inputs[i].value] = inputs[i];
    const auto mapped = [&](ValueId id) {
      return own[id] != kNone ? own[id] : own[id] = graph_.add_value(body.values[id]);
    };
    for (Node node : body.nodes) {
      std::ranges::transform(node.inputs, node.inputs.begin(), mapped);
      if (node.op.name() == "If" || node.op.name() == "Loop") {
        const ValueIds results = node.op.name() == "If" ? add_branch(node) : add_loop(node);
        for (size_t i = 0; i < results.size(); ++i) own[node.outputs[i]] = results[i];
        continue;
      }
      std::ranges::transform(node.outputs, node.outputs.begin(), mapped);
      if (std::ranges::all_of(node.inputs, [&](ValueId id) { return is_fixed(id); }))
        of_constants_.insert(node.outputs.begin(), node.outputs.end());
      graph_.nodes.push_back(std::move(node));
    }
    ValueIds results;
    for (const Port& port : body.outputs) results.push_back(mapped(port.value));
    return results;
  }

  bool is_fixed(ValueId id) const { return graph_.values[id].constant || of_constants_.contains(id); }

  /// A constant exists whichever way a run goes, so as the result of a body it passes a switch.
  ValueId gated(ValueId result, ValueId condition, size_t side) {
    return is_fixed(result) ? fork(result, condition)[side] : result;
  }

  ValueIds add_branch(const Node& node) {
    const ValueId condition = node.inputs[0];
    std::array<ValueIds, 2> inputs;
    for (const ValueId id : std::span(node.inputs).subspan(1)) {
      const ValueIds sides = fork(id, condition);
      for (const size_t side : {0, 1}) inputs[side].push_back(sides[side]);
    }
    const ValueIds if_false = add_body(body_of(node, "1"), inputs[0]),
                   if_true = add_body(body_of(node, "0"), inputs[1]);
    ValueIds results;
    for (size_t i = 0; i < if_true.size(); ++i)
      results.push_back(add("merge", {gated(if_false[i], condition, 0), gated(if_true[i], condition, 1)}));
    return results;
  }

  /// What is the same in each iteration is carried too, so that nothing of the body runs once the loop has ended.
  /// An enter reads an identity, since Java takes an input named "x:0" for "x" there.
  ValueIds add_loop(const Node& node) {
    const Attributes frame{{kFrameName, message("loop_{}", ++loops_)}, {"isConstant", false}};
    std::vector<size_t> merges;
    ValueIds merged, inputs, results;
    for (const ValueId id : node.inputs) {
      merged.push_back(add("merge", {add("enter", {add("identity", {id})}, frame)}));
      merges.push_back(graph_.nodes.size() - 1);
    }
    const ValueId condition = add("loop_cond", {merged[0]});
    for (const ValueId id : std::span(merged).subspan(1)) {
      const ValueIds sides = fork(id, condition);
      if (results.size() < node.outputs.size()) results.push_back(add("exit", {sides[0]}));
      inputs.push_back(sides[1]);
    }
    ValueIds next = add_body(body_of(node, "0"), inputs);
    next.insert(next.end(), inputs.begin() + std::ssize(results), inputs.end());
    for (size_t i = 0; i < merges.size(); ++i) {
      const ValueId back = add("next_iteration", {gated(next[i], condition, 1)});
      graph_.nodes[merges[i]].inputs.push_back(back);
    }
    return results;
  }

  Graph graph_;
  std::set<ValueId> of_constants_;
  int loops_ = 0;
};

}  // namespace

Graph in_frames(const Graph& graph) {
  Graph framed = Framer().run(graph);
  framed.prune();
  return framed;
}

}  // namespace nnferry::samediff

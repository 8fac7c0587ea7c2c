#include "formats/tensorflow/effects.h"

#include <algorithm>
#include <array>

#include "formats/tensorflow/operators.h"

namespace nnferry::tensorflow {
namespace {

std::string text_attribute(const Node& node, std::string_view name) {
  const Attributes& attributes = node.op.as<Foreign>()->attributes;
  const auto found = attributes.find(name);
  const auto* text = found == attributes.end() ? nullptr : std::get_if<std::string>(&found->second);
  return text == nullptr ? "" : *text;
}

std::string_view without(std::string_view prefix, std::string_view op) {
  return op.starts_with(prefix) ? op.substr(prefix.size()) : op;
}

FrameDialect::Role role_of(const Node& node) {
  using enum FrameDialect::Role;
  static const std::map<std::string_view, FrameDialect::Role> roles{
      {"Identity", Identity}, {"LoopCond", Identity},          {"Switch", Switch}, {"Merge", Merge}, {"Enter", Enter},
      {"Exit", Exit},         {"NextIteration", NextIteration}};
  const auto found = roles.find(without("Ref", node.op.as<Foreign>()->operator_name));
  return found == roles.end() ? Other : found->second;
}

}  // namespace

bool is_variable(std::string_view op) { return op == "VarHandleOp" || op == "VariableV2" || op == "Variable"; }

std::string resource_name(const std::string& container, const std::string& shared_name, const std::string& node) {
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";  // TensorFlow's word for no name
  const std::string& name = shared_name.empty() || shared_name == kAnonymous ? node : shared_name;
  return container.empty() ? name : container + ":" + name;
}

std::string resource_name(const Node& node) {
  return resource_name(text_attribute(node, "container"), text_attribute(node, "shared_name"), node.name);
}

bool assigns(std::string_view op) {
  constexpr std::array kFamilies{"Assign", "Apply", "SparseApply", "Scatter", "StridedSliceAssign", "CountUpTo"};
  op = without("Resource", op);
  const bool makes_a_tensor = op == "ScatterNd" || op == "ScatterNdNonAliasingAdd";
  return !makes_a_tensor && std::ranges::any_of(kFamilies, [&](const char* name) { return op.starts_with(name); });
}

bool takes_reference(std::string_view op) {
  return assigns(op) || op == "IsVariableInitialized" || without("Ref", op) == "Identity";
}

bool is_branch(std::string_view op) { return without("Stateless", op) == "If" || without("Stateless", op) == "Case"; }

bool is_loop(std::string_view op) { return without("Stateless", op) == "While"; }

bool has_effect(const Graph& graph, const Node& node) {
  const Foreign& op = *node.op.as<Foreign>();
  const std::string& name = op.operator_name;
  if (is_branch(name) || is_loop(name)) {
    return std::ranges::any_of(op.attributes, [](const auto& entry) {
      const auto* body = std::get_if<Subgraph>(&entry.second);
      return body != nullptr ? !(*body)->effects.empty() : std::holds_alternative<Opaque>(entry.second);
    });
  }
  if (name == "Assert" || assigns(name)) return true;
  // The flow of a TensorArray carries all that happens to it, and an iterator only feeds the graph.
  if (name.starts_with("TensorArray") || name.starts_with("Iterator")) return false;
  const Operator* known = find_operator(name);
  return (known == nullptr || known->signature().outputs.empty()) &&
         std::ranges::any_of(node.inputs, [&](ValueId id) { return graph.type(id).dtype == DataType::Resource; });
}

const FrameDialect& frame_dialect() {
  static const FrameDialect dialect{
      role_of,
      [](const Node& enter) { return text_attribute(enter, "frame_name"); },
      has_effect,
      [](Subgraph if_true, Subgraph if_false) {
        return Foreign{"If", {{"then_branch", std::move(if_true)}, {"else_branch", std::move(if_false)}}};
      },
      [](Subgraph condition, Subgraph body) {
        return Foreign{"While", {{"cond", std::move(condition)}, {"body", std::move(body)}}};
      },
  };
  return dialect;
}

}  // namespace nnferry::tensorflow

// Branches, loops, assertions and tensor arrays.
#include <algorithm>

#include "formats/lists.h"
#include "formats/samediff/table.h"
#include "formats/variables.h"
#include "ops/gather.h"

namespace nnferry::samediff {
namespace {

/// No operators of any file: what frames are rebuilt as.
constexpr const char *kBranch = "(branch)", *kLoop = "(loop)";

FrameDialect::Role role_of(const Node& node) {
  using enum FrameDialect::Role;
  static const std::map<std::string, FrameDialect::Role> roles{
      {"identity", Identity}, {"loop_cond", Identity},          {"switch", Switch}, {"merge", Merge}, {"enter", Enter},
      {"exit", Exit},         {"next_iteration", NextIteration}};
  const auto found = roles.find(node.op.name());
  return found == roles.end() ? Other : found->second;
}

std::string frame_of(const Node& enter) {
  const Attributes& attributes = enter.op.as<Foreign>()->attributes;
  const auto found = attributes.find(kFrameName);
  require(found != attributes.end(), "{} names no frame", enter.place());
  return std::get<std::string>(found->second);
}

ValueIds read_branch(Call& n) {
  const auto side = [&](const char* name) {
    return [&n, &body = *n.in.get<Subgraph>(name)] {
      return n.in.call(body, {n.in.inputs().begin() + 1, n.in.inputs().end()});
    };
  };
  return n.in.variables.branch(as_condition(n.b, n[0]), side("true"), side("false"));
}

ValueIds read_loop(Call& n) {
  const auto is_list = [&](ValueId id) { return as_list(n.b, id) != nullptr; };
  if (std::ranges::any_of(n.in.inputs(), is_list)) refuse("tensor arrays in loops are not supported");
  return n.in.repeat(*n.in.get<Subgraph>("condition"), *n.in.get<Subgraph>("body"), n.in.inputs());
}

ValueIds read_frame(Call& /*n*/) { refuse("it belongs to no whole branch or loop"); }

ValueId token(Call& n) { return n.b.constant(Tensor::scalar(false)); }

ValueId read_assert(Call& n) {
  n.in.variables.expect(as_condition(n.b, n[0]), message("the assertion \"{}\" does not hold", n.in.node().name));
  return token(n);
}

/// As in TensorFlow, the last input is the flow, and that stands for the list.
ValueId list_of(Call& n) {
  const ValueId flow = n[n.size() - 1];
  if (as_list(n.b, flow) == nullptr) refuse("its last input is not the flow of a tensor array");
  return flow;
}

/// The file does not say what a list holds, so the first write does.
ValueId list_for(Call& n, ValueId item) {
  const ValueId list = list_of(n);
  return lacks_shape(n.b, list) ? blank_list(n.b, n.b.type(item).dtype, length_of(n.b, list), kNone) : list;
}

ValueId index_of(Call& n) { return cast(n.b, n[1], {DataType::Int32}); }

ValueIds read_list(Call& n) {
  if (n.size() == 0) refuse("a list without a size is not supported");
  return {make_handle(n.b, "a tensor array"), blank_list(n.b, DataType::Float32, n[0], kNone)};
}

}  // namespace

const FrameDialect& frame_dialect() {
  static const FrameDialect dialect{
      role_of,
      frame_of,
      [](const Graph& /*graph*/, const Node& node) { return node.op.name() == "Assert"; },
      [](Subgraph if_true, Subgraph if_false) {
        return Foreign{kBranch, {{"true", std::move(if_true)}, {"false", std::move(if_false)}}};
      },
      [](Subgraph condition, Subgraph body) {
        return Foreign{kLoop, {{"condition", std::move(condition)}, {"body", std::move(body)}}};
      },
  };
  return dialect;
}

bool gives_no_tensor(std::string_view name) {
  return name == "noop" || name == "Assert" || name == "create_list" || name == "write_list" || name == "scatter_list";
}

Rows control_rows() {
  return {
      {kBranch, read_branch},
      {kLoop, read_loop},
      {"switch", read_frame},
      {"merge", read_frame},
      {"enter", read_frame},
      {"exit", read_frame},
      {"next_iteration", read_frame},
      {"loop_cond", [](Call& n) { return n[0]; }},
      {"noop", token},
      {"Assert", read_assert},
      {"create_list", read_list},
      {"size_list", [](Call& n) { return length_of(n.b, list_of(n)); }},
      {"read_list",
       [](Call& n) {
         return n.b.add(Gather{}, {elements_of(n.b, list_of(n)), reshape(n.b, index_of(n), {})});
       }},
      {"gather_list", [](Call& n) { return read_items(n.b, list_of(n), index_of(n), kNone); }},
      {"write_list", [](Call& n) { return write_item(n.b, list_for(n, n[2]), index_of(n), n[2], true); }},
      {"scatter_list", [](Call& n) { return write_items(n.b, list_for(n, n[2]), index_of(n), n[2], true); }},
  };
}

}  // namespace nnferry::samediff

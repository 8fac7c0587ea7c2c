#include "formats/tensorflow/functions.h"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/operators.h"
#include "graph/limits.h"

namespace nnferry::tensorflow {
namespace {

/// Calls are inlined without recursion, so they may go deeper than bodies. A node takes about this much memory.
constexpr int64_t kCallsPerLevel = 3, kBytesPerNode = 2048;

std::string control_edge(const std::string& tensor) { return "^" + tensor.substr(0, tensor.find(':')); }

}  // namespace

class Functions::Inliner {
 public:
  Inliner(Functions& functions, pb::GraphDef& file)
      : functions_(functions), file_(file), library_(functions.library_), depths_(file.node_size()) {
    for (const pb::Node& node : file.node()) {
      names_.insert(node.name());
      has_frames_ |= node.op().ends_with("Switch");
    }
  }

  void run() {
    // The nodes of a function go to the end, where the calls among them get their turn.
    for (int i = 0; i < file_.node_size(); ++i) {
      pb::Node& node = *file_.mutable_node(i);
      const pb::Function* function = callee(node);
      if (function == nullptr) continue;
      if (depths_[i] >= kCallsPerLevel * limit(Limit::Nesting))
        refuse("recursion is not supported, and its calls nest {}", past(Limit::Nesting));
      at_place(message("node \"{}\" ({})", node.name(), node.op()), [&] { expand(node, *function); });
      depths_.resize(file_.node_size(), depths_[i] + 1);
    }
  }

 private:
  /// What the names inside a function stand for in one call of it.
  struct Scope {
    struct Local {
      const pb::Node* node;
      std::string name;
    };
    std::unordered_map<std::string_view, std::string> arguments;
    std::unordered_map<std::string_view, Local> nodes;
  };

  /// Null for other nodes, and for a function that leaves its types to the caller.
  const pb::Function* callee(const pb::Node& node) const {
    const bool by_attribute = node.op() == "PartitionedCall" || node.op() == "StatefulPartitionedCall";
    const auto found = library_.find(by_attribute ? attribute_of(node, "f").func().name() : node.op());
    return found != library_.end() && found->second->signature().attr().empty() ? found->second : nullptr;
  }

  /// Which of a node's outputs is the first of a named result. In the table, a result that is a list is the only one.
  /// An unknown operator is never run, so it does no harm that its results are not told apart.
  int64_t first_output(const pb::Node& node, std::string_view result) const {
    const auto position = [&](const auto& results, auto name) {
      const auto found = std::ranges::find(results, result, name);
      require(found != results.end(), "{} has no result named {}", node.op(), result);
      return found - results.begin();
    };
    if (const auto function = library_.find(node.op()); function != library_.end()) {
      return position(function->second->signature().output_arg(), &pb::Function::Argument::name);
    }
    const Operator* known = find_operator(node.op());
    return known != nullptr ? position(known->signature().outputs, &Signature::Argument::name) : 0;
  }

  std::string resolve(std::string_view input, const Scope& scope) const {
    const bool is_control = input.starts_with('^');
    const std::string_view rest = input.substr(is_control ? 1 : 0);
    const size_t first_colon = rest.find(':'), last_colon = rest.rfind(':');
    const auto local = scope.nodes.find(rest.substr(0, first_colon));
    if (is_control && local != scope.nodes.end()) return control_edge(local->second.name);
    if (const auto argument = scope.arguments.find(rest); argument != scope.arguments.end()) {
      return is_control ? control_edge(argument->second) : argument->second;
    }
    uint16_t index = 0;
    const bool is_whole =
        local != scope.nodes.end() && first_colon != last_colon &&
        std::from_chars(rest.data() + last_colon + 1, rest.data() + rest.size(), index).ec == std::errc();
    require(is_whole, "its function reads \"{}\", which is not in it; the file may be damaged", input);
    const std::string_view result = rest.substr(first_colon + 1, last_colon - first_colon - 1);
    return message("{}:{}", local->second.name, first_output(*local->second.node, result) + index);
  }

  std::string unused_name(const std::string& wanted) {
    std::string name = wanted;
    for (int i = 1; !names_.insert(name).second; ++i) name = message("{}_{}", wanted, i);
    return name;
  }

  void add(pb::Node node) {
    functions_.bytes_ += node.ByteSizeLong();
    if (kBytesPerNode * ++functions_.nodes_ + static_cast<int64_t>(functions_.bytes_) > limit(Limit::Memory))
      fail("the calls of this graph expand {}", past(Limit::Memory));
    *file_.add_node() = std::move(node);
  }

  void expand(pb::Node& call, const pb::Function& function) {
    const pb::Function::Head& head = function.signature();
    std::vector<std::string> operands, awaited;
    for (const std::string& input : call.input()) (input.starts_with('^') ? awaited : operands).push_back(input);
    require(std::ssize(operands) == head.input_arg_size(), "it has {} inputs, and its function takes {}",
            operands.size(), head.input_arg_size());
    Scope scope;
    for (int i = 0; i < head.input_arg_size(); ++i) scope.arguments.emplace(head.input_arg(i).name(), operands[i]);
    for (const pb::Node& node : function.node_def()) {
      scope.nodes.emplace(node.name(), Scope::Local{&node, unused_name(call.name() + "/" + node.name())});
    }

    std::vector<std::string> finished = awaited;
    for (const std::string& operand : operands) finished.push_back(control_edge(operand));
    for (pb::Node node : function.node_def()) {
      node.set_name(scope.nodes.at(node.name()).name);
      for (std::string& input : *node.mutable_input()) input = resolve(input, scope);
      // Or it would lie outside the loop that the call is in.
      if (has_frames_ && node.input().empty() && !operands.empty()) node.add_input(control_edge(operands[0]));
      for (const std::string& edge : awaited) node.add_input(edge);
      finished.push_back(control_edge(node.name()));
      add(std::move(node));
    }
    return_results(call, function, scope);
    for (const std::string& edge : finished) call.add_input(edge);
  }

  void return_results(pb::Node& call, const pb::Function& function, const Scope& scope) const {
    call.clear_input();
    call.clear_attr();
    call.add_attr()->set_key(std::string(kWasCall));
    call.set_op(function.ret().empty() ? "NoOp" : "IdentityN");
    if (function.ret().empty()) return;
    pb::Node::Entry& types = *call.add_attr();
    types.set_key("T");
    std::unordered_map<std::string_view, std::string_view> returned;
    for (const pb::Function::Result& result : function.ret()) returned.emplace(result.key(), result.value());
    for (const pb::Function::Argument& output : function.signature().output_arg()) {
      call.add_input(resolve(returned[output.name()], scope));
      types.mutable_value()->mutable_list()->add_type(output.type());
    }
  }

  Functions& functions_;
  pb::GraphDef& file_;
  const std::unordered_map<std::string_view, const pb::Function*>& library_;
  std::unordered_set<std::string> names_;
  std::vector<int> depths_;  ///< How many calls each node lies inside.
  bool has_frames_ = false;
};

Functions::Functions(const pb::Library& library) {
  for (const pb::Function& function : library.function()) library_.emplace(function.signature().name(), &function);
}

void Functions::inline_calls(pb::GraphDef& graph) {
  if (!library_.empty()) Inliner(*this, graph).run();
}

pb::GraphDef Functions::graph_of(const std::string& function) {
  const auto found = library_.find(function);
  if (found == library_.end()) refuse("the file lacks the function {}", function);
  if (!found->second->signature().attr().empty()) refuse("the function {} leaves its types to the caller", function);
  pb::GraphDef graph;
  pb::Node call;
  call.set_name(function);
  call.set_op(function);
  for (const pb::Function::Argument& argument : found->second->signature().input_arg()) {
    pb::Node& node = *graph.add_node();
    node.set_name(message("{} of {}", argument.name(), function));
    node.set_op("Placeholder");
    pb::Node::Entry& dtype = *node.add_attr();
    dtype.set_key("dtype");
    dtype.mutable_value()->set_type(argument.type());
    call.add_input(node.name());
  }
  *graph.add_node() = std::move(call);
  inline_calls(graph);
  return graph;
}

}  // namespace nnferry::tensorflow

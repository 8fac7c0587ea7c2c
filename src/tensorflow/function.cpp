// Functions: making one of a part of a graph, and adding them to graphs.
#include <algorithm>
#include <cctype>
#include <set>

#include "tensorflow/graph_impl.h"

namespace nnferry::tensorflow {
namespace {

pb::Function definition_of(const Function& function) {
  return parsed<pb::Function>(function.definition, "Invalid FunctionDef");
}

Function function_of(const pb::Function& definition) {
  return {definition.signature().name(), definition.SerializeAsString()};
}

pb::Node::Entry entry_of(const pb::Unread& attribute) {
  return parsed<pb::Node::Entry>(attribute.SerializeAsString(), "an attribute of the function is damaged");
}

class FunctionWriter {
 public:
  explicit FunctionWriter(const FunctionOutline& outline) : outline_(outline) {}

  pb::Function write(const Operations& body) {
    pb::Function::Head& head = *function_.mutable_signature();
    head.set_name(outline_.name);
    head.set_description(outline_.description);
    require(outline_.output_names.empty() || outline_.output_names.size() == outline_.outputs.size(),
            "the function has {} outputs, and {} names for them", outline_.outputs.size(),
            outline_.output_names.size());
    for (const std::string& name : outline_.output_names) {
      require(taken_.insert(name).second, "two outputs of the function are named '{}'", name);
    }
    for (const Endpoint input : outline_.inputs) {
      const std::string name = describe(*head.add_input_arg(), input, unused(argument_name(input)));
      require(tensors_.emplace(input, name).second, "TF_Output {} appears more than once in the input list",
              input.name());
    }
    for (const Operation* operation : body) name_results(*operation);
    for (const Operation* operation : body) add_node(*operation);
    for (size_t i = 0; i < outline_.outputs.size(); ++i) {
      const Endpoint output = outline_.outputs[i];
      const std::string name = outline_.output_names.empty() ? unused(argument_name(output)) : outline_.output_names[i];
      pb::Function::Result& result = *function_.add_ret();
      result.set_key(describe(*head.add_output_arg(), output, name));
      result.set_value(name_of(output));
    }
    if (outline_.append_hash) {
      head.set_name(message("{}_{:x}", outline_.name, std::hash<std::string>()(function_.SerializeAsString())));
    }
    return std::move(function_);
  }

 private:
  /// Lower-case letters, digits and underscores, from the first letter on.
  static std::string argument_name(Endpoint tensor) {
    std::string name;
    for (const unsigned char c : tensor.operation->name) {
      if (std::isalpha(c) != 0 || !name.empty())
        name += static_cast<char>(std::isalnum(c) != 0 ? std::tolower(c) : '_');
    }
    return name.empty() ? "unknown" : name;
  }

  static std::string describe(pb::Function::Argument& argument, Endpoint tensor, const std::string& name) {
    argument.set_name(name);
    argument.set_type(type_code(type_of(tensor)));
    return name;
  }

  std::string unused(const std::string& wanted) {
    std::string name = wanted;
    for (int i = 0; !taken_.insert(name).second; ++i) name = message("{}_{}", wanted, i);
    return name;
  }

  void name_results(const Operation& operation) {
    const std::string name = unused(operation.name);
    tensors_[{&operation, ImportOptions::kControl}] = "^" + name;
    if (operation.impl->signature == nullptr) refuse("the results of {} have no known names", operation.type);
    for (int output = 0; const Signature::Argument& argument : operation.impl->signature->outputs) {
      const int count = operation.output_count(argument.name);
      for (int i = 0; i < count; ++i)
        tensors_.emplace(Endpoint{&operation, output++}, message("{}:{}:{}", name, argument.name, i));
    }
  }

  const std::string& name_of(Endpoint tensor) const {
    auto found = tensors_.find(tensor);
    if (found == tensors_.end() && tensor.index == ImportOptions::kControl)
      found = tensors_.find({tensor.operation, 0});
    require(found != tensors_.end(), "{} is neither in the function body nor among function inputs",
            input_name(tensor));
    return found->second;
  }

  void add_node(const Operation& operation) {
    pb::Node& node = *function_.add_node_def() = operation.impl->whole_node();
    node.set_name(name_of({&operation, ImportOptions::kControl}).substr(1));
    node.clear_input();
    for (const Endpoint input : operation.inputs) node.add_input(name_of(input));
    for (const Operation* awaited : operation.control_inputs) {
      const std::string& name = name_of({awaited, ImportOptions::kControl});
      node.add_input(name.starts_with('^') ? name : "^" + name);
    }
    for (const std::string& key : operation.impl->ignored) erase_attribute(node, key);
  }

  const FunctionOutline& outline_;
  pb::Function function_;
  std::set<std::string> taken_;
  std::map<Endpoint, std::string> tensors_;  ///< As the function's nodes name them, control edges too.
};

}  // namespace

Function Function::from_message(std::string_view bytes) {
  return function_of(parsed<pb::Function>(bytes, "Invalid FunctionDef"));
}

std::string Function::attribute_message(std::string_view key) const {
  for (const pb::Function function = definition_of(*this); const pb::Unread& attribute : function.attr()) {
    if (const pb::Node::Entry entry = entry_of(attribute); entry.key() == key) return entry.value().SerializeAsString();
  }
  fail("Function '{}' has no attr named '{}'", name, key);
}

void Function::set_attribute(const std::string& key, std::string_view message) {
  pb::Node::Entry entry;
  entry.set_key(key);
  parse_into(*entry.mutable_value(), message, "Unparseable AttrValue proto");
  pb::Function function = definition_of(*this);
  auto& all = *function.mutable_attr();
  const auto found = std::ranges::find(all, key, [](const pb::Unread& attribute) { return entry_of(attribute).key(); });
  (found != all.end() ? *found : *all.Add()).ParseFromString(entry.SerializeAsString());
  definition = function.SerializeAsString();
}

Function OperationGraph::make_function(const FunctionOutline& outline) const {
  for (const Endpoints* ports : {&outline.inputs, &outline.outputs}) {
    for (const Endpoint port : *ports) impl_->expect(port);
  }
  Operations body = outline.body.value_or(Operations());
  for (const Operation* operation : body) impl_->expect(operation);
  for (size_t i = 0; !outline.body && at(i) != nullptr; ++i) {
    if (std::ranges::count(outline.inputs, at(i), &Endpoint::operation) == 0) body.push_back(at(i));
  }
  return function_of(FunctionWriter(outline).write(body));
}

void OperationGraph::add_function(const Function& function, const Function* gradient) const {
  pb::GraphDef file;
  pb::Library& library = *file.mutable_library();
  *library.add_function() = definition_of(function);
  if (gradient != nullptr) {
    *library.add_function() = definition_of(*gradient);
    auto& pair = raw_fields(*library.add_gradient());
    pair.AddLengthDelimited(1, function.name);
    pair.AddLengthDelimited(2, gradient->name);
  }
  const std::scoped_lock lock(impl_->mutex);
  impl_->import(std::move(file), {});
}

std::vector<Function> OperationGraph::functions() const {
  const std::scoped_lock lock(impl_->mutex);
  std::vector<Function> all;
  std::ranges::transform(impl_->library.function(), std::back_inserter(all), function_of);
  return all;
}

Endpoints OperationGraph::add_loop(const std::string& name, const Endpoints& first, const Function& condition,
                                   const Function& body) const {
  const auto callee = [](const Function& function) {
    return AttrValue{.kind = AttrValue::Kind::Function, .texts = {function.name}};
  };
  add_function(condition);
  add_function(body);
  const Operation* loop = add({.type = "While",
                               .name = name,
                               .arguments = {{first, true}},
                               .attributes = {{"cond", callee(condition)}, {"body", callee(body)}}});
  Endpoints last;
  for (int i = 0; i < std::ssize(first); ++i) last.push_back({loop, i});
  return last;
}

}  // namespace nnferry::tensorflow

#include "formats/tensorflow/encode.h"

#include <algorithm>
#include <unordered_map>

#include "formats/tensorflow/operators.h"

namespace nnferry::tensorflow {
namespace {

/// TensorFlow 1.15, the first that has all the operators that are written.
constexpr int kProducerVersion = 134;

bool may_start_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
}

/// None unless the attribute is a list of T.
template <class T>
std::span<const T> entries(const Attribute& value) {
  const auto* list = std::get_if<std::vector<T>>(&value);
  return list != nullptr ? std::span<const T>(*list) : std::span<const T>();
}

/// Of one graph or function.
class Encoder {
 public:
  Encoder(Graph& graph, pb::GraphDef& file, pb::Function* function = nullptr)
      : graph_(graph), file_(file), function_(function), names_(graph.values.size()) {}

  std::vector<std::string> write_graph() {
    name_ports();
    for (const Port& port : graph_.inputs) add_placeholder(port);
    consume_unused_inputs();
    for (const Node& node : graph_.nodes) add_operator(node);
    for (const Port& port : graph_.outputs) add_identity(port.name, port.value);
    file_.mutable_versions()->set_producer(kProducerVersion);
    return std::move(names_);
  }

  void write_function() {
    pb::Function::Head& head = *function_->mutable_signature();
    head.set_is_stateful(true);  // it may draw random numbers
    const auto describe = [&](pb::Function::Argument& argument, const char* stem, ValueId id) {
      argument.set_name(unused_name(stem));
      argument.set_type(type_of(id));
      return argument.name();
    };
    for (const Port& port : graph_.inputs) names_[port.value] = describe(*head.add_input_arg(), "argument", port.value);
    for (const Node& node : graph_.nodes) add_operator(node);
    for (const Port& port : graph_.outputs) {
      pb::Function::Result& result = *function_->add_ret();
      result.set_key(describe(*head.add_output_arg(), "result", port.value));
      result.set_value(output_name(add_identity(unused_name("give"), port.value), 0));
    }
  }

 private:
  pb::Type type_of(ValueId id) const { return type_code(graph_.type(id).dtype); }

  std::string unused_name(const std::string& wanted) {
    const std::string stem = acceptable(wanted);
    std::string name = stem;
    while (!taken_.emplace(name, 0).second) name = message("{}_{}", stem, ++taken_[stem]);
    return name;
  }

  /// The names that can stay are taken first.
  void name_ports() {
    std::vector<Port*> changing;
    for (auto* ports : {&graph_.inputs, &graph_.outputs}) {
      for (Port& port : *ports) {
        if (acceptable(port.name) != port.name || !taken_.emplace(port.name, 0).second) changing.push_back(&port);
      }
    }
    for (Port* port : changing) port->name = unused_name(port->name);
  }

  pb::Node& add_node(const std::string& name, const std::string& op, const ValueIds& inputs = {},
                     const ValueIds& after = {}) {
    for (const ValueId id : inputs) {
      if (names_[id].empty()) add_constant(id);
    }
    pb::Node& node = function_ != nullptr ? *function_->add_node_def() : *file_.add_node();
    node.set_name(name);
    node.set_op(op);
    for (const ValueId id : inputs) node.add_input(names_[id]);
    for (const ValueId id : after) node.add_input("^" + names_[id].substr(0, names_[id].find(':')));
    return node;
  }

  /// In a function it is named by its place in the operator's signature, where a list is the only result.
  std::string output_name(const pb::Node& node, size_t output) const {
    if (function_ == nullptr) return output == 0 ? node.name() : message("{}:{}", node.name(), output);
    const std::vector<Signature::Argument>& results = operator_table().at(node.op()).signature().outputs;
    if (results.empty()) return node.name();  // for others to wait for
    const bool is_list = results.size() == 1;
    return message("{}:{}:{}", node.name(), results.at(is_list ? 0 : output).name, is_list ? output : 0);
  }

  const pb::Node& add_identity(const std::string& name, ValueId id) {
    pb::Node& node = add_node(name, "Identity", {id}, graph_.effects);
    add_attribute(node, "T").set_type(type_of(id));
    return node;
  }

  std::string add_function(Graph body) {
    pb::Function& function = *file_.mutable_library()->add_function();
    function.mutable_signature()->set_name(message("body_{}", file_.library().function_size()));
    Encoder(body, file_, &function).write_function();
    return function.signature().name();
  }

  void add_placeholder(const Port& port) {
    pb::Node& node = add_node(names_[port.value] = port.name, "Placeholder");
    add_attribute(node, "dtype").set_type(type_of(port.value));
    set_shape(*add_attribute(node, "shape").mutable_shape(), graph_.type(port.value).shape());
  }

  /// Or they would count as outputs.
  void consume_unused_inputs() {
    const std::vector<int> uses = graph_.use_counts();
    for (const Port& port : graph_.inputs) {
      if (uses[port.value] == 0) add_node(unused_name(port.name + "/unused"), "NoOp").add_input("^" + port.name);
    }
  }

  void add_constant(ValueId id) {
    // Moved out, so that the weights are not all held twice.
    const Tensor value = std::exchange(graph_.values[id].constant, {});
    pb::Node& node = add_node(unused_name(graph_.values[id].name + "/value"), "Const");
    names_[id] = output_name(node, 0);
    add_attribute(node, "dtype").set_type(type_of(id));
    set_tensor(*add_attribute(node, "value").mutable_tensor(), value);
  }

  void add_operator(const Node& source) {
    const Foreign& op = *source.op.as<Foreign>();
    pb::Node& node = add_node(unused_name(source.name), op.operator_name, source.inputs, source.after);
    for (size_t k = 0; k < source.outputs.size(); ++k) names_[source.outputs[k]] = output_name(node, k);
    for (const auto& [name, value] : op.attributes) {
      if (const auto* body = std::get_if<Subgraph>(&value)) {
        add_attribute(node, name).mutable_func()->set_name(add_function(**body));
      } else {
        set_attribute(add_attribute(node, name), value);
      }
    }
    if (node.op() == "VarHandleOp") add_attribute(node, "shared_name").set_s(node.name());
  }

  Graph& graph_;
  pb::GraphDef& file_;
  pb::Function* function_;                      ///< Null for the graph itself.
  std::vector<std::string> names_;              ///< Of the node that gives each value, once it is written.
  std::unordered_map<std::string, int> taken_;  ///< With the last number that was added to make the name unique.
};

}  // namespace

std::string acceptable(std::string name) {
  if (name.ends_with(":0")) name.resize(name.size() - 2);
  std::ranges::replace_if(
      name, [](char c) { return !may_start_name(c) && c != '/' && c != '-'; }, '_');
  return !name.empty() && may_start_name(name[0]) ? name : "node" + name;
}

pb::Attribute& add_attribute(pb::Node& node, const std::string& name) {
  pb::Node::Entry& entry = *node.add_attr();
  entry.set_key(name);
  return *entry.mutable_value();
}

void set_attribute(pb::Attribute& to, const Attribute& value) {
  if (const auto* truth = std::get_if<bool>(&value)) return to.set_b(*truth);
  if (const auto* integer = std::get_if<int64_t>(&value)) return to.set_i(*integer);
  if (const auto* real = std::get_if<float>(&value)) return to.set_f(*real);
  if (const auto* text = std::get_if<std::string>(&value)) return to.set_s(*text);
  if (const auto* dtype = std::get_if<DataType>(&value)) return to.set_type(type_code(*dtype));
  if (const auto* shape = std::get_if<ShapeAttribute>(&value)) return set_shape(*to.mutable_shape(), shape->shape);
  if (const auto* tensor = std::get_if<Tensor>(&value)) return set_tensor(*to.mutable_tensor(), *tensor);
  pb::List& list = *to.mutable_list();
  for (const int64_t integer : entries<int64_t>(value)) list.add_i(integer);
  for (const float real : entries<float>(value)) list.add_f(real);
  for (const std::string& text : entries<std::string>(value)) list.add_s(text);
  for (const DataType dtype : entries<DataType>(value)) list.add_type(type_code(dtype));
  for (const ShapeAttribute& shape : entries<ShapeAttribute>(value)) set_shape(*list.add_shape(), shape.shape);
}

void set_tensor(pb::Tensor& to, const Tensor& value) {
  to.set_dtype(type_code(value.dtype()));
  set_shape(*to.mutable_tensor_shape(), value.shape());
  if (value.dtype() != DataType::String) return to.set_tensor_content(std::string(value.buffer().text()));
  for (const std::string& text : value.strings()) to.add_string_val(text);
}

void set_shape(pb::Shape& to, const std::optional<Shape>& shape) {
  to.set_unknown_rank(!shape);
  for (const int64_t size : shape.value_or(Shape())) to.add_dim()->set_size(size);
}

std::vector<std::string> encode(Graph& graph, pb::GraphDef& file) { return Encoder(graph, file).write_graph(); }

}  // namespace nnferry::tensorflow

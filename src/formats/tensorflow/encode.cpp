#include "formats/tensorflow/encode.h"

#include <algorithm>
#include <unordered_map>

#include "graph/foreign.h"

namespace nnferry::tensorflow {
namespace {

/// TensorFlow 1.15, the first that has all the operators that are written.
constexpr int kProducerVersion = 134;

bool may_start_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
}

/// The name itself if TensorFlow takes it for a node.
std::string acceptable(std::string name) {
  if (name.ends_with(":0")) name.resize(name.size() - 2);
  std::ranges::replace_if(
      name, [](char c) { return !may_start_name(c) && c != '/' && c != '-'; }, '_');
  return !name.empty() && may_start_name(name[0]) ? name : "node" + name;
}

pb::Type type_code(DataType dtype) { return static_cast<pb::Type>(dtype); }

void set_shape(pb::Shape& to, const std::optional<Shape>& shape) {
  to.set_unknown_rank(!shape);
  for (const int64_t size : shape.value_or(Shape())) to.add_dim()->set_size(size);
}

void set_tensor(pb::Tensor& to, const Tensor& value) {
  to.set_dtype(type_code(value.dtype()));
  set_shape(*to.mutable_tensor_shape(), value.shape());
  if (value.dtype() != DataType::String) return to.set_tensor_content(std::string(value.buffer().text()));
  for (const std::string& text : value.strings()) to.add_string_val(text);
}

/// None unless the attribute is a list of T.
template <class T>
std::span<const T> entries(const Attribute& value) {
  const auto* list = std::get_if<std::vector<T>>(&value);
  return list != nullptr ? std::span<const T>(*list) : std::span<const T>();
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

class Encoder {
 public:
  explicit Encoder(Graph graph) : graph_(std::move(graph)), names_(graph_.values.size()) {}

  pb::GraphDef run() {
    name_ports();
    for (const Port& port : graph_.inputs) add_placeholder(port);
    consume_unused_inputs();
    for (const Node& node : graph_.nodes) add_operator(node);
    for (const Port& port : graph_.outputs) {
      add_attribute(add_node(port.name, "Identity", {port.value}), "T").set_type(type_of(port.value));
    }
    file_.mutable_versions()->set_producer(kProducerVersion);
    return std::move(file_);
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

  pb::Node& add_node(const std::string& name, const std::string& op, const ValueIds& inputs = {}) {
    for (const ValueId id : inputs) {
      if (names_[id].empty()) add_constant(id);
    }
    pb::Node& node = *file_.add_node();
    node.set_name(name);
    node.set_op(op);
    for (const ValueId id : inputs) node.add_input(names_[id]);
    return node;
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
    pb::Node& node = add_node(names_[id] = unused_name(graph_.values[id].name + "/value"), "Const");
    add_attribute(node, "dtype").set_type(type_of(id));
    set_tensor(*add_attribute(node, "value").mutable_tensor(), value);
  }

  void add_operator(const Node& source) {
    const Foreign& op = *source.op.as<Foreign>();
    pb::Node& node = add_node(unused_name(source.name), op.operator_name, source.inputs);
    for (size_t k = 0; k < source.outputs.size(); ++k) {
      names_[source.outputs[k]] = k == 0 ? node.name() : message("{}:{}", node.name(), k);
    }
    for (const auto& [name, value] : op.attributes) set_attribute(add_attribute(node, name), value);
  }

  Graph graph_;
  std::vector<std::string> names_;              ///< Of the node that gives each value, once it is written.
  std::unordered_map<std::string, int> taken_;  ///< With the last number that was added to make the name unique.
  pb::GraphDef file_;
};

}  // namespace

pb::GraphDef encode(Graph graph) { return Encoder(std::move(graph)).run(); }

}  // namespace nnferry::tensorflow

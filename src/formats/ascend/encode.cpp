// From a graph of Foreign nodes to an .air file, laid out as MindSpore's are: with no NetOutput.
#include <set>
#include <sstream>

#include "formats/ascend/export.h"
#include "formats/ascend/messages.h"
#include "formats/naming.h"
#include "formats/size_limit.h"
#include "graph/allowance.h"

namespace nnferry::ascend {
namespace {

pb::Value& add_entry(Entries& entries, const std::string& key) {
  pb::Entry& entry = *entries.Add();
  entry.set_key(key);
  return *entry.mutable_value();
}

void set(pb::Value& to, const Attribute& value) {
  if (const auto* truth = std::get_if<bool>(&value)) return to.set_b(*truth);
  if (const auto* integer = std::get_if<int64_t>(&value)) return to.set_i(*integer);
  if (const auto* real = std::get_if<float>(&value)) return to.set_f(*real);
  if (const auto* text = std::get_if<std::string>(&value)) return to.set_s(*text);
  if (const auto* dtype = std::get_if<DataType>(&value)) return to.set_dt(to_attribute(*dtype));
  pb::List& list = *to.mutable_list();
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    list.set_val_type(pb::List::VT_LIST_STRING);
    return list.mutable_s()->Add(texts->begin(), texts->end());
  }
  list.set_val_type(pb::List::VT_LIST_INT);
  list.mutable_i()->Add(std::get<Ints>(value).begin(), std::get<Ints>(value).end());
}

void describe(pb::Descriptor& port, const Type& type, const std::string& layout = "ND") {
  const Shape shape = type.shape();
  port.set_dtype(to_descriptor(type.dtype));
  port.mutable_shape()->mutable_dim()->Add(shape.begin(), shape.end());
  port.set_layout(layout);
  port.set_has_out_attr(true);
  port.set_device_type("NPU");
  set(add_entry(*port.mutable_attr(), "origin_format"), layout);
  set(add_entry(*port.mutable_attr(), "origin_shape"), shape);
  set(add_entry(*port.mutable_attr(), "origin_data_type"), pb::DataType_Name(port.dtype()));
}

/// GE finds ports by name, in two lists that are sorted by it.
void name_ports(pb::Op& op, const std::string& side, const std::vector<std::string>& names) {
  std::map<std::string, int64_t> places;
  for (const std::string& name : names) places.emplace(name, places.size());
  std::vector<std::string> keys;
  Ints values;
  for (const auto& [name, place] : places) keys.push_back(name), values.push_back(place);
  set(add_entry(*op.mutable_attr(), message("_{}_name_key", side)), keys);
  set(add_entry(*op.mutable_attr(), message("_{}_name_value", side)), values);
}

/// Returns how many there are, optional ones included.
size_t name_inputs(pb::Op& op, const std::string& ports, size_t given) {
  std::istringstream stream(ports);
  const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
  std::vector<std::string> names, optional;
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find_first_of("?*"));
    if (word.ends_with('?')) optional.push_back(name);
    if (!word.ends_with('*')) names.push_back(name);
    for (size_t i = 0; word.ends_with('*') && i + words.size() <= given; ++i) names.push_back(name + std::to_string(i));
  }
  name_ports(op, "input", names);
  if (!optional.empty()) set(add_entry(*op.mutable_attr(), "_opt_input"), optional);
  return names.size();
}

/// An output goes by the name of its node, so it needs one of its own unless it is the input of that name.
void separate_outputs(Graph& graph) {
  std::map<std::string, ValueId> named;
  std::set<ValueId> is_port;
  for (const Port& port : graph.inputs) named[port.name] = port.value, is_port.insert(port.value);
  for (Port& port : graph.outputs) {
    while (named.contains(port.name) && named[port.name] != port.value) port.name += "_out";
    if (!named.contains(port.name) && !is_port.insert(port.value).second) {
      const ValueId copy = graph.add_value({port.name, graph.type(port.value), {}, {}});
      graph.nodes.push_back({Foreign{"Identity", {{kPorts, std::string("x")}}}, {port.value}, {copy}, port.name});
      port.value = copy;
    }
    named[port.name] = port.value;
  }
}

class Encoder {
 public:
  explicit Encoder(Graph graph) : graph_(std::move(graph)), target_(*model_.add_graph()) {}

  std::string run() {
    expect_below_2_gib("an .air file", constant_bytes(graph_));
    separate_outputs(graph_);
    name_uniquely(graph_);
    target_.set_name("main");
    for (const Port& port : graph_.inputs) add_input(port.value);
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      if (graph_.values[id].constant) add_constant(id);
    }
    for (const Node& node : graph_.nodes) add_operator(node);
    for (const Port& port : graph_.outputs) target_.add_output(edge(port.value));
    expect_below_2_gib("an .air file", model_.ByteSizeLong());
    return model_.SerializeAsString();
  }

 private:
  std::string edge(ValueId id) const { return graph_.values[id].name + ":0"; }

  pb::Op& add_op(const std::string& type, ValueId result, const std::string& layout = "ND") {
    pb::Op& op = *target_.add_op();
    op.set_name(graph_.values[result].name);
    op.set_type(type);
    op.set_id(target_.op_size() - 1);
    op.set_has_out_attr(true);
    describe(*op.add_output_desc(), graph_.type(result), layout);
    name_ports(op, "output", {type == "LogSoftmaxV2" ? "logsoftmax" : type == "SelectV2" ? "result" : "y"});
    return op;
  }

  void add_input(ValueId id) {
    pb::Op& op = add_op("Data", id);
    op.add_input("");
    *op.add_input_desc() = op.output_desc(0);
    name_ports(op, "input", {"x"});
    set(add_entry(*op.mutable_attr(), "index"), int64_t{target_.input_size()});
    target_.add_input(edge(id));
  }

  void add_constant(ValueId id) {
    pb::Op& op = add_op("Const", id);
    pb::Tensor& tensor = *add_entry(*op.mutable_attr(), "value").mutable_t();
    *tensor.mutable_desc() = op.output_desc(0);
    // Moved out, so that the weights are not all held twice.
    tensor.set_data(std::string(std::exchange(graph_.values[id].constant, {}).buffer().text()));
  }

  void add_operator(const Node& node) {
    Attributes attributes = node.op.as<Foreign>()->attributes;
    const auto take = [&](const std::string& key) {
      const auto entry = attributes.extract(key);
      return entry ? std::get<std::string>(entry.mapped()) : "ND";
    };
    pb::Op& op = add_op(node.op.name(), node.output(), take(kResultOrder));
    for (size_t i = 0, count = name_inputs(op, take(kPorts), node.inputs.size()); i < count; ++i) {
      const ValueId id = node.input(i);
      op.add_input(id == kNone ? "" : edge(id));
      pb::Descriptor& port = *op.add_input_desc();
      id == kNone ? port.set_layout("FORMAT_RESERVED") : describe(port, graph_.type(id), take(order_key(i)));
    }
    for (const auto& [name, value] : attributes) set(add_entry(*op.mutable_attr(), name), value);
  }

  Graph graph_;
  pb::Model model_;
  pb::Graph& target_;
};

}  // namespace

std::string encode(Graph graph) { return Encoder(std::move(graph)).run(); }

}  // namespace nnferry::ascend

#include "api/cut.h"

#include <algorithm>
#include <map>
#include <set>

#include "api/names.h"
#include "formats/import.h"
#include "formats/value_finder.h"

namespace nnferry {
namespace {

using Ports = std::vector<Port>;

/// The first port for each value, or for each name.
template <class Key>
std::map<Key, const Port*> indexed(const Ports& ports, Key Port::*key) {
  std::map<Key, const Port*> index;
  for (const Port& port : ports) index.emplace(port.*key, &port);
  return index;
}

bool same_values(const Ports& a, const Ports& b) { return std::ranges::equal(a, b, {}, &Port::value, &Port::value); }

/// Finds tensors by what users call them, however many they name.
class Finder {
 public:
  Finder(const Graph& graph, const Format& format, const Ports& ports)
      : graph_(graph), ports_(ports), ports_by_name_(indexed(ports, &Port::name)), tensors_(graph, format) {}

  /// Besides the names of tensors, those of the ports and their signature keys will do.
  ValueId find(const std::string& name, std::string_view option) {
    if (const auto port = ports_by_name_.find(name); port != ports_by_name_.end()) return port->second->value;
    require(!name.empty(), "{} has an empty name; separate names by single commas", option);
    if (const ValueId id = tensors_.find(name); id != kNone) return id;
    if (const auto port = std::ranges::find(ports_, name, &Port::key); port != ports_.end()) return port->value;
    std::vector<std::string> names;
    for (const Value& value : graph_.values) names.push_back(value.name);
    fail("{}: no tensor is named \"{}\"; the nearest names are {}", option, name, nearest_names(name, names));
  }

 private:
  const Graph& graph_;
  const Ports& ports_;
  const std::map<std::string, const Port*> ports_by_name_;
  ValueFinder tensors_;
};

Ports named_ports(const Graph& graph, const Format& format, const Ports& own, const std::vector<std::string>& names,
                  std::string_view option) {
  if (names.empty()) return own;
  Finder finder(graph, format, own);
  const auto by_value = indexed(own, &Port::value);
  std::set<std::string_view> listed;
  Ports ports;
  for (const std::string& name : names) {
    require(listed.insert(name).second, "{} lists \"{}\" twice", option, name);
    const ValueId id = finder.find(name, option);
    ports.push_back({name, id, by_value.contains(id) ? by_value.at(id)->key : ""});
  }
  return ports;
}

void set_shape(Type& type, const Shape& shape) {
  type = {type.encoding(), to_dims(shape)};
  validate(type);
}

/// Gives the inputs that lie inside the graph the types that its nodes would give them.
void type_inner_inputs(Graph& graph, const Format& format, const Ports& inputs) {
  Ports inner = inputs;
  const auto own = indexed(graph.inputs, &Port::value);
  std::erase_if(inner, [&](const Port& port) { return own.contains(port.value); });
  if (inner.empty()) return;
  Graph before = graph;
  before.outputs = inner;
  before.prune();
  const std::vector<Type> types = infer_types(before, format);
  for (size_t i = 0; i < inner.size(); ++i) {
    Value& value = graph.values[inner[i].value];
    value = {value.name, types[before.outputs[i].value], {}, {}};
    require(value.type.dtype != DataType::Unknown,
            "--inputs: the type of \"{}\" is not known, as nnferry cannot compute it; cut after the next node instead",
            inner[i].name);
  }
}

void type_inputs(Graph& graph, const Format& format, const Ports& inputs, const std::map<std::string, Shape>& shapes) {
  const auto own = indexed(graph.inputs, &Port::value), fed = indexed(inputs, &Port::value);
  const auto set_shapes = [&](const std::map<ValueId, const Port*>& ports) {
    if (shapes.empty()) return;
    Finder finder(graph, format, inputs);
    for (const auto& [name, shape] : shapes) {
      const ValueId id = finder.find(name, "--shape");
      require(fed.contains(id) || own.contains(id),
              "--shape: \"{}\" is not an input; list it in --inputs to make it one", name);
      if (!ports.contains(id)) continue;
      at_place("--shape " + name, [&, &sizes = shape] { set_shape(graph.values[id].type, sizes); });
    }
  };
  set_shapes(own);
  type_inner_inputs(graph, format, inputs);
  set_shapes(fed);
}

/// Prunes the graph, and returns the places of those among its inputs from `first` on that the outputs need.
std::vector<size_t> needed_inputs(Graph& graph, size_t first) {
  graph.prune();
  const std::vector<int> uses = graph.use_counts();
  std::vector<size_t> needed;
  for (size_t i = first; i < graph.inputs.size(); ++i) {
    if (uses[graph.inputs[i].value] > 0) needed.push_back(i);
  }
  return needed;
}

/// Feeds the graph at these inputs and no others.
void replace_inputs(Graph& graph, const Ports& inputs) {
  const Ports own = std::exchange(graph.inputs, inputs);
  const auto fed = indexed(inputs, &Port::value);
  for (const Port& port : inputs) {
    require(fed.at(port.value) == &port, "--inputs lists the tensor \"{}\" twice", port.name);
  }
  std::ranges::copy_if(own, std::back_inserter(graph.inputs),
                       [&](const Port& port) { return !fed.contains(port.value); });
  std::vector<std::string> missing;
  for (const size_t i : needed_inputs(graph, inputs.size())) missing.push_back(graph.inputs[i].name);
  require(missing.empty(), "the outputs also depend on {}; add that to --inputs, or choose others with --outputs",
          join(missing));
  graph.inputs.resize(inputs.size());
}

void drop_unneeded_inputs(Graph& graph) {
  Ports kept;
  for (const size_t i : needed_inputs(graph, 0)) kept.push_back(graph.inputs[i]);
  graph.inputs = std::move(kept);
}

}  // namespace

bool resizes(const Graph& graph, const Format& format, const LoadOptions& options) {
  ValueFinder tensors(graph, format);
  return std::ranges::any_of(options.shapes, [&](const auto& given) {
    const ValueId id = tensors.find(given.first);
    return id == kNone || !std::ranges::equal(graph.type(id).dims, to_dims(given.second), &Dim::may_equal);
  });
}

bool cut(Graph& graph, const Format& format, const LoadOptions& options) {
  const Ports inputs = named_ports(graph, format, graph.inputs, options.inputs, "--inputs");
  const Ports outputs = named_ports(graph, format, graph.outputs, options.outputs, "--outputs");
  const bool other_outputs = !same_values(outputs, graph.outputs);
  const bool other_inputs = !same_values(inputs, graph.inputs);
  type_inputs(graph, format, inputs, options.shapes);
  graph.outputs = outputs;
  if (!options.inputs.empty()) {
    replace_inputs(graph, inputs);
  } else if (other_outputs) {
    drop_unneeded_inputs(graph);
  }
  graph.prune();
  return other_inputs || other_outputs;
}

}  // namespace nnferry

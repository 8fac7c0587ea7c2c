// From a graph of Foreign nodes to the bytes of an .fb file.
#include <nnferry/samediff/graph_generated.h>

#include <algorithm>
#include <set>

#include "formats/naming.h"
#include "formats/samediff/arrays.h"
#include "formats/samediff/export.h"
#include "formats/samediff/numbering.h"
#include "formats/size_limit.h"

namespace nnferry::samediff {
namespace {

using flatbuffers::Offset;
namespace flat = nd4j::graph;

class Encoder {
 public:
  explicit Encoder(const Graph& graph) : graph_(graph), out_(size_bound(graph)), ids_(graph.values.size()) {
    for (const Value& value : graph.values) taken_.insert(value.name);
    int32_t next = 0;
    for (const Node& node : graph.nodes) {
      ++next;
      for (int32_t k = 0; const ValueId id : node.outputs) ids_[id] = {next, k++};
    }
    for (auto& id : ids_) id.first = id.first == 0 ? ++next : id.first;
  }

  void write(const Sink& sink) {
    std::vector<Offset<flat::FlatVariable>> variables;
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) variables.push_back(variable(id));
    std::vector<Offset<fb::Node>> nodes;
    for (const Node& each : graph_.nodes) nodes.push_back(node(each));
    std::vector<Offset<flat::IntPair>> outputs;
    for (const Port& port : graph_.outputs) outputs.push_back(pair(port.value));
    std::vector<Offset<flatbuffers::String>> inputs;
    for (const Port& port : graph_.inputs) inputs.push_back(out_.CreateString(port.name));
    out_.Finish(fb::CreateGraphDirect(out_, 0, &variables, &nodes, &outputs, 0, &inputs));
    sink({reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()});
  }

 private:
  static size_t size_bound(const Graph& graph) {
    size_t size = 1024;
    for (const Value& value : graph.values) size += 1024 + 4 * value.name.size() + value.constant.buffer().size();
    expect_below_2_gib("an .fb file", size);
    return size;
  }

  Offset<flat::IntPair> pair(ValueId id) { return flat::CreateIntPair(out_, ids_[id].first, ids_[id].second); }

  /// Pruning has put the inputs first.
  Offset<flat::FlatVariable> variable(ValueId id) {
    const Value& value = graph_.values[id];
    const bool is_input = id < std::ssize(graph_.inputs);
    const Shape shape = value.type.shape();
    const flat::VarType kind = is_input         ? flat::VarType_PLACEHOLDER
                               : value.constant ? flat::VarType_CONSTANT
                                                : flat::VarType_ARRAY;
    const auto array = value.constant ? encode_array(out_, value.constant) : 0;
    return flat::CreateFlatVariableDirect(out_, pair(id), value.name.c_str(), type_code(value.type.dtype),
                                          is_input ? &shape : nullptr, array, -1, kind);
  }

  /// Null for an attribute that is an argument.
  Offset<fb::Property> property(const std::string& name, const Attribute& value) {
    const char* key = name.c_str();
    if (const auto* number = std::get_if<int64_t>(&value)) {
      const Ints longs{*number};
      return fb::CreatePropertyDirect(out_, key, nullptr, &longs);
    }
    if (const auto* truth = std::get_if<bool>(&value)) {
      const std::vector<uint8_t> bools{*truth};
      return fb::CreatePropertyDirect(out_, key, nullptr, nullptr, nullptr, nullptr, &bools);
    }
    const auto* text = std::get_if<std::string>(&value);
    if (text == nullptr) return 0;
    const std::vector strings{out_.CreateString(*text)};
    return fb::CreatePropertyDirect(out_, key, nullptr, nullptr, nullptr, nullptr, nullptr, &strings);
  }

  template <class T>
  Offset<flatbuffers::Vector<T>> list(const Attributes& attributes, const char* name) {
    const auto found = attributes.find(name);
    if (found == attributes.end()) return 0;
    if (const auto* reals = std::get_if<Tensor>(&found->second)) return out_.CreateVector(to_vector<T>(*reals));
    const Ints& integers = std::get<Ints>(found->second);
    return out_.CreateVector(std::vector<T>(integers.begin(), integers.end()));
  }

  /// That of its first output, as Java takes a variable with a node's name for its output. But it finds no node whose
  /// name ends like ":0", and then silently computes nothing.
  std::string node_name(const Node& node) {
    std::string name = graph_.values[node.output()].name;
    if (name.find(':') == std::string::npos) return name;
    std::ranges::replace(name, ':', '_');
    while (!taken_.insert(name).second) name += '_';
    return name;
  }

  Offset<fb::Node> node(const Node& node) {
    const Foreign& op = *node.op.as<Foreign>();
    const Attributes& given = op.attributes;
    std::vector<Offset<fb::Property>> properties;
    for (const auto& [name, value] : given) {
      if (const auto made = property(name, value); !made.IsNull()) properties.push_back(made);
    }
    std::vector<Offset<flat::IntPair>> inputs;
    for (const ValueId id : node.inputs) inputs.push_back(pair(id));
    std::vector<Offset<flatbuffers::String>> names;
    for (const ValueId id : node.outputs) names.push_back(out_.CreateString(graph_.values[id].name));
    const auto scalar = given.contains(kScalar) ? encode_array(out_, std::get<Tensor>(given.at(kScalar))) : 0;
    const OperatorCode code = code_of(op.operator_name);
    return fb::CreateNode(out_, ids_[node.output()].first, out_.CreateString(node_name(node)), code.family, code.number,
                          out_.CreateVector(properties), 0, out_.CreateVector(inputs), out_.CreateVector(node.outputs),
                          list<double>(given, kReals), list<int64_t>(given, kIntegers), list<uint8_t>(given, kFlags),
                          list<int32_t>(given, kAxes), -1, 0, 0, out_.CreateVector(names),
                          out_.CreateSharedString(op.operator_name), 0, scalar, 0, 0, 0, list<int8_t>(given, kTypes));
  }

  const Graph& graph_;
  flatbuffers::FlatBufferBuilder out_;
  std::vector<std::pair<int32_t, int32_t>> ids_;
  std::set<std::string> taken_;
};

}  // namespace

void encode(Graph graph, const Sink& sink) {
  for (Value& value : graph.values) std::ranges::replace(value.name, ':', '_');  // ports get theirs back
  name_uniquely(graph);
  Encoder(graph).write(sink);
}

}  // namespace nnferry::samediff

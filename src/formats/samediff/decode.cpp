#include "formats/samediff/decode.h"

#include <nnferry/samediff/graph_generated.h>

#include <algorithm>

#include "formats/extraction.h"
#include "formats/samediff/arrays.h"
#include "formats/samediff/numbering.h"
#include "formats/samediff/table.h"

namespace nnferry::samediff {
namespace {

using flatbuffers::GetString;
using nd4j::graph::FlatVariable;
using Names = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;

flatbuffers::Verifier verifier_of(std::string_view bytes) {
  const auto size =
      static_cast<flatbuffers::uoffset_t>(std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  return {reinterpret_cast<const uint8_t*>(bytes.data()), size, 8, size};
}

/// In 2018 fields were put into the middle of tables. Since then, files list their placeholders and variables have
/// kinds.
const fb::Graph& verified(std::string_view bytes) {
  flatbuffers::Verifier verifier = verifier_of(bytes);
  const bool is_whole = fb::VerifyGraphBuffer(verifier);
  const fb::Graph& root = *fb::GetGraph(bytes.data());
  const auto has_kind = [](const FlatVariable* variable) { return variable->variabletype() != 0; };
  if (!flatbuffers::GetRoot<flatbuffers::Table>(bytes.data())->CheckField(fb::Graph::VT_PLACEHOLDERS) &&
      (!is_whole || std::ranges::none_of(items_of(root.variables()), has_kind))) {
    refuse("it is a SameDiff graph in a layout of 2018, which ND4J itself no longer reads; save or import it anew");
  }
  require(is_whole, "the SameDiff graph is damaged or cut short; download or save it again");
  return root;
}

template <class T>
Ints integers(const flatbuffers::Vector<T>* vector) {
  const auto all = items_of(vector);
  return {all.begin(), all.end()};
}

/// Properties are a dump of Java's fields. Of nearly all, the arguments say the same, and kernels see only those.
void add_properties(const fb::Node& node, Attributes& attributes) {
  for (const fb::Property* property : items_of(node.properties())) {
    const std::string name = GetString(property->name());
    const auto flags = items_of(property->bools());
    const auto texts = items_of(property->strings());
    if ((name == kKeepDims || name == kBiasCorrected || name == kIsEmptyReduce) && flags.size() == 1)
      attributes[name] = flags[0] != 0;
    if (name == kFrameName && texts.size() == 1) attributes[name] = texts[0]->str();
  }
}

Foreign op_of(const fb::Node& node) {
  const std::string stated = GetString(node.operator_name());
  Foreign op{name_of({node.family(), node.number()}, stated),
             {{kIntegers, integers(node.integers())},
              {kReals, Tensor::of(items_of(node.reals()))},
              {kFlags, integers(node.flags())}}};
  if (op.operator_name.empty()) {
    op.operator_name = stated.empty() ? message("{}:{}", int{node.family()}, node.number()) : stated;
    op.obstacle = message("its legacy form {}:{} is not supported", int{node.family()}, node.number());
  }
  if (node.family() != kCustomFamily && node.family() != kLogicFamily) op.attributes[kAxes] = integers(node.axes());
  if (node.scalar() != nullptr) op.attributes[kScalar] = decode_array(*node.scalar());
  add_properties(node, op.attributes);
  return op;
}

/// Sorts all edges but those that close a loop.
void sort_around_loops(Graph& graph) {
  const std::vector<int> producers = find_producers(graph);
  std::map<ValueId, ValueIds> merged;
  for (Node& node : graph.nodes) {
    if (node.op.name() != "merge") continue;
    merged[node.output()] = node.inputs;
    // The loops that Java builds have a counter that nothing reads, and that is merged with itself.
    std::erase_if(node.inputs, [&](ValueId id) {
      return id == node.output() ||
             (producers[id] != kNone && graph.nodes[producers[id]].op.name() == "next_iteration");
    });
  }
  sort_nodes(graph);
  for (Node& node : graph.nodes) {
    if (merged.contains(node.output())) node.inputs = merged[node.output()];
  }
}

/// How many enters and switches lie between the inputs and a node's results, less those that have been left again.
int depth_behind(const Node& node, const std::vector<int>& depths, const std::vector<int>& producers, int index) {
  int depth = 0;
  for (const ValueIds* ids : {&node.inputs, &node.after}) {
    for (const ValueId id : *ids) depth = std::max(depth, depths[id]);
  }
  const std::string op = node.op.name();
  if (op == "enter" || op == "switch") return depth + 1;
  if (op == "exit") return depth - 2;
  if (op != "merge") return depth;
  const bool closes_loop = std::ranges::any_of(node.inputs, [&](ValueId id) { return producers[id] >= index; });
  return closes_loop ? std::max(depth, 1) : depth - 1;
}

/// The results that nothing reads or waits for, and that every run has.
std::vector<Port> loose_ends(const Graph& graph) {
  const std::vector<int> producers = find_producers(graph);
  std::vector<int> uses = graph.use_counts(), depths(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.after) ++uses[id];
  }
  std::vector<Port> ends;
  for (int index = 0; const Node& node : graph.nodes) {
    const int depth = depth_behind(node, depths, producers, index++);
    for (const ValueId id : node.outputs) {
      depths[id] = depth;
      if (depth <= 0 && uses[id] == 0 && !gives_no_tensor(node.op.name())) ends.push_back({graph.values[id].name, id});
    }
  }
  return ends;
}

class Decoder {
 public:
  Decoder(const fb::Graph& root, size_t file_size) : root_(root), bytes_left_(static_cast<int64_t>(file_size)) {}

  ModelFile run() && {
    for (const FlatVariable* variable : items_of(root_.variables())) {
      at_place(message("variable \"{}\"", GetString(variable->name())), [&] { add_variable(*variable); });
    }
    file_.operator_counts.emplace();
    for (const fb::Node* node : items_of(root_.nodes())) {
      at_place(message("node \"{}\"", GetString(node->name())), [&] { add_node(*node); });
    }
    add_waits();
    sort_around_loops(graph_);
    for (const nd4j::graph::IntPair* id : items_of(root_.outputs())) {
      graph_.outputs.push_back({graph_.values[value_of(*id)].name, value_of(*id)});
    }
    if (graph_.outputs.empty()) graph_.outputs = loose_ends(graph_);
    if (graph_.nodes.empty() && graph_.outputs.empty())
      file_.obstacle = "the graph has no nodes, as a failed export leaves it; export it again";
    add_facts();
    return std::move(file_);
  }

 private:
  using Id = std::pair<int32_t, int32_t>;

  ValueId value_of(const nd4j::graph::IntPair& id) const {
    const auto found = by_id_.find({id.first(), id.second()});
    require(found != by_id_.end(), "no variable has the id {}:{}", id.first(), id.second());
    return found->second;
  }

  /// Variables that share an array would take more memory than the file does.
  Tensor stored(const nd4j::graph::FlatArray& array) {
    bytes_left_ -= array.buffer() == nullptr ? 0 : array.buffer()->size();
    require(bytes_left_ >= 0, "the arrays overlap");
    return decode_array(array);
  }

  void add_variable(const FlatVariable& variable) {
    require(variable.id() != nullptr && variable.name() != nullptr, "it has no id or no name");
    const nd4j::graph::VarType kind = variable.variabletype();
    Value value;
    value.type.dtype = data_type(variable.dtype());
    if (variable.ndarray() != nullptr && kind != nd4j::graph::VarType_ARRAY)
      value = Value::of(stored(*variable.ndarray()));
    if (kind == nd4j::graph::VarType_PLACEHOLDER && (variable.shape() != nullptr || value.constant)) {
      Shape shape = items_of(variable.shape());
      if (shape.empty()) shape.resize(value.type.rank(), kOpen);
      for (int64_t& size : shape) size = std::max(size, kOpen);
      value.type = {value.type.encoding(), to_dims(shape)};
      validate(value.type);
    }
    value.name = variable.name()->str();
    const ValueId id = graph_.add_value(std::move(value));
    require(by_name_.emplace(variable.name()->str(), id).second, "another has the same name");
    require(by_id_.emplace(Id{variable.id()->first(), variable.id()->second()}, id).second, "another has the same id");
    if (kind == nd4j::graph::VarType_PLACEHOLDER) graph_.inputs.push_back({variable.name()->str(), id});
    is_leaf_.push_back(kind == nd4j::graph::VarType_PLACEHOLDER || graph_.values[id].constant);
    if (kind >= nd4j::graph::VarType_MIN && kind <= nd4j::graph::VarType_MAX) ++kinds_[kind];
  }

  void add_node(const fb::Node& stored) {
    Node node{op_of(stored), {}, {}, GetString(stored.name())};
    for (const nd4j::graph::IntPair* id : items_of(stored.inputs())) node.inputs.push_back(value_of(*id));
    for (int32_t k = 0; by_id_.contains({stored.id(), k}); ++k) node.outputs.push_back(by_id_[{stored.id(), k}]);
    require(!node.outputs.empty(), "no variable is its output");
    require(node_ids_.insert(stored.id()).second, "another has the same id");
    require(std::ranges::none_of(node.outputs, [&](ValueId id) { return is_leaf_[id]; }),
            "its output is a placeholder or a stored array");
    const std::string stated = GetString(stored.operator_name());
    ++(*file_.operator_counts)[stated.empty() ? node.op.name() : stated];
    results_by_node_[node.name] = node.output();
    graph_.nodes.push_back(std::move(node));
  }

  /// Files name nodes and variables alike in these lists.
  void wait_for(const Names* names, Node& node) const {
    for (const flatbuffers::String* name : items_of(names)) {
      const auto& known = results_by_node_.contains(name->str()) ? results_by_node_ : by_name_;
      const auto found = known.find(name->str());
      require(found != known.end(), "\"{}\" waits for \"{}\", which the file lacks", node.name, name->str());
      node.after.push_back(found->second);
    }
  }

  /// A constant that waits, as those in branches do, gets a node that does the waiting.
  void add_waits() {
    for (size_t i = 0; const fb::Node* stored : items_of(root_.nodes())) {
      wait_for(stored->after(), graph_.nodes[i]);
      wait_for(stored->after_variables(), graph_.nodes[i++]);
    }
    const std::vector<int> producers = find_producers(graph_);
    for (ValueId id = 0; id < std::ssize(producers); ++id) {
      const FlatVariable& variable = *root_.variables()->Get(id);
      if (items_of(variable.controlDeps()).empty()) continue;
      if (producers[id] != kNone) wait_for(variable.controlDeps(), graph_.nodes[producers[id]]);
      Value& value = graph_.values[id];
      if (!value.constant || variable.variabletype() == nd4j::graph::VarType_PLACEHOLDER) continue;
      const ValueId bare = graph_.add_value(Value::of(std::exchange(value.constant, {})));
      graph_.nodes.push_back({Foreign{"identity", {}}, {bare}, {id}, value.name});
      wait_for(variable.controlDeps(), graph_.nodes.back());
    }
  }

  void add_facts() {
    Facts kinds;
    for (const auto& [kind, count] : kinds_) kinds.push_back({nd4j::graph::EnumNameVarType(kind), count});
    FactList losses;
    for (const flatbuffers::String* name : items_of(root_.losses())) losses.emplace_back(name->str());
    const std::string training = GetString(root_.training_configuration());
    const size_t states = items_of(root_.updater_state()).size();
    file_.facts = {{"variables", kinds}, {"training_configuration", !training.empty()}, {"updater_states", states}};
    if (!losses.empty()) file_.facts.push_back({"losses", losses});
    // So that a conversion tells when it leaves these out.
    if (!training.empty()) file_.metadata["training configuration"] = Buffer::adopt(training);
    if (states > 0) file_.metadata["updater state"] = {};
  }

  const fb::Graph& root_;
  int64_t bytes_left_;
  ModelFile file_;
  Graph& graph_ = file_.graph;
  std::map<Id, ValueId> by_id_;
  std::map<std::string, ValueId> by_name_, results_by_node_;
  std::set<int32_t> node_ids_;
  std::vector<bool> is_leaf_;
  std::map<nd4j::graph::VarType, int> kinds_;
};

}  // namespace

bool looks_like_graph(std::string_view bytes) {
  if (bytes.size() < 8 || bytes[7] != 0) return false;  // other FlatBuffers have an identifier here
  flatbuffers::Verifier verifier = verifier_of(bytes);
  if (verifier.VerifyOffset(0) == 0) return false;
  const auto& root = *flatbuffers::GetRoot<flatbuffers::Table>(bytes.data());
  return root.VerifyTableStart(verifier) && root.CheckField(fb::Graph::VT_VARIABLES) &&
         root.CheckField(fb::Graph::VT_NODES);
}

ModelFile decode(const Buffer& bytes) { return Decoder(verified(bytes.text()), bytes.size()).run(); }

}  // namespace nnferry::samediff

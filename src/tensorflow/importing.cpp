// Adding the nodes of a GraphDef to a graph.
#include <algorithm>
#include <set>
#include <unordered_map>

#include "formats/tensorflow/topology.h"
#include "tensorflow/embedded.h"
#include "tensorflow/graph_impl.h"

namespace nnferry::tensorflow {
namespace {

static_assert(ImportOptions::kControl == Edge::kControl);

class Importer {
 public:
  Importer(OperationGraph::Impl& graph, pb::GraphDef& file, const ImportOptions& options, const Constants& constants)
      : graph_(graph), file_(file), constants_(constants), options_(options), count_(file.node_size()) {
    for (const auto& [name, existing] : options.input_map) {
      require((name.second == Edge::kControl) == (existing.index == Edge::kControl),
              "the mapping of '{}' joins a tensor and a control edge", name.first);
      existing.index == Edge::kControl ? graph.expect(existing.operation) : graph.expect(existing);
    }
    for (const Operation* awaited : options.control_dependencies) graph.expect(awaited);
    old_names_.reserve(count_ + options.input_map.size());  // the keys of `positions_` refer to them
    for (const pb::Node& node : file.node()) add_name(node.name());
    // The file may read what only a mapping provides.
    for (const auto& [name, existing] : options.input_map) {
      if (positions_.contains(name.first)) continue;
      add_name(name.first);
      pb::Node& stand_in = *file.add_node();
      stand_in.set_name(name.first);
      stand_in.set_op("NoOp");
    }
  }

  ImportResults run() {
    const Topology topology(file_);
    choose_names();
    spare_outputs_ += 8 * int64_t{count_};
    for (const std::vector<Edge>& edges : topology.edges) spare_outputs_ += std::ssize(edges);
    made_.resize(count_);
    for (int i = 0; i < count_; ++i) at_node(i, [&] { make(i); });
    for (int i = 0; i < count_; ++i) at_node(i, [&] { connect(*made_[i], topology.edges[i]); });
    ImportResults results = requested();
    OperationGraph::Impl::Pending in_order;
    for (const int i : topology.order) {
      if (i < count_) in_order.push_back(std::move(made_[i]));
    }
    graph_.append(std::move(in_order));
    return results;
  }

 private:
  void add_name(const std::string& name) {
    old_names_.push_back(name);
    positions_.emplace(old_names_.back(), static_cast<int>(old_names_.size()) - 1);
  }

  void at_node(int index, const std::function<void()>& work) const {
    try {
      work();
    } catch (const Error& error) {
      fail("node \"{}\": {}", old_names_[index], error.what());
    }
  }

  /// As the name of a node, or of the scope of one.
  bool is_taken(const std::string& name) const {
    const auto inside = graph_.by_name.lower_bound(name + "/");
    return graph_.by_name.contains(name) || (inside != graph_.by_name.end() && inside->first.starts_with(name + "/"));
  }

  std::string unique(const std::string& wanted) const {
    std::string name = wanted;
    for (int i = 1; is_taken(name) || (i > 1 && positions_.contains(name)); ++i) name = message("{}_{}", wanted, i);
    return name;
  }

  void choose_names() {
    prefix_ = options_.prefix;
    if (prefix_.ends_with('/')) prefix_.pop_back();
    if (!prefix_.empty()) prefix_ = (options_.uniquify_prefix ? unique(prefix_) : prefix_) + "/";
    for (const std::string& old : std::span(old_names_).first(count_)) {
      const std::string& name =
          new_names_.emplace_back(options_.uniquify_names ? unique(prefix_ + old) : prefix_ + old);
      require(!graph_.by_name.contains(name), "Node name '{}' already exists in the Graph; import with a prefix", name);
    }
  }

  /// The names of loops and of colocated nodes change with those of the nodes.
  void rename_references(pb::Node& node) const {
    if (pb::Attribute* frame = node.op().ends_with("Enter") ? find_attribute(node, "frame_name") : nullptr) {
      const bool may_clash = prefix_.empty() && options_.uniquify_names && !graph_.operations.empty();
      frame->set_s(prefix_ + frame->s() + (may_clash ? message("_{}", graph_.operations.size()) : ""));
    }
    pb::Attribute* group = find_attribute(node, "_class");
    if (group == nullptr || !group->has_list() || (prefix_.empty() && !options_.uniquify_names)) return;
    constexpr std::string_view kLocation = "loc:@";
    for (std::string& entry : *group->mutable_list()->mutable_s()) {
      const auto found =
          entry.starts_with(kLocation) ? positions_.find(entry.substr(kLocation.size())) : positions_.end();
      if (found != positions_.end() && found->second < count_)
        entry = message("{}{}", kLocation, new_names_[found->second]);
    }
  }

  void make(int index) {
    constexpr int kLastVersionWithoutScalars = 21;
    pb::Node& node = *file_.mutable_node(index);
    node.set_name(new_names_[index]);
    if (node.device().empty() && !options_.default_device.empty()) node.set_device(options_.default_device);
    rename_references(node);
    if (node.op() == "Placeholder" && file_.versions().producer() <= kLastVersionWithoutScalars &&
        attribute_of(node, "shape").shape().dim().empty()) {
      erase_attribute(node, "shape");
    }
    made_[index] = std::make_unique<Operation::Impl>(graph_, std::move(node));
    Operation::Impl& made = *made_[index];
    if (const auto found = constants_.find(old_names_[index]); found != constants_.end()) made.constant = found->second;
    if (made.signature == nullptr) {
      made.face.output_types.resize(std::max(attribute_of(made.node, "_output_shapes").list().shape_size(), 1));
    }
    spend(std::ssize(made.face.output_types) + std::ssize(made.face.input_types) / 2);
  }

  /// A few bytes can claim any number of tensors. This keeps their total in proportion to the file.
  void spend(int64_t outputs) {
    require((spare_outputs_ -= outputs) >= 0, "its {} tensors are past the limit for a graph of this size", outputs);
  }

  Endpoint resolve(Edge edge, DataType expected = DataType::Unknown) {
    const auto mapped = options_.input_map.empty() ? options_.input_map.end()
                                                   : options_.input_map.find({old_names_[edge.node], edge.output});
    if (mapped != options_.input_map.end()) {
      used_mappings_.insert(mapped->first);
      return mapped->second;
    }
    require(edge.node < count_, "'{}' is not in the GraphDef", old_names_[edge.node]);
    Operation::Impl& source = *made_[edge.node];
    std::vector<int>& types = source.face.output_types;
    if (edge.output == Edge::kControl) return {&source.face, edge.output};
    // An unknown operator has the outputs that are read, of the types that are taken.
    if (source.signature == nullptr && edge.output >= std::ssize(types)) {
      spend(edge.output + int64_t{1} - std::ssize(types));
      types.resize(edge.output + 1);
    }
    require(edge.output >= 0 && edge.output < std::ssize(types), "'{}' has no output {}", source.face.name,
            edge.output);
    if (types[edge.output] == 0) types[edge.output] = static_cast<int>(expected);
    return {&source.face, edge.output};
  }

  void connect(Operation::Impl& made, const std::vector<Edge>& edges) {
    Operation& face = made.face;
    bool follows_another = false;
    for (const Edge edge : edges) {
      const size_t place = face.inputs.size();
      const Endpoint source = resolve(edge, data_type(place < face.input_types.size() ? face.input_types[place] : 0));
      follows_another |= edge.node < count_ && source.operation == &made_[edge.node]->face;
      made.connect(source);
    }
    for (const Operation* awaited : options_.control_dependencies) {
      if (!follows_another) made.connect({awaited, Edge::kControl});
    }
    if (made.signature == nullptr) face.input_types.resize(face.inputs.size());
    require(face.inputs.size() == face.input_types.size(), "it has {} inputs, and {} takes {}", face.inputs.size(),
            face.type, face.input_types.size());
  }

  int position_of(const std::string& name) const {
    const auto found = positions_.find(name);
    require(found != positions_.end(), "Requested return node '{}' not found in graph def", name);
    return found->second;
  }

  ImportResults requested() {
    ImportResults results;
    for (const auto& [name, index] : options_.return_outputs)
      results.outputs.push_back(resolve({position_of(name), index}));
    for (const std::string& name : options_.return_operations) {
      require(position_of(name) < count_, "Requested return node '{}' not found in graph def", name);
      results.operations.push_back(&made_[position_of(name)]->face);
    }
    for (const auto& [name, existing] : options_.input_map) {
      const int position = position_of(name.first);
      const bool exists = position < count_ && name.second < std::ssize(made_[position]->face.output_types);
      if (!exists && !used_mappings_.contains(name)) results.unused_mappings.push_back(name);
    }
    return results;
  }

  OperationGraph::Impl& graph_;
  pb::GraphDef& file_;
  const Constants& constants_;
  const ImportOptions& options_;
  const int count_;  ///< Of the file's own nodes. Stand-ins follow them.
  std::unordered_map<std::string_view, int> positions_;
  std::vector<std::string> old_names_, new_names_;
  std::string prefix_;
  OperationGraph::Impl::Pending made_;
  std::set<ImportOptions::Name> used_mappings_;
  int64_t spare_outputs_ = int64_t{1} << 17;
};

}  // namespace

ImportResults OperationGraph::Impl::import(pb::GraphDef file, const ImportOptions& options,
                                           const Constants& constants) {
  const int known_functions = library.function_size();
  try {
    for (pb::Function& function : *file.mutable_library()->mutable_function()) add_function(std::move(function));
    ImportResults results = Importer(*this, file, options, constants).run();
    library.mutable_gradient()->MergeFrom(file.library().gradient());
    // Old placeholders have been restated, and must not be read in the old way again.
    constexpr int kFirstVersionWithScalars = 22;
    if (file.node_size() > 0) version = std::clamp(file.versions().producer(), kFirstVersionWithScalars, version);
    return results;
  } catch (...) {
    drop_functions_from(known_functions);
    throw;
  }
}

ImportResults OperationGraph::import(std::string_view bytes, const ImportOptions& options) const {
  pb::GraphDef file;
  Constants constants;
  if (is_embeddable(bytes)) {
    file = embedding_graph(bytes);
  } else {
    require(parse_apart(bytes, file, constants),
            "Invalid GraphDef: the bytes are damaged, or are no binary GraphDef, TFLite model or ONNX model");
  }
  const std::scoped_lock lock(impl_->mutex);
  return impl_->import(std::move(file), options, constants);
}

}  // namespace nnferry::tensorflow

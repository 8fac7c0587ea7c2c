#include "formats/ascend/decode.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

#include "formats/ascend/attributes.h"
#include "formats/ascend/fusion.h"
#include "formats/ascend/layout.h"
#include "formats/ascend/table.h"
#include "formats/external_data.h"

namespace nnferry::ascend {
namespace {

template <class List>
Shape sizes_in(const List& list) {
  Shape shape;
  for (const int64_t size : list) shape.push_back(std::max(size, kOpen));
  return shape;
}

Type type_of(const pb::Descriptor& port, const Shape& shape) {
  constexpr int64_t kOpenRank = -2;
  Type type({from_descriptor(port.dtype())}, to_dims(shape));
  if (port.shape().dim_size() == 1 && port.shape().dim(0) == kOpenRank) type.dims.clear(), type.ranked = false;
  validate(type);
  return type;
}

/// The bytes as they lie, which is how users feed and get them.
View stored_view(const pb::Descriptor& port) { return View::plain(sizes_in(port.shape().dim()), port.layout()); }

/// "FRACTAL_Z:16" is the layout of a filter in 16 groups.
View view_of(const pb::Descriptor& port) {
  View view = stored_view(port);
  if (!is_tiled(port.layout())) return view;
  if (const size_t colon = view.layout.find(':'); colon != std::string::npos) {
    std::from_chars(view.layout.data() + colon + 1, view.layout.data() + view.layout.size(), view.groups);
    view.groups = std::max<int64_t>(view.groups, 1);
    view.layout.resize(colon);
  }
  const pb::Value& origin = attribute(port.attr(), "origin_shape");
  view.order = attribute(port.attr(), "origin_format").s();
  if (is_set(origin)) view.logical = sizes_in(origin.list().i());
  return view;
}

/// Whether the compiler has moved the axes without tiling them, so that attributes may count them either way.
bool is_rearranged(const pb::Descriptor& port) {
  const std::string& origin = attribute(port.attr(), "origin_format").s();
  return port.shape().dim_size() == 4 && names_four_axes(origin) && names_four_axes(port.layout()) &&
         origin != port.layout();
}

const pb::Descriptor& port_at(const google::protobuf::RepeatedPtrField<pb::Descriptor>& ports, int index) {
  return index < ports.size() ? ports[index] : pb::Descriptor::default_instance();
}

bool is_data_edge(const std::string& edge) { return !edge.empty() && !edge.ends_with(":-1"); }

/// From "node:index:tensor" or "node:index". The node may have had another name since.
std::string output_name(const std::string& stated, const std::string& edge) {
  if (stated.starts_with(edge + ":")) return stated.substr(edge.size() + 1);
  const size_t index = stated.find(':'), tensor = stated.find(':', index + 1);
  if (index != std::string::npos && tensor != std::string::npos && stated != edge) return stated.substr(tensor + 1);
  return stated.ends_with(":0") ? stated.substr(0, stated.size() - 2) : stated;
}

class Decoder {
 public:
  Decoder(pb::Model& model, Dialect dialect, const WeightSources& weights)
      : model_(model),
        source_(*model.mutable_graph(0)),
        dialect_(dialect),
        partition_(weights.partition),
        external_(weights.folder) {}

  Graph run() {
    for (const pb::Op& op : source_.op()) at_place(place(op), [&] { declare_results(op); });
    for (const int index : sorted_ops()) {
      pb::Op& op = *source_.mutable_op(index);
      at_place(place(op), [&] { add(op); });
    }
    add_inputs();
    add_outputs();
    return std::move(graph_);
  }

 private:
  struct Result {
    ValueId value;
    int op;
    View view;
  };

  static std::string place(const pb::Op& op) { return message("node \"{}\" ({})", op.name(), op.type()); }
  static bool is_input(const pb::Op& op) { return op.type() == "Data" || op.type() == "AippData"; }
  static bool is_constant(const pb::Op& op) { return op.type() == "Const" || op.type() == "Constant"; }

  View view(const pb::Descriptor& port) const { return dialect_ == Dialect::Kirin ? stored_view(port) : view_of(port); }

  void declare_results(const pb::Op& op) {
    const auto [entry, is_new] = results_.try_emplace(op.name());
    require(is_new, "another node has the same name");
    for (int i = 0; i < op.output_desc_size(); ++i) {
      const pb::Descriptor& port = op.output_desc(i);
      const View seen = is_input(op) ? stored_view(port) : view(port);
      const std::string name = i == 0 ? op.name() : message("{}:{}", op.name(), i);
      const ValueId value = graph_.add_value({name, type_of(port, seen.logical), {}, {}});
      // Until shapes are inferred, every result looks like a scalar.
      if (seen.logical.empty() && !is_input(op)) graph_.values[value].type.ranked = false;
      entry->second.push_back({value, static_cast<int>(results_.size()) - 1, seen});
    }
  }

  Result& result(std::string_view edge) {
    const size_t colon = edge.rfind(':');
    size_t index = 0;
    const auto found = results_.find(std::string(edge.substr(0, colon)));
    const bool has_index = colon != edge.npos && std::from_chars(&edge[colon] + 1, edge.end(), index).ec == std::errc();
    require(has_index && found != results_.end() && index < found->second.size(), "no node has the output \"{}\"",
            edge);
    return found->second[index];
  }

  /// Files list their ops in any order. The ops in and behind a loop come last.
  std::vector<int> sorted_ops() {
    std::vector<int> waits_for(source_.op_size()), order;
    std::vector<std::vector<int>> consumers(source_.op_size());
    for (int i = 0; i < source_.op_size(); ++i) {
      for (const std::string& edge : source_.op(i).input()) {
        if (!is_data_edge(edge)) continue;
        consumers[at_place(place(source_.op(i)), [&] { return result(edge).op; })].push_back(i);
        ++waits_for[i];
      }
      if (waits_for[i] == 0) order.push_back(i);
    }
    for (size_t done = 0; done < order.size(); ++done) {
      for (const int consumer : consumers[order[done]]) {
        if (--waits_for[consumer] == 0) order.push_back(consumer);
      }
    }
    for (int i = 0; i < source_.op_size(); ++i) {
      if (waits_for[i] > 0) order.push_back(i);
    }
    return order;
  }

  /// What a port gets of a result. The compiler drops reshapes, and leaves the two ends of an edge different.
  ValueId operand(const std::string& edge, const View& seen) {
    const Result& source = result(edge);
    const bool tiled = source.view.is_tiled() || seen.is_tiled();
    const bool differs =
        tiled ? source.view != seen : dialect_ == Dialect::Compiled && source.view.stored != seen.stored;
    if (!differs) return source.value;
    const Value& value = graph_.values[source.value];
    const ValueId reviewed = graph_.add_value({"", {value.type.encoding(), to_dims(seen.logical)}, {}, {}});
    graph_.nodes.push_back(
        {Foreign{kView, review_attributes(source.view, seen)}, {source.value}, {reviewed}, value.name});
    return reviewed;
  }

  void add(pb::Op& op) {
    if (is_input(op) || op.type() == "NetOutput" || op.output_desc().empty()) return;
    if (is_constant(op)) return add_constant(op);
    Foreign foreign{op.type(), attributes_of(op)};
    Node node{Foreign{}, {}, {}, op.name()};
    for (int i = 0; i < op.input_size() && !op.input(i).ends_with(":-1"); ++i) {
      const pb::Descriptor& port = port_at(op.input_desc(), i);
      node.inputs.push_back(op.input(i).empty() ? kNone : operand(op.input(i), view(port)));
      foreign.attributes[order_key(i)] = view(port).order;
      const bool only_moves = op.type().starts_with("Trans") || op.type() == "Cast";
      if (dialect_ == Dialect::Compiled && is_rearranged(port) && !only_moves)
        foreign.obstacle = "the compiler has rearranged its axes";
    }
    for (const Result& output : results_[op.name()]) node.outputs.push_back(output.value);
    foreign.attributes[kResultOrder] = view(op.output_desc(0)).order;
    if (dialect_ != Dialect::Plain) foreign.attributes[kNarrowed] = true;
    mark_if_fused(op, foreign);
    node.op = std::move(foreign);
    graph_.nodes.push_back(std::move(node));
  }

  std::optional<Buffer> bytes_of(pb::Op& op, pb::Tensor& tensor, size_t expected) {
    const pb::Descriptor& port = tensor.desc();
    if (!tensor.data().empty() || expected == 0) return Buffer::adopt(std::move(*tensor.mutable_data()));
    if (const pb::Value& location = attribute(op.attr(), "location"); is_set(location)) {
      const std::string length = std::to_string(attribute(op.attr(), "length").i());
      return external_.read({{"location", location.s()}, {"length", length}}, expected);
    }
    if (partition_.empty()) return {};
    const pb::Value& merged = attribute(port.attr(), "merged_offset");
    const uint64_t offset = is_set(merged) ? merged.i() : port.data_offset(), size = port.weight_size();
    require(offset <= partition_.size() && size <= partition_.size() - offset, "its weights lie outside the file");
    return partition_.slice(offset, size);
  }

  /// A constant that cannot be read becomes a node with an obstacle, so that the rest can still be inspected.
  void add_constant(pb::Op& op) {
    Result& output = results_[op.name()][0];
    const auto withhold = [&](std::string why) {
      graph_.nodes.push_back({Foreign{op.type(), {}, 1, std::move(why)}, {}, {output.value}, op.name()});
    };
    auto& entries = *op.mutable_attr();
    const auto value = std::ranges::find(entries, "value", &pb::Entry::key);
    if (value == entries.end()) return withhold("the file leaves out its values");
    pb::Tensor& tensor = *value->mutable_value()->mutable_t();
    // Its own descriptor counts: that of the op may say float32 of float16.
    DataType dtype = from_descriptor(tensor.desc().dtype());
    if (dtype == DataType::Unknown || tensor.desc().cmps_size() != 0) return withhold("its type is not supported");
    const Shape shape = sizes_in(tensor.desc().shape().dim());
    const size_t count = element_count(shape), expected = checked_product(count, element_size(dtype));
    const std::optional<Buffer> bytes = bytes_of(op, tensor, expected);
    if (!bytes) return withhold("the file leaves out its values");
    // Quantised weights go by the type that they had before.
    if (dialect_ == Dialect::Kirin && dtype == DataType::Float32 && bytes->size() == count) dtype = DataType::Int8;
    if (bytes->size() != count * element_size(dtype))
      return withhold(message("it has {} bytes for {} {}", bytes->size(), dtype, shape));
    Value stored = Value::of(Tensor(dtype, shape, *bytes));
    validate(stored.type);
    if (!output.view.is_tiled()) {
      stored.name = op.name();
      graph_.values[output.value] = std::move(stored);
      output.view.stored = output.view.logical = shape;
      return;
    }
    const Foreign untile{kView, review_attributes(View::plain(shape), output.view)};
    graph_.nodes.push_back({untile, {graph_.add_value(std::move(stored))}, {output.value}, op.name()});
  }

  void add_inputs() {
    std::multimap<int64_t, Port> by_index;
    for (const pb::Op& op : source_.op()) {
      if (!is_input(op) || op.output_desc().empty()) continue;
      by_index.insert({attribute(op.attr(), "index").i(), {op.name(), results_[op.name()][0].value}});
    }
    for (const auto& [index, port] : by_index) graph_.inputs.push_back(port);
  }

  /// Each with the descriptor of NetOutput for it, if there is one.
  std::vector<std::pair<std::string, const pb::Descriptor*>> output_edges() const {
    std::vector<std::pair<std::string, const pb::Descriptor*>> edges;
    std::set<std::string_view> consumed;
    for (const pb::Op& op : source_.op()) {
      consumed.insert(op.input().begin(), op.input().end());
      for (int i = 0; op.type() == "NetOutput" && i < op.input_size(); ++i) {
        if (is_data_edge(op.input(i))) edges.emplace_back(op.input(i), &port_at(op.input_desc(), i));
      }
    }
    if (!edges.empty()) return edges;
    for (const std::string& edge : source_.output()) edges.emplace_back(edge, nullptr);
    for (const pb::Op& op : source_.op()) {
      const bool is_end = source_.output().empty() && !op.output_desc().empty() && !consumed.contains(op.name() + ":0");
      if (is_end) edges.emplace_back(op.name() + ":0", nullptr);
    }
    return edges;
  }

  void add_outputs() {
    const auto edges = output_edges();
    const auto& stated = attribute(model_.attr(), kOutputNames).list().s();
    std::set<std::string> taken;
    for (const auto& [edge, port] : edges) {
      const int index = static_cast<int>(graph_.outputs.size());
      std::string name = output_name(std::ssize(edges) == stated.size() ? stated[index] : edge, edge);
      while (!taken.insert(name).second) name += message("_{}", index);
      ValueId value = result(edge).value;
      if (dialect_ != Dialect::Plain && port != nullptr) {
        // Back from the float32 and the logical shape in which nnferry computes.
        const ValueId computed = operand(edge, stored_view(*port));
        value = graph_.add_value({name, type_of(*port, stored_view(*port).stored), {}, {}});
        graph_.nodes.push_back({Foreign{"NetOutput"}, {computed}, {value}, name});
      }
      graph_.outputs.push_back({name, value});
    }
  }

  const pb::Model& model_;
  pb::Graph& source_;
  Dialect dialect_;
  Buffer partition_;
  ExternalData external_;
  std::unordered_map<std::string, std::vector<Result>> results_;
  Graph graph_;
};

}  // namespace

ModelFile decode(pb::Model& model, Dialect dialect, const WeightSources& weights) {
  ModelFile file{Decoder(model, dialect, weights).run()};
  auto& counts = file.operator_counts.emplace();
  for (const pb::Op& op : model.graph(0).op()) ++counts[op.type()];
  return file;
}

}  // namespace nnferry::ascend

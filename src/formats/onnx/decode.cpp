#include <algorithm>
#include <limits>
#include <queue>
#include <unordered_map>

#include "formats/external_data.h"
#include "formats/onnx/codec.h"
#include "nnferry_onnx.pb.h"

namespace nnferry::onnx {
namespace {

/// A later opset may change what an operator means.
constexpr int kFirstOpset = 7, kLastOpset = 29;

template <class List>
Tensor from_list(const List& list, const Shape& shape) {
  using T = typename List::value_type;
  require(list.size() == element_count(shape), "it has {} elements for the shape {}", list.size(), shape);
  return {data_type_of<T>, shape, Buffer::copy_of(list.data(), list.size() * sizeof(T))};
}

Tensor take_tensor(pb::Tensor& source, ExternalData& external) {
  using enum DataType;
  const DataType dtype = element_type(source.element());
  const Shape shape(source.dims().begin(), source.dims().end());
  if (dtype == String) {
    require(source.strings_size() == element_count(shape), "it has {} strings for the shape {}", source.strings_size(),
            shape);
    return Tensor::of_strings({source.strings().begin(), source.strings().end()}, shape);
  }
  if (source.external()) {
    std::map<std::string, std::string> entries;
    for (const pb::Model::Property& entry : source.whereabouts()) entries[entry.key()] = entry.value();
    return {dtype, shape, external.read(entries, element_count(shape) * element_size(dtype))};
  }
  if (source.has_raw()) return {dtype, shape, Buffer::adopt(std::move(*source.mutable_raw()))};
  switch (dtype) {
    case Float32: return from_list(source.floats(), shape);
    case Float64: return from_list(source.doubles(), shape);
    case Int64: return from_list(source.int64s(), shape);
    case UInt32:
    case UInt64: return from_list(source.uint64s(), shape).converted(dtype);
    case Float16:
    case BFloat16: return {dtype, shape, from_list(source.int32s(), shape).converted(UInt16).buffer()};
    default: return from_list(source.int32s(), shape).converted(dtype);
  }
}

Attribute take_attribute(pb::Attribute& source, ExternalData& external) {
  switch (source.kind()) {
    case pb::Attribute::REAL: return source.real();
    case pb::Attribute::INTEGER: return source.integer();
    case pb::Attribute::TEXT: return source.text();
    case pb::Attribute::INTEGERS: return Ints(source.integers().begin(), source.integers().end());
    case pb::Attribute::REALS: return std::vector<float>(source.reals().begin(), source.reals().end());
    case pb::Attribute::TEXTS: return std::vector<std::string>(source.texts().begin(), source.texts().end());
    case pb::Attribute::TENSOR: try { return take_tensor(*source.mutable_tensor(), external);
      } catch (const Unsupported& error) {
        return Opaque{message("a tensor that cannot be read: {}", error.what())};
      }
    default: return Opaque{"of a kind that is not supported"};
  }
}

std::string domain_prefix(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx" ? "" : domain + ":";
}

class Decoder {
 public:
  Decoder(pb::Model& model, const std::filesystem::path& folder) : source_(*model.mutable_graph()), external_(folder) {
    for (const pb::Model::Opset& opset : model.opset()) opsets_[domain_prefix(opset.domain())] = opset.version();
    if (const auto own = opsets_.find(""); own != opsets_.end()) {
      if (own->second < kFirstOpset || own->second > kLastOpset) {
        refuse("opset {} is not supported; bring the model to one from {} to {} with onnx.version_converter",
               own->second, kFirstOpset, kLastOpset);
      }
    }
    if (source_.sparse_initializer_size() > 0) refuse("sparse initializers are not supported; save them dense");
  }

  Graph run() {
    for (pb::Tensor& tensor : *source_.mutable_initializer()) add_initializer(tensor);
    for (const pb::Port& port : source_.input()) add_input(port);
    std::vector<Node> nodes;
    for (pb::Node& node : *source_.mutable_node()) nodes.push_back(take_node(node));
    for (int i = 0; i < source_.node_size(); ++i) {
      for (const std::string& name : source_.node(i).input()) {
        nodes[i].inputs.push_back(name.empty() ? kNone : find(name));
      }
      const auto reason = [&](ValueId id) { return unreadable_.find(id); };
      for (const ValueId id : nodes[i].inputs) {
        if (reason(id) == unreadable_.end()) continue;
        Foreign op = *nodes[i].op.as<Foreign>();
        op.obstacle = reason(id)->second;
        nodes[i].op = std::move(op);
      }
    }
    append_in_order(nodes);
    for (const pb::Port& port : source_.output()) add_output(port);
    for (const pb::Graph::Annotation& annotation : source_.annotation()) annotate(annotation);
    return std::move(graph_);
  }

 private:
  ValueId define(const std::string& name, Value value) {
    value.name = name;
    const ValueId id = graph_.add_value(std::move(value));
    require(name.empty() || ids_.emplace(name, id).second, "two tensors are named \"{}\"", name);
    return id;
  }

  ValueId find(const std::string& name) const {
    const auto found = ids_.find(name);
    require(found != ids_.end(), "nothing computes or feeds the tensor \"{}\"; export the model again", name);
    return found->second;
  }

  void add_initializer(pb::Tensor& tensor) {
    try {
      define(tensor.name(), Value::of(take_tensor(tensor, external_)));
    } catch (const Unsupported& error) {
      unreadable_[define(tensor.name(), {})] = error.what();
    } catch (const Error&) {
      rethrow_at(message("initializer \"{}\"", tensor.name()));
    }
  }

  Dim read_dim(const pb::Port::Dim& dim) {
    if (dim.has_size() && dim.size() >= 0) return dim.size();
    // Exporters write these for sizes that have nothing to do with each other.
    const std::string& symbol = dim.symbol();
    if (symbol.empty() || symbol == "?" || symbol == "None" || symbol == "-1") return Dim::open();
    return symbols_.emplace(symbol, Dim::open()).first->second;
  }

  Type read_type(const pb::Port& port) {
    return at_place(message("tensor \"{}\"", port.name()), [&] {
      if (!port.type().has_tensor()) refuse("sequences, maps, optionals and sparse tensors are not supported");
      Type type;
      type.dtype = element_type(port.type().tensor().element());
      type.ranked = port.type().tensor().has_shape();
      for (const pb::Port::Dim& dim : port.type().tensor().shape().dim()) type.dims.push_back(read_dim(dim));
      validate(type);
      return type;
    });
  }

  /// Older files list their initializers among the inputs.
  void add_input(const pb::Port& port) {
    if (!ids_.contains(port.name())) graph_.inputs.push_back({port.name(), define(port.name(), {{}, read_type(port)})});
  }

  void add_output(const pb::Port& port) {
    const ValueId id = find(port.name());
    if (unreadable_.contains(id)) refuse("output \"{}\": {}", port.name(), unreadable_[id]);
    Type& type = graph_.values[id].type;
    if (type.dtype == DataType::Unknown && port.type().tensor().element() != 0) type = read_type(port);
    graph_.outputs.push_back({port.name(), id});
  }

  Node take_node(pb::Node& source) {
    const std::string prefix = domain_prefix(source.domain());
    require(opsets_.contains(prefix), "the file states no opset for {}{}; it may be truncated", prefix, source.op());
    Node node{Foreign{}, {}, {}, source.name().empty() && source.output_size() > 0 ? source.output(0) : source.name()};
    Foreign op{prefix + source.op(), {}, static_cast<int>(opsets_[prefix])};
    for (pb::Attribute& attribute : *source.mutable_attribute()) {
      op.attributes.emplace(attribute.name(), take_attribute(attribute, external_));
    }
    node.op = std::move(op);
    for (const std::string& name : source.output()) node.outputs.push_back(define(name, {}));
    return node;
  }

  /// The format asks for nodes in order, but runtimes do not, and so edited files often are not.
  void append_in_order(std::vector<Node>& nodes) {
    std::vector<bool> computed(graph_.values.size());
    for (const Node& node : nodes) {
      for (const ValueId id : node.outputs) computed[id] = true;
    }
    std::vector<std::vector<size_t>> readers(graph_.values.size());
    std::vector<int> missing(nodes.size());
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t i = 0; i < nodes.size(); ++i) {
      for (const ValueId id : nodes[i].inputs) {
        if (id == kNone || !computed[id]) continue;
        readers[id].push_back(i);
        ++missing[i];
      }
      if (missing[i] == 0) ready.push(i);
    }
    while (!ready.empty()) {
      const Node& node = graph_.nodes.emplace_back(std::move(nodes[ready.top()]));
      ready.pop();
      for (const ValueId id : node.outputs) {
        for (const size_t reader : readers[id]) {
          if (--missing[reader] == 0) ready.push(reader);
        }
      }
    }
    require(graph_.nodes.size() == nodes.size(), "its nodes form a cycle; export the model again");
  }

  /// ONNX's operators work on stored integers. So only an input that is dequantised at once, or an output that has just
  /// been quantised, can have a quantised type.
  void annotate(const pb::Graph::Annotation& annotation) {
    const auto is_named = [&](const Port& port) { return port.name == annotation.tensor(); };
    if (std::ranges::none_of(graph_.inputs, is_named) && std::ranges::none_of(graph_.outputs, is_named)) return;
    const ValueId id = find(annotation.tensor());
    for (const Node& node : graph_.nodes) {
      if (std::ranges::count(node.inputs, id) > 0 && node.op.name() != "DequantizeLinear") return;
      if (std::ranges::count(node.outputs, id) > 0 && node.op.name() != "QuantizeLinear") return;
    }
    Type type = graph_.type(id);
    for (const pb::Model::Property& parameter : annotation.parameter()) {
      const auto found = ids_.find(parameter.value());
      const Tensor value = found == ids_.end() ? Tensor() : graph_.values[found->second].constant;
      if (!value || value.size() != 1) return;
      if (parameter.key() == kScaleKey) type.quantization.scales = to_vector<float>(value);
      if (parameter.key() == kZeroPointKey) type.quantization.zero_points = to_vector<int64_t>(value);
    }
    if (!is_integer(type.dtype) || type.quantization.empty() || type.quantization.zero_points.empty()) return;
    validate(type);
    graph_.values[id].type = type;
  }

  pb::Graph& source_;
  ExternalData external_;
  std::map<std::string, int64_t> opsets_;
  std::unordered_map<std::string, ValueId> ids_;
  std::map<std::string, Dim> symbols_;
  std::map<ValueId, std::string> unreadable_;  ///< Initializers, with the reason.
  Graph graph_;
};

}  // namespace

ModelFile decode(std::string_view bytes, const std::filesystem::path& folder) {
  require(bytes.size() <= std::numeric_limits<int>::max(), "an ONNX file cannot be larger than 2 GiB");
  pb::Model model;
  require(model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && model.graph().output_size() > 0,
          "the ONNX file is truncated or damaged; fetch or export it again");
  ModelFile file{Decoder(model, folder).run()};
  for (pb::Model::Property& property : *model.mutable_property()) {
    file.metadata[property.key()] = Buffer::adopt(std::move(*property.mutable_value()));
  }
  return file;
}

}  // namespace nnferry::onnx

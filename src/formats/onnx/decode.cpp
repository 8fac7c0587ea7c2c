#include <algorithm>
#include <array>
#include <limits>
#include <queue>
#include <set>
#include <unordered_map>

#include "formats/large_fields.h"
#include "formats/onnx/codec.h"
#include "formats/onnx/functions.h"
#include "formats/onnx/tensors.h"
#include "graph/limits.h"

namespace nnferry::onnx {
namespace {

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

using Opsets = std::map<std::string, int64_t>;

Opsets with_opsets(Opsets opsets, const google::protobuf::RepeatedPtrField<pb::Model::Opset>& stated) {
  for (const pb::Model::Opset& opset : stated) opsets[domain_prefix(opset.domain())] = opset.version();
  if (const auto own = opsets.find("");
      own != opsets.end() && (own->second < kFirstOpset || own->second > kLastOpset)) {
    refuse("opset {} is not supported; bring the model to one from {} to {} with onnx.version_converter", own->second,
           kFirstOpset, kLastOpset);
  }
  return opsets;
}

/// Exporters write these placeholders for sizes that have nothing to do with each other.
std::string size_name(const pb::Port::Dim& dim) {
  const std::string& symbol = dim.symbol();
  return symbol == "?" || symbol == "None" || symbol == "-1" ? "" : symbol;
}

/// The values of a body that stand for those of the graphs around it, by name.
using Captured = std::map<std::string, ValueId>;

/// What all graphs of a file share.
struct Context {
  ExternalData external;
  Functions functions;
  std::map<std::string, Dim> symbols = {};
  /// The bytes of the large initializers, which their messages lack.
  std::unordered_map<const pb::Tensor*, std::string_view> contents = {};
};

/// Decodes one graph: the model's, a body, or a function for one call.
class Decoder {
 public:
  /// `outer` is the graph whose names a body can read.
  Decoder(pb::Graph& source, Context& context, Opsets opsets, int depth = 0, const Decoder* outer = nullptr)
      : source_(source), context_(context), opsets_(std::move(opsets)), depth_(depth), outer_(outer) {
    if (depth > limit(Limit::Nesting)) fail("its bodies and functions nest {}", past(Limit::Nesting));
    if (source_.sparse_initializer_size() > 0) refuse("sparse initializers are not supported; save them dense");
  }

  Graph run() {
    for (pb::Tensor& tensor : *source_.mutable_initializer()) add_initializer(tensor);
    for (const pb::Port& port : source_.input()) add_input(port);
    std::vector<Node> nodes;
    for (pb::Node& node : *source_.mutable_node()) nodes.push_back(declare_node(node));
    for (int i = 0; i < source_.node_size(); ++i) complete_node(*source_.mutable_node(i), nodes[i]);
    append_in_order(nodes);
    for (const pb::Port& port : source_.output()) add_output(port);
    declare_results_of_other_domains();
    annotate_ports();
    return std::move(graph_);
  }

 private:
  ValueId define(const std::string& name, Value value) {
    value.name = name;
    const ValueId id = graph_.add_value(std::move(value));
    require(name.empty() || ids_.emplace(name, id).second, "two tensors are named \"{}\"", name);
    return id;
  }

  /// Whether the name is that of a function's input which the call leaves out.
  bool is_absent(const std::string& name) const {
    const auto found = ids_.find(name);
    return found != ids_.end() ? found->second == kNone : outer_ != nullptr && outer_->is_absent(name);
  }

  ValueId find(const std::string& name) {
    if (name.empty() || is_absent(name)) return kNone;
    if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
    require(outer_ != nullptr, "nothing computes or feeds the tensor \"{}\"; export the model again", name);
    return captured_[name] = define(name, {});
  }

  void add_initializer(pb::Tensor& tensor) {
    const auto found = context_.contents.find(&tensor);
    const std::string_view content = found == context_.contents.end() ? "" : found->second;
    try {
      define(tensor.name(), Value::of(take_tensor(tensor, context_.external, content)));
    } catch (const Unsupported& error) {
      unreadable_[define(tensor.name(), {})] = error.what();
    } catch (const Error&) {
      rethrow_at(message("initializer \"{}\"", tensor.name()));
    }
  }

  Dim read_dim(const pb::Port::Dim& dim) {
    if (dim.has_size() && dim.size() >= 0) return dim.size();
    return size_name(dim).empty() ? Dim::open() : context_.symbols.emplace(dim.symbol(), Dim::open()).first->second;
  }

  /// Values inside the model get their types from its nodes, so what the file says of them need not be readable.
  Type read_type(const pb::Port& port, bool is_inside) {
    try {
      if (!port.type().has_tensor()) refuse("sequences, maps, optionals and sparse tensors are not supported");
      Type type;
      type.dtype = element_type(port.type().tensor().element());
      type.ranked = port.type().tensor().has_shape();
      for (const pb::Port::Dim& dim : port.type().tensor().shape().dim()) type.dims.push_back(read_dim(dim));
      validate(type);
      return type;
    } catch (const Error&) {
      if (is_inside) return {};
      rethrow_at(message("tensor \"{}\"", port.name()));
    }
  }

  /// Older files list their initializers among the inputs.
  void add_input(const pb::Port& port) {
    if (ids_.contains(port.name())) return;
    graph_.inputs.push_back({port.name(), define(port.name(), {{}, read_type(port, depth_ > 0)})});
  }

  void add_output(const pb::Port& port) {
    const ValueId id = find(port.name());
    require(id != kNone, "nothing computes the output \"{}\"; export the model again", port.name());
    if (unreadable_.contains(id)) refuse("output \"{}\": {}", port.name(), unreadable_[id]);
    Type& type = graph_.values[id].type;
    if (type.dtype == DataType::Unknown && port.type().tensor().element() != 0) type = read_type(port, depth_ > 0);
    graph_.outputs.push_back({port.name(), id});
  }

  /// An operator that is unknown here can be written again only if the file has the types of its results.
  void declare_results_of_other_domains() {
    std::set<std::string> names;
    for (const pb::Node& node : source_.node()) {
      if (!domain_prefix(node.domain()).empty()) names.insert(node.output().begin(), node.output().end());
    }
    for (const pb::Port& port : source_.inner()) {
      if (port.name().empty() || !names.contains(port.name())) continue;
      Type& type = graph_.values[find(port.name())].type;
      if (type.dtype == DataType::Unknown) type = read_type(port, /*is_inside=*/true);
    }
  }

  Node declare_node(const pb::Node& source) {
    Node node{Foreign{}, {}, {}, source.name().empty() && source.output_size() > 0 ? source.output(0) : source.name()};
    for (const std::string& name : source.output()) node.outputs.push_back(define(name, {}));
    return node;
  }

  void complete_node(pb::Node& source, Node& node) {
    const std::string prefix = domain_prefix(source.domain());
    Foreign op{prefix + source.op(), {}};
    for (const std::string& name : source.input()) node.inputs.push_back(find(name));
    if (const pb::Function* function = context_.functions.called_by(source)) {
      op.operator_name += kCallSuffix;
      op.attributes["body"] = decode_call(*function, source, node.inputs);
    } else {
      require(opsets_.contains(prefix), "the file states no opset for {}; it may be truncated", op.operator_name);
      op.version = static_cast<int>(opsets_[prefix]);
      decode_bodies(source, op, node.inputs);
      for (pb::Attribute& attribute : *source.mutable_attribute()) {
        op.attributes.emplace(attribute.name(), take_attribute(attribute, context_.external));
      }
    }
    for (const ValueId id : node.inputs) {
      if (const auto reason = unreadable_.find(id); reason != unreadable_.end()) op.obstacle = reason->second;
    }
    node.op = std::move(op);
  }

  Subgraph decode_call(const pb::Function& function, const pb::Node& call, const ValueIds& inputs) {
    require(std::ssize(inputs) <= function.input_size(), "the function {} is given too many inputs", function.name());
    pb::Graph body = context_.functions.instantiate(function, call);
    Decoder decoder(body, context_, with_opsets(opsets_, function.opset()), depth_ + 1);
    for (int i = 0; i < function.input_size(); ++i) {
      if (i >= std::ssize(inputs) || inputs[i] == kNone) decoder.ids_[function.input(i)] = kNone;
    }
    Graph graph = decoder.run();
    graph.outputs.resize(std::min<size_t>(graph.outputs.size(), call.output_size()));
    graph.prune();
    return std::make_shared<Graph>(std::move(graph));
  }

  void decode_bodies(pb::Node& source, Foreign& op, ValueIds& inputs) {
    std::map<std::string, std::pair<Graph, Captured>> bodies;
    Captured all;
    for (pb::Attribute& attribute : *source.mutable_attribute()) {
      if (attribute.kind() != pb::Attribute::GRAPH) continue;
      Decoder decoder(*attribute.mutable_graph(), context_, opsets_, depth_ + 1, this);
      Graph graph = decoder.run();
      all.insert(decoder.captured_.begin(), decoder.captured_.end());
      bodies[attribute.name()] = {std::move(graph), std::move(decoder.captured_)};
    }
    if (bodies.empty()) return;
    for (const auto& [name, id] : all) inputs.push_back(find(name));
    op.attributes[std::string(kCaptured)] = std::ssize(all);
    for (auto& [attribute, body] : bodies) {
      auto& [graph, own] = body;
      for (const auto& [name, id] : all)
        graph.inputs.push_back({name, own.contains(name) ? own[name] : graph.add_value({})});
      graph.prune();
      op.attributes[attribute] = std::make_shared<const Graph>(std::move(graph));
    }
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
  void annotate_ports() {
    if (source_.annotation().empty()) return;
    std::map<std::string_view, ValueId> ports;
    for (const auto* side : {&graph_.inputs, &graph_.outputs}) {
      for (const Port& port : *side) ports.emplace(port.name, port.value);
    }
    std::set<ValueId> bare;
    for (const Node& node : graph_.nodes) {
      if (node.op.name() != "DequantizeLinear") bare.insert(node.inputs.begin(), node.inputs.end());
      if (node.op.name() != "QuantizeLinear") bare.insert(node.outputs.begin(), node.outputs.end());
    }
    for (const pb::Graph::Annotation& annotation : source_.annotation()) {
      const auto port = ports.find(annotation.tensor());
      if (port != ports.end() && !bare.contains(port->second)) annotate(port->second, annotation);
    }
  }

  void annotate(ValueId id, const pb::Graph::Annotation& annotation) {
    Type type = graph_.type(id);
    for (const pb::Model::Property& parameter : annotation.parameter()) {
      const auto found = ids_.find(parameter.value());
      const Tensor value =
          found == ids_.end() || found->second == kNone ? Tensor() : graph_.values[found->second].constant;
      if (!value || value.size() != 1) return;
      if (parameter.key() == kScaleKey) type.quantization.scales = to_vector<float>(value);
      if (parameter.key() == kZeroPointKey) type.quantization.zero_points = to_vector<int64_t>(value);
    }
    if (!is_integer(type.dtype) || type.quantization.empty() || type.quantization.zero_points.empty()) return;
    validate(type);
    graph_.values[id].type = type;
  }

  pb::Graph& source_;
  Context& context_;
  Opsets opsets_;
  int depth_;
  const Decoder* outer_;
  std::unordered_map<std::string, ValueId> ids_;
  Captured captured_;
  std::map<ValueId, std::string> unreadable_;  ///< Initializers, with the reason.
  Graph graph_;
};

}  // namespace

ModelFile decode(std::string_view bytes, const std::filesystem::path& folder) {
  require(bytes.size() <= std::numeric_limits<int>::max(), "an ONNX file cannot be larger than 2 GiB");
  const SplitMessage parts(bytes, std::to_array<FieldStep>({{pb::Model::kGraphFieldNumber},
                                                            {pb::Graph::kInitializerFieldNumber, true},
                                                            {pb::Tensor::kRawFieldNumber}}));
  pb::Model model;
  require(model.ParseFromArray(parts.rest().data(), static_cast<int>(parts.rest().size())) &&
              model.graph().output_size() > 0,
          "the ONNX file is truncated or damaged; fetch or export it again");
  Context context{ExternalData(folder), Functions(model)};
  for (const auto& [indices, content] : parts.large_fields())
    context.contents[&model.graph().initializer(indices[0])] = content;
  ModelFile file{Decoder(*model.mutable_graph(), context, with_opsets({}, model.opset())).run()};
  for (const auto* ports : {&model.graph().output(), &model.graph().input()}) {
    for (const pb::Port& port : *ports) {
      std::vector<std::string> names;
      std::ranges::transform(port.type().tensor().shape().dim(), std::back_inserter(names), size_name);
      file.size_names[port.name()] = std::move(names);
    }
  }
  if (!model.doc().empty()) file.metadata[std::string(kDocKey)] = Buffer::adopt(std::move(*model.mutable_doc()));
  for (pb::Model::Property& property : *model.mutable_property()) {
    file.metadata[property.key()] = Buffer::adopt(std::move(*property.mutable_value()));
  }
  return file;
}

}  // namespace nnferry::onnx

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "formats/onnx/codec.h"
#include "formats/onnx/tensors.h"

namespace nnferry::onnx {
namespace {

/// The oldest version of the container that holds an opset, and so the one that most runtimes open.
int ir_version(int opset) {
  constexpr std::array kFirstOpsets{12, 15, 19, 21, 23, 24, 25, 28};  // of the versions from 7 on
  return 6 + static_cast<int>(std::ranges::upper_bound(kFirstOpsets, opset) - kFirstOpsets.begin());
}

/// Runtimes read smaller constants, such as shapes and axes, while they load the graph that has them.
constexpr size_t kLeastWeightBytes = 1024;

/// What stands before the content of a field that has a length.
std::string field_header(int field, size_t length) {
  using google::protobuf::io::CodedOutputStream;
  std::array<uint8_t, 16> bytes{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(field << 3 | 2, bytes.data());
  return {bytes.data(), CodedOutputStream::WriteVarint64ToArray(length, end)};
}

void put_attribute(const Attribute& value, pb::Attribute& target) {
  if (const auto* number = std::get_if<float>(&value)) {
    target.set_kind(pb::Attribute::REAL);
    target.set_real(*number);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    target.set_kind(pb::Attribute::TEXT);
    target.set_text(*text);
  } else if (const auto* list = std::get_if<Ints>(&value)) {
    target.set_kind(pb::Attribute::INTEGERS);
    target.mutable_integers()->Add(list->begin(), list->end());
  } else if (const auto* numbers = std::get_if<std::vector<float>>(&value)) {
    target.set_kind(pb::Attribute::REALS);
    target.mutable_reals()->Add(numbers->begin(), numbers->end());
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    target.set_kind(pb::Attribute::TEXTS);
    for (const std::string& entry : *texts) target.add_texts(entry);
  } else if (const auto* tensor = std::get_if<Tensor>(&value)) {
    target.set_kind(pb::Attribute::TENSOR);
    put_tensor(*tensor, *target.mutable_tensor());
  } else {
    target.set_kind(pb::Attribute::INTEGER);
    target.set_integer(std::get<int64_t>(value));
  }
}

void put_entry(pb::Model::Property& target, std::string_view key, std::string_view value) {
  target.set_key(std::string(key));
  target.set_value(std::string(value));
}

/// An open size is left unnamed.
pb::Port::TensorType& put_type(const std::string& name, const Type& type, pb::Port& target) {
  target.set_name(name);
  pb::Port::TensorType& tensor = *target.mutable_type()->mutable_tensor();
  tensor.set_element(static_cast<int32_t>(element_code(type.dtype)));
  for (const Dim dim : type.dims) {
    pb::Port::Dim& size = *tensor.mutable_shape()->add_dim();
    if (dim.known()) size.set_size(dim.value());
  }
  if (type.ranked) tensor.mutable_shape();  // a scalar has an empty one
  return tensor;
}

class Encoder {
 public:
  explicit Encoder(const ModelFile& file) : file_(file), opsets_{{"", file.writing.opset.value_or(kWrittenOpset)}} {
    const Graph& graph = file.graph;
    Names names;
    for (const Value& value : graph.values) names_.insert(names.emplace_back(value.name));
    for (const auto& [port, sizes] : file.size_names) size_names_.insert(sizes.begin(), sizes.end());
    target_.set_name("main");
    put_content(graph, names, target_);
    for (const Port& port : graph.inputs) put_port(port, *target_.add_input(), /*is_input=*/true);
    for (const Port& port : graph.outputs) put_port(port, *target_.add_output(), /*is_input=*/false);
  }

  /// The weights go from their tensors to the sink, with no copy in a message.
  void write(const Sink& sink) {
    constexpr size_t kMostBytes = std::numeric_limits<int>::max() - 16;  // protobuf's limit, less the graph's header
    const std::string head = model().SerializeAsString();
    std::vector<std::string> headers;
    size_t size = target_.ByteSizeLong();
    for (const auto& [tensor, bytes] : weights_) {
      const std::string fields = tensor.SerializeAsString() + field_header(pb::Tensor::kRawFieldNumber, bytes.size());
      headers.push_back(field_header(pb::Graph::kInitializerFieldNumber, fields.size() + bytes.size()) + fields);
      size += headers.back().size() + bytes.size();
    }
    if (!weights_.empty() && (file_.writing.external_data || head.size() + size > kMostBytes)) {
      write_external_data();
      return write(sink);
    }
    if (head.size() + size > kMostBytes) refuse("even without its weights, the model is past ONNX's limit of 2 GiB");
    sink(head + field_header(pb::Model::kGraphFieldNumber, size) + target_.SerializeAsString());
    for (size_t i = 0; i < weights_.size(); ++i) {
      sink(headers[i]);
      sink(weights_[i].second.text());
    }
  }

 private:
  using Names = std::vector<std::string>;  ///< Of the values of one graph.

  pb::Model model() const {
    pb::Model model;
    model.set_ir_version(ir_version(opsets_.at("")));
    model.set_producer("nnferry");
    for (const auto& [domain, version] : opsets_) {
      pb::Model::Opset& opset = *model.add_opset();
      opset.set_domain(domain);
      opset.set_version(version);
    }
    for (const auto& [key, value] : file_.metadata) {
      key == kDocKey ? model.set_doc(std::string(value.text())) : put_entry(*model.add_property(), key, value.text());
    }
    return model;
  }

  void write_external_data() {
    if (!file_.writing.open_data_file) refuse("external data needs a model that is written to a file");
    const auto [location, sink] = file_.writing.open_data_file();
    size_t offset = 0;
    for (auto& [tensor, bytes] : std::exchange(weights_, {})) {
      constexpr size_t kPage = 4096;  // runtimes map what is aligned
      const std::string gap(-offset % kPage, '\0');
      offset += gap.size();
      tensor.set_external(true);
      put_entry(*tensor.add_whereabouts(), "location", location);
      put_entry(*tensor.add_whereabouts(), "offset", std::to_string(offset));
      put_entry(*tensor.add_whereabouts(), "length", std::to_string(bytes.size()));
      *target_.add_initializer() = std::move(tensor);
      sink(gap);
      sink(bytes.text());
      offset += bytes.size();
    }
  }

  /// Names must differ throughout the file.
  std::string new_name(const std::string& stem) {
    std::string name = stem;
    while (!names_.insert(name).second) name = message("{}_{}", stem, names_.size() + clashes_++);
    return name;
  }

  /// Weights go into the model's own graph, where bodies can read them too.
  void add_initializer(const std::string& name, const Tensor& value, pb::Graph& target) {
    const bool is_weight = value.buffer().size() >= kLeastWeightBytes;
    pb::Tensor& tensor =
        is_weight ? weights_.emplace_back(pb::Tensor(), value.buffer()).first : *target.add_initializer();
    tensor.set_name(name);
    is_weight ? put_header(value, tensor) : put_tensor(value, tensor);
  }

  void put_content(const Graph& graph, const Names& names, pb::Graph& target) {
    for (size_t id = 0; id < graph.values.size(); ++id) {
      if (graph.values[id].constant) add_initializer(names[id], graph.values[id].constant, target);
    }
    std::vector<bool> is_output(graph.values.size());
    for (const Port& port : graph.outputs) is_output[port.value] = true;
    for (const Node& node : graph.nodes) {
      pb::Node& written = *target.add_node();
      put_node(node, names, written);
      for (const ValueId id : node.outputs) {  // nothing can infer the types that operators of other domains give
        if (written.domain().empty() || is_output[id] || graph.type(id).dtype == DataType::Unknown) continue;
        put_type(names[id], graph.type(id), *target.add_inner());
      }
    }
  }

  void put_node(const Node& node, const Names& names, pb::Node& target) {
    const Foreign& op = *node.op.as<Foreign>();
    const size_t colon = op.operator_name.rfind(':');
    target.set_op(op.operator_name.substr(colon + 1));
    if (colon != std::string::npos) target.set_domain(op.operator_name.substr(0, colon));
    int& opset = opsets_[target.domain()];
    opset = std::max(opset, op.version);
    target.set_name(names[node.output()]);
    for (const ValueId id : node.outputs) target.add_output(names[id]);
    const auto count = op.attributes.find(kCaptured);
    const int64_t own = std::ssize(node.inputs) - (count == op.attributes.end() ? 0 : std::get<int64_t>(count->second));
    Names captured;
    for (const ValueId id : node.inputs) {
      (target.input_size() < own ? *target.add_input() : captured.emplace_back()) = id == kNone ? "" : names[id];
    }
    for (const auto& [name, value] : op.attributes) {
      if (name == kCaptured) continue;
      pb::Attribute& attribute = *target.add_attribute();
      attribute.set_name(name);
      const auto* body = std::get_if<Subgraph>(&value);
      body != nullptr ? put_body(**body, captured, attribute) : put_attribute(value, attribute);
    }
  }

  void put_body(const Graph& body, const Names& captured, pb::Attribute& attribute) {
    attribute.set_kind(pb::Attribute::GRAPH);
    pb::Graph& target = *attribute.mutable_graph();
    target.set_name(attribute.name());
    Names names;
    for (const Value& value : body.values) names.push_back(new_name(value.name));
    const size_t own = body.inputs.size() - captured.size();
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      const ValueId id = body.inputs[i].value;
      if (i >= own) names[id] = captured[i - own];
      if (i < own) put_type(names[id], body.type(id), *target.add_input());
    }
    put_content(body, names, target);
    for (const Port& port : body.outputs) put_type(names[port.value], body.type(port.value), *target.add_output());
  }

  /// The source's name, unless that would say that two sizes of inputs are equal where they need not be.
  std::string size_name(const Port& port, int axis, bool is_input) {
    const Type& type = file_.graph.type(port.value);
    const auto stated = file_.size_names.find(port.name);
    const bool is_stated = stated != file_.size_names.end() && std::ssize(stated->second) == type.rank();
    std::string name = is_stated ? stated->second[axis] : "";
    if (!name.empty() && !is_input) return name;
    const auto [symbol, is_new] = symbols_.emplace(type.dims[axis].code(), "");
    if (!is_new) return symbol->second;
    if (name.empty() || !given_size_names_.insert(name).second) {
      do name = message("size{}", made_up_size_names_++);
      while (size_names_.contains(name));
    }
    return symbol->second = name;
  }

  void put_port(const Port& port, pb::Port& target, bool is_input) {
    const Type& type = file_.graph.type(port.value);
    pb::Port::TensorType& tensor = put_type(port.name, type, target);
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (!type.dims[axis].known())
        tensor.mutable_shape()->mutable_dim(axis)->set_symbol(size_name(port, axis, is_input));
    }
    if (type.quantized()) annotate(port.name, type);
  }

  void annotate(const std::string& tensor, const Encoding& encoding) {
    pb::Graph::Annotation& annotation = *target_.add_annotation();
    annotation.set_tensor(tensor);
    const auto add = [&](std::string_view key, const std::string& stem, const Tensor& value) {
      const std::string name = new_name(stem);
      add_initializer(name, value, target_);
      put_entry(*annotation.add_parameter(), key, name);
    };
    const Quantization& q = encoding.quantization;
    add(kScaleKey, tensor + "_scale", Tensor::scalar(q.scales[0]));
    add(kZeroPointKey, tensor + "_zero_point", Tensor::scalar(q.zero_points[0]).converted(encoding.dtype));
  }

  const ModelFile& file_;
  std::map<std::string, int> opsets_;
  pb::Graph target_;
  std::vector<std::pair<pb::Tensor, Buffer>> weights_;  ///< All but the elements, and the elements.
  std::set<std::string> names_, size_names_, given_size_names_;
  size_t clashes_ = 0, made_up_size_names_ = 0;
  std::map<int64_t, std::string> symbols_;
};

}  // namespace

void encode(const ModelFile& file, const Sink& sink) { Encoder(file).write(sink); }

}  // namespace nnferry::onnx

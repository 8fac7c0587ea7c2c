#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "formats/onnx/codec.h"
#include "nnferry_onnx.pb.h"

namespace nnferry::onnx {
namespace {

/// The version of the container that holds both opsets that are written.
constexpr int kIrVersion = 10;

/// What stands before the content of a field that has a length.
std::string field_header(int field, size_t length) {
  using google::protobuf::io::CodedOutputStream;
  std::array<uint8_t, 16> bytes{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(field << 3 | 2, bytes.data());
  return {bytes.data(), CodedOutputStream::WriteVarint64ToArray(length, end)};
}

/// All but the elements of a numeric tensor.
void put_header(const Tensor& value, pb::Tensor& target) {
  target.set_element(static_cast<int32_t>(element_code(value.dtype())));
  target.mutable_dims()->Add(value.shape().begin(), value.shape().end());
  if (value.dtype() != DataType::String) return;
  for (const std::string& text : value.strings()) target.add_strings(text);
}

void put_tensor(const Tensor& value, pb::Tensor& target) {
  put_header(value, target);
  if (value.dtype() != DataType::String) target.set_raw(std::string(value.buffer().text()));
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

class Encoder {
 public:
  explicit Encoder(const Graph& graph) : graph_(graph) {
    target_.set_name("main");
    for (const Value& value : graph.values) {
      names_.insert(value.name);
      if (value.constant) add_initializer(value.name, value.constant);
    }
    for (const Node& node : graph.nodes) add_node(node);
    for (const Port& port : graph.inputs) put_port(port, *target_.add_input());
    for (const Port& port : graph.outputs) put_port(port, *target_.add_output());
  }

  /// The weights go from their tensors to the sink, with no copy in a message.
  void write(const pb::Model& model, const Sink& sink) const {
    const std::string head = model.SerializeAsString(), structure = target_.SerializeAsString();
    size_t size = structure.size();
    for (const auto& [header, bytes] : initializers_) size += header.size() + bytes.size();
    const std::string opening = field_header(pb::Model::kGraphFieldNumber, size);
    if (head.size() + opening.size() + size > std::numeric_limits<int>::max()) {
      refuse("a model larger than 2 GiB needs ONNX's external data, which is not supported");
    }
    sink(head + opening + structure);
    for (const auto& [header, bytes] : initializers_) {
      sink(header);
      sink(bytes.text());
    }
  }

 private:
  void add_initializer(const std::string& name, const Tensor& value) {
    pb::Tensor tensor;
    tensor.set_name(name);
    put_header(value, tensor);
    if (value.dtype() == DataType::String) return void(*target_.add_initializer() = std::move(tensor));
    const size_t size = value.buffer().size();
    const std::string fields = tensor.SerializeAsString() + field_header(pb::Tensor::kRawFieldNumber, size);
    initializers_.emplace_back(field_header(pb::Graph::kInitializerFieldNumber, fields.size() + size) + fields,
                               value.buffer());
  }

  void add_node(const Node& node) {
    pb::Node& target = *target_.add_node();
    const std::string op = node.op.name();
    const size_t colon = op.rfind(':');
    target.set_op(op.substr(colon + 1));
    if (colon != std::string::npos) target.set_domain(op.substr(0, colon));
    target.set_name(graph_.values[node.output()].name);
    for (const ValueId id : node.outputs) target.add_output(graph_.values[id].name);
    for (const ValueId id : node.inputs) target.add_input(id == kNone ? "" : graph_.values[id].name);
    for (const auto& [name, value] : node.op.as<Foreign>()->attributes) {
      pb::Attribute& attribute = *target.add_attribute();
      attribute.set_name(name);
      put_attribute(value, attribute);
    }
  }

  void put_port(const Port& port, pb::Port& target) {
    const Type& type = graph_.type(port.value);
    target.set_name(port.name);
    pb::Port::TensorType& tensor = *target.mutable_type()->mutable_tensor();
    tensor.set_element(static_cast<int32_t>(element_code(type.dtype)));
    pb::Port::Shape& shape = *tensor.mutable_shape();
    for (const Dim dim : type.dims) {
      if (dim.known()) {
        shape.add_dim()->set_size(dim.value());
      } else {
        shape.add_dim()->set_symbol(message("size{}", symbols_.emplace(dim.code(), symbols_.size()).first->second));
      }
    }
    if (type.quantized()) annotate(port.name, type);
  }

  void annotate(const std::string& tensor, const Encoding& encoding) {
    pb::Graph::Annotation& annotation = *target_.add_annotation();
    annotation.set_tensor(tensor);
    const auto add = [&](std::string_view key, std::string name, const Tensor& value) {
      while (!names_.insert(name).second) name += '_';
      add_initializer(name, value);
      pb::Model::Property& parameter = *annotation.add_parameter();
      parameter.set_key(std::string(key));
      parameter.set_value(name);
    };
    const Quantization& q = encoding.quantization;
    add(kScaleKey, tensor + "_scale", Tensor::scalar(q.scales[0]));
    add(kZeroPointKey, tensor + "_zero_point", Tensor::scalar(q.zero_points[0]).converted(encoding.dtype));
  }

  const Graph& graph_;
  pb::Graph target_;
  std::vector<std::pair<std::string, Buffer>> initializers_;  ///< All before the elements, and the elements.
  std::set<std::string> names_;
  std::map<int64_t, size_t> symbols_;
};

}  // namespace

void encode(const ModelFile& file, const Sink& sink) {
  pb::Model model;
  model.set_ir_version(kIrVersion);
  model.set_producer("nnferry");
  std::map<std::string, int> opsets{{"", kWrittenOpset}};
  for (const Node& node : file.graph.nodes) {
    const std::string op = node.op.name();
    int& opset = opsets[op.find(':') == std::string::npos ? "" : op.substr(0, op.rfind(':'))];
    opset = std::max(opset, node.op.as<Foreign>()->version);
  }
  for (const auto& [domain, version] : opsets) {
    pb::Model::Opset& opset = *model.add_opset();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  for (const auto& [key, value] : file.metadata) {
    pb::Model::Property& property = *model.add_property();
    property.set_key(key);
    property.set_value(std::string(value.text()));
  }
  Encoder(file.graph).write(model, sink);
}

}  // namespace nnferry::onnx

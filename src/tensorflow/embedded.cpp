#include "tensorflow/embedded.h"

#include <algorithm>
#include <set>

#include "api/model_impl.h"
#include "formats/onnx/format.h"
#include "formats/tensorflow/codec.h"
#include "formats/tensorflow/format.h"
#include "formats/tflite/format.h"
#include "formats/variables.h"
#include "ops/shape.h"
#include "tensorflow/graph_impl.h"

namespace nnferry::tensorflow {
namespace {

ValueId encoded_as(Builder& b, ValueId x, const Encoding& encoding) {
  return b.type(x).encoding() == encoding ? x : b.add(Reinterpret{encoding}, {x});
}

/// For operands like those of the node. TensorFlow's tensors have no scales, so quantised ones are bare integers.
Graph lowered_model(Import& n) {
  const Buffer& file = n.get<Tensor>("value").buffer();
  require(is_embeddable(file.text()), "its value is no TFLite or ONNX model");
  Model model = Model::from_bytes(file);
  require(model.inputs().size() == n.inputs().size(), "its model takes {} inputs", model.inputs().size());
  LoadOptions sized;
  for (size_t i = 0; const TensorInfo& taken : model.inputs()) {
    const Type& given = n.b.type(n[i++]);
    const Dims dims = taken.shape ? to_dims(*taken.shape) : given.dims;
    require(given.dtype == taken.dtype && std::ranges::equal(dims, given.dims, &Dim::may_equal),
            "its model takes {}, not {}", taken, given);
    if (!all_known(dims) || !taken.shape) sized.shapes[taken.name] = given.shape();
  }
  if (!sized.shapes.empty()) model = Model::from_bytes(file, sized);
  return model.impl().lowered(Builder::Weights::Folded, Quantized::Folded);
}

ValueIds read_embedded(Import& n) {
  for (const char* name : {"Tin", "Tout"}) n.ignore(name);
  const Graph core = lowered_model(n);
  const size_t own_inputs = n.inputs().size(), own_outputs = core.outputs.size() - core.state.size();
  const auto variable = [&](size_t i) { return message("{}/{}", n.node().name, core.inputs[own_inputs + i].name); };
  ValueIds inputs;
  for (size_t i = 0; i < own_inputs; ++i) inputs.push_back(encoded_as(n.b, n[i], core.type(core.inputs[i].value)));
  for (size_t i = 0; i < core.state.size(); ++i) {
    n.variables.declare(variable(i), core.state[i]);
    inputs.push_back(n.variables.read(variable(i)));
  }
  ValueIds results = inline_graph(n.b, core, inputs);
  for (size_t i = 0; i < core.state.size(); ++i) n.variables.assign(variable(i), results[own_outputs + i]);
  results.resize(own_outputs);
  for (ValueId& id : results) id = encoded_as(n.b, id, {n.b.type(id).dtype});
  return results;
}

class SessionFormat final : public Format {
 public:
  std::string name() const override { return base_.name(); }
  bool recognises(const Buffer& bytes) const override { return base_.recognises(bytes); }
  ModelFile read(const Buffer& bytes, const std::string& signature) const override {
    return base_.read(bytes, signature);
  }
  std::optional<Graph> prepared(const Graph& graph) const override { return base_.prepared(graph); }
  std::vector<OperatorSupport> operators() const override { return base_.operators(); }

  const Reader* reader(std::string_view operator_name) const override {
    return operator_name == kEmbeddedModel ? &embedded_ : base_.reader(operator_name);
  }

 private:
  const Format& base_ = format();
  const Reader embedded_ = read_embedded;
};

class EmbeddingWriter {
 public:
  pb::GraphDef write(std::string_view bytes) {
    const Buffer file(const_cast<char*>(bytes.data()), bytes.size());
    const Model model = Model::from_bytes(Buffer::copy_of(bytes.data(), bytes.size()));
    pb::Node call;
    std::vector<DataType> input_types, output_types;
    std::vector<ShapeAttribute> shapes;
    for (const TensorInfo& input : model.inputs()) {
      pb::Node& node = add_node(input.name, "Placeholder");
      set_attribute(add_attribute(node, "dtype"), input_types.emplace_back(input.dtype));
      set_attribute(add_attribute(node, "shape"), ShapeAttribute{input.shape});
      call.add_input(node.name());
    }
    std::vector<pb::Node*> outputs;
    for (const TensorInfo& output : model.outputs()) {
      pb::Node& node = *outputs.emplace_back(&add_node(output.name, "Identity"));
      set_attribute(add_attribute(node, "T"), output_types.emplace_back(output.dtype));
      shapes.push_back({output.shape});
    }
    pb::Node& node = add_node(model.format() + "_model", std::string(kEmbeddedModel));
    *node.mutable_input() = call.input();
    set_attribute(add_attribute(node, "Tin"), input_types);
    set_attribute(add_attribute(node, "Tout"), output_types);
    set_attribute(add_attribute(node, "_output_shapes"), shapes);
    set_attribute(add_attribute(node, "value"), Tensor(DataType::UInt8, {std::ssize(bytes)}, file));
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i]->add_input(message("{}:{}", node.name(), i));
    graph_.mutable_versions()->set_producer(kGraphDefVersion);
    return std::move(graph_);
  }

 private:
  pb::Node& add_node(const std::string& wanted, const std::string& op) {
    std::string name = acceptable(wanted);
    for (int i = 1; !names_.insert(name).second; ++i) name = message("{}_{}", acceptable(wanted), i);
    pb::Node& node = *graph_.add_node();
    node.set_name(name);
    node.set_op(op);
    return node;
  }

  pb::GraphDef graph_;
  std::set<std::string> names_;
};

}  // namespace

const Signature& embedded_signature() {
  static const Signature signature("inputs: Tin -> outputs: Tout; Tin: list(type); Tout: list(type); value: tensor");
  return signature;
}

bool is_embeddable(std::string_view bytes) {
  const Buffer view(const_cast<char*>(bytes.data()), bytes.size());
  return tflite::format().recognises(view) ||
         (!starts_like_graphdef(bytes) && !starts_like_saved_model(bytes) && onnx::format().recognises(view));
}

pb::GraphDef embedding_graph(std::string_view bytes) { return EmbeddingWriter().write(bytes); }

const Format& session_format() {
  static const SessionFormat instance;
  return instance;
}

}  // namespace nnferry::tensorflow

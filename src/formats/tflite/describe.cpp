#include "formats/tflite/source.h"
#include "nnferry/inspect.h"

namespace nnferry {
namespace tflite {
namespace {

template <class T>
FactList numbers(Source& source, const flatbuffers::Vector<T>* list) {
  const auto items = source.items(list);
  return {items.begin(), items.end()};
}

Facts describe_tensor(Source& source, const fb::Tensor& tensor) {
  std::string obstacle;
  const fb::Quantization* q = tensor.quantization();
  return {{"name", source.text(tensor.name())},
          {"dtype", to_string(source.read_type(tensor, obstacle).dtype)},
          {"is_variable", tensor.is_variable()},
          {"shape", numbers(source, tensor.shape())},
          {"shape_signature", numbers(source, tensor.shape_signature())},
          {"scales", numbers(source, q != nullptr ? q->scale() : nullptr)},
          {"zero_points", numbers(source, q != nullptr ? q->zero_point() : nullptr)},
          {"axis", q != nullptr ? q->quantized_dimension() : 0}};
}

Facts describe_subgraph(Source& source, const fb::SubGraph& subgraph) {
  FactList tensors;
  for (const fb::Tensor* tensor : source.items(subgraph.tensors()))
    tensors.emplace_back(describe_tensor(source, *tensor));
  return {{"tensors", std::move(tensors)},
          {"inputs", numbers(source, subgraph.inputs())},
          {"outputs", numbers(source, subgraph.outputs())}};
}

Facts describe_signature(Source& source, const fb::Signature& signature) {
  const auto pairs = [&](const auto* ports) {
    FactList list;
    for (const fb::TensorMap* port : source.items(ports))
      list.emplace_back(FactList{source.text(port->name()), port->tensor_index()});
    return list;
  };
  return {{"key", source.text(signature.key())},
          {"subgraph", signature.subgraph_index()},
          {"inputs", pairs(signature.inputs())},
          {"outputs", pairs(signature.outputs())}};
}

}  // namespace
}  // namespace tflite

Facts describe_tflite_tensors(const Buffer& file) {
  tflite::Source source(file);
  FactList subgraphs, signatures;
  for (const auto* subgraph : source.items(source.model().subgraphs()))
    subgraphs.emplace_back(tflite::describe_subgraph(source, *subgraph));
  for (const auto* signature : source.items(source.model().signatures()))
    signatures.emplace_back(tflite::describe_signature(source, *signature));
  return {{"subgraphs", std::move(subgraphs)}, {"signatures", std::move(signatures)}};
}

}  // namespace nnferry

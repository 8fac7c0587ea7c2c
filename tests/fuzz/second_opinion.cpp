#include "second_opinion.h"

#include <algorithm>

#include "api/difference.h"
#include "api/model_impl.h"

namespace nnferry::fuzz {

void check_plainly(const Model& model, const std::string& kind, const std::vector<Tensor>& inputs,
                   const std::vector<Tensor>& results) {
  const auto disagreement = [&](const std::string& how) {
    std::string what = kind + " inputs to ";
    for (const auto& [name, count] : model.impl().operator_counts) what += name + " ";
    return Disagreement{what, how};
  };
  Graph graph = model.impl().lowered_for(inputs);
  // The engine keeps its tensors in one block, and constants lie in the file. Here the sanitizer sees the end of each.
  for (Value& value : graph.values) {
    if (value.constant) value.constant = value.constant.cloned();
  }
  std::vector<Tensor> scaled, plain;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    const Quantization& quantization = graph.type(graph.inputs[i].value).quantization;
    scaled.push_back(quantization.empty() ? input : Tensor(input.dtype(), input.shape(), input.buffer(), quantization));
  }
  try {
    plain = evaluate(graph, scaled);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("limit") != std::string_view::npos) return;
    throw disagreement(error.what());
  }
  if (graph.has_node([](const Node& node) { return node.op.is_random(); })) return;
  const bool quantized = std::ranges::any_of(graph.values, [](const Value& value) { return value.type.quantized(); });
  for (size_t i = 0; i < plain.size(); ++i) {
    const Difference apart = difference(plain[i], results[i], quantized);
    if (apart.error > 5 * apart.bound)
      throw disagreement(message("output {}: {} {:.3g}, allowed {:.3g}", i, apart.measure, apart.error, apart.bound));
  }
}

}  // namespace nnferry::fuzz

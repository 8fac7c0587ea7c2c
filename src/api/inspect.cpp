#include "nnferry/inspect.h"

#include <algorithm>

#include "api/model_impl.h"

namespace nnferry {
namespace {

template <class T>
FactList list_of(const std::vector<T>& items) {
  return {items.begin(), items.end()};
}

/// A format's own fact takes the place of a general one of its name.
Facts merged(Facts facts, const Facts& of_format) {
  for (const NamedFact& own : of_format) {
    const auto general = std::ranges::find(facts, own.name, &NamedFact::name);
    if (general != facts.end()) {
      *general = own;
    } else {
      facts.push_back(own);
    }
  }
  return facts;
}

Fact shape_of(const TensorInfo& port) {
  if (!port.shape) return {};
  FactList sizes;
  for (const int64_t size : *port.shape) size == kOpen ? sizes.emplace_back() : sizes.emplace_back(size);
  return sizes;
}

Fact quantization_of(const TensorInfo& port) {
  const Quantization& q = port.quantization;
  if (q.empty()) return {};
  return Facts{{"scales", list_of(q.scales)}, {"zero_points", list_of(q.zero_points)}, {"axis", q.axis}};
}

FactList describe_ports(const Model& model, const std::vector<TensorInfo>& ports) {
  FactList list;
  for (const TensorInfo& port : ports) {
    list.emplace_back(merged({{"name", port.name},
                              {"dtype", to_string(port.dtype)},
                              {"shape", shape_of(port)},
                              {"quantization", quantization_of(port)}},
                             model.facts_of(port)));
  }
  return list;
}

}  // namespace

Facts describe(const Model& model) {
  Facts operators;
  for (const auto& [name, count] : model.operator_counts()) operators.push_back({name, count});
  return merged({{"format", model.format()},
                 {"inputs", describe_ports(model, model.inputs())},
                 {"outputs", describe_ports(model, model.outputs())},
                 {"operators", operators},
                 {"unsupported_operators", list_of(unsupported_operators(model))},
                 {"signatures", list_of(model.signatures())},
                 {"obstacle", model.obstacle().empty() ? Fact() : Fact(model.obstacle())}},
                model.facts());
}

std::vector<std::string> unsupported_operators(const Model& model) {
  std::vector<std::string> names;
  for (const auto& [name, count] : model.impl().operator_counts) {
    if (model.impl().format->reader(name) == nullptr) names.push_back(name);
  }
  return names;
}

std::vector<std::string> size_names(const Model& model, const std::string& port) {
  const auto& names = model.impl().file.size_names;
  const auto found = names.find(port);
  return found == names.end() ? std::vector<std::string>() : found->second;
}

}  // namespace nnferry

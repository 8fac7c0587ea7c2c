#include "compare_json.h"

namespace nnferry::cli {
namespace {

Json or_null(const std::optional<double>& number) { return number ? Json(*number) : Json(); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json as_json(const GraphSite& site) {
  return {{"operator", or_null(site.operator_name)},
          {"node", or_null(site.node_name)},
          {"index", site.node < 0 ? Json() : Json(site.node)},
          {"tensor", or_null(site.tensor)},
          {"shape", site.shape}};
}

Json as_json(const Difference& apart) {
  return {{"name", apart.output},
          {"counterpart", apart.counterpart},
          {"differs", !apart.within_bound()},
          {"error", apart.error},
          {"allowed", apart.bound},
          {"measure", apart.measure},
          {"relative_error", or_null(apart.relative_error)},
          {"cosine", or_null(apart.cosine)},
          {"top1_agreement", or_null(apart.top1_agreement)}};
}

Json as_json(const LayerDifference& layer) {
  return {{"first", as_json(layer.first)},
          {"second", as_json(layer.second)},
          {"matched_by", layer.matched_by_name ? "name" : "value"},
          {"error", layer.error},
          {"own_error", layer.own_error},
          {"cosine", layer.cosine},
          {"parts", layer.parts}};
}

Json as_json(const PortPair& pair) {
  const auto name = [](const std::optional<TensorInfo>& port) { return port ? Json(port->name) : Json(); };
  return {{"name", name(pair.first)}, {"counterpart", name(pair.second)}, {"differences", pair.differences}};
}

template <class T>
Json as_list(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(as_json(item));
  return list;
}

Json as_json(const Parting& parting) {
  return {{"first", as_json(parting.first)},
          {"second", as_json(parting.second)},
          {"first_suspects", as_list(parting.first_suspects)},
          {"second_suspects", as_list(parting.second_suspects)},
          {"layer", parting.layer},
          {"gradual", parting.gradual},
          {"clues", parting.clues}};
}

}  // namespace

Json to_json(const Comparison& comparison) {
  return {{"differs", comparison.differs()},
          {"not_verified", or_null(comparison.not_verified)},
          {"trials", comparison.trials},
          {"outputs", as_list(comparison.outputs)},
          {"parting", comparison.parting ? as_json(*comparison.parting) : Json()},
          {"layers", as_list(comparison.layers)},
          {"not_traced", or_null(comparison.not_traced)}};
}

Json to_json(const InterfaceComparison& comparison) {
  return {{"differs", comparison.differs()},
          {"not_verified", "a compiled model runs on its chip only"},
          {"inputs", as_list(comparison.inputs)},
          {"outputs", as_list(comparison.outputs)}};
}

}  // namespace nnferry::cli

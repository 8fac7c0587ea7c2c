// Comparisons as facts. What there is none of is "not known".
#include "nnferry/board.h"
#include "nnferry/compare.h"
#include "nnferry/inspect.h"

namespace nnferry {
namespace {

Fact or_unknown(const std::optional<double>& number) { return number ? Fact(*number) : Fact(); }
Fact or_unknown(const std::string& text) { return text.empty() ? Fact() : Fact(text); }

Facts as_facts(const GraphSite& site) {
  return {{"operator", or_unknown(site.operator_name)},
          {"node", or_unknown(site.node_name)},
          {"index", site.node < 0 ? Fact() : Fact(site.node)},
          {"tensor", or_unknown(site.tensor)},
          {"shape", FactList(site.shape.begin(), site.shape.end())}};
}

Facts as_facts(const Difference& apart) {
  return {{"name", apart.output},
          {"counterpart", apart.counterpart},
          {"differs", !apart.within_bound()},
          {"error", apart.error},
          {"allowed", apart.bound},
          {"measure", apart.measure},
          {"relative_error", or_unknown(apart.relative_error)},
          {"cosine", or_unknown(apart.cosine)},
          {"top1_agreement", or_unknown(apart.top1_agreement)}};
}

Facts as_facts(const LayerDifference& layer) {
  return {{"first", as_facts(layer.first)},
          {"second", as_facts(layer.second)},
          {"matched_by", layer.matched_by_name ? "name" : "value"},
          {"error", layer.error},
          {"own_error", layer.own_error},
          {"cosine", layer.cosine},
          {"parts", layer.parts}};
}

Facts as_facts(const PortPair& pair) {
  const auto name = [](const std::optional<TensorInfo>& port) { return port ? Fact(port->name) : Fact(); };
  return {{"name", name(pair.first)},
          {"counterpart", name(pair.second)},
          {"differences", FactList(pair.differences.begin(), pair.differences.end())}};
}

template <class T>
FactList as_list(const std::vector<T>& items) {
  FactList list;
  for (const T& item : items) list.emplace_back(as_facts(item));
  return list;
}

Facts as_facts(const Parting& parting) {
  return {{"first", as_facts(parting.first)},
          {"second", as_facts(parting.second)},
          {"first_suspects", as_list(parting.first_suspects)},
          {"second_suspects", as_list(parting.second_suspects)},
          {"layer", parting.layer},
          {"gradual", parting.gradual},
          {"clues", FactList(parting.clues.begin(), parting.clues.end())}};
}

}  // namespace

Facts describe(const Comparison& comparison) {
  return {{"differs", comparison.differs()},
          {"not_verified", or_unknown(comparison.not_verified)},
          {"trials", FactList(comparison.trials.begin(), comparison.trials.end())},
          {"outputs", as_list(comparison.outputs)},
          {"parting", comparison.parting ? Fact(as_facts(*comparison.parting)) : Fact()},
          {"layers", as_list(comparison.layers)},
          {"not_traced", or_unknown(comparison.not_traced)}};
}

Facts describe(const InterfaceComparison& comparison) {
  return {{"differs", comparison.differs()},
          {"not_verified", "a compiled model runs on its chip only"},
          {"inputs", as_list(comparison.inputs)},
          {"outputs", as_list(comparison.outputs)}};
}

}  // namespace nnferry

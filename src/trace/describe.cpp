// A parting in words.
#include <algorithm>
#include <cmath>

#include "graph/message.h"
#include "nnferry/compare.h"

namespace nnferry {
namespace {

constexpr size_t kMostListed = 4;

/// Converters join the names of all the nodes that they fuse.
std::string quoted(const std::string& name) {
  constexpr size_t kLongest = 80;
  const size_t cut = name.size() > kLongest ? name.find(';') : std::string::npos;
  return message("\"{}{}\"", name.substr(0, cut), cut == std::string::npos ? "" : ";...");
}

std::string named(const GraphSite& site) {
  if (site.operator_name.empty()) return quoted(site.tensor);
  const std::string place = site.node < 0 ? "" : message(" (operator {})", site.node);
  return message("{} {}{}", site.operator_name, quoted(site.node_name), place);
}

std::string listed(const std::vector<GraphSite>& sites) {
  if (sites.size() > kMostListed) {
    return message("{} operators, from {} to {}", sites.size(), named(sites.front()), named(sites.back()));
  }
  std::vector<std::string> names;
  for (const GraphSite& site : sites) names.push_back(named(site));
  return join(names);
}

std::string tensor_at(const GraphSite& site) {
  return site.tensor.empty() ? "a step inside " + quoted(site.node_name) : quoted(site.tensor);
}

}  // namespace

std::string describe_parting(const Comparison& comparison) {
  if (!comparison.parting) {
    return comparison.not_traced.empty() ? "" : message("the layers were not compared: {}", comparison.not_traced);
  }
  const Parting& parting = *comparison.parting;
  const LayerDifference& layer = comparison.layers.at(parting.layer);
  const bool is_recording = parting.second.operator_name.empty();
  std::string text = parting.gradual ? "no layer is off by more than rounding; the errors add up, most of all at "
                     : comparison.differs() ? "they part at "
                                            : "the outputs hide it on these inputs, but they part at ";
  text += named(is_recording ? parting.first : parting.second) + "\n";
  if (!is_recording) text += message("  in the first model: {}\n", named(parting.first));
  const std::string amount = std::isfinite(layer.own_error) ? message(" by {:.3g}%", 100 * layer.own_error) : "";
  text += message("  {} differs{} from {}, matched by {}\n", tensor_at(layer.second), amount, tensor_at(layer.first),
                  layer.matched_by_name ? "name" : "shape and value");
  for (const std::string& clue : parting.clues) text += message("  {}\n", clue);
  if (parting.second_suspects.size() > 1) {
    text += message("  since the last tensors that agree, the second model has {}\n", listed(parting.second_suspects));
  }
  if (parting.first_suspects.size() > 1) {
    text += message("  since the last tensors that agree, the {}model has {}{}\n", is_recording ? "" : "first ",
                    listed(parting.first_suspects), is_recording ? "; record their results to narrow it down" : "");
  }
  const auto others = std::ranges::count_if(comparison.layers, &LayerDifference::parts) - (layer.parts ? 1 : 0);
  if (others > 0) text += message("  other layers that part: {}; --layers lists them\n", others);
  text.pop_back();
  return text;
}

}  // namespace nnferry

#include "nnferry/compare.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "api/reference.h"

namespace nnferry {
namespace {

/// For each port of the first list, the place of its partner in the second.
std::vector<size_t> pair_up(const std::vector<Port>& first, const std::vector<Port>& second, std::string_view kind) {
  require(first.size() == second.size(), "one model has {0} {1} and the other {2}; choose the same with --{1}",
          first.size(), kind, second.size());
  std::vector<size_t> places;
  for (const Port& port : first) places.push_back(std::ranges::find(second, port.name, &Port::name) - second.begin());
  const std::set<size_t> distinct(places.begin(), places.end());
  if (distinct.size() != first.size() || distinct.contains(second.size())) std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace

bool Comparison::differs() const { return !std::ranges::all_of(outputs, &Difference::within_bound); }

Comparison compare(const Model& first, const Model& second, const CompareOptions& options) {
  const Model::Impl &a = first.impl(), &b = second.impl();
  const std::vector<size_t> input_order = pair_up(a.file.graph.inputs, b.file.graph.inputs, "inputs");
  const std::vector<size_t> output_order = pair_up(a.file.graph.outputs, b.file.graph.outputs, "outputs");
  const Reference reference = at_place(a.place, [&] { return Reference(a, options); });
  return at_place(b.place, [&] { return reference.judge(b, input_order, output_order); });
}

}  // namespace nnferry

#include "nnferry/compare.h"

#include <algorithm>
#include <map>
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
  std::map<std::string_view, size_t> by_name;
  for (size_t i = 0; i < second.size(); ++i) by_name.emplace(second[i].name, i);
  for (const Port& port : first) places.push_back(by_name.contains(port.name) ? by_name[port.name] : second.size());
  const std::set<size_t> distinct(places.begin(), places.end());
  if (distinct.size() != first.size() || distinct.contains(second.size())) std::iota(places.begin(), places.end(), 0);
  return places;
}

/// Only the quantised one of two inputs says what range the numbers should have.
std::vector<TensorInfo> stand_ins(const Model::Impl& first, const Model::Impl& second,
                                  const std::vector<size_t>& order) {
  std::vector<TensorInfo> inputs = first.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& other = second.inputs[order[i]];
    if (!is_float(inputs[i].dtype) || other.quantization.scales.size() != 1) continue;
    inputs[i].dtype = other.dtype;
    inputs[i].quantization = other.quantization;
  }
  return inputs;
}

/// A wrong padding or stride shows as a failure further on, but the sizes that a file states give its place away.
std::string first_odd_size(const Model::Impl& model) {
  if (model.is_resized) return "";
  const Graph& graph = model.file.graph;
  const std::vector<Type> types = infer_types(graph, *model.format);
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      const Dims &stated = graph.type(id).dims, &found = types[id].dims;
      if (stated.empty() || std::ranges::equal(stated, found, &Dim::may_equal)) continue;
      return message("\nit goes wrong at {}, which gives {} where the file states {}", node.place(), found, stated);
    }
  }
  return "";
}

template <class Work>
auto running(const Model::Impl& model, const Work& work) {
  try {
    return at_place(model.place, work);
  } catch (const Unsupported&) {
    throw;
  } catch (const Error& error) {
    throw Error(error.what() + first_odd_size(model));
  }
}

}  // namespace

bool Comparison::differs() const { return !std::ranges::all_of(outputs, &Difference::within_bound); }

Comparison compare(const Model& first, const Model& second, const CompareOptions& options) {
  const Model::Impl &a = first.impl(), &b = second.impl();
  const std::vector<size_t> input_order = pair_up(a.file.graph.inputs, b.file.graph.inputs, "inputs");
  const std::vector<size_t> output_order = pair_up(a.file.graph.outputs, b.file.graph.outputs, "outputs");
  const Reference reference =
      running(a, [&] { return Reference(a, options, Reference::kStatefulRuns, stand_ins(a, b, input_order)); });
  return running(b, [&] { return reference.judge(b, input_order, output_order); });
}

}  // namespace nnferry

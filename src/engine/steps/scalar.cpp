// Ops on the types that have no kernels: integers, truth values, half and double precision. Most such tensors are
// small, so what counts is that a run checks and allocates nothing.
#include <algorithm>

#include "engine/selection.h"
#include "graph/conversion.h"
#include "ops/element_map.h"

namespace nnferry {
namespace {

/// compute(frame) is all of the step, and may throw.
template <class Compute>
StepPtr whole_step(const Site& site, Compute compute) {
  class WholeStep : public Step {
   public:
    WholeStep(const Node& node, Compute compute) : node_(node), compute_(std::move(compute)) {}

    void run(const Frame& frame, Interval /*rows*/, Interval /*slices*/) const override {
      try {
        compute_(frame);
      } catch (const Error&) {
        rethrow_at(node_.place());
      }
    }

   private:
    const Node& node_;
    Compute compute_;
  };
  auto step = std::make_unique<WholeStep>(site.node, std::move(compute));
  std::ranges::copy_if(site.node.inputs, std::back_inserter(step->inputs), [](ValueId id) { return id != kNone; });
  step->output = site.node.output();
  step->kernel = message("{} {}", site.node.op.name(), site.input().dtype);
  return step;
}

StepPtr element_step(const Site& site, const Elementwise& op) {
  const Node& node = site.node;
  std::array<Shape, 3> shapes;
  std::vector<ElementMap::Array> operands;
  for (int k = 0; k < std::ssize(node.inputs); ++k)
    operands.push_back({site.input(k).dtype, shapes.at(k) = site.input(k).shape()});
  const ElementMap map(op, operands, {site.output().dtype, site.output().shape()});
  return whole_step(site, [map, &node](const Frame& frame) {
    ElementMap::Addresses addresses{};
    for (size_t k = 0; k < node.inputs.size(); ++k) addresses[k] = frame[node.inputs[k]];
    map.run(addresses, frame[node.output()]);
  });
}

StepPtr cast_step(const Site& site) {
  return whole_step(site, [&node = site.node, from = site.input().dtype, to = site.output().dtype,
                           count = site.output().count()](const Frame& frame) {
    convert_elements(from, frame[node.inputs[0]], to, frame[node.output()], count);
  });
}

StepPtr dense_doubles_step(const Site& site, const Conv& conv) {
  const auto is_double = [&](ValueId id) { return id == kNone || site.graph.type(id).dtype == DataType::Float64; };
  const Node& node = site.node;
  if (conv.window.rank() > 0 || conv.groups > 1 || node.input(Conv::kScale) != kNone ||
      !std::ranges::all_of(node.inputs, is_double))
    return nullptr;
  const int64_t depth = site.input().dims.back().value(), width = site.output().dims.back().value();
  const int64_t rows = site.output().count() / width;
  const int64_t depth_step = conv.order == Conv::OutputsFirst ? 1 : width;
  const int64_t output_step = conv.order == Conv::OutputsFirst ? depth : 1;
  return whole_step(site, [=, &node](const Frame& frame) {
    const auto at = [&](ValueId id) { return id == kNone ? nullptr : reinterpret_cast<double*>(frame[id]); };
    const double *x = at(node.inputs[0]), *weights = at(node.inputs[Conv::kWeights]),
                 *bias = at(node.input(Conv::kBias));
    double* y = at(node.output());
    for (int64_t row = 0; row < rows; ++row, x += depth, y += width) {
      bias != nullptr ? std::copy_n(bias, width, y) : std::fill_n(y, width, 0.0);
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t j = 0; j < width; ++j) y[j] += x[k] * weights[k * depth_step + j * output_step];
      }
    }
  });
}

}  // namespace

StepPtr scalar_step(const Site& site) {
  const auto is_quantized = [&](ValueId id) { return id != kNone && site.graph.type(id).quantized(); };
  if (site.output().quantized() || std::ranges::any_of(site.node.inputs, is_quantized)) return nullptr;
  const Op& op = site.node.op;
  if (const auto* unary = op.as<Unary>()) return element_step(site, *unary);
  if (const auto* clamp = op.as<Clamp>()) return element_step(site, *clamp);
  if (const auto* binary = op.as<Binary>()) return element_step(site, *binary);
  if (op.is<Select>()) return element_step(site, Select{});
  if (op.is<Cast>()) return cast_step(site);
  return op.is<Conv>() ? dense_doubles_step(site, *op.as<Conv>()) : nullptr;
}

}  // namespace nnferry

#include "nnferry/adapt.h"

#include "api/model_impl.h"
#include "passes/interface.h"

namespace nnferry {
namespace {

Model derived(const Model& model, const Model::Impl::Derivation& derivation) {
  return at_place(model.impl().place, [&] { return Model(std::make_shared<Model::Impl>(model.impl(), derivation)); });
}

}  // namespace

Model with_layout(const Model& model, ImageLayout layout) {
  return derived(model, [=](Builder::Weights weights, Quantized quantized) {
    return move_images(model.impl().lowered(weights, quantized), layout);
  });
}

Model quantized_by_ranges(const Model& model, const RangeOptions& options) {
  require(options.inputs.empty() || options.inputs.size() == model.inputs().size(),
          "{}: the model has {} input(s), but there are {} means and deviations", model.impl().place,
          model.inputs().size(), options.inputs.size());
  return derived(model, [=](Builder::Weights /*weights*/, Quantized /*quantized*/) {
    return quantize_by_ranges(model.impl().lowered(Builder::Weights::KeptCompact), options);
  });
}

}  // namespace nnferry

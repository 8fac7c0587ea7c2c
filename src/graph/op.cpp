#include "graph/op.h"

namespace nnferry {

std::vector<Region> Op::regions(const Operands& in, const Shape& out) const {
  if (element_count(out) == 0) return {};
  std::vector<Region> regions = model_->regions(in, out);
  for (Region& region : regions) region = region.merged();
  return regions;
}

Tensor Op::evaluate(Inputs inputs, const std::optional<Encoding>& encoding) const {
  std::vector<Value> values(inputs.size());
  std::vector<const Value*> present(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) present[i] = &(values[i] = Value::of(inputs[i]));
  }
  const Operands operands(std::move(present));
  const Type inferred = infer(operands);
  validate(inferred);
  const Encoding& stored = encoding ? *encoding : inferred;
  if (is_view()) return {stored.dtype, inferred.shape(), inputs[0].buffer(), stored.quantization};

  Tensor out(stored.dtype, inferred.shape(), stored.quantization);
  if (out.size() == 0) return out;
  if (!moves_elements()) {
    model_->evaluate(inputs, out);
    return out;
  }
  for (const Region& region : regions(operands, out.shape())) {
    copy_region(region, element_size(out.dtype()), inputs[region.input].buffer().data(), out.buffer().data(), 0,
                out.size());
  }
  return out;
}

}  // namespace nnferry

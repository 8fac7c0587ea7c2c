#include "ops/element_map.h"

#include <algorithm>

#include "graph/conversion.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

/// The operand whose type the op computes in.
size_t leading_operand(const Elementwise& op) { return std::holds_alternative<Select>(op) ? 1 : 0; }

DataType computing_type(DataType stored) {
  return stored == DataType::Float64 ? stored : is_float(stored) ? DataType::Float32 : DataType::Int64;
}

}  // namespace

ElementMap::ElementMap(const Elementwise& op, std::span<const Array> operands, Array result)
    : op_(op),
      operand_count_(operands.size()),
      result_type_(result.dtype),
      computed_in_(computing_type(operands[leading_operand(op)].dtype)),
      result_bytes_(static_cast<int64_t>(element_size(result.dtype))) {
  std::array<int64_t, 3> dense{};
  for (size_t k = 0; k < operand_count_; ++k)
    dense[k] = static_cast<int64_t>(element_size(operand_types_[k] = operands[k].dtype));
  for (size_t back = 0; back < result.shape.size(); ++back) {
    Axis axis{result.shape.rbegin()[static_cast<ptrdiff_t>(back)], {}};
    if (axis.size == 1) continue;
    bool joins = axis_count_ > 0;
    for (size_t k = 0; k < operand_count_; ++k) {
      const std::span shape = operands[k].shape;
      if (back < shape.size() && shape[shape.size() - 1 - back] > 1)
        axis.strides[k] = std::exchange(dense[k], dense[k] * axis.size);
      joins = joins && axis.strides[k] == axes_[axis_count_ - 1].strides[k] * axes_[axis_count_ - 1].size;
    }
    joins ? void(axes_[axis_count_ - 1].size *= axis.size) : void(axes_[axis_count_++] = axis);
  }
  if (axis_count_ == 0) axes_[axis_count_++] = {1, {}};
}

template <class T>
void ElementMap::run_from(int axis, Addresses operands, std::byte*& result) const {
  constexpr int64_t kBlock = 256;
  const auto& [size, strides] = axes_[axis];
  const int64_t step = axis > 0 ? 1 : kBlock;
  for (int64_t done = 0; done < size; done += step) {
    if (axis > 0) {
      run_from<T>(axis - 1, operands, result);
    } else {
      std::array<std::array<T, kBlock>, 4> widened;
      const auto bytes_of = [&](size_t k) { return reinterpret_cast<std::byte*>(widened[k].data()); };
      const bool narrows = result_type_ != computed_in_;
      Stretch<T> stretch{
          {}, {}, narrows ? widened[3].data() : reinterpret_cast<T*>(result), std::min(step, size - done)};
      for (size_t k = 0; k < operand_count_; ++k) {
        const bool moves = strides[k] != 0, widens = operand_types_[k] != computed_in_;
        if (widens)
          convert_elements(operand_types_[k], operands[k], computed_in_, bytes_of(k), moves ? stretch.size : 1);
        stretch.from[k] = widens ? widened[k].data() : reinterpret_cast<const T*>(operands[k]);
        stretch.steps[k] = moves ? 1 : 0;
      }
      compute_stretch(op_, stretch);
      if (narrows) convert_elements(computed_in_, bytes_of(3), result_type_, result, stretch.size);
      result += stretch.size * result_bytes_;
    }
    for (size_t k = 0; k < operand_count_; ++k) operands[k] += step * strides[k];
  }
}

void ElementMap::run(Addresses operands, std::byte* result) const {
  if (computed_in_ == DataType::Float32) return run_from<float>(axis_count_ - 1, operands, result);
  if (computed_in_ == DataType::Float64) return run_from<double>(axis_count_ - 1, operands, result);
  run_from<int64_t>(axis_count_ - 1, operands, result);
}

void evaluate_elementwise(const Elementwise& op, Inputs in, const Tensor& out) {
  const auto is_quantized = [](const Tensor& tensor) { return !tensor.quantization().empty(); };
  if (is_quantized(out) || std::ranges::any_of(in, is_quantized)) {
    compute(in[leading_operand(op)], out, [&]<class T>(T* y) {
      std::vector<Tensor> real;
      for (const Tensor& operand : in) real.push_back(operand.converted(data_type_of<T>));
      evaluate_elementwise(op, real, {data_type_of<T>, out.shape(), Buffer(y, out.size() * sizeof(T))});
    });
    return;
  }
  std::array<ElementMap::Array, 3> arrays;
  ElementMap::Addresses addresses{};
  const size_t count = std::min(in.size(), arrays.size());
  for (size_t k = 0; k < count; ++k) {
    arrays[k] = {in[k].dtype(), in[k].shape()};
    addresses[k] = in[k].buffer().data();
  }
  ElementMap(op, std::span(arrays).first(count), {out.dtype(), out.shape()}).run(addresses, out.buffer().data());
}

}  // namespace nnferry

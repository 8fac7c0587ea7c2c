#include "formats/tflite/table.h"

#include <algorithm>
#include <cmath>

#include "ops/shape.h"

namespace nnferry::tflite {
namespace {

/// Options name the axes of a window depth, height and width. One of rank 2 has the last two.
char axis_letter(int axis, int rank) { return "dhw"[axis + 3 - rank]; }

}  // namespace

const Rows& all_rows() {
  static const Rows rows = [] {
    Rows all;
    for (const auto family :
         {convolution_rows, image_rows, signal_rows, detection_rows, elementwise_rows, reduction_rows, recurrent_rows,
          movement_rows, shape_rows, indexing_rows, search_rows, algebra_rows, custom_rows, control_rows, table_rows}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    return all;
  }();
  return rows;
}

const Row* find_row(std::string_view operator_name) {
  static const auto by_name = [] {
    std::map<std::string, const Row*, std::less<>> rows;
    for (const Row& row : all_rows()) rows[row.name()] = &row;
    return rows;
  }();
  const auto found = by_name.find(operator_name);
  return found == by_name.end() ? nullptr : found->second;
}

ValueId reinterpret(Builder& b, ValueId x, const Quantization& quantization) {
  return b.type(x).quantization == quantization ? x : b.add(Reinterpret{{b.type(x).dtype, quantization}}, {x});
}

ValueId as_declared(Import& in, ValueId x, size_t output) {
  const Type& declared = in.declared(output);
  require(declared.dtype == in.b.type(x).dtype, "it computes {}, but its result is declared as {}", in.b.type(x).dtype,
          declared.dtype);
  return reinterpret(in.b, x, declared.quantization);
}

ValueId computed(Import& in, Op op, ValueIds inputs) {
  const Type &first = in.b.type(inputs[0]), &result = in.declared();
  if (is_integer(first.dtype) && element_size(first.dtype) >= 4) {  // the kernels for these ignore scales
    for (ValueId& id : inputs) id = id == kNone ? kNone : reinterpret(in.b, id, {});
    return as_declared(in, in.b.add(std::move(op), std::move(inputs)));
  }
  if (result.dtype != Dtype::Bool && first.quantized() != result.quantized()) {
    refuse("only one of its input ({}) and its result ({}) is quantised", first.dtype, result.dtype);
  }
  expect_assumed_scale(op, first, result);
  return in.b.add(std::move(op), std::move(inputs), result);
}

std::optional<Clamp> clamp_of(FusedActivationFunctionType activation) {
  using enum FusedActivationFunctionType;
  switch (activation) {
    case None: return Clamp{};
    case Relu: return Clamp::relu();
    case Relu1: return Clamp{-1, 1};
    case Relu6: return Clamp::relu6();
    default: return {};
  }
}

ValueId activated(Import& in, ValueId x) {
  const auto code = static_cast<int>(in.get<int64_t>("fused_activation_function"));
  const std::optional<Clamp> clamp = clamp_of(ActivationFunction::Deserialize(code));
  // The runtime's kernels either reject them or skip them, so no answer would be right.
  if (!clamp) refuse("TANH and SIGN_BIT are not supported as fused activations");
  return *clamp == Clamp{} ? x : in.b.add(*clamp, {x});
}

void expect_assumed_scale(const Op& op, const Encoding& input, const Encoding& result) {
  if (!result.quantized()) return;
  const auto range = integer_range(result.dtype);
  const double steps = static_cast<double>(range.second) - static_cast<double>(range.first);
  const auto expect = [&](double scale, int64_t zero_point) {
    const Quantization& q = result.quantization;
    if (std::abs(q.scales[0] / scale - 1) * steps <= 1.01 && q.zero_points[0] == zero_point) return;
    refuse("its {} result must have the scale {} and the zero point {}", result.dtype, scale, zero_point);
  };
  const auto* softmax = op.as<Softmax>();
  const auto* unary = op.as<Unary>();
  const bool saturates = unary != nullptr && (unary->kind == Unary::Sigmoid || unary->kind == Unary::Tanh);
  if (softmax != nullptr && softmax->log) return expect(1.0 / 16, range.second);
  if ((softmax != nullptr || saturates) && input.dtype == Dtype::Int16) return expect(0x1p-15, 0);
  if (softmax != nullptr) expect(1 / (steps + 1), range.first);
}

Window read_window(Import& in, int rank, bool dilated) {
  Window window{std::vector<WindowAxis>(rank)};
  window.same = Padding::Deserialize(static_cast<int>(in.get<int64_t>("padding"))) == PaddingType::Same;
  for (int i = 0; i < rank; ++i) {
    window.axes[i].stride = in.get<int64_t>(message("stride_{}", axis_letter(i, rank)));
    if (dilated) window.axes[i].dilation = in.get<int64_t>(message("dilation_{}_factor", axis_letter(i, rank)));
  }
  return window;
}

Attributes window_attributes(const Window& window, bool dilated) {
  if (window.has_explicit_padding()) refuse("TFLite pads it only as SAME or VALID");
  Attributes attributes{{"padding", int64_t{Padding::Serialize(window.same ? PaddingType::Same : PaddingType::Valid)}}};
  for (int i = 0; i < window.rank(); ++i) {
    const char letter = axis_letter(i, window.rank());
    attributes[message("stride_{}", letter)] = window.axes[i].stride;
    if (dilated) attributes[message("dilation_{}_factor", letter)] = window.axes[i].dilation;
    if (!dilated && window.axes[i].dilation != 1) refuse("TFLite cannot dilate it");
  }
  return attributes;
}

}  // namespace nnferry::tflite

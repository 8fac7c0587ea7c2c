// Operators about shapes.
#include <algorithm>

#include "formats/tflite/export.h"
#include "ops/shape.h"

namespace nnferry::tflite {
namespace {

/// The new shape is the second operand if that is a list of int32, and an option otherwise.
ValueIds read_reshape(Import& in) {
  const Ints& option = in.get<Ints>("new_shape");
  ValueId shape = in.optional_input(1);
  if (shape == kNone || in.b.type(shape).rank() != 1 || in.b.type(shape).dtype != Dtype::Int32) {
    shape = in.b.ints(option == Ints{0} ? Ints() : option);  // old files spell a scalar so
  }
  return {as_declared(in, in.b.add(Reshape{}, {in[0], shape}))};
}

/// Also copies, under the same scale or another.
bool write_reshape(Export& e) {
  if (e.op<Reshape>() != nullptr) {
    return e.emit({e.operand(0), e.as_int32(reshape(e, e.operand(1), {e.result().rank()}))});
  }
  if (e.op<Reinterpret>() == nullptr || e.operand_type().dtype != e.result().dtype) return false;
  return e.emit({e.operand(0), e.add(ShapeOf{}, {e.operand(0)})});
}

ValueIds read_squeeze(Import& in) { return {as_declared(in, squeeze(in.b, in[0], in.get<Ints>("squeeze_dims")))}; }
ValueIds read_expand_dims(Import& in) { return {as_declared(in, unsqueeze(in.b, in[0], constant_int(in.b, in[1])))}; }

/// The axes of size 1 that `longer` has and `shorter` lacks, if that is all in which they differ.
std::optional<Ints> extra_unit_axes(const Dims& longer, const Dims& shorter) {
  Ints axes;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.push_back(axis);
    } else {
      return {};
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

/// SQUEEZE and EXPAND_DIMS are written only where they save computing a shape.
bool reshapes_at_run_time(const Export& e) { return e.op<Reshape>() != nullptr && !e.is_constant(e.operand(1)); }

bool write_squeeze(Export& e) {
  const auto axes = reshapes_at_run_time(e) ? extra_unit_axes(e.operand_type().dims, e.result().dims) : std::nullopt;
  return axes && !axes->empty() && e.operand_type().rank() <= 8 && e.emit({e.operand(0)}, {{"squeeze_dims", *axes}});
}

bool write_expand_dims(Export& e) {
  const auto axes = reshapes_at_run_time(e) ? extra_unit_axes(e.result().dims, e.operand_type().dims) : std::nullopt;
  return axes && axes->size() == 1 && e.emit({e.operand(0), e.ints(*axes)});
}

ValueIds read_shape(Import& in) {
  return {in.b.add(ShapeOf{DataType::Deserialize(static_cast<int>(in.get<int64_t>("out_type")))}, {in[0]})};
}

bool write_shape(Export& e) {
  const auto* op = e.op<ShapeOf>();
  if (op == nullptr) return false;
  e.expect_type(e.result());
  return e.emit(e.operands(), {{"out_type", int64_t{DataType::Serialize(op->dtype)}}});
}

ValueIds read_rank(Import& in) { return {in.b.constant(Tensor::scalar<int32_t>(in.b.type(in[0]).rank()))}; }
ValueIds read_range(Import& in) { return {in.b.add(Range{}, {in[0], in[1], in[2]})}; }

bool write_range(Export& e) {
  const auto scalar = [&](size_t index) { return reshape(e, e.operand(index), {}); };
  return e.op<Range>() != nullptr && e.emit({scalar(0), scalar(1), scalar(2)});
}

}  // namespace

Rows shape_rows() {
  using enum Code;
  const Kernel copying{{f16, f32, f64, boolean, i8, i16, i32, i64, u8, u16, u32, text}};
  return {
      {SQUEEZE, Options::Squeeze, read_squeeze, write_squeeze, copying},
      {EXPAND_DIMS, Options::NONE, read_expand_dims, write_expand_dims, copying},
      {RESHAPE, Options::Reshape, read_reshape, write_reshape, copying},
      {SHAPE, Options::Shape, read_shape, write_shape, {{i32, i64}}},
      {RANK, Options::NONE, read_rank},
      {RANGE, Options::NONE, read_range, write_range, {{f32, i32, i64(2)}}},
  };
}

}  // namespace nnferry::tflite

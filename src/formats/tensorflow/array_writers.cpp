#include "formats/tensorflow/array_writers.h"

#include "ops/gather.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

ValueId shaped(Export& e, ValueId x, const Shape& shape) {
  return e.type(x).shape() == shape ? x : reshape(e, x, shape);
}

/// An operand that lists sizes or positions.
ValueId list(Export& e, size_t operand) {
  return e.as_index(shaped(e, e.operand(operand), {e.operand_type(operand).count()}));
}

bool pads_with_constant(const Export& e) { return e.op<Pad>() != nullptr && e.op<Pad>()->mode == Pad::Constant; }

ValueId pad_amounts(Export& e, int greatest_rank) {
  e.expect_rank_up_to(greatest_rank);
  return e.as_index(shaped(e, e.operand(1), {e.result().rank(), 2}));
}

}  // namespace

bool write_reshape(Export& e) { return e.op<Reshape>() != nullptr && e.emit({e.operand(0), list(e, 1)}); }

bool write_transpose(Export& e) {
  const auto* op = e.op<Transpose>();
  return op != nullptr && e.emit({e.operand(0), e.ints({op->order.begin(), op->order.end()})});
}

bool write_zero_pad(Export& e) {
  return pads_with_constant(e) && e[e.operand(2)].uniform_value() == 0.0 && e.emit({e.operand(0), pad_amounts(e, 6)});
}

bool write_pad(Export& e) {
  return pads_with_constant(e) && e.emit({e.operand(0), pad_amounts(e, 6), shaped(e, e.operand(2), {})});
}

bool write_mirror_pad(Export& e) {
  const auto* op = e.op<Pad>();
  if (op == nullptr || op->mode == Pad::Constant) return false;
  const std::string mode = op->mode == Pad::Reflect ? "REFLECT" : "SYMMETRIC";
  return e.emit({e.operand(0), pad_amounts(e, 5)}, {{"mode", mode}});
}

bool write_concat(Export& e) {
  if (e.op<Concat>() == nullptr) return false;
  ValueIds inputs = e.operands();
  inputs.push_back(e.constant(Tensor::scalar<int32_t>(e.op<Concat>()->axis)));
  return e.emit(inputs);
}

bool write_strided_slice(Export& e) {
  if (e.op<Slice>() == nullptr) return false;
  e.expect_rank_up_to(8);
  ValueIds bounds{list(e, 1), list(e, 2), e.ints(e.op<Slice>()->steps)};
  if (e.type(bounds[0]).dtype == DataType::Int64 || e.type(bounds[1]).dtype == DataType::Int64) {
    for (ValueId& id : bounds) id = cast(e, id, {DataType::Int64});
  }
  return e.emit({e.operand(0), bounds[0], bounds[1], bounds[2]});
}

bool write_gather(Export& e) {
  const auto* op = e.op<Gather>();
  if (op == nullptr) return false;
  return e.emit({e.operand(0), e.as_index(e.operand(1)), e.constant(Tensor::scalar<int32_t>(op->axis))},
                {{"batch_dims", int64_t{op->batch_dims}}});
}

bool write_gather_nd(Export& e) {
  if (e.op<GatherNd>() == nullptr) return false;
  e.expect_rank_up_to(7);
  return e.emit({e.operand(0), e.as_index(e.operand(1))});
}

bool write_fill(Export& e) {
  return e.op<Broadcast>() != nullptr && e.operand_type().rank() == 0 && e.emit({list(e, 1), e.operand(0)});
}

bool write_tile(Export& e) {
  if (e.op<Tile>() == nullptr) return false;
  e.expect_rank_up_to(7);
  return e.emit({e.operand(0), list(e, 1)});
}

bool write_broadcast(Export& e) {
  if (e.op<Broadcast>() == nullptr) return false;
  e.expect_rank_up_to(5);
  return e.emit({e.operand(0), list(e, 1)});
}

std::function<bool(Export&)> batch_move_writer(BlockMove::Kind kind) {
  return [=](Export& e) {
    const auto* op = e.op<BlockMove>();
    if (op == nullptr || op->kind != kind) return false;
    if (op->block.size() > 4) refuse("blocks may have up to 4 axes, not {}", op->block.size());
    const ValueId no_amounts = reshape(e, e.ints(Ints(2 * op->block.size())), {std::ssize(op->block), 2});
    return e.emit({e.operand(0), e.ints(op->block), no_amounts});
  };
}

}  // namespace nnferry::tensorflow

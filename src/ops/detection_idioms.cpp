// What readers and decompositions compose around Suppress.
#include "ops/detection.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace nnferry {

ValueIds suppress_one_class(Builder& b, ValueIds operands) {
  require(b.type(operands[0]).rank() == 2 && b.type(operands[1]).rank() == 1,
          "it takes a list of boxes and their scores");
  for (size_t i = Suppress::kMostPerClass; i < operands.size(); ++i) operands[i] = reshape(b, operands[i], {});
  operands[Suppress::kBoxes] = unsqueeze(b, operands[Suppress::kBoxes], 0);
  operands[Suppress::kScores] = reshape(b, operands[Suppress::kScores], {1, 1, -1});
  const ValueIds taken = b.add_all(Suppress{}, operands);
  return {squeeze(b, slice_axis(b, taken[0], 1, 2, 3), {1}), taken[1]};
}

ValueIds one_class_operands(Builder& b, ValueIds operands) {
  operands[Suppress::kBoxes] = squeeze(b, operands[Suppress::kBoxes], {0});
  operands[Suppress::kScores] = squeeze(b, operands[Suppress::kScores], {0, 1});
  return operands;
}

ValueId one_class_rows(Builder& b, ValueId indices) { return pad(b, unsqueeze(b, indices, 1), {0, 0, 2, 0}); }

ValueId padded_to(Builder& b, ValueId list, ValueId count) {
  const int rank = b.type(list).rank();
  const ValueId wanted = reshape(b, count, {1}), missing = b.binary(Binary::Sub, wanted, size_of(b, list, 0));
  const ValueId amounts = concat(b, {b.ints({0}), missing, b.ints(Shape(2 * rank - 2, 0))}, 0);
  const ValueId sizes = concat(b, {wanted, slice_axis(b, b.add(ShapeOf{}, {list}), 0, 1, rank)}, 0);
  return b.add(Reshape{}, {pad(b, list, reshape(b, amounts, {rank, 2})), sizes});
}

BestBoxes best_boxes(Builder& b, ValueId scores, const ValueIds& taken, int64_t count) {
  const double none = std::numeric_limits<float>::lowest();
  const ValueId kept = flatten(b, b.add(ScatterNd{}, {fill_like(b, scores, none), taken[0], taken[1]}), 1);
  const ValueId enough = pad(b, kept, reshape(b, b.ints({0, 0, 0, count}), {2, 2}), b.scalar_like(kept, none));
  const ValueIds best = b.add_all(TopK{}, {enough, b.constant(Tensor::scalar(count).converted(DataType::Int32))});
  const ValueId found = with_number(b, Binary::Greater, best[0], none), boxes = size_of(b, scores, 2);
  const auto or_zero = [&](ValueId x) { return b.add(Select{}, {found, x, b.scalar_like(x, 0)}); };
  const ValueId places = or_zero(best[1]);
  return {or_zero(best[0]), b.binary(Binary::FloorDiv, places, boxes), b.binary(Binary::FloorMod, places, boxes),
          found};
}

ValueId just_below(Builder& b, ValueId bound) {
  // The last term moves a zero, and is large enough not to be flushed.
  const ValueId step = with_number(b, Binary::Mul, b.unary(Unary::Abs, bound), 0x1.000002p-24);
  return b.binary(Binary::Sub, bound, with_number(b, Binary::Max, step, 0x1p-120));
}

ValueId just_above(Builder& b, ValueId bound) { return b.unary(Unary::Neg, just_below(b, b.unary(Unary::Neg, bound))); }

}  // namespace nnferry

#include "ops/detection.h"

#include "ops/control.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/search.h"
#include "ops/shape.h"
#include "passes/signal.h"

namespace nnferry {
namespace {

using enum Binary::Kind;

const Encoding kFloat32{DataType::Float32};

ValueId decoded_boxes(Builder& b, const Detect& op, ValueId offsets, ValueId anchors) {
  const auto half = [&](ValueId x, int first) { return slice_axis(b, x, -1, first, first + 2); };
  const ValueId divisors = b.constant(Tensor::of(std::vector(op.divisors.begin(), op.divisors.end())));
  offsets = b.binary(Div, slice_axis(b, offsets, -1, 0, 4), divisors);
  const ValueId centres = b.binary(Add, b.binary(Mul, half(offsets, 0), half(anchors, 2)), half(anchors, 0));
  const ValueId reach =
      b.binary(Mul, b.unary(Unary::Exp, half(offsets, 2)), with_number(b, Mul, half(anchors, 2), 0.5));
  return concat(b, {b.binary(Sub, centres, reach), b.binary(Add, centres, reach)}, -1);
}

}  // namespace

ValueIds suppress_class_by_class(Rewriter& r, const Node& node) {
  if (!node.op.is<Suppress>()) return {};
  const ValueId scores = node.inputs[Suppress::kScores];
  if (r.type(scores).dims[0] == 1 && r.type(scores).dims[1] == 1) return {};
  const ValueId classes = size_of(r, scores, 1), all = r.binary(Mul, size_of(r, scores, 0), classes),
                zero = r.ints({0});
  const ValueIds first{zero, r.constant(Tensor(DataType::Int32, {0, 3})), r.constant(Tensor(DataType::Float32, {0}))};
  const ValueIds last = loop(r, r.binary(Less, zero, all), first, [&](const ValueIds& carried) {
    const ValueId picture = r.binary(FloorDiv, carried[0], classes), label = r.binary(FloorMod, carried[0], classes);
    ValueIds operands = node.inputs;
    operands[Suppress::kBoxes] = r.add(Gather{}, {operands[Suppress::kBoxes], picture});
    operands[Suppress::kScores] = r.add(Gather{1}, {r.add(Gather{}, {scores, picture}), label});
    const ValueIds taken = r.add_all(node.op, operands);
    const ValueId rows = r.binary(Add, taken[0], concat(r, {picture, label, zero}, 0)),
                  next = with_number(r, Add, carried[0], 1);
    return Iteration{r.binary(Less, next, all),
                     {next, concat(r, {carried[1], rows}, 0), concat(r, {carried[2], taken[1]}, 0)}};
  });
  return {last[1], last[2]};
}

ValueIds expand_detection(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Detect>();
  if (op == nullptr) return {};
  const auto real = [&](int operand) { return cast(r, node.inputs[operand], kFloat32); };
  const auto count_of = [&](int64_t count) { return r.constant(Tensor::scalar(count).converted(DataType::Int32)); };
  const ValueId boxes = decoded_boxes(r, *op, real(0), real(2)),
                scores = slice_axis(r, real(1), 2, -op->classes, Slice::kFar);
  const ValueId overlap = r.scalar_like(scores, op->most_overlap),
                least = just_below(r, r.scalar_like(scores, op->least_score));
  const auto result = [&](ValueId list, const Shape& shape) {
    return unsqueeze(r, padded_to(r, reshape(r, cast(r, list, kFloat32), shape), count_of(op->slots())), 0);
  };
  if (op->per_class) {
    const ValueId by_class = transpose(r, scores, {0, 2, 1});
    const ValueIds taken = r.add_all(Suppress{}, {boxes, by_class, count_of(op->most_per_class), overlap, least});
    const BestBoxes best = best_boxes(r, by_class, taken, op->most_boxes);
    const ValueId picked = r.add(Gather{}, {squeeze(r, boxes, {0}), best.boxes});
    const ValueId corners = r.add(Select{}, {unsqueeze(r, best.found, 2), picked, r.scalar_like(boxes, 0)});
    return {result(corners, {-1, 4}), result(best.classes, {-1}), result(best.scores, {-1}),
            r.add(Reduce{Reduce::Sum, {1}}, {cast(r, best.found, kFloat32)})};
  }
  const ValueId listed = squeeze(r, boxes, {0}), rows = squeeze(r, scores, {0});
  const ValueId greatest = r.add(Reduce{Reduce::Max, {1}}, {rows});
  const ValueId indices = suppress_one_class(r, {listed, greatest, count_of(op->most_boxes), overlap, least})[0];
  // Runtimes differ on empty tensors, so the places without a box are computed too, and then cleared.
  const ValueId places = padded_to(r, indices, count_of(op->most_boxes)), count = size_of(r, indices, 0);
  const ValueId found = unsqueeze(r, r.binary(Less, r.ints(axis_range(0, op->most_boxes)), count), 1);
  const int64_t labels = std::min(op->classes_per_box, op->classes);
  const ValueIds best = r.add_all(TopK{}, {r.add(Gather{}, {rows, places}), count_of(labels)});
  const ValueId corners = r.add(Tile{}, {r.add(Gather{}, {listed, places}), r.ints({1, labels})});
  const auto per_box = [&](ValueId x, int64_t width) {
    x = r.add(Select{}, {found, cast(r, x, kFloat32), r.scalar_like(boxes, 0)});
    return pad(r, x, {0, 0, 0, width * (op->classes_per_box - labels)});
  };
  return {reshape(r, per_box(corners, 4), {1, -1, 4}), reshape(r, per_box(best[1], 1), {1, -1}),
          reshape(r, per_box(best[0], 1), {1, -1}), cast(r, count, kFloat32)};
}

}  // namespace nnferry

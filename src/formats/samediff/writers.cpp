// How the core ops are written that are no layers.
#include <algorithm>

#include "formats/matching.h"
#include "formats/samediff/arrays.h"
#include "formats/samediff/export.h"
#include "ops/cumulate.h"
#include "ops/gather.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::samediff {
namespace {

Attributes reals(const std::vector<double>& numbers) { return {{kReals, Tensor::of(numbers)}}; }
Attributes scalar(Export& e, double number) { return {{kScalar, e[e.scalar_like(e.operand(0), number)].constant}}; }
Ints result_type(const Export& e) { return {type_code(e.result().dtype)}; }
ValueId list(Export& e, size_t operand) { return reshape(e, e.operand(operand), {e.operand_type(operand).count()}); }

bool write_identity(Export& e) {
  const bool is_idle =
      e.op<Reinterpret>() != nullptr || (e.op<Reduce>() != nullptr && e.op<Reduce>()->axes.empty()) ||
      (e.node().op.is<Slice, Reshape, Tile, Broadcast>() && e.result().rank() + e.operand_type().rank() == 0);
  return is_idle && e.emit({e.operand(0)});
}

std::function<bool(Export&)> rectifying(Clamp bounds) {
  return [bounds](Export& e) { return is_like<Clamp>(e, bounds) && e.emit(e.operands(), {}, scalar(e, 0)); };
}

bool write_clip(Export& e) {
  const auto* op = e.op<Clamp>();
  if (op == nullptr) return false;
  if (is_float(e.result().dtype) && op->low < op->high) return e.emit(e.operands(), {}, reals({op->low, op->high}));
  ValueId x = e.operand(0);
  if (op->low > -Clamp::kNoBound) x = with_number(e, Binary::Max, x, op->low);
  return e.conclude({op->high < Clamp::kNoBound ? with_number(e, Binary::Min, x, op->high) : x});
}

bool write_leaky_relu(Export& e) {
  if (!is_like<Binary>(e, Binary{Binary::PRelu})) return false;
  const ValueId x = e.operand(0), slopes = e.operand(1);
  const std::optional<double> slope = e[slopes].uniform_value();
  if (slope && e.operand_type() == e.result()) return e.emit({x}, {}, scalar(e, *slope));
  const ValueId below = e.binary(Binary::Mul, with_number(e, Binary::Min, x, 0), slopes);
  return e.conclude({e.binary(Binary::Add, e.add(Clamp::relu(), {x}), below)});
}

/// It does not broadcast.
bool write_select(Export& e) {
  if (e.op<Select>() == nullptr) return false;
  ValueIds inputs = e.operands();
  for (ValueId& id : inputs) {
    id = e.widened(id, e.result().dims, [&] {
      const auto shape = [&](size_t i) { return e.add(ShapeOf{}, {e.operand(i)}); };
      return broadcast_shapes(e, broadcast_shapes(e, shape(0), shape(1)), shape(2));
    });
  }
  return e.emit(inputs);
}

std::function<bool(Export&)> reducing(Reduce::Kind kind) {
  return [kind](Export& e) {
    const auto* op = e.op<Reduce>();
    if (op == nullptr || op->kind != kind) return false;
    if (kind == Reduce::Mean && !is_float(e.result().dtype)) refuse("ND4J's mean of integers is a float");
    return e.emit(e.operands(), {},
                  {{kAxes, Ints(op->axes.begin(), op->axes.end())},
                   {kFlags, Ints{op->keep_dims, 1}},
                   {kKeepDims, op->keep_dims}});
  };
}

std::function<bool(Export&)> searching(bool greatest) {
  return [greatest](Export& e) {
    const auto* op = e.op<ArgReduce>();
    return op != nullptr && op->greatest == greatest &&
           e.emit(e.operands(), {op->axis}, {{kFlags, Ints{0}}, {kTypes, result_type(e)}});
  };
}

std::function<bool(Export&)> cumulating(Cumulate::Kind kind) {
  return [kind](Export& e) {
    const auto* op = e.op<Cumulate>();
    return op != nullptr && op->kind == kind && e.emit(e.operands(), {op->exclusive, op->reverse, op->axis});
  };
}

/// ND4J's own log_softmax takes the logarithm of a softmax, and so gives -inf for unlikely classes.
bool write_softmax(Export& e) {
  const auto* op = e.op<Softmax>();
  if (op == nullptr) return false;
  const ValueId x = with_number(e, Binary::Mul, e.operand(0), op->beta);
  const int last = e.result().rank() - 1;
  if (!op->log) return e.emit({x}, {last});
  const ValueId shifted = e.binary(Binary::Sub, x, e.add(Reduce{Reduce::Max, {last}, true}, {x}));
  const ValueId sum = e.add(Reduce{Reduce::Sum, {last}, true}, {e.unary(Unary::Exp, shifted)});
  return e.conclude({e.binary(Binary::Sub, shifted, e.unary(Unary::Log, sum))});
}

/// A list of no sizes does not load.
bool write_squeeze(Export& e) {
  return e.op<Reshape>() != nullptr && e.result().rank() == 0 &&
         e.emit({e.operand(0)}, axis_range(0, e.operand_type().rank()));
}

bool write_reshape(Export& e) {
  if (e.op<Reshape>() == nullptr) return false;
  if (!e.is_constant(e.operand(1))) return e.emit({e.operand(0), cast(e, list(e, 1), {DataType::Int64})}, {-'c'});
  Ints integers = constant_ints(e, e.operand(1));
  integers.insert(integers.begin(), -'c');
  return e.emit({e.operand(0)}, integers);
}

bool write_permute(Export& e) {
  const auto* op = e.op<Transpose>();
  return op != nullptr && e.emit(e.operands(), {op->order.begin(), op->order.end()});
}

/// The begins or the ends of a slice, as int32.
ValueId positions(Export& e, size_t operand) {
  ValueId all = cast(e, list(e, operand), {DataType::Int64});
  all = with_number(e, Binary::Max, with_number(e, Binary::Min, all, Slice::kFar), -Slice::kFar);
  return cast(e, all, {DataType::Int32});
}

/// ND4J's slices with a negative step write outside their memory. Position i of an axis is -1 - i of its reverse.
bool write_reverse(Export& e) {
  const auto* op = e.op<Slice>();
  if (op == nullptr) return false;
  Slice forwards = *op;
  Ints axes, signs, offsets;
  for (int64_t axis = 0; int64_t & step : forwards.steps) {
    if (step < 0) axes.push_back(axis);
    signs.push_back(step < 0 ? -1 : 1);
    offsets.push_back(step < 0 ? -1 : 0);
    step = std::abs(step);
    ++axis;
  }
  if (axes.empty()) return false;
  const auto mirrored = [&](size_t operand) {
    return e.binary(Binary::Add, e.binary(Binary::Mul, positions(e, operand), e.ints(signs)), e.ints(offsets));
  };
  const ValueId reversed = e.put({"reverse", {{kIntegers, axes}}}, {e.operand(0)}, {e.operand_type()})[0];
  return e.conclude({e.add(forwards, {reversed, mirrored(1), mirrored(2)})});
}

/// ND4J rejects positions past the end of their axes, and goes wrong with those that count from the end.
bool write_strided_slice(Export& e) {
  if (e.op<Slice>() == nullptr) return false;
  const Dims& dims = e.operand_type().dims;
  const auto at_run_time = [&](ValueId given) {
    const ValueId sizes = e.add(ShapeOf{}, {e.operand(0)});
    return with_number(e, Binary::Max, from_start(e, e.binary(Binary::Min, given, sizes), sizes), 0);
  };
  int64_t to_the_end = 0;
  const auto inside = [&](ValueId given, bool is_end) {
    if (!e.is_constant(given)) return at_run_time(given);
    Ints all = constant_ints(e, given);
    for (size_t i = 0; i < all.size(); ++i) {
      if (dims[i].known()) {
        all[i] = std::clamp<int64_t>(all[i] < 0 ? all[i] + dims[i].value() : all[i], 0, dims[i].value());
      } else if (is_end && all[i] >= Slice::kFar - 1) {
        to_the_end |= int64_t{1} << i;
        all[i] = 0;
      } else if (all[i] != 0) {
        return at_run_time(given);
      }
    }
    return e.ints(all);
  };
  const ValueId begin = inside(positions(e, 1), false), end = inside(positions(e, 2), true);
  return e.emit({e.operand(0), begin, end, e.ints(e.op<Slice>()->steps)}, {0, 0, to_the_end, 0, 0});
}

bool write_pad(Export& e) {
  const auto* op = e.op<Pad>();
  if (op == nullptr) return false;
  const ValueId amounts = reshape(e, e.operand(1), {e.result().rank(), 2});
  return e.emit({e.operand(0), amounts, op->mode == Pad::Constant ? reshape(e, e.operand(2), {}) : kNone}, {op->mode});
}

bool write_gather(Export& e) {
  const auto* op = e.op<Gather>();
  if (op == nullptr) return false;
  if (op->batch_dims != 0) refuse("ND4J's has no batch axes");
  return e.emit(e.operands(), {op->axis}, {{kFlags, Ints{1}}});  // the flag has it check the indices
}

std::function<bool(Export&)> scattering(ScatterNd::Kind kind) {
  return [kind](Export& e) {
    // The flags have it work in order, and check the indices.
    return e.op<ScatterNd>() != nullptr && e.op<ScatterNd>()->kind == kind &&
           e.emit(e.operands(), {}, {{kFlags, Ints{1, 1}}});
  };
}

std::function<bool(Export&)> moving_blocks(BlockMove::Kind kind) {
  return [kind](Export& e) {
    const auto* op = e.op<BlockMove>();
    if (op == nullptr || op->kind != kind) return false;
    if (kind == BlockMove::SpaceToBatch || kind == BlockMove::BatchToSpace) {
      const ValueId no_amounts = reshape(e, e.ints(Ints(2 * op->block.size())), {std::ssize(op->block), 2});
      return e.emit({e.operand(0), e.ints(op->block), no_amounts});
    }
    if (op->block != Shape(2, op->block[0])) refuse("its blocks of {} are not square", op->block);
    return e.emit(e.operands(), {op->block[0], 1});
  };
}

template <class T>
bool write_with_list(Export& e) {
  return e.op<T>() != nullptr && e.emit({e.operand(0), list(e, 1)});
}

std::vector<Writer> all_writers() {
  std::vector<Writer> all{
      {"identity", write_identity},
      {"relu", rectifying(Clamp::relu())},
      {"relu6", rectifying(Clamp::relu6())},
      {"clipbyvalue", write_clip},
      {"leakyrelu", write_leaky_relu},
      {"elu", [](Export& e) { return is_like<Unary>(e, Unary{Unary::Elu}) && e.emit(e.operands(), {}, reals({1})); }},
      {"select", write_select},
      {"cast", [](Export& e) { return e.op<Cast>() != nullptr && e.emit(e.operands(), result_type(e)); }},
      {"argmax", searching(true)},
      {"argmin", searching(false)},
      {"cumsum", cumulating(Cumulate::Sum)},
      {"cumprod", cumulating(Cumulate::Product)},
      {"softmax", write_softmax},
      {"squeeze", write_squeeze},
      {"reshape", write_reshape},
      {"permute", write_permute},
      {"concat", [](Export& e) { return e.op<Concat>() != nullptr && e.emit(e.operands(), {e.op<Concat>()->axis}); }},
      {"reverse", write_reverse},
      {"strided_slice", write_strided_slice},
      {"pad", write_pad},
      {"gather", write_gather},
      {"gather_nd",
       [](Export& e) {
         return e.op<GatherNd>() != nullptr && e.emit(e.operands(), {}, {{kFlags, Ints{1}}});
       }},
      {"scatter_nd_update", scattering(ScatterNd::Replace)},
      {"scatter_nd_add", scattering(ScatterNd::Sum)},
      {"depth_to_space", moving_blocks(BlockMove::DepthToSpace)},
      {"space_to_depth", moving_blocks(BlockMove::SpaceToDepth)},
      {"space_to_batch_nd", moving_blocks(BlockMove::SpaceToBatch)},
      {"batch_to_space_nd", moving_blocks(BlockMove::BatchToSpace)},
      {"tile", write_with_list<Tile>},
      {"broadcast_to", write_with_list<Broadcast>},
      {"shape_of", [](Export& e) { return e.op<ShapeOf>() != nullptr && e.emit(e.operands(), result_type(e)); }},
      {"range",
       [](Export& e) {
         return e.op<Range>() != nullptr && e.emit(e.operands(), {}, {{kTypes, result_type(e)}});
       }},
  };
  std::ranges::move(network_writers(), std::back_inserter(all));
  for (const auto& [name, kind] : reductions()) all.push_back({name, reducing(kind)});
  for (const auto& [name, row] : table()) {
    if (!row.same_as) continue;
    all.push_back({name, [&op = *row.same_as](Export& e) {
                     return (is_like<Unary>(e, op) || is_like<Binary>(e, op)) && e.emit(e.operands());
                   }});
  }
  return all;
}

}  // namespace

const std::vector<Writer>& writers() {
  static const std::vector<Writer> all = all_writers();
  return all;
}

}  // namespace nnferry::samediff

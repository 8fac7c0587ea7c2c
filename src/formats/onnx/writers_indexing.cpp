// The writers of the ops that index, search, accumulate or draw at random.
#include "formats/onnx/export.h"
#include "ops/bits.h"
#include "ops/cumulate.h"
#include "ops/indexing.h"
#include "ops/random.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

ValueId wide(Export& e, ValueId indices) { return cast(e, indices, kInt64); }

ValueId write_gather_elements(Export& e, const Gather& op) {
  const int last = e.operand_type().rank() - 1;
  if (last == 0 || op.batch_dims != last || e.result().rank() != last + 1) return kNone;
  return e.emit("GatherElements", {e[0], wide(e, e[1])}, {{"axis", int64_t{last}}});
}

/// GatherND looks up along the axis that follows the batch axes, so the axes in between wait behind the indices.
ValueId write_batched_gather(Export& e, const Gather& op) {
  if (op.batch_dims == 0) return kNone;
  const ValueId table = move_axis(e, e[0], op.axis, op.batch_dims), indices = unsqueeze(e, wide(e, e[1]), -1);
  const ValueId picked = e.emit("GatherND", {table, indices}, {{"batch_dims", int64_t{op.batch_dims}}});
  if (op.axis == op.batch_dims) return picked;
  Ints order = axis_range(0, e.result().rank());
  const auto between = order.begin() + e.operand_type(1).rank();
  std::rotate(order.begin() + op.batch_dims, between, between + op.axis - op.batch_dims);
  return e.emit("Transpose", {picked}, {{"perm", order}});
}

ValueId write_scatter_nd(Export& e, const ScatterNd& op) {
  return op.kind == ScatterNd::Replace ? e.emit("ScatterND", {e[0], wide(e, e[1]), e[2]}) : kNone;
}

/// ONNX Runtime's ScatterND shares its updates among threads, which lose some of those that meet. The rules leave rows.
ValueId write_scatter_elements(Export& e, const ScatterNd& op) {
  const ValueId rows = along_axis(e, wide(e, e[1]), e[2], 0);
  const ValueId indices = e.type(e[2]).rank() == 1 ? rows : e.add(Broadcast{}, {rows, e.add(ShapeOf{}, {e[2]})});
  const std::string reduction = std::array{"none", "add", "mul", "max", "min"}[op.kind];
  return e.emit("ScatterElements", {e[0], indices, e[2]}, {{"reduction", reduction}});
}

ValueIds write_top_k(Export& e, const TopK& /*op*/) {
  const ValueIds top = e.emit_all("TopK", {e[0], e.list(e[1])}, {Type(), Type()});
  return {top[0], e.cast(top[1], DataType::Int64, DataType::Int32)};
}

ValueId write_non_zero(Export& e, const NonZero& /*op*/) {
  if (e.operand_type().rank() == 0) refuse("runtimes disagree on the shape of its result for a scalar");
  return e.emit("Transpose", {e.emit("NonZero", {cast(e, e[0], {DataType::Bool})})}, {{"perm", Ints{1, 0}}});
}

/// ONNX Runtime has none for int32.
ValueIds write_unique(Export& e, const Unique& op) {
  const DataType dtype = e.result().dtype, held = dtype == DataType::Int32 ? DataType::Int64 : dtype;
  Attributes attributes{{"sorted", int64_t{op.sorted}}};
  if (e.result().rank() > 1) attributes["axis"] = int64_t{0};
  const ValueIds found = e.emit_all("Unique", {e.cast(e[0], dtype, held)}, {Type(), Type(), Type()}, attributes);
  return {e.cast(found[0], held, dtype), e.cast(found[2], DataType::Int64, DataType::Int32)};
}

ValueId write_cum_sum(Export& e, const Cumulate& op) {
  if (op.kind != Cumulate::Sum) refuse("the size of its axis must be known; give the inputs' sizes with --shape");
  return e.emit("CumSum", {e[0], e.constant(Tensor::scalar<int64_t>(op.axis))},
                {{"exclusive", int64_t{op.exclusive}}, {"reverse", int64_t{op.reverse}}});
}

/// Between integers of one width, a cast keeps the bits.
ValueId write_bitcast(Export& e, const Bitcast& op) {
  const DataType from = e.operand_type().dtype;
  const bool is_cast = is_integer(from) && is_integer(op.dtype) && element_size(from) == element_size(op.dtype);
  return is_cast ? e.cast(e[0], from, op.dtype) : kNone;
}

Writer random(const char* name, Random::Kind kind) {
  const auto write = [=](Export& e, const Random& op) {
    if (op.kind != kind) return kNone;
    if (element_size(op.dtype) < 4) refuse("ONNX Runtime has no {} for {}", name, op.dtype);
    Attributes attributes{{"dtype", element_code(op.dtype)}};
    if (op.seed != 0 || op.seed2 != 0) {
      const uint64_t mixed = static_cast<uint64_t>(op.seed) * 31 + static_cast<uint64_t>(op.seed2);
      attributes["seed"] =
          static_cast<float>(mixed % 16777213);  // the greatest prime that a float holds with all below
    }
    return e.emit(name, {e.emit("ConstantOfShape", {e.list(e[0])})}, attributes);
  };
  return writer<Random>(name, write, Kernels::Any);
}

}  // namespace

Writers indexing_writers() {
  return {
      writer<Gather>("GatherElements", write_gather_elements, Kernels::Any),
      writer<Gather>("GatherND", write_batched_gather, Kernels::Any),
      writer<ScatterNd>("ScatterND", write_scatter_nd, Kernels::Any),
      writer<ScatterNd>("ScatterElements", write_scatter_elements, Kernels::Numbers),
      writer<TopK>("TopK", write_top_k, Kernels::Numbers),
      writer<NonZero>("NonZero", write_non_zero, Kernels::Any),
      writer<Unique>("Unique", write_unique, Kernels::Any),
      writer<Cumulate>("CumSum", write_cum_sum, Kernels::Numbers),
      writer<Bitcast>("Cast", write_bitcast, Kernels::Any),
      random("RandomUniformLike", Random::Uniform),
      random("RandomNormalLike", Random::Normal),
  };
}

}  // namespace nnferry::onnx

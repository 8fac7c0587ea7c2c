// Operators that place elements by index, or pick them by a pattern.
#include "formats/tflite/export.h"
#include "ops/indexing.h"
#include "ops/numeric.h"
#include "ops/shape.h"

namespace nnferry::tflite {
namespace {

/// The kernels work on what is stored, whatever the scales.
ValueId stored(Import& in, size_t input) { return reinterpret(in.b, in[input], {}); }

Reader on_stored(ValueId (*work)(Import&)) {
  return [work](Import& in) { return ValueIds{as_declared(in, work(in))}; };
}

ValueId read_scatter_nd(Import& in) { return scatter_into_zeros(in.b, in[0], stored(in, 1), in[2]); }

/// The type in which the row's kernel computes the result. Narrow types are widened.
Type held_type(Export& e) {
  Type type = e.result();
  if (type.quantized() || element_size(type.dtype) < 4)
    type = {{is_real(type) ? Dtype::Float32 : Dtype::Int32}, type.dims};
  e.expect_type(type);
  return type;
}

/// SCATTER_ND adds into zeros.
bool write_scatter_nd(Export& e) {
  if (e.op<ScatterNd>() == nullptr || e.op<ScatterNd>()->kind != ScatterNd::Sum) return false;
  const Type held = held_type(e);
  const ValueId table = e.operand(0), shape = e.add(ShapeOf{}, {table});
  ValueId sums = e.put({"SCATTER_ND"}, {e.as_int32(e.operand(1)), cast(e, e.operand(2), held), shape}, {held})[0];
  const ValueId spread = e.source_through<Broadcast>(table);
  if (e[spread == kNone ? table : spread].uniform_value() != 0.0)
    sums = e.binary(Binary::Add, cast(e, table, held), sums);
  return e.conclude({cast(e, sums, e.result())});
}

/// The rules leave only such ScatterNds of these kinds as place rows.
Row segments(Code code, ScatterNd::Kind kind) {
  const auto read = [=](Import& in) {
    return ValueIds{as_declared(in, reduce_segments(in.b, kind, stored(in, 0), in[1], in[2]))};
  };
  const auto write = [=](Export& e) {
    if (e.op<ScatterNd>() == nullptr || e.op<ScatterNd>()->kind != kind) return false;
    const Type held = held_type(e);
    const ValueId table = cast(e, e.operand(0), held), ids = reshape(e, e.as_int32(e.operand(1)), {-1});
    const ValueIds reduced =
        e.put({fb::EnumNameCode(code)}, {cast(e, e.operand(2), held), ids, length_of(e, table, 0)}, {held});
    return e.conclude({cast(e, combine_segments(e, kind, table, reduced[0]), e.result())});
  };
  return {code, Options::NONE, read, kind == ScatterNd::Sum ? Writer() : write, {{f32, i32}}};
}

ValueId read_sparse_to_dense(Import& in) {
  in.ignore("validate_indices");  // as does the kernel
  return sparse_to_dense(in.b, in[0], in[1], stored(in, 2), stored(in, 3));
}

ValueId read_update_slice(Import& in) { return update_slice(in.b, stored(in, 0), stored(in, 1), in[2]); }

ValueId read_one_hot(Import& in) {
  return one_hot(in.b, in[0], in[1], stored(in, 2), stored(in, 3), in.get<int64_t>("axis"));
}

ValueId read_reverse_sequence(Import& in) {
  return reverse_sequences(in.b, in[0], in[1], in.get<int64_t>("batch_dim"), in.get<int64_t>("seq_dim"));
}

ValueId read_matrix_diag(Import& in) {
  const ValueId diagonal = stored(in, 0);
  return diagonal_matrices(in.b, diagonal, in.b.scalar_like(diagonal, 0));
}

ValueId read_matrix_set_diag(Import& in) { return with_diagonal(in.b, stored(in, 0), stored(in, 1)); }
ValueId read_broadcast_args(Import& in) { return broadcast_shapes(in.b, in[0], in[1]); }

/// With a float result, the rows of a quantised table are widened after they are picked, so that it stays compact.
ValueId read_embedding_lookup(Import& in) {
  Builder& b = in.b;
  const Type table = b.type(in[1]);
  const Quantization& q = table.quantization;
  if (in.declared().dtype != Dtype::Float32 || !table.quantized()) return b.add(Gather{}, {in[1], in[0]});
  if (q.per_channel() && q.axis != 0) refuse("its table has scales along axis {}", q.axis);
  // The kernel takes the bytes as signed, and ignores zero points.
  const ValueId bytes = b.add(Reinterpret{{Dtype::Int8}}, {in[1]});
  const ValueId rows = cast(b, b.add(Gather{}, {bytes, in[0]}), {Dtype::Float32});
  const ValueId scales = b.constant(Tensor::of(q.scales));
  return b.binary(Binary::Mul, rows,
                  along_axis(b, q.per_channel() ? b.add(Gather{}, {scales, in[0]}) : scales, rows, 0));
}

}  // namespace

Rows indexing_rows() {
  using enum Code;
  return {
      {SCATTER_ND, Options::NONE, on_stored(read_scatter_nd), write_scatter_nd, {{f32, i32, i64}}},
      segments(UNSORTED_SEGMENT_SUM, ScatterNd::Sum),
      segments(UNSORTED_SEGMENT_PROD, ScatterNd::Product),
      segments(UNSORTED_SEGMENT_MAX, ScatterNd::Max),
      segments(UNSORTED_SEGMENT_MIN, ScatterNd::Min),
      {SPARSE_TO_DENSE, Options::SparseToDense, on_stored(read_sparse_to_dense)},
      {DYNAMIC_UPDATE_SLICE, Options::NONE, on_stored(read_update_slice)},
      {ONE_HOT, Options::OneHot, on_stored(read_one_hot)},
      {REVERSE_SEQUENCE, Options::ReverseSequence, on_stored(read_reverse_sequence)},
      {MATRIX_DIAG, Options::NONE, on_stored(read_matrix_diag)},
      {MATRIX_SET_DIAG, Options::NONE, on_stored(read_matrix_set_diag)},
      {BROADCAST_ARGS, Options::NONE, on_stored(read_broadcast_args)},
      {EMBEDDING_LOOKUP, Options::NONE, on_stored(read_embedding_lookup)},
  };
}

}  // namespace nnferry::tflite

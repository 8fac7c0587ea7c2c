// Operators that place elements by index, or pick them by a pattern.
#include "formats/tensorflow/export.h"
#include "formats/tensorflow/strided_slices.h"
#include "ops/indexing.h"
#include "ops/patches.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

using enum Binary::Kind;

void expect_checked_indices(Import& n) {
  if (n.get<std::string>("bad_indices_policy") == "IGNORE") refuse("ignoring bad indices is not supported");
}

/// In a vector of indices, each stands for a place along the first axis.
ValueId index_rows(Builder& b, ValueId indices) {
  return b.type(indices).rank() == 1 ? unsqueeze(b, indices, 1) : indices;
}

ValueId read_scatter_nd(Import& n) {
  expect_checked_indices(n);
  return scatter_into_zeros(n.b, index_rows(n.b, n[0]), n[1], n[2]);
}

Reader scatter_reader(ScatterNd::Kind kind, bool subtracts = false) {
  return [=](Import& n) {
    expect_checked_indices(n);
    const ValueId updates = subtracts ? n.b.unary(Unary::Neg, n[2]) : n[2];
    return ValueIds{n.b.add(ScatterNd{kind}, {n[0], index_rows(n.b, n[1]), updates})};
  };
}

/// The rules leave matrices of indices.
Mapping scatter(ScatterNd::Kind kind, Types types) {
  const auto write = [=](Export& e) {
    if (e.op<ScatterNd>() == nullptr || e.op<ScatterNd>()->kind != kind) return false;
    e.expect_rank_up_to(7);
    return e.emit({e.operand(0), e.as_index(e.operand(1)), e.operand(2)});
  };
  return {scatter_reader(kind), {write, types}};
}

ValueId read_slice_update(Import& n) { return with_slice_replaced(n, n[0]); }

ValueId read_sparse_to_dense(Import& n) {
  n.ignore("validate_indices");  // asks for an error on indices out of order, which do no harm
  return sparse_to_dense(n.b, n[0], n[1], n[2], n[3]);
}

ValueId read_invert_permutation(Import& n) { return inverse_order(n.b, n[0]); }

Reader segments(ScatterNd::Kind kind) {
  return [=](Import& n) { return ValueIds{reduce_segments(n.b, kind, n[0], n[1], n[2])}; };
}

/// The rules leave only products of rows.
bool write_segment_product(Export& e) {
  if (e.op<ScatterNd>() == nullptr || e.op<ScatterNd>()->kind != ScatterNd::Product) return false;
  const ValueId table = e.operand(0), ids = reshape(e, e.as_int32(e.operand(1)), {-1});
  const Attributes types{{"T", e.result().dtype}, {"Tindices", DataType::Int32}, {"Tnumsegments", DataType::Int32}};
  const ValueIds products =
      e.put({"UnsortedSegmentProd", types}, {e.operand(2), ids, length_of(e, table, 0)}, {e.result()});
  return e.conclude({combine_segments(e, ScatterNd::Product, table, products[0])});
}

/// `data` with one axis in place of those that it shares with `indices`.
ValueId rows_for(Builder& b, ValueId data, ValueId indices) {
  require(b.type(indices).rank() <= b.type(data).rank(), "indices {} do not fit {}", b.type(indices).dims,
          b.type(data).dims);
  return merge_leading_axes(b, data, b.type(indices).rank());
}

ValueIds read_partition(Import& n) {
  Builder& b = n.b;
  const ValueId rows = rows_for(b, n[0], n[1]), owners = reshape(b, n[1], {-1});
  ValueIds parts;
  for (size_t i = 0; i < n.output_count(); ++i) {
    const ValueId is_own = with_number(b, Equal, owners, static_cast<double>(i));
    parts.push_back(b.add(Gather{}, {rows, positions_where(b, is_own)}));
  }
  return parts;
}

ValueId read_stitch(Import& n) {
  Builder& b = n.b;
  const size_t count = n.inputs().size() / 2;
  ValueIds indices, rows;
  for (size_t i = 0; i < count; ++i) {
    indices.push_back(reshape(b, n[i], {-1}));
    rows.push_back(rows_for(b, n[count + i], n[i]));
  }
  const ValueId places = concat(b, indices, 0), updates = concat(b, rows, 0);
  const ValueId last = b.add(Reduce{Reduce::Max, {0}, true}, {concat(b, {places, b.ints({-1})}, 0)});
  const ValueId shape = concat(b, {with_number(b, Add, last, 1), sizes_of(b, updates, 1, b.type(updates).rank())}, 0);
  return replace_rows(b, filled(b, shape, b.scalar_like(updates, 0)), places, updates);
}

ValueId read_reverse_sequence(Import& n) {
  return reverse_sequences(n.b, n[0], n[1], n.get<int64_t>("batch_dim"), n.get<int64_t>("seq_dim"));
}

ValueId read_roll(Import& n) {
  Builder& b = n.b;
  const Ints axes = constant_ints(b, n[2]);
  const ValueId shifts = cast(b, reshape(b, n[1], {std::ssize(axes)}), {DataType::Int64});
  ValueId x = n[0];
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int axis = normalized_axis(axes[i], b.type(x).rank());
    const ValueId size = size_of(b, x, axis), period = with_number(b, Max, size, 1);
    const ValueId shift =
        cast(b, b.binary(FloorMod, entry(b, shifts, i), cast(b, period, b.type(shifts))), b.type(size));
    x = b.add(Gather{axis}, {x, b.binary(FloorMod, b.binary(Sub, count_to(b, size), shift), period)});
  }
  return x;
}

/// A negative width keeps the whole triangle.
ValueId read_band_part(Import& n) {
  Builder& b = n.b;
  const ValueId offsets = diagonal_offsets(b, n[0]);
  const auto within = [&](ValueId distance, ValueId width) {
    width = cast(b, width, b.type(distance));
    const ValueId bound = b.add(Select{}, {with_number(b, Less, width, 0), b.scalar_like(width, Slice::kFar), width});
    return b.binary(LessEqual, distance, bound);
  };
  const ValueId kept = b.binary(And, within(b.unary(Unary::Neg, offsets), n[1]), within(offsets, n[2]));
  return b.add(Select{}, {kept, n[0], b.scalar_like(n[0], 0)});
}

/// The operand k of the later versions, which may name a band of diagonals.
int64_t diagonal_offset(Import& n, size_t input) {
  if (n.optional_input(input) == kNone) return 0;
  n.ignore("align");  // of the diagonals in a band
  const Ints band = constant_ints(n.b, n[input]);
  require(band.size() == 1 || band.size() == 2, "its k must be one number or two");
  if (band.front() != band.back()) refuse("a band of several diagonals is not supported");
  return band[0];
}

ValueId read_matrix_diag(Import& n) {
  Builder& b = n.b;
  if (n.inputs().size() == 1) return diagonal_matrices(b, n[0], b.scalar_like(n[0], 0));
  const int64_t offset = diagonal_offset(n, 1);
  const auto is_absent = [&](ValueId size) { return b[size].uniform_value() == -1.0; };
  if (is_absent(n[2]) && is_absent(n[3])) return diagonal_matrices(b, n[0], n[4], offset);
  const int last = normalized_axis(-1, b.type(n[0]).rank());
  // A size of -1 is the least that holds the diagonal.
  const auto side = [&](ValueId given, int64_t beyond) {
    const ValueId least =
        with_number(b, Add, size_of(b, n[0], last), static_cast<double>(std::max<int64_t>(beyond, 0)));
    return b.binary(Max, reshape(b, given, {1}), least);
  };
  const ValueId shape = concat(b, {sizes_of(b, n[0], 0, last), side(n[2], -offset), side(n[3], offset)}, 0);
  return with_diagonal(b, filled(b, shape, n[4]), n[0], offset);
}

ValueId read_matrix_diag_part(Import& n) { return diagonal_of(n.b, n[0], diagonal_offset(n, 1)); }
ValueId read_matrix_set_diag(Import& n) { return with_diagonal(n.b, n[0], n[1], diagonal_offset(n, 2)); }

ValueId read_diag(Import& n) {
  const ValueId shape = n.b.add(ShapeOf{}, {n[0]});
  return reshape_to(n.b, diagonal_matrices(n.b, reshape(n.b, n[0], {-1}), n.b.scalar_like(n[0], 0)), {shape, shape});
}

ValueId read_diag_part(Import& n) {
  const int half = n.b.type(n[0]).rank() / 2;
  return reshape_to(n.b, diagonal_of(n.b, flatten(n.b, n[0], half)), {sizes_of(n.b, n[0], 0, half)});
}

Window picture_window(Import& n, const Ints& sizes) {
  const auto &strides = n.get<Ints>("strides"), &rates = n.get<Ints>("rates");
  for (const Ints* list : {&sizes, &strides, &rates}) {
    require(list->size() == 4 && list->front() == 1 && list->back() == 1,
            "its window must span height and width alone");
  }
  return {{{sizes[1], strides[1], rates[1]}, {sizes[2], strides[2], rates[2]}},
          n.get<std::string>("padding") == "SAME"};
}

ValueId read_patches(Import& n) {
  Builder& b = n.b;
  const Window window = picture_window(n, n.get<Ints>("ksizes"));
  const ValueId windows = windows_of(b, n[0], window, b.scalar_like(n[0], 0));
  const ValueId depth = with_number(b, Mul, size_of(b, n[0], 3), static_cast<double>(product(window.sizes())));
  return reshape_to(b, windows, {sizes_of(b, windows, 0, 3), depth});
}

ValueId read_dilation(Import& n) {
  Builder& b = n.b;
  const Dims& filter = b.type(n[1]).dims;
  require(filter.size() == 3, "its filter {} must have three axes", filter);
  if (!is_float(b.type(n[0]).dtype)) refuse("it is not supported on {}", b.type(n[0]).dtype);
  const Window window = picture_window(n, {1, filter[0].value(), filter[1].value(), 1});
  const ValueId windows = windows_of(b, n[0], window, b.scalar_like(n[0], -Clamp::kNoBound));
  return b.add(Reduce{Reduce::Max, {3, 4}}, {b.binary(Add, windows, n[1])});
}

}  // namespace

Rows indexing_rows() {
  const std::string policy = "; bad_indices_policy: string = ''", align = "; align: string = 'RIGHT_LEFT'";
  const std::string update = "tensor: T, indices: Tindices, updates: T -> output: T" + policy;
  const std::string segmented =
      "data: T, segment_ids: Tindices, num_segments: Tnumsegments -> output: T; Tnumsegments: type = int32";
  const std::string stitch = "indices: N * int32, data: N * T -> merged: T";
  const std::string diag = "diagonal: T, k: int32, num_rows: int32, num_cols: int32, padding_value: T -> output: T";
  const std::string diag_part = "input: T, k: int32, padding_value: T -> diagonal: T";
  const std::string set_diag = "input: T, diagonal: T, k: int32 -> output: T";
  const std::string sliding = "; strides: list(int); rates: list(int); padding: string";
  return {
      {"ScatterNd", "indices: Tindices, updates: T, shape: Tindices -> output: T" + policy, read_scatter_nd},
      {"TensorScatterUpdate", update, scatter(ScatterNd::Replace, kAny)},
      {"TensorScatterAdd", update, scatter(ScatterNd::Sum, kNumbers)},
      {"TensorScatterSub", update, scatter_reader(ScatterNd::Sum, /*subtracts=*/true)},
      {"TensorScatterMax", update, scatter(ScatterNd::Max, kNumbers)},
      {"TensorScatterMin", update, scatter(ScatterNd::Min, kNumbers)},
      {"UnsortedSegmentSum", segmented, segments(ScatterNd::Sum)},
      {"UnsortedSegmentProd", segmented, segments(ScatterNd::Product), {write_segment_product}},
      {"UnsortedSegmentMax", segmented, segments(ScatterNd::Max)},
      {"UnsortedSegmentMin", segmented, segments(ScatterNd::Min)},
      {"TensorStridedSliceUpdate",
       std::string("input: T, begin: Index, end: Index, strides: Index, value: T -> output: T") + kSliceMasks,
       read_slice_update},
      {"SparseToDense",
       "sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, default_value: T -> dense: T; "
       "validate_indices: bool = true",
       read_sparse_to_dense},
      {"InvertPermutation", "x: T -> y: T; T: type = int32", read_invert_permutation},
      {"DynamicPartition", "data: T, partitions: int32 -> outputs: num_partitions * T", read_partition},
      {"DynamicStitch", stitch, read_stitch},
      {"ParallelDynamicStitch", stitch, read_stitch},
      {"ReverseSequence",
       "input: T, seq_lengths: Tlen -> output: T; seq_dim: int; batch_dim: int = 0; Tlen: type = int64",
       read_reverse_sequence},
      {"Roll", "input: T, shift: Tshift, axis: Taxis -> output: T", read_roll},

      {"MatrixBandPart", "input: T, num_lower: Tindex, num_upper: Tindex -> band: T; Tindex: type = int64",
       read_band_part},
      {"MatrixDiag", "diagonal: T -> output: T", read_matrix_diag},
      {"MatrixDiagV2", diag, read_matrix_diag},
      {"MatrixDiagV3", diag + align, read_matrix_diag},
      {"MatrixDiagPart", "input: T -> diagonal: T", read_matrix_diag_part},
      {"MatrixDiagPartV2", diag_part, read_matrix_diag_part},
      {"MatrixDiagPartV3", diag_part + align, read_matrix_diag_part},
      {"MatrixSetDiag", "input: T, diagonal: T -> output: T", read_matrix_set_diag},
      {"MatrixSetDiagV2", set_diag, read_matrix_set_diag},
      {"MatrixSetDiagV3", set_diag + align, read_matrix_set_diag},
      {"Diag", "diagonal: T -> output: T", read_diag},
      {"DiagPart", "input: T -> diagonal: T", read_diag_part},

      {"ExtractImagePatches", "images: T -> patches: T; ksizes: list(int)" + sliding, read_patches},
      {"Dilation2D", "input: T, filter: T -> output: T" + sliding, read_dilation},
  };
}

}  // namespace nnferry::tensorflow

// Sorted segments, counts, and sparse and ragged tensors.
#include "formats/tensorflow/operators.h"
#include "formats/variables.h"
#include "ops/sparse.h"

namespace nnferry::tensorflow {
namespace {

enum class Combiner { Sum, Prod, Max, Min, Mean, SqrtN };

ValueId as_int32(Import& n, size_t input) { return cast(n.b, n[input], {DataType::Int32}); }

/// The ids are the input `first`, and the number of segments may follow them.
ValueId combine(Import& n, Combiner how, ValueId data, size_t first) {
  Builder& b = n.b;
  require(b.type(n[first]).rank() == 1 && b.type(data).rank() > 0, "ids {} do not fit {}", b.type(n[first]).dims,
          b.type(data).dims);
  const ValueId ids = as_int32(n, first);
  const ValueId count = n.optional_input(first + 1) != kNone ? n[first + 1] : segment_count(b, ids);
  switch (how) {
    case Combiner::Sum: return reduce_segments(b, ScatterNd::Sum, data, ids, count);
    case Combiner::Prod: return reduce_segments(b, ScatterNd::Product, data, ids, count);
    case Combiner::Max: return extremes_of_segments(b, ScatterNd::Max, data, ids, count);
    case Combiner::Min: return extremes_of_segments(b, ScatterNd::Min, data, ids, count);
    default: return average_segments(b, data, ids, count, how == Combiner::SqrtN);
  }
}

Reader segments(Combiner how) {
  return [=](Import& n) { return ValueIds{combine(n, how, n[0], 1)}; };
}

Reader picked_segments(Combiner how) {
  return [=](Import& n) {
    n.ignore("sparse_gradient");
    return ValueIds{combine(n, how, n.b.add(Gather{}, {n[0], n[1]}), 2)};
  };
}

/// The inputs from `first` on are values, the number of bins, and weights, which are all 1 if there are none.
ValueId bincount(Import& n, size_t first, ValueId rows, ValueId height) {
  Builder& b = n.b;
  const bool is_binary = n.has("binary_output") && n.get<bool>("binary_output");
  const ValueId given = n[first + 2];
  const ValueId weights = is_binary || element_count(b.type(given).dims) == 0 ? b.scalar_like(given, 1) : given;
  const ValueId counts = count_into_bins(b, n[first], weights, n[first + 1], rows, height);
  return is_binary ? with_number(b, Binary::Min, counts, 1) : counts;
}

ValueId read_bincount(Import& n) { return bincount(n, 0, kNone, kNone); }

ValueId read_dense_bincount(Import& n) {
  const int rank = n.b.type(n[0]).rank();
  require(rank <= 2, "it counts in a vector or a matrix, not in {}", n.b.type(n[0]).dims);
  return rank < 2 ? read_bincount(n) : bincount(n, 0, positions_along(n.b, n[0], 0), size_of(n.b, n[0], 0));
}

ValueId read_ragged_bincount(Import& n) {
  return bincount(n, 1, rows_from_splits(n.b, as_int32(n, 0)), with_number(n.b, Binary::Sub, size_of(n.b, n[0], 0), 1));
}

ValueIds read_reshape(Import& n) {
  const auto count = [&](ValueId shape) { return n.b.add(Reduce{Reduce::Product, {0}}, {shape}); };
  ValueIds results = reshape_sparse(n.b, n[0], n[1], n[2]);
  n.variables.expect(n.b.binary(Binary::Equal, count(n[1]), count(results[1])),
                     "the new shape has another number of elements");
  return results;
}

ValueIds read_fill_empty_rows(Import& n) { return fill_empty_rows(n.b, n[0], n[1], n[2], n[3]); }

ValueId read_matmul(Import& n) {
  Builder& b = n.b;
  const int row_axis = n.get<bool>("adjoint_a") ? 1 : 0;
  const auto coordinates = [&](int axis) { return b.add(Gather{1}, {n[0], b.constant(Tensor::scalar(axis))}); };
  const ValueId right = transpose(b, n[3], n.get<bool>("adjoint_b") ? Ints{1, 0} : Ints{0, 1});
  const ValueId terms =
      b.binary(Binary::Mul, b.add(Gather{}, {right, coordinates(1 - row_axis)}), unsqueeze(b, n[1], 1));
  return reduce_segments(b, ScatterNd::Sum, terms, coordinates(row_axis), entry(b, n[2], row_axis));
}

ValueId read_ragged_to_dense(Import& n) {
  constexpr size_t kFirstPartition = 3;
  const auto& kinds = n.get<std::vector<std::string>>("row_partition_types");
  require(kinds.size() + kFirstPartition == n.inputs().size(), "it names {} kinds of partition", kinds.size());
  ValueIds splits;
  ValueId count = kNone;  // of the rows that the next partition divides
  for (size_t i = 0; i < kinds.size(); ++i) {
    const ValueId partition = as_int32(n, kFirstPartition + i);
    if (kinds[i] == "FIRST_DIM_SIZE" && i == 0) {
      count = partition;
    } else if (kinds[i] == "ROW_SPLITS") {
      splits.push_back(partition);
      count = slice_axis(n.b, partition, 0, -1, Slice::kFar);
    } else if (kinds[i] == "VALUE_ROWIDS" && count != kNone) {
      splits.push_back(splits_from_rows(n.b, partition, count));
      count = size_of(n.b, partition, 0);
    } else {
      refuse("a partition by {} is not supported here", kinds[i]);
    }
  }
  return ragged_to_dense(n.b, splits, n[1], n[0], n[2]);
}

ValueIds read_ragged_to_sparse(Import& n) {
  ValueIds splits;
  for (size_t i = 0; i + 1 < n.inputs().size(); ++i) splits.push_back(as_int32(n, i));
  return ragged_to_sparse(n.b, splits, n.inputs().back());
}

}  // namespace

Rows sparse_rows() {
  using enum Combiner;
  const std::string sorted = "data: T, segment_ids: Tindices -> output: T";
  const std::string picking = "data: T, indices: Tidx, segment_ids: Tsegmentids";
  const std::string picked =
      " -> output: T; Tidx: type = int32; Tsegmentids: type = int32; sparse_gradient: bool = false";
  const std::string counted = picking + ", num_segments: Tnumsegments" + picked + "; Tnumsegments: type = int32";
  const std::string bins = "size: Tidx, weights: T -> output: T; binary_output: bool = false";
  return {
      {"SegmentSum", sorted, segments(Sum)},
      {"SegmentProd", sorted, segments(Prod)},
      {"SegmentMax", sorted, segments(Max)},
      {"SegmentMin", sorted, segments(Min)},
      {"SegmentMean", sorted, segments(Mean)},
      {"SparseSegmentSum", picking + picked, picked_segments(Sum)},
      {"SparseSegmentMean", picking + picked, picked_segments(Mean)},
      {"SparseSegmentSqrtN", picking + picked, picked_segments(SqrtN)},
      {"SparseSegmentSumWithNumSegments", counted, picked_segments(Sum)},
      {"SparseSegmentMeanWithNumSegments", counted, picked_segments(Mean)},
      {"SparseSegmentSqrtNWithNumSegments", counted, picked_segments(SqrtN)},

      {"Bincount", "arr: int32, size: int32, weights: T -> bins: T", read_bincount},
      {"DenseBincount", "input: Tidx, " + bins, read_dense_bincount},
      {"RaggedBincount", "splits: int64, values: Tidx, " + bins, read_ragged_bincount},

      {"SparseReshape",
       "input_indices: int64, input_shape: int64, new_shape: int64 -> output_indices: int64, output_shape: int64",
       read_reshape},
      {"SparseFillEmptyRows",
       "indices: int64, values: T, dense_shape: int64, default_value: T -> output_indices: int64, output_values: T, "
       "empty_row_indicator: bool, reverse_index_map: int64",
       read_fill_empty_rows},
      {"SparseTensorDenseMatMul",
       "a_indices: Tindices, a_values: T, a_shape: int64, b: T -> product: T; Tindices: type = int64; "
       "adjoint_a: bool = false; adjoint_b: bool = false",
       read_matmul},
      {"RaggedTensorToTensor",
       "shape: Tshape, values: T, default_value: T, row_partition_tensors: num_row_partition_tensors * Tindex -> "
       "result: T; row_partition_types: list(string)",
       read_ragged_to_dense},
      {"RaggedTensorToSparse",
       "rt_nested_splits: RAGGED_RANK * Tsplits, rt_dense_values: T -> sparse_indices: int64, sparse_values: T, "
       "sparse_dense_shape: int64; Tsplits: type = int64",
       read_ragged_to_sparse},
  };
}

}  // namespace nnferry::tensorflow

"""Sorted segments, counts, and sparse and ragged tensors."""

import numpy as np
import pytest
import tensorflow as tf
from harness import call, freeze, nnferry, sample
from text_harness import check_text, words

IDS = np.array([1, 1, 1, 3, 4, 4], np.int32)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_sorted_segments(rng, dtype):
    def build(x, ids):
        return [call(f"Segment{how}", x, ids) for how in ("Sum", "Prod", "Max", "Min", "Mean")]

    check_text(build, sample(rng, 6, 3, dtype=dtype), IDS, also=[[sample(rng, 1, 2, dtype=dtype), IDS[:1]]])


def test_an_infinite_extreme_is_kept():
    x = np.array([-np.inf, np.inf], np.float32)
    check_text(lambda x, ids: [tf.math.segment_max(x, ids), tf.math.segment_min(x, ids)], x, np.array([0, 2]))


def test_segments_of_picked_rows(rng):
    def build(x, rows, ids):
        hows = ("Sum", "Mean", "SqrtN")
        return [call(f"SparseSegment{how}", x, rows, ids) for how in hows] + [
            call(f"SparseSegment{how}WithNumSegments", x, rows, ids, 7) for how in hows
        ]

    check_text(build, sample(rng, 4, 3), np.array([3, 0, 0, 2, 1, 3]), IDS)


def test_counts(rng):
    def build(x, weights):
        none = np.zeros(0, np.float32)
        ragged = tf.RaggedTensor.from_row_splits(tf.reshape(x, [-1]), np.array([0, 0, 5, 5, 12]), validate=False)
        return [
            call("Bincount", x, 6, weights),
            call("Bincount", x, 20, none.astype(np.int32)),
            call("DenseBincount", x[0], 6, none),
            call("DenseBincount", x, 6, weights),
            call("DenseBincount", tf.cast(x, tf.int64), np.int64(8), none, binary_output=True),
            call("RaggedBincount", ragged.row_splits, ragged.values, 7, none),
        ]

    check_text(build, rng.integers(0, 9, (3, 4)).astype(np.int32), sample(rng, 3, 4))


def test_reshape(rng):
    def build(x):
        positions, shape = tf.where(x > 0), tf.shape(x, tf.int64)
        return [list(call("SparseReshape", positions, shape, np.array(new))) for new in ([-1], [2, -1], [2, -1, 3, 2])]

    check_text(build, sample(rng, 2, 3, 4), also=[[sample(rng, 6, 1, 2)]])


def test_reshape_to_another_count_fails():
    model = freeze(lambda shape: list(call("SparseReshape", np.int64([[1, 2]]), shape, [2, 2])), [np.int64([2, 3])])
    np.save("shape.npy", np.int64([2, 3]))
    assert "another number of elements" in nnferry("run", model.write(), "shape.npy", status=2)


def test_filling_empty_rows(rng):
    def build(positions, values):
        positions = tf.reshape(positions, [-1, 2])
        return list(call("SparseFillEmptyRows", positions, values, np.array([6, 9]), np.float32(7)))

    unordered = np.array([4, 1, 1, 8, 4, 0, 1, 2, 2, 2])
    check_text(build, unordered, sample(rng, 5), also=[[np.array([0, 3]), sample(rng, 1)]])


@pytest.mark.parametrize("combiner", ["sum", "mean", "sqrtn"])
def test_embedding_of_sparse_ids(rng, combiner):
    table = sample(rng, 10, 4)

    def build(x):
        return tf.nn.safe_embedding_lookup_sparse(tf.constant(table), tf.sparse.from_dense(x), combiner=combiner)

    check_text(build, np.array([[1, 0, 9], [0, 0, 0], [3, 3, 0]]), also=[[np.zeros((2, 2), np.int64)]])


def test_product_with_a_dense_matrix(rng):
    def build(a, b):
        sparse = tf.sparse.from_dense(tf.nn.relu(a))
        return [tf.sparse.sparse_dense_matmul(sparse, b, flip, flip) for flip in (False, True)]

    check_text(build, sample(rng, 3, 4), sample(rng, 4, 3))


def test_ragged_tensors(rng):
    def build(x):
        inner = tf.RaggedTensor.from_row_splits(x, np.array([0, 2, 2, 3, 7]), validate=False)
        nested = tf.RaggedTensor.from_value_rowids(inner, np.array([0, 2, 2, 2]), 4, validate=False)
        pairs = inner.with_values(tf.stack([x, -x], 1))
        sparse = nested.to_sparse()
        shaped = [nested.to_tensor(9.0, shape=shape) for shape in (None, [3, 2, 5], [6, None, 1])]
        return [*shaped, inner.to_tensor(), pairs.to_tensor([1.0, 2.0]), sparse.indices, sparse.dense_shape]

    check_text(build, sample(rng, 7))


def test_ragged_strings():
    def build(x):
        return tf.strings.ngrams(tf.strings.split(x), 2).to_tensor("-")

    check_text(build, words("a b c", "", "d", "e f"), also=[[words("")]], targets=("pb",))

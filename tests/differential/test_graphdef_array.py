"""The operators of GraphDefs that move or pick elements, on seeded random cases."""

import numpy as np
import pytest
import tensorflow as tf
from harness import call, check, random_shape, sample

cases = pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64, np.uint8])


def any_axis(rng, rank):
    return int(rng.integers(-rank, rank))


@cases
def test_reshaping(rng, dtype):
    x = sample(rng, 1, *random_shape(rng, 1, 2), 1, 2, dtype=dtype)

    def build(x):
        return [
            tf.reshape(x, [2, -1]),
            tf.reshape(x, tf.constant([-1], tf.int64)),
            tf.reshape(x[:1, :1, :1, :1][..., :1], []),
            tf.squeeze(x),
            tf.squeeze(x, [0, -2]),
            tf.expand_dims(x, any_axis(rng, x.ndim + 1)),
            tf.transpose(x, rng.permutation(x.ndim)),
            tf.reverse(x, [-1, 1]),
            tf.ensure_shape(x, [None, *x.shape[1:]]),
            *tf.identity_n([x, x[0]]),
        ]

    check(build, x)


@cases
def test_padding(rng, dtype):
    x = sample(rng, *np.add(random_shape(rng), 2), dtype=dtype)
    amounts = rng.integers(0, 3, (x.ndim, 2))

    def build(x):
        mirrored = [call("MirrorPad", x, amounts, mode=mode) for mode in ("REFLECT", "SYMMETRIC")]
        return [call("Pad", x, amounts), call("PadV2", x, amounts.astype(np.int32), dtype(5)), *mirrored]

    check(build, x)


@cases
def test_joining(rng, dtype):
    a, b = sample(rng, 2, *random_shape(rng), dtype=dtype)
    axis = any_axis(rng, a.ndim)

    def build(a, b):
        joined = tf.concat([a, b, a], axis)
        return [joined, call("Concat", axis % a.ndim, [joined, b]), tf.stack([a, b, b], any_axis(rng, a.ndim + 1))]

    check(build, a, b)


@cases
def test_parting(rng, dtype):
    shape = random_shape(rng)
    axis = any_axis(rng, len(shape))
    shape[axis] = 6

    def build(x):
        return [tf.split(x, 3, axis), tf.split(x, [1, -1, 2], axis), tf.unstack(x, axis=any_axis(rng, x.ndim))]

    check(build, sample(rng, *shape, dtype=dtype))


@cases
def test_slice(rng, dtype):
    x = sample(rng, *random_shape(rng), dtype=dtype)
    begin = rng.integers(0, x.shape)
    size = np.where(rng.random(x.ndim) < 0.3, -1, rng.integers(1, x.shape - begin + 1))
    check(lambda x: [tf.slice(x, begin, size), tf.slice(x, begin.astype(np.int32), size.astype(np.int32))], x)


def random_index(rng, shape):
    """Anything that NumPy takes, short of arrays, and whose result is not empty."""

    def entry(size):
        if rng.random() < 0.25:
            return int(rng.integers(-size, size))
        start, stop = (None if rng.random() < 0.4 else int(rng.integers(-size - 2, size + 3)) for _ in range(2))
        part = slice(start, stop, int(rng.choice([1, 1, 2, 3, -1, -2])))
        return part if range(size)[part] else entry(size)

    index = [entry(size) for size in shape]
    first, last = sorted(rng.integers(0, len(shape) + 1, 2))
    index = [*index[:first], ..., *index[last:]] if rng.random() < 0.5 else index[:last]
    if rng.random() < 0.4 or not index:
        index.insert(rng.integers(len(index) + 1), None)
    return tuple(index)


@cases
@pytest.mark.parametrize("open_sizes", [False, True])
def test_strided_slice(rng, dtype, open_sizes):
    x = sample(rng, *np.add(random_shape(rng, 2), 1), dtype=dtype)
    indices = [random_index(rng, x.shape) for _ in range(25)]
    check(lambda x: [x[index] for index in indices], x, shapes=[[None] * x.ndim] if open_sizes else None)


def test_slices_at_fed_positions(rng):
    def build(x, at):
        return [x[at[0]], x[at[0] : at[1], ::2], tf.slice(x, at, [2, -1])]

    x = sample(rng, 5, 6)
    check(build, x, np.int32([1, 3]), also=[(x, np.int32([0, 5]))])


def test_scalars():
    def build(x):
        nothing = np.zeros(0, np.int32)
        return [tf.slice(x, nothing, nothing) + 1, x[None], tf.stack([x, x]), tf.reduce_sum(x), tf.size(x), tf.shape(x)]

    check(build, np.float32(2))


def test_empty_tensors(rng):
    check(lambda x: [x[2:1], tf.concat([x[:0], x], 0), tf.reduce_sum(x[:, 3:], 1)], sample(rng, 4, 3))


@cases
def test_gather(rng, dtype):
    def build(x, indices, pairs):
        return [
            call("Gather", x, indices),
            tf.gather(x, indices, axis=any_axis(rng, 3)),
            tf.gather(x, 2, axis=-1),
            tf.gather(x, indices, axis=2, batch_dims=1),
            tf.gather_nd(x, pairs),
        ]

    check(build, sample(rng, 3, 4, 5, dtype=dtype), rng.integers(0, 3, (3, 2), np.int32), rng.integers(0, 3, (4, 2)))


@pytest.mark.parametrize("axis", [-1, 0, 1])
def test_one_hot(rng, axis):
    check(lambda indices: tf.one_hot(indices, 5, 2.0, -1.0, axis), rng.integers(-1, 7, (3, 4), np.int32))


@cases
def test_depth_moves(rng, dtype):
    block = int(rng.integers(2, 4))
    x = sample(rng, 2, 2 * block, 3 * block, 2 * block * block, dtype=dtype)
    check(lambda x: [tf.nn.depth_to_space(x, block), tf.nn.space_to_depth(x, block)], x)


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("seed", range(2))
def test_batch_moves(rng, rank, seed):
    block, amounts = rng.integers(2, 4, rank), rng.integers(0, 3, (rank, 2))
    x = sample(rng, 2, *(3 * block - amounts.sum(1)), 3)

    def build(x):
        batched = tf.space_to_batch(x, block, amounts)
        return [batched, tf.batch_to_space(batched, block, amounts[:, ::-1])]

    check(build, x)


def test_batch_moves_of_early_graphs(rng):
    def build(x):
        batched = call("SpaceToBatch", x, [[1, 0], [2, 2]], block_size=2)
        return [batched, call("BatchToSpace", batched, [[0, 1], [1, 0]], block_size=2)]

    check(build, sample(rng, 1, 5, 4, 3))


@pytest.mark.parametrize("open_sizes", [False, True])
def test_shapes_and_what_is_made_from_them(rng, open_sizes):
    def build(x, value):
        shape = call("Shape", x)
        return [
            shape,
            call("Shape", x, out_type=tf.int64),
            call("ShapeN", [x, x[0]]),
            call("Size", x),
            call("Rank", x),
            call("Fill", shape[1:], value),
            call("ZerosLike", x),
            tf.range(1, shape[2] * 2, 2),
            tf.range(1.0, -1.0, -0.3) * value,
            tf.tile(x, [2, 1, 3]),
            tf.tile(x[:1], [shape[0], 1, 1]),
            tf.broadcast_to(x[:, :1], tf.concat([[2], shape], 0)),
        ]

    shapes, also = ([[None] * 3, []], [(sample(rng, 3, 1, 6), np.float32(-1))]) if open_sizes else (None, [])
    check(build, sample(rng, 2, 3, 4), np.float32(1.5), shapes=shapes, also=also)

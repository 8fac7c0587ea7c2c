"""Operators that index, sort, search and accumulate, from TensorFlow to every format, and from TensorFlow's own
conversion to TFLite."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness import (
    assert_close,
    call,
    check,
    convert,
    freeze,
    inspect,
    named,
    nnferry,
    run_litert,
    run_nnferry,
    run_onnxruntime,
    run_tensorflow,
    sample,
)
from tflite_models import Model

INT = np.int32


def ints(*values, dtype=INT):
    return np.array(values, dtype)


def open_shapes(inputs):
    return [[None] * value.ndim for value in inputs]


def test_scatters_combine_repeated_indices(rng):
    def build(table, at, updates):
        names = ["Update", "Add", "Sub", "Max", "Min"]
        return [call(f"TensorScatter{name}", table, at, updates) for name in names] + [
            tf.scatter_nd(at, updates, tf.shape(table))
        ]

    at, table = ints([[0, 1], [2, 3]], [[0, 1], [1, 0]]), sample(rng, 3, 4, 2)
    table[2, 0] = [np.inf, -np.inf]
    nothing = [table, at[:0], sample(rng, 0, 2, 2)]
    check(build, table, at, sample(rng, 2, 2, 2), shapes=[[None, 4, 2], [None, 2, 2], [None, 2, 2]], also=[nothing])


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, bool])
def test_replacing_takes_any_type(rng, dtype):
    at = ints([3], [1], dtype=np.int64)
    check(tf.tensor_scatter_nd_update, sample(rng, 5, 3, dtype=dtype), at, sample(rng, 2, 3, dtype=dtype))


def test_replacing_at_constant_places_is_one_look_up(rng):
    operators = check(lambda x, y: tf.tensor_scatter_nd_update(x, [[3], [1]], y), sample(rng, 5, 3), sample(rng, 2, 3))
    assert operators == {"CONCATENATION": 1, "GATHER": 1}


def test_unsorted_segments_drop_negative_ids(rng):
    def build(data, ids):
        return [call(f"UnsortedSegment{name}", data, ids, 4) for name in ["Sum", "Prod"]]

    def extremes(data, ids):
        return [call(f"UnsortedSegment{name}", data, ids, 4) for name in ["Max", "Min"]]

    ids = ints([0, 2, -1], [2, 0, 3])
    check(build, sample(rng, 2, 3, 2), ids)
    check(extremes, sample(rng, 2, 3, 2), ids, tolerance=0)
    check(extremes, sample(rng, 2, 3, dtype=INT), ids)


def test_other_ways_to_place_elements(rng):
    def build(x, y, order, parts):
        pieces = tf.dynamic_partition(x, parts, 3)
        return [
            call("TensorStridedSliceUpdate", x, [1, 0], [3, 0], [1, -2], y, begin_mask=2, end_mask=2),
            call("SparseToDense", order[:2], [6], y[0], 7.0, validate_indices=False),
            tf.math.invert_permutation(order),
            tf.dynamic_stitch([order, parts], [x, -x]),
            *pieces,
        ]

    check(build, sample(rng, 4, 3), sample(rng, 2, 2), ints(2, 0, 3, 1), ints(2, 0, 0, 2))


@pytest.mark.parametrize("is_open", [False, True])
def test_picking_by_a_pattern(rng, is_open):
    def build(x, lengths, shift):
        return [
            tf.reverse_sequence(x, lengths, seq_axis=2, batch_axis=1),
            tf.reverse_sequence(x, lengths, seq_axis=0, batch_axis=1),
            tf.roll(x, [shift, -7], [0, -1]),
            tf.gather(x, tf.argsort(x[:, 0]), axis=2, batch_dims=1),
            tf.one_hot(lengths - 1, 3, axis=0),
        ]

    inputs = [sample(rng, 4, 3, 5), ints(4, 0, 2), INT(6)]
    check(build, *inputs, shapes=open_shapes(inputs) if is_open else None)


@pytest.mark.parametrize("is_open", [False, True])
def test_diagonals_and_bands(rng, is_open):
    def build(x, v):
        return [
            *(tf.linalg.band_part(x, *widths) for widths in [(-1, 0), (1, 2)]),
            *(tf.linalg.diag_part(x, k=k) for k in [0, 3, -1]),
            *(tf.linalg.diag(v, k=k, padding_value=2) for k in [0, 2, -1]),
            *(tf.linalg.set_diag(x, v, k=k) for k in [0, 1]),
            tf.linalg.diag(v, k=-1, num_cols=6),
            tf.linalg.tensor_diag_part(tf.linalg.tensor_diag(v)),
        ]

    inputs = [sample(rng, 2, 3, 5), sample(rng, 2, 3)]
    check(build, *inputs, shapes=open_shapes(inputs) if is_open else None)


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_patches(rng, padding):
    weights = sample(rng, 2, 3, 2)

    def build(x):
        return [
            tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 3, 1], [1, 1, 2, 1], padding),
            call("Dilation2D", x, weights, strides=[1, 2, 1, 1], rates=[1, 2, 1, 1], padding=padding),
        ]

    check(build, sample(rng, 2, 7, 8, 2), shapes=[[None, None, None, 2]], also=[[sample(rng, 1, 4, 6, 2)]])


@pytest.mark.parametrize("dtype", [np.float32, INT, np.int64, np.uint8])
def test_top_k_keeps_ties_in_order(rng, dtype):
    x = sample(rng, 3, 40, dtype=np.uint8).astype(dtype)
    check(lambda x, k: [*tf.math.top_k(x, k), *tf.math.top_k(x, 40)], x, INT(7), also=[[x, INT(1)]])


def test_searching(rng):
    def build(x, targets):
        ordered = tf.sort(x)
        return [
            *(tf.searchsorted(ordered, x + 1, side) for side in ["left", "right"]),
            *(call("NthElement", x, 2, reverse=reverse) for reverse in [False, True]),
            call("Bucketize", x, boundaries=[-3, 0, 0, 2.5, 4]),
            tf.math.in_top_k(targets, x, 5),
        ]

    check(build, sample(rng, 4, 11, dtype=INT).astype(np.float32), ints(3, 11, 0, -1))


def test_results_whose_size_depends_on_the_data(rng):
    def build(x, y):
        flat = tf.reshape(x, [-1])
        return [
            tf.where(x),
            tf.boolean_mask(x, x[:, 0] > 0) * 2,
            *tf.unique_with_counts(flat, tf.int64),
            *call("ListDiff", flat, y),
        ]

    y = ints(3, 0, 3, -2)
    check(build, sample(rng, 6, 4, dtype=INT), y, also=[[np.zeros((6, 4), INT), y]])


def test_distinct_columns(rng):
    check(lambda x: call("UniqueV2", x, [1]), sample(rng, 2, 9, dtype=bool).astype(np.float32), refusal="UNIQUE takes")


@pytest.mark.parametrize("dtype", [np.float32, INT])
def test_running_totals(rng, dtype):
    def build(x):
        forms = [(0, False, False), (1, True, False), (-1, False, True), (1, True, True)]
        return [total(x, *form) for total in [tf.cumsum, tf.math.cumprod] for form in forms]

    check(build, sample(rng, 2, 5, 3, dtype=dtype))


EQUATIONS = [
    ("abc,cde->abde", [2, 3, 4], [4, 2, 5]),
    ("aecd,abcd->acbe", [2, 3, 4, 5], [2, 6, 4, 5]),
    ("abcd,cde->abe", [2, 3, 4, 5], [4, 5, 2]),
    ("...ij,...jk->...ki", [2, 1, 3, 4], [5, 4, 2]),
    ("i,j->ji", [3], [4]),
    ("ij,ij->", [3, 4], [3, 4]),
    ("bij,bk->b", [2, 3, 4], [2, 5]),
    ("iji->j", [3, 4, 3]),
    (",ab->ba", [], [2, 3]),
]


@pytest.mark.parametrize("case", EQUATIONS, ids=lambda case: case[0])
def test_einsum(rng, case):
    inputs = [sample(rng, *shape) for shape in case[1:]]
    for shapes in [None, open_shapes(inputs)]:
        check(lambda *operands: call("Einsum", list(operands), case[0]), *inputs, shapes=shapes)


def test_functions_keep_their_relative_precision(rng):
    """Each result is divided by what it should be, so that the small ones count as much as the large."""
    sizes = np.float32(10) ** np.linspace(-12, 0, 200, dtype=np.float32)
    around_zero = np.concatenate([sizes, -sizes])
    domains = {
        **dict.fromkeys(["Asin", "Acos", "Atanh", "Log1p", "Tan"], around_zero * 0.99),
        **dict.fromkeys(["Sinh", "Cosh", "Expm1", "Erf"], around_zero * 30),
        **dict.fromkeys(["Atan", "Asinh"], np.concatenate([around_zero, 1e12 / around_zero])),
        "Erfc": around_zero * 4,
        "Acosh": np.concatenate([1.001 + sizes, 1e12 / sizes]),
    }

    def build(*inputs):
        exact = [call(name, x.astype(np.float64)) for name, x in domains.items()]
        with tf.compat.v1.Session() as session:
            exact = session.run(exact)
        return [call(name, x) / np.float32(y) for name, x, y in zip(domains, inputs, exact, strict=True)]

    check(build, *domains.values())


def test_atan2_in_every_quadrant():
    values = np.float32([0, -0.0, 1, -2, 1e-30, np.inf, -np.inf])
    check(tf.atan2, values[:, None], values)


def test_small_formulas(rng):
    def build(x, y, shape):
        return [
            *(call(name, tf.nn.relu(x), tf.abs(y)) for name in ["Xdivy", "Xlogy", "Xlog1py"]),
            tf.linalg.cross(x, y),
            tf.nn.l2_loss(x),
            tf.math.reduce_euclidean_norm(x, 1),
            call("ApproximateEqual", x, y, tolerance=0.5),
            call("LinSpace", x[0, 0], y[0, 0], 7),
            tf.broadcast_dynamic_shape(shape, [5, 1, 3]),
        ]

    check(build, sample(rng, 4, 3), sample(rng, 4, 3), ints(2, 1))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, INT, np.uint32])
def test_bits(rng, dtype):
    def build(x, y, bits):
        logic = [call(name, x, y) for name in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]]
        return [*logic, call("Invert", x), call("LeftShift", x, bits), call("RightShift", x, bits)]

    limits = np.iinfo(dtype)
    x, y = rng.integers(limits.min, limits.max, (2, 3, 40), dtype, endpoint=True)
    check(build, x, y, np.arange(40).astype(dtype))


def test_bitcast(rng):
    x = sample(rng, 3, 2)
    model = freeze(lambda x: [tf.bitcast(x, dtype) for dtype in [tf.uint8, tf.int32, tf.int64]], [x])
    path, feeds = model.write(), named([x])
    written = tf.compat.v1.GraphDef.FromString(convert(path, target="converted.pb").read_bytes())
    for got in (
        run_nnferry(path, feeds),
        run_litert(convert(path), feeds),
        run_tensorflow(written, feeds, model.outputs),
    ):
        assert_close(got, model.run(feeds))
    assert "Bitcast: ONNX has no operator" in nnferry("convert", path, "converted.onnx", status=3)


def test_a_negative_index_is_an_error_as_in_tensorflow(rng):
    path = freeze(tf.gather, [sample(rng, 3), ints(0)]).write()
    np.savez("inputs.npz", x0=sample(rng, 3), x1=ints(-1))
    assert "the index -1 is outside" in nnferry("run", path, "inputs.npz", status=2)
    assert inspect(convert(path, target="converted.pb"))["operators"].keys() <= {
        "Const",
        "GatherV2",
        "Placeholder",
        "Identity",
    }


def test_random_numbers_have_their_distribution():
    def build(logits):
        shape = [tf.shape(logits)[0], 20000]
        return [tf.random.uniform(shape, seed=1), tf.random.normal(shape, seed=2), tf.random.categorical(logits, 20000)]

    feeds = named([np.log(np.float32([[0.1, 0.6, 0.3]]))])
    model = freeze(build, feeds.values(), [[None, 3]])
    path = model.write()
    written = tf.compat.v1.GraphDef.FromString(convert(path, target="converted.pb").read_bytes())
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(path), list(feeds), model.outputs)
    Path("theirs.tflite").write_bytes(converter.convert())
    assert "MULTINOMIAL" in inspect("theirs.tflite")["operators"]
    for got in [
        run_nnferry(path, feeds),
        run_nnferry("theirs.tflite", feeds),
        run_nnferry(convert(path), feeds),
        run_litert("converted.tflite", feeds),
        run_onnxruntime(convert(path, target="converted.onnx"), feeds),
        run_nnferry("converted.onnx", feeds),
        run_tensorflow(written, feeds, model.outputs),
    ]:
        uniform, normal, classes = got["y0"], got["y1"], got["y2"]
        assert uniform.min() >= 0 and uniform.max() < 1
        moments = [uniform.mean(), uniform.var(), normal.mean(), normal.var(), *np.bincount(classes[0]) / 20000]
        np.testing.assert_allclose(moments, [0.5, 1 / 12, 0, 1, 0.1, 0.6, 0.3], atol=0.04)


def test_what_tensorflow_converts_to_tflite(rng):
    from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice

    def build(x, at):
        bits = tf.bitcast(x, tf.int32)
        return [
            *tf.math.top_k(tf.round(x), 3),
            *tf.unique(at),
            tf.where(x > 0),
            tf.scatter_nd(at[:, None], x, [5, 4]),
            *(call(f"UnsortedSegment{name}", bits // 2**26, at - 1, 4) for name in ["Sum", "Prod", "Max", "Min"]),
            call("SparseToDense", at[1:], [5], x[0, :2], 1.0, validate_indices=False),
            dynamic_update_slice(x, x[:2, :1] + 1, at[:2]),
            tf.one_hot(at, 4, axis=0),
            tf.reverse_sequence(x, at, 1, 0),
            call("MatrixDiag", x),
            call("MatrixSetDiag", x, x[:, 0]),
            tf.cumsum(x, 1, exclusive=True, reverse=True),
            tf.atan2(x, x[::-1]),
            call("Bucketize", x, boundaries=[-1, 0, 0.5]),
            tf.bitwise.bitwise_xor(bits, bits[0]),
            tf.bitwise.right_shift(bits, at[:, None] * 20),
            tf.broadcast_dynamic_shape(at, at[2:]),
        ]

    inputs = [sample(rng, 3, 4), ints(3, 1, 3)]
    specs = [tf.TensorSpec(value.shape, value.dtype, name) for name, value in named(inputs).items()]
    function = tf.function(build, autograph=False).get_concrete_function(*specs)
    path = Path("model.tflite")
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([function]).convert())
    assert {"DYNAMIC_UPDATE_SLICE", "BUCKETIZE", "MATRIX_SET_DIAG", "ONE_HOT"} <= inspect(path)["operators"].keys()
    wanted = run_litert(path, named(inputs))
    assert_close(run_nnferry(path, named(inputs)), wanted)
    assert_close(run_litert(convert(path), named(inputs)), wanted)


@pytest.mark.parametrize("kind", ["float32", "hybrid", "int4"])
def test_embedding_lookup(rng, kind):
    m = Model(rng)
    ids = m.input([3], "int32", values=ints(4, 0, 4))
    values = rng.integers(-7, 8, (5, 6)).astype(np.int8)
    nibbles, scales = values.ravel().astype(np.uint8) & 15, (rng.uniform(1, 2, 5), [0] * 5)
    if kind == "int4":
        table = m.tensor([5, 6], "int4", scales, 0, nibbles[::2] | nibbles[1::2] << 4)
    else:
        table = m.constant(values, scales) if kind == "hybrid" else m.constant(values.astype(np.float32))
    m.op("EMBEDDING_LOOKUP", [ids, table], dtype="float32")
    path = m.write()
    wanted = run_litert(path, m.feeds)
    assert_close(run_nnferry(path, m.feeds), wanted)
    assert_close(run_litert(convert(path), m.feeds), wanted)
    assert_close(run_onnxruntime(convert(path, target="converted.onnx"), m.feeds), wanted)

"""Elementwise operators, reductions and quantisation of GraphDefs, on seeded random cases."""

import numpy as np
import pytest
import tensorflow as tf
from harness import assert_close, call, check, freeze, named, random_shape, run_nnferry, sample

ops = tf.raw_ops
seeds = pytest.mark.parametrize("seed", range(3))

UNARY = """
    Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Softmax LogSoftmax Sigmoid Tanh Abs Neg Sign Floor Ceil Round
    Rint Square Reciprocal Inv Exp Sin Cos Tan Erf Erfc Expm1 ZerosLike OnesLike Identity Snapshot StopGradient
    PreventGradient
"""
BINARY = """
    Add AddV2 Sub Mul Div FloorDiv FloorMod TruncateDiv TruncateMod Mod Maximum Minimum SquaredDifference Equal
    NotEqual Less LessEqual Greater GreaterEqual
"""


def broadcastable(rng, shape):
    return [1 if rng.random() < 0.3 else size for size in shape[rng.integers(len(shape) + 1) :]]


@pytest.mark.parametrize("name", UNARY.split())
def test_unary(rng, name):
    x = 4 * sample(rng, *random_shape(rng), 7)
    x.flat[:4] = [0.5, -1.5, 2.5, 7]
    check(lambda x: call(name, x), x)


@pytest.mark.parametrize("name", ["Sqrt", "Rsqrt", "Log", "Log1p"])
def test_unary_of_positives(rng, name):
    check(lambda x: call(name, x), np.exp(sample(rng, 3, 11)))


@pytest.mark.parametrize(("name", "x"), [("Expm1", 1e-9), ("Log1p", 1e-9), ("Erfc", 7), ("Softplus", -30)])
def test_tiny_results_keep_their_precision(name, x):
    feeds = named([np.float32([x])])
    model = freeze(lambda x: call(name, x), feeds.values())
    assert_close(run_nnferry(model.write(), feeds), model.run(feeds))


def test_special_values():
    x = np.float32([0, -0.0, 1, -1, np.inf, -np.inf, np.nan])
    check(lambda x: [call(name, x) for name in ("IsNan", "IsInf", "IsFinite")], x)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
@pytest.mark.parametrize("name", BINARY.split())
def test_binary(rng, name, dtype):
    shape = random_shape(rng, 1, 3) + [5]
    a, b = sample(rng, *shape, dtype=dtype), sample(rng, *broadcastable(rng, shape), dtype=dtype)
    a[a == 0], b[b == 0] = 3, -2

    def build(a, b):
        return [call(name, a, b), call(name, b, a), call(name, a, dtype(-3)), call(name, dtype(7), a)]

    check(build, a, b)


def test_division_that_guards_zero(rng):
    a, b = sample(rng, 4, 5), np.float32([0, 1, -2, 0, 0.5])
    check(lambda a, b: [call(name, a, b) for name in ("DivNoNan", "MulNoNan")] + [ops.RealDiv(x=b, y=a)], a, b)


def test_power(rng):
    check(lambda a, b: [a**b, a**2.0, (-a) ** 3.0], np.exp(sample(rng, 3, 5)), sample(rng, 5))


def test_logic(rng):
    a, b = sample(rng, 3, 1, 8, dtype=bool), sample(rng, 4, 8, dtype=bool)
    check(lambda a, b: [a & b, a | b, ~a], a, b)


def test_sums_and_clips(rng):
    def build(a, b, c):
        return [ops.AddN(inputs=[a, b, c, a]), call("ClipByValue", a, -0.5, 0.25), call("ClipByValue", a, b - 9, c)]

    check(build, *sample(rng, 3, 4, 5))


def test_select(rng):
    def build(rows, each, a, b):
        return [call("Select", rows, a, b), call("Select", each, a, b), call("SelectV2", rows, a, 2.0)]

    check(build, np.array([True, False, False, True]), sample(rng, 4, 3, 4, dtype=bool), *sample(rng, 2, 4, 3, 4))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64, np.uint8, np.int16, bool])
def test_cast(rng, dtype):
    x = (np.abs(sample(rng, 40)) * 3).astype(dtype)
    check(lambda x: [tf.cast(x, to) for to in (np.float32, np.int32, np.int64, np.uint8, bool)], x)


def test_cast_truncates_towards_zero():
    check(lambda x: tf.cast(x, np.int32), np.float32([-2.7, -0.5, 0.9, 3.5]))


@seeds
@pytest.mark.parametrize("name", ["Sum", "Mean", "Prod", "Max", "Min", "All", "Any"])
def test_reduction(rng, name, seed):
    dtype = bool if name in ("All", "Any") else np.int32 if seed == 0 else np.float32
    x = sample(rng, *random_shape(rng, 2), dtype=dtype)
    axes = [int(axis) - x.ndim * int(rng.integers(2)) for axis in rng.permutation(x.ndim)[: rng.integers(1, 3)]]
    check(lambda x: [call(name, x, axes, keep_dims=keep) for keep in (False, True)], x)


def test_reduction_over_no_axis_and_all(rng):
    check(lambda x: [tf.reduce_sum(x, []), tf.reduce_mean(x), tf.reduce_max(x, keepdims=True)], sample(rng, 3, 4))


@seeds
@pytest.mark.parametrize("name", ["ArgMax", "ArgMin"])
def test_position_of_extreme(rng, name, seed):
    x = sample(rng, *random_shape(rng), dtype=np.int32 if seed == 0 else np.float32)
    axis = int(rng.integers(-x.ndim, x.ndim))
    check(lambda x: [call(name, x, axis, output_type=dtype) for dtype in (tf.int32, tf.int64)], x)


@pytest.mark.parametrize("dtype", [np.float64, np.float16])
def test_other_floats(rng, dtype):
    feeds = named([sample(rng, 3, 5, dtype=dtype)])
    model = freeze(lambda x: tf.nn.relu(x * 0.1 + 0.3) / (2 + tf.abs(x)), feeds.values())
    assert_close(run_nnferry(model.write(), feeds), model.run(feeds), tolerance=2 * np.finfo(dtype).eps)


QUANTIZED = [tf.quint8, tf.qint8, tf.quint16, tf.qint16]
MODES = ["MIN_COMBINED", "MIN_FIRST", "SCALED"]


@pytest.mark.parametrize("dtype", QUANTIZED + [tf.qint32], ids=lambda dtype: dtype.name)
@pytest.mark.parametrize("mode", MODES)
def test_dequantized_weights(rng, mode, dtype):
    limits = np.iinfo(dtype.name[1:])
    stored = rng.integers(limits.min, limits.max, (3, 50), endpoint=True)

    def build(x):
        weights = tf.constant(stored.astype(dtype.name[1:]).view(dtype.as_numpy_dtype), dtype)
        ranges = [(-1.3, 0.8, -1), (0.4, 2.0, -1), (0.7, 0.7, -1)]
        if mode != "MIN_FIRST":
            ranges.append(([-1.0, -2.0, 0.0], [3.0, 0.5, 1.0], 0))
        return [
            x * call("Dequantize", weights, low, high, mode=mode, axis=axis, narrow_range=narrow)
            for low, high, axis in ranges
            for narrow in (False, True)
        ]

    check(build, sample(rng, 50), tolerance=1e-6)


@pytest.mark.parametrize("dtype", QUANTIZED, ids=lambda dtype: dtype.name)
@pytest.mark.parametrize("mode", MODES)
def test_quantize_and_back(rng, mode, dtype):
    """The tolerance is far below one step, so every value must round as in TensorFlow. Halves are ties."""
    limits = np.iinfo(dtype.name[1:])
    cases = [{"min_range": -1.3, "max_range": 0.8}, {"min_range": 0.5, "max_range": 2.0}]
    cases += [{"min_range": float(limits.min), "max_range": float(limits.max)}, {"min_range": 0.0, "max_range": 0.0}]
    if mode != "MIN_FIRST":
        cases.append({"min_range": [-1.0, -2.0, 0.0], "max_range": [3.0, 0.5, 1.0], "axis": 0})
    if mode == "SCALED":
        cases += [cases[2] | {"round_mode": "HALF_TO_EVEN"}, cases[0] | {"narrow_range": True}]

    def build(x):
        results = []
        for case in cases:
            stored, low, high = ops.QuantizeV2(input=x, T=dtype, mode=mode, **case)
            shared = {key: case[key] for key in ("axis", "narrow_range") if key in case}
            results += [call("Dequantize", stored, low, high, mode=mode, **shared), low, high]
        return results

    x = sample(rng, 3, 200)
    x[:, :20] = np.arange(-10, 10) + 0.5
    feeds = named([x])
    model = freeze(build, [x])
    assert_close(run_nnferry(model.write(), feeds), model.run(feeds), tolerance=1e-6)


@pytest.mark.parametrize("bits", [2, 5, 8, 16])
@pytest.mark.parametrize("narrow", [False, True])
def test_fake_quantization(rng, bits, narrow):
    grid = {"num_bits": bits, "narrow_range": narrow}

    def build(x):
        return [
            call("FakeQuantWithMinMaxArgs", x, **grid),
            call("FakeQuantWithMinMaxArgs", x, min=0.2, max=1.7, **grid),
            call("FakeQuantWithMinMaxVars", x, -0.9, 1.3, **grid),
            call("FakeQuantWithMinMaxVars", x, 0.0, 0.0, **grid),
            call("FakeQuantWithMinMaxVarsPerChannel", x, [-1.0, -0.1, 0.0], [1.0, 2.0, 0.6], **grid),
        ]

    check(build, sample(rng, 100, 3), tolerance=1e-6)

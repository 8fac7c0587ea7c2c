"""Models for the runtimes that `convert --for` knows, and how their results are judged."""

import os
import re
import subprocess
from functools import partial

import numpy as np
import test_recurrent_tflite as recurrent
from harness import COMMAND, run_litert_repeatedly
from runtimes import FOLDER, run_in
from tflite_cases import CASES, MOVED, REAL, image, window

MICRO = "tflite-micro"
RELEASES = ["1.13", "1.14", "1.15", *(f"2.{minor}" for minor in range(21))]
MORE = {}


def case(names, kinds):
    def register(build):
        MORE.update({name: (partial(build, name=name.partition("/")[0]), kinds) for name in names.split()})
        return build

    return register


@case("CONV_2D/one_scale FULLY_CONNECTED/one_scale", ("int8", "int16", "hybrid"))
@case("DEPTHWISE_CONV_2D/one_scale", ("int8", "int16"))
def with_one_scale(m, name):
    CASES[name][0](m)
    for tensor in m.graph.tensors:
        if tensor.quantization:
            tensor.quantization.scale = tensor.quantization.scale[:1]
            tensor.quantization.zeroPoint = tensor.quantization.zeroPoint[:1]
            tensor.quantization.quantizedDimension = 0


@case("DEPTHWISE_CONV_2D/3x3", REAL)
def tuned_depthwise(m, name):
    """What the runtimes have special kernels for."""
    x, stride = m.input([1, *m.sizes(2, 6, 11), 16]), m.size(1, 2)
    fields = window(m) | {"strideH": stride, "strideW": stride, "depthMultiplier": 1}
    m.op(name, [x, *m.weights_and_bias(x, [1, 3, 3, 16], 3)], "DepthwiseConv2D", scale=m.scale(8), **fields)


@case("MEAN/pixels SUM/pixels", (*REAL, "int16"))
def over_pixels(m, name):
    x = m.input(image(m, 8 * m.size(1, 3)))
    m.op(name, [x, m.ints([1, 2])], "Reducer", scale=m.scale_of(x) if m.flag() else m.scale(), keepDims=m.flag())


def deep_pair(m, scale=None, positive=False):
    shape = m.sizes(m.size(5, 6), 2, 3)
    other = [size if m.flag() else 1 for size in shape] if m.flag() else shape
    return [m.input(sizes, scale=scale, positive=positive) for sizes in (shape, other)]


@case("ADD/deep SUB/deep MUL/deep", MOVED)
def deep_arithmetic(m, name):
    m.op(name, deep_pair(m), name.title(), scale=m.scale(4))


@case("MAXIMUM/deep DIV/deep SQUARED_DIFFERENCE/deep POW/deep FLOOR_DIV/deep LESS/deep PRELU/deep", ("float32",))
def deep_binary(m, name):
    x = m.input(m.sizes(5, 2, 3), positive=True)
    y = m.input(m.graph.tensors[x].shape[m.size(0, 1) :], positive=True)
    m.op(name, [x, y], "Div" * (name == "DIV"), dtype="bool" if name == "LESS" else None)


@case("SOFTMAX/deep LOGISTIC/deep LOG_SOFTMAX/deep RELU/deep HARD_SWISH/deep", ("float32",))
@case("SOFTMAX/deep_bytes", ("int8", "uint8"))
def deep_unary(m, name):
    options = {"options": "Softmax", "beta": 1.0} if name == "SOFTMAX" else {}
    m.op(name, [m.input(m.sizes(5, 2, 3))], scale=m.fixed(1 / 256, -128), **options)


@case("MEAN/deep REDUCE_MAX/deep", REAL)
def deep_reduction(m, name):
    x = m.input(m.sizes(m.size(5, 6), 2, 3))
    m.op(name, [x, m.ints(m.sizes(2, 0, 4))], "Reducer", scale=m.scale_of(x), keepDims=m.flag())


@case("CONCATENATION/many", REAL)
def many_parts(m, name):
    shape, scale = m.sizes(m.size(1, 5), 2, 3), m.scale()
    parts = [m.input(shape, scale=scale) for _ in range(m.size(2, 14))]
    m.op(name, parts, "Concatenation", scale=scale, axis=m.size(0, len(shape) - 1))


@case("SELECT_V2/deep", ("float32", "int8"))
def deep_select(m, name):
    scale = m.scale()
    x, y = (m.input(shape, scale=scale) for shape in ([2, 3, 2, 3, 2], [3, 1, 3, 2] if m.flag() else [2, 3, 2, 3, 2]))
    m.op(name, [m.input([2, 1, 2, 1, 2] if m.flag() else [2, 3, 2, 3, 2], "bool"), x, y], scale=scale)


@case("STRIDED_SLICE/deep", ("float32",))
def deep_slice(m, name):
    m.op(name, [m.input([4] * 5), *map(m.ints, ([1] * 5, [4] * 5, m.sizes(5, 1, 2)))], "StridedSlice")


@case("CUMSUM", ("float32", "int32"))
def running_sum(m, name):
    m.op(name, [m.input(m.sizes(3, 1, 7)), m.ints(m.size(0, 2))], "Cumsum", exclusive=m.flag(), reverse=m.flag())


@case("POW/constant", ("float32",))
def constant_power(m, name):
    exponent = m.rng.choice([3, -2, 5, 0.5, -0.75])
    m.op(name, [m.input([4, 5], positive=exponent % 1 != 0), m.constant(np.float32(exponent))])


@case("FLOOR_DIV/signed FLOOR_MOD/signed", ("int32",))
def signed_flooring(m, name):
    m.op(name, [m.input([6, 4]), m.input([4], values=np.int32([-3, 2, -1, 4]))])


@case("CAST/from_float", ("int8", "uint8", "int16", "int64", "bool"))
def cast_float(m, name):
    m.quantised = False
    m.op(name, [m.input([4, 5], "float32", values=np.float32(m.rng.integers(0, 9, [4, 5]) * 1.3))])


for build, kind, traits in recurrent.CASES:
    MORE[f"{build.__name__}/{kind} {traits}"] = (partial(build, traits=traits.split()), (kind,))


BUILDERS = {name: build for name, (build, _) in (CASES | MORE).items()}
MODELS = [(name, kind) for name, (_, kinds) in (CASES | MORE).items() for kind in kinds]


def installed():
    """The releases that judge: those in NNFERRY_RELEASES, or else all that `./dev test --clients` has installed."""
    releases = os.environ.get("NNFERRY_RELEASES", "").split() or [r for r in RELEASES if (FOLDER / r).exists()]
    assert releases, "run ./dev test --clients"
    return releases


def fit(path, runtime, *flags, target="fitted.tflite"):
    """What `convert` printed, or None if it refused the model with a list."""
    command = [COMMAND, "convert", path, target, "--for", runtime, *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 3 and "cannot be fitted" in done.stderr:
        return None
    assert done.returncode == 0, done.stderr
    return done.stdout


def arena_of(printed):
    return int(re.search(r"^arena: (\d+) bytes$", printed, re.MULTILINE)[1])


def run_fitted(runtime, printed, runs, path="fitted.tflite"):
    """TFLite Micro gets no more memory than `convert` has named."""
    return run_in(runtime, path, runs, **({"arena": arena_of(printed)} if runtime == MICRO else {}))


def expected(m, name):
    """Of two runs, in LiteRT. Its reference kernel for one operator leaves out the last channel of its window."""
    runs = run_litert_repeatedly(m.write(), [m.feeds] * 2, plain=name != "LOCAL_RESPONSE_NORMALIZATION")
    return [list(results.values()) for results in runs]


def fixed_shapes(m):
    return [f"--shape={name}={'x'.join(map(str, value.shape)) or 'scalar'}" for name, value in m.feeds.items()]


def assert_alike(m, name, got, wanted):
    """Quantised results may be a step apart. Kernels for 8-bit weights on floats round their inputs."""
    steps = int(any(m.graph.tensors[output].quantization for output in m.graph.outputs))
    # Steps add up along a sequence.
    steps *= 3 if name.startswith(("lstm", "svdf")) else 1
    for ours, theirs in zip(sum(got, []), sum(wanted, []), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind == "f":
            bound = (3e-2 if m.kind == "hybrid" else 1e-5) * np.abs(theirs).max(initial=0)
        np.testing.assert_allclose(np.float64(ours), theirs, rtol=0, atol=bound if theirs.dtype.kind == "f" else steps)

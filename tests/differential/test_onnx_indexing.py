"""ONNX's operators that index, sort and search, converted to every format. The node suite tests reading them."""

import numpy as np
import pytest
from harness import (
    assert_close,
    check_as_onnx,
    check_graphdef,
    convert,
    inspect,
    run_litert,
    run_nnferry,
    run_onnxruntime,
    sample,
)
from onnx_models import write

CONSTANTS = {
    "last": np.int64([-1]),
    "one": np.int64([1]),
    "two": np.int64([2]),
    "end": np.int64([4]),
    "wanted": np.int64([2, 7]),
    "axis": np.int64(1),
    "depth": np.int64(4),
    "marks": np.float32([-1, 2]),
    "lengths": np.int64([2, 1, 3]),
    "picture": np.int64([3, 2]),
    "block": np.int64([2, 2]),
}
PAIRS = "p = Slice(i, one, end, last)"
# x is 3x4x5, with ties. i and u are 3x2x3; i has no repeats along axis 1, and is negative too.
CASES = [
    ("float[a, b, c, d, e]", "y = Gather<axis=1>(x, i)"),
    ("float[a, b, c]", "y = GatherElements<axis=1>(x, i)"),
    ("float[a, b, c]", "y = GatherElements<axis=-1>(x, i)"),
    ("float[a, b]", "y = GatherND(x, i)"),
    ("float[a, b]", f"{PAIRS} y = GatherND<batch_dims=1>(x, p)"),
    ("float[a, b, c]", "y = ScatterElements<axis=1>(x, i, u)"),
    *[("float[a, b, c]", f'y = ScatterElements<reduction="{how}">(x, i, u)') for how in ["add", "mul", "max", "min"]],
    ("float[a, b, c]", "y, n = TopK<axis=1, largest=0>(x, two)"),
    ("int64[a, b, c]", "v, y = TopK<axis=0, largest=0>(x, two)"),
    ("int64[a, b, c]", "v, y = TopK<largest=0>(i, two)"),
    ("int64[a, b]", "y = NonZero(x)"),
    *[
        (result, f"{outputs} = Unique<sorted={ordered}>(x)")
        for ordered in [0, 1]
        for result, outputs in [("float[a]", "y"), ("int64[a]", "v, y"), ("int64[a]", "v, f, n, y")]
    ],
    ("int64[a]", "v, f, y = Unique(i)"),
    ("float[a, b, c, d]", "y = OneHot<axis=1>(i, depth, marks)"),
    ("float[a, b, c]", "y = Hardmax<axis=1>(x)"),
    ("float[a, b, c]", "y = ReverseSequence<batch_axis=0, time_axis=1>(x, lengths)"),
    ("float[a]", "m = Cast<to=9>(x) r = Reshape(m, last) y = Compress(x, r)"),
    ("float[a, b]", "m = Flatten(x) y = EyeLike<k=2>(m)"),
    ("float[a, b, c]", "y = CumSum<reverse=1>(x, axis)"),
    ("float[a, b]", 'y = Einsum<equation="bij,bkl,bkl">(x, u, u)'),
    ("float[a, b, c]", "y = Shrink<bias=0.5, lambd=1.5>(x)"),
    ("float[a, b, c]", "y = LpPool<kernel_shape=[3], pads=[1, 0], p=3>(x)"),
    ("float[a, b, c]", "y = GlobalLpPool(x)"),
    ("float[a, b, c]", "y = MeanVarianceNormalization<axes=[0, 2]>(x)"),
    ("float[a, b, c]", "y = CenterCropPad<axes=[2, 1]>(x, wanted)"),
    ("float[a, b, c, d]", "y = Col2Im<pads=[1, 0, 2, 0]>(x, picture, block)"),
]


def check(path, feeds):
    wanted = run_onnxruntime(path, feeds)
    assert_close(run_nnferry(path, feeds), wanted)
    assert_close(run_litert(convert(path), feeds), wanted)
    check_graphdef(path, [(feeds, wanted)])
    assert check_as_onnx(path, [(feeds, wanted)]) is not None
    return inspect("converted.tflite")["operators"]


@pytest.mark.parametrize("batch", [3, "N"])
@pytest.mark.parametrize(("result", "body"), CASES, ids=[body for _, body in CASES])
def test_operator(rng, result, body, batch):
    inputs = f"float[{batch}, 4, 5] x, int64[{batch}, 2, 3] i, float[{batch}, 2, 3] u"
    path = write(f"({inputs}) => ({result} y) {{ {body} }}", 18, **CONSTANTS)
    i = np.stack([rng.integers(0, 2, (3, 3)), rng.integers(-2, 0, (3, 3))], 1)
    check(path, {"x": np.round(sample(rng, 3, 4, 5) * 2), "i": i, "u": sample(rng, 3, 2, 3)})


def test_positions_are_not_normalised_again(rng):
    path = write(
        "(float[3, 4] x) => (float[3, 4] y) { i = ArgMax<axis=1, keepdims=0>(x) y = Gather(t, i) }", t=sample(rng, 4, 4)
    )
    assert check(path, {"x": sample(rng, 3, 4)}) == {"ARG_MAX": 1, "GATHER": 1}

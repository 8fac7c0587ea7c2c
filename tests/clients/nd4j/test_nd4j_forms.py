"""Forms of operators that ND4J's importers write, and its Java interface does not: files of one node, run by both."""

import numpy as np
import pytest
from harness import assert_close, run_nnferry, sample
from samediff_files import File, array


def floats(*shape):
    return np.random.default_rng(shape).uniform(0.5, 2, shape).astype(np.float32)


def form(op, *inputs, i=(), t=(), b=(), **node):
    """X stands for the input, which is 2x4x6x4."""
    more = {9: np.int64(i), 8: np.float64(t), 10: np.uint8(b), **node.pop("more", {})}
    return pytest.param(op, inputs, node | {"more": more}, id=op)


X, i32, f32 = object(), np.int32, np.float32
WINDOW = [3, 2, 2, 1, 0, 0, 1, 1]
FORMS = [
    form("conv2d", X, floats(5, 3, 2, 4), i=[*WINDOW, 1, 1, 2]),
    form("conv2d", X, floats(1, 1, 4, 2), i=[1, 1, 4, 3, 0, 0, 1, 1, 1, 1]),
    form("maxpool2d", X, i=[1, 1, 4, 3, 0, 0, 1, 1, 1, 0, 1]),
    form("avgpool2d", X, i=[*WINDOW, 1, 1, 1]),
    form("depthwise_conv2d", X, floats(2, 4, 3, 2), i=[*WINDOW, 0, 0, 1]),
    form("deconv2d", X, floats(4, 3, 2, 5), i=[*WINDOW, 0, 1, 2]),
    form("fused_batch_norm", X, floats(4), -floats(4), floats(4) - 1, floats(4), i=[0, 0], t=[0.01], outputs=3),
    form("fused_batch_norm", X, floats(4), -floats(4), floats(4) - 1, floats(4), i=[1, 0], outputs=3),
    form("batchnorm", X, floats(4), floats(4), -floats(4), i=[0, 1], t=[0.1]),
    form("matmul", X, floats(2, 4, 6, 3), i=[1, 0, 1], t=[0.5, 0]),
    form("matmul", floats(3), floats(3, 2), i=[0, 0, 0]),
    form("matmul", floats(2, 3), floats(3), i=[0, 0, 0]),
    form("xw_plus_b", floats(2, 3), floats(4, 3), floats(4), i=[1]),
    form("relu_layer", floats(2, 3), floats(3, 4) - 1.3, floats(4) - 1),
    form("resize_bilinear", X, i=[7, 5], b=[1, 0]),
    form("space_to_depth", X, i=[2, 0]),
    form("depth_to_space", X, i=[2, 0]),
    form("concat", X, X, i32(-2), b=[1]),
    form("split", i32(2), X, i=[3], outputs=3),
    form("split_v", X, i32([1, 5]), i32(2), outputs=2),
    form("slice", X, i32([0, 1, 2, 0]), i32([-1, 2, 3, 4])),
    form("strided_slice", X, i32([0, 1, 0]), i32([0, 2, 0]), i32([1, 1, 1]), i=[1, 0, 1, 4, 2]),
    form("gather", X, i32([[1, 0]]), i32(2)),
    form("gather", X, i=[1, 3]),
    form("permute", X, i32([3, 0, 2, 1])),
    form("expand_dims", X, i32(-1)),
    form("squeeze", floats(1, 2, 1), i32([0, 1])),
    form("flatten_2d", X, i=[2]),
    form("reverse", X, i32([-1])),
    form("mirror_pad", X, i32([[0, 0], [1, 2], [0, 1], [0, 0]]), i=[1]),
    form("fill", i32([2, 3]), f32(1.5)),
    form("range", i=[2, 9, 3], dtype="int32"),
    form("lin_space", f32(1), f32(2), i32(4)),
    form("onehot", i32([0, 2, 5]), i32(3), f32(2), f32(-1), i=[0, 3]),
    form("cumsum", X, i32(2), i=[0, 1]),
    form("argmax", X, i32([2]), dtype="int64"),
    form("reduce_sum", X, i32([1, -1]), code=(6, 0), b=[1, 1]),
    form("reduce_mean", i32([[1, 2], [4, 8]]), code=(5, 0), more={11: i32([1])}),
    form("mul_scalar", X, f32(3), code=(10, 2), more={18: array(f32(2))}),
    form("oneminus", X, code=(1, 7)),
    form("timesoneminus", X, code=(1, 5)),
    form("mergemax", X, floats(2, 4, 6, 4)),
    form("realdiv", X, floats(4)),
    form("add", f32([0.5, 2]), i32([1, 2])),
    form("select", np.array([True, False]), X, floats(2, 4, 6, 4)),
]


@pytest.mark.parametrize(("op", "inputs", "node"), FORMS)
def test_form(nd4j, rng, op, inputs, node):
    file, feeds = File(), {"x": sample(rng, 2, 4, 6, 4)}
    file.input("x", 2, 4, 6, 4)
    file.node(
        "y", op, *["x" if value is X else file.constant(f"c{k}", value) for k, value in enumerate(inputs)], **node
    )
    path = file.write()
    assert_close(run_nnferry(path, feeds, "--inputs", "x", "--outputs", "y"), nd4j.run(path, feeds, ["y"]))


def test_a_cast_out_of_range(nd4j):
    file, feeds = File(), {"x": f32([-1.5, -200.3, 255.9, 256.2, 300, 70000, -40000, 17.8] * 8)}
    file.node("y", "cast", file.input("x", 64), dtype="uint8", more={9: np.int64([11])})
    assert_close(run_nnferry(file.write(), feeds), nd4j.run(file.write(), feeds, ["y"]))

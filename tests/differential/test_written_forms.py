"""Models are written in the forms that the target's runtime has, and runs fastest."""

from collections import Counter

import numpy as np
import onnx
import onnx_models
import pytest
import tensorflow as tf
from harness import assert_close, check, convert, inspect, run_litert, run_nnferry, run_onnxruntime, sample


def onnx_operators():
    return Counter(node.op_type for node in onnx.load("converted.onnx").graph.node)


def test_slices_that_share_out_a_tensor_are_one_split(rng):
    def build(x):
        a, b, c = tf.split(x, [1, 3, 2], -1)
        return tf.sin(c), tf.cos(a), b, tf.tanh(x[:, 1:])

    check(build, sample(rng, 2, 4, 6), shapes=[[None, 4, 6]], also=[[sample(rng, 3, 4, 6)]])
    assert (onnx_operators()["Split"], onnx_operators()["Slice"]) == (1, 1)


def test_square_blocks_move_by_onnx_operators(rng):
    check(lambda x: tf.nn.space_to_depth(tf.sin(tf.nn.depth_to_space(x, 3)), 2), sample(rng, 2, 2, 4, 18))
    assert onnx_operators() == {"Transpose": 2, "DepthToSpace": 1, "Sin": 1, "SpaceToDepth": 1}


def test_transposes_join_across_axes_of_size_one(rng):
    for _ in range(12):

        def build(x):
            x = tf.squeeze(tf.transpose(x, rng.permutation(4)))
            x = tf.expand_dims(tf.expand_dims(x, rng.integers(4)), rng.integers(5))
            return tf.transpose(x, rng.permutation(5))

        assert check(build, sample(rng, *rng.permutation([1, 3, 3, 2])))["TRANSPOSE"] <= 1
        assert onnx_operators()["Transpose"] <= 1


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("groups", [1, 2, 4])
@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [4, 1, 1, 0], [5, 0, 0, 1]])
def test_dilated_transposed_convolution(rng, stride, groups, pads):
    path = onnx_models.write(
        f"""(float[2, 4, 6, 5] x) => (float[2, 4, H, W] y) {{
            y = ConvTranspose<dilations = [2, 3], strides = [{stride}, 1], group = {groups}, pads = {pads}>(x, w, b)
        }}""",
        w=sample(rng, 4, 4 // groups, 3, 2),
        b=sample(rng, 4),
    )
    feeds = {"x": sample(rng, 2, 4, 6, 5)}
    for got in run_nnferry(path, feeds), run_litert(convert(path), feeds):
        assert_close(got, run_onnxruntime(path, feeds))
    assert ("TRANSPOSE_CONV" in inspect("converted.tflite")["operators"]) == (stride > 1 or pads[0] > 4)


def test_long_transforms_are_onnx_operators(rng):
    check(lambda x: tf.abs(tf.signal.fft(tf.signal.rfft(x, [2048])[:, :1024])), sample(rng, 2, 100), tolerance=1e-4)
    assert onnx_operators()["DFT"] == 2


@pytest.mark.parametrize("steepest", [0.9, 3])
def test_slopes_per_channel_are_written_as_arithmetic(rng, steepest):
    slopes = np.float32([-2, 0.1, steepest])
    written = check(lambda x: tf.nn.relu(x) - slopes * tf.nn.relu(-x), sample(rng, 2, 4, 4, 3))
    assert written == {"PRELU": 1}
    assert "PRelu" not in onnx_operators()
    assert inspect(convert("converted.onnx"))["operators"] == {"PRELU": 1}


def test_equal_copies_are_made_once_and_others_are_not_taken_for_them(rng):
    def build(x):
        def shifted(start, fill=0.0):
            return tf.concat([tf.pad(x[:, start : start + 2], [[0, 0], [0, 1]], constant_values=fill), x], 1)

        return [tf.sin(shifted(1)), tf.cos(shifted(1)), tf.sin(shifted(2)), tf.sin(shifted(1, 5.0)) ** 2]

    written = check(build, sample(rng, 2, 5))
    assert (written["CONCATENATION"], written["POW"]) == (3, 0)

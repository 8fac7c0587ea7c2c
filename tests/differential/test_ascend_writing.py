"""What TensorFlow computes must survive the way through an .air file, in nnferry and back in ONNX Runtime."""

import numpy as np
import pytest
import tensorflow as tf
from harness import assert_close, convert, freeze, inspect, named, nnferry, run_nnferry, run_onnxruntime, sample


def weights(*shape):
    return sample(np.random.default_rng(0), *shape)


def grow(x):
    shape = tf.stack([tf.shape(x)[0], 2 * tf.shape(x)[1], 12, 3])
    return tf.nn.conv2d_transpose(x, weights(3, 2, 3, 4), shape, 2) + weights(3)


CASES = {
    "Conv2D": lambda x: tf.nn.relu6(tf.nn.conv2d(x, weights(3, 2, 2, 6), 2, "SAME") + weights(6)),
    "Conv2DTranspose": grow,
    "Swish": lambda x: tf.nn.silu(tf.nn.depthwise_conv2d(x, weights(3, 3, 4, 2), [1] * 4, "VALID")),
    "MaxPoolV3": lambda x: tf.nn.max_pool2d(x, 3, 2, "SAME"),
    "AvgPoolV2": lambda x: tf.nn.avg_pool2d(x, (2, 3), 2, "SAME"),
    "MatMulV2": lambda x: tf.reshape(x, [-1, 24]) @ weights(24, 5) + weights(5),
    "BatchMatMulV2": lambda x: tf.matmul(x, x, transpose_b=True) @ weights(6, 2),
    "ResizeBilinearV2": lambda x: tf.image.resize(x, (7, 9)),
    "ResizeNearestNeighborV2": lambda x: tf.image.resize(x, (7, 9), "nearest"),
    "LeakyRelu": lambda x: tf.nn.leaky_relu(x, 0.1),
    "Erf": tf.nn.gelu,
    "LogSoftmaxV2": lambda x: tf.nn.log_softmax(x) / (2 + tf.nn.softmax(x, 1)),
    "StridedSlice": lambda x: tf.concat([x[:, ::-2, 1:, 0], x[:, :1, :-1, -1]], 1),
    "MirrorPad": lambda x: tf.pad(tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], "REFLECT"), [[0, 1]] * 4, "CONSTANT", 3),
    "GatherV2": lambda x: tf.gather(tf.transpose(x, [2, 0, 3, 1]), [[3, 0]], axis=2),
    "ArgMaxV2": lambda x: tf.argmax(tf.reduce_mean(x, 1, keepdims=True), 2, tf.int32),
    "SelectV2": lambda x: tf.where(x > 0, tf.exp(x), tf.cast(tf.cast(3 * x, tf.int32), tf.float32)),
    "DepthToSpace": lambda x: tf.tile(tf.nn.depth_to_space(x, 2), [1, 1, 2, 1]),
    "Identity": lambda x: [x, x, tf.constant(2.0)],
}


@pytest.mark.parametrize("operator", CASES)
def test_through_air_with_open_sizes(rng, operator):
    inputs = sample(rng, 2, 8, 6, 4), sample(rng, 1, 5, 6, 4)
    model = freeze(CASES[operator], inputs[:1], [[None, None, 6, 4]])
    air = convert(model.write(), target="model.air")
    assert operator in inspect(air)["operators"]
    back = convert(air, target="back.onnx")
    for feeds in (named([x]) for x in inputs):
        assert_close(run_nnferry(air, feeds), model.run(feeds))
        assert_close(run_onnxruntime(back, feeds), model.run(feeds))


def test_what_ge_lacks_is_refused_by_name(rng):
    model = freeze(lambda x: tf.nn.max_pool3d(x, 2, 2, "VALID"), [sample(rng, 1, 4, 4, 4, 2)])
    assert "MaxPool: windows over 3 axes" in nnferry("convert", model.write(), "model.air", status=3)

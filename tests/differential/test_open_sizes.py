"""Sizes that a GraphDef leaves open stay open, in nnferry and in the converted file."""

import numpy as np
import pytest
import tensorflow as tf
from harness import assert_close, check, convert, freeze, inspect, named, nnferry, run_litert, run_nnferry, sample

PICTURES = [[None, None, None, 3]]


def check_pictures(rng, build):
    also = [[sample(rng, 3, 9, 14, 3)], [sample(rng, 1, 16, 7, 3)]]
    return check(build, sample(rng, 2, 12, 11, 3), shapes=PICTURES, also=also)


def test_open_batch(rng):
    def build(x):
        y = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, sample(rng, 3, 3, 3, 4), 1, "SAME")), 2, 2, "VALID")
        flat = tf.reshape(y, tf.stack([tf.shape(y)[0], -1]))
        return tf.nn.softmax(tf.matmul(flat, sample(rng, 36, 5) / 9) + sample(rng, 5))

    operators = check(build, sample(rng, 1, 6, 6, 3), shapes=[[None, 6, 6, 3]], also=[[sample(rng, 4, 6, 6, 3)]])
    assert operators == {"CONV_2D": 1, "MAX_POOL_2D": 1, "RESHAPE": 1, "FULLY_CONNECTED": 1, "SOFTMAX": 1}
    assert inspect("converted.tflite")["outputs"][0]["shape"] == [None, 5]


def test_classifier(rng):
    def build(x):
        y = tf.nn.conv2d(tf.pad(x, [[0, 0], [0, 1], [0, 1], [0, 0]]), sample(rng, 3, 3, 3, 4), 2, "VALID")
        y = tf.nn.depthwise_conv2d(tf.nn.relu6(y), sample(rng, 3, 3, 4, 1), [1, 2, 2, 1], "SAME")
        y = tf.nn.avg_pool2d(y, 3, 2, "SAME")
        return tf.matmul(tf.squeeze(tf.reduce_mean(y, [1, 2], keepdims=True), [1, 2]), sample(rng, 4, 6))

    check_pictures(rng, build)


def test_encoder_and_decoder(rng):
    def build(x):
        shape = tf.shape(x)
        small = tf.nn.conv2d(x, sample(rng, 3, 3, 3, 8), 2, "SAME")
        grown = tf.nn.conv2d_transpose(small, sample(rng, 3, 3, 2, 8), tf.stack([shape[0], shape[1], shape[2], 2]), 2)
        return [
            tf.concat([x, grown, tf.image.resize(small, shape[1:3])], -1),
            tf.image.resize(small, 2 * tf.shape(small)[1:3], "nearest"),
            tf.nn.depth_to_space(small, 2),
        ]

    check_pictures(rng, build)


def test_dilation_by_block_moves(rng):
    check_pictures(rng, lambda x: tf.nn.atrous_conv2d(x, sample(rng, 3, 3, 3, 4), 2, "SAME"))


def test_shape_arithmetic(rng):
    def build(x):
        batch, height, width, _ = tf.unstack(tf.shape(x))
        return [
            tf.reshape(x, [batch, height * width, 3]),
            tf.reshape(x, [batch, width, height, -1]),
            tf.expand_dims(x, 1),
            x[:, : height // 2, 1:-1],
            tf.stack(tf.unstack(x, axis=3)[::-1], 1),
            x / tf.cast(height * width, tf.float32),
        ]

    check_pictures(rng, build)


def test_split_along_an_open_axis(rng):
    def build(x):
        return [tf.split(x, 2), tf.split(x, [1, -1, 2]), tf.split(x, [2, -1], 1)]

    check(build, sample(rng, 4, 3), shapes=[[None, None]], also=[[sample(rng, 10, 5)]])


def test_open_sizes_that_broadcast(rng):
    a, b = sample(rng, 3, 4), sample(rng, 1, 4)
    check(lambda a, b: [a + b, tf.shape(a * b), a + np.zeros((3, 1))], a, b, shapes=[[None, 4]] * 2, also=[(b, a)])


def test_unknown_rank(rng):
    feeds = named([sample(rng, 1, 5, 6, 3)])
    model = freeze(lambda x: tf.nn.conv2d(x, sample(rng, 3, 3, 3, 4), 1, "SAME"), feeds.values(), [None])
    path, wanted = model.write(), model.run(feeds)
    assert inspect(path)["inputs"][0]["shape"] is None
    assert_close(run_nnferry(path, feeds), wanted)
    assert "--shape" in nnferry("convert", path, "converted.tflite", status=2)
    assert_close(run_litert(convert(path, "--shape", "x0=1x5x6x3"), feeds), wanted)


def test_groups_of_an_input_of_unknown_rank(rng):
    feeds = named([sample(rng, 1, 5, 6, 4)])
    model = freeze(lambda x: tf.nn.conv2d(x, sample(rng, 3, 3, 2, 4), 1, "SAME"), feeds.values(), [None])
    assert_close(run_nnferry(model.write(), feeds, "--shape", "x0=1x5x6x4"), model.run(feeds))


@pytest.mark.parametrize(
    "build",
    [
        lambda x: tf.reshape(x, [4, 3]),
        lambda x: tf.split(x, 2)[0],
        lambda x: tf.unstack(x, 2)[0],
        lambda x: x[7],
        lambda x: tf.reshape(x, tf.shape(x)[1:]),
        lambda x: tf.squeeze(x, [0]),
        lambda x: tf.slice(x, [3, 0], [4, 1]),
    ],
    ids=["reshape", "split", "unstack", "index", "computed", "squeeze", "slice"],
)
@pytest.mark.parametrize("declared", [[None, 3], [None, None]], ids=str)
def test_a_size_that_tensorflow_rejects_is_an_error(rng, build, declared):
    feeds = named([sample(rng, 5, 3)])
    model = freeze(build, feeds.values(), [declared])
    with pytest.raises(tf.errors.InvalidArgumentError):
        model.run(feeds)
    np.savez("inputs.npz", **feeds)
    assert "node" in nnferry("run", model.write(), "inputs.npz", status=2)


def test_sizes_that_are_asked_for_again_are_computed_once(rng):
    def build(x):
        for _ in range(4):
            x = tf.tanh(tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1], 2, 3]))
            x = tf.sin(tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1], 6]))
        return x

    written = check(build, sample(rng, 2, 3, 6), shapes=[[None, None, 6]], also=[[sample(rng, 1, 5, 6)]])
    assert written["SHAPE"] == 1


def test_a_picture_smaller_than_a_pool_is_an_error_and_no_nan(rng):
    model = freeze(
        lambda x: tf.reduce_mean(tf.nn.max_pool2d(x, 2, 2, "VALID"), [1, 2]), [sample(rng, 1, 2, 2, 3)], PICTURES
    )
    np.savez("inputs.npz", x0=sample(rng, 1, 1, 8, 3))
    assert "feed a larger one" in nnferry("run", model.write(), "inputs.npz", status=2)

"""`convert --quantize` on each kind of operator, judged by LiteRT and ONNX Runtime."""

import numpy as np
import pytest
import tensorflow as tf
from harness import sample
from quantizing import Case, check_specification, float_tensors, operators, reported_errors

IMAGE = (1, 9, 10, 8)
BOUNDS = {"fp16": 0.002, "dynamic": 0.025, "int8": 0.06, "int16x8": 0.025}


class Layers:
    def __init__(self, rng):
        self.rng = rng

    def weights(self, *shape):
        return sample(self.rng, *shape) / np.float32(np.sqrt(np.prod(shape[:-1])))

    def conv(self, x, outputs=16, size=3, stride=1, padding="SAME", groups=1, **options):
        weights = self.weights(size, size, x.shape[-1] // groups, outputs)
        return tf.nn.conv2d(x, weights, stride, padding, **options) + sample(self.rng, outputs) / 4

    def depthwise(self, x, stride=1, multiplier=1):
        weights = sample(self.rng, 3, 3, x.shape[-1], multiplier) / 3
        return tf.nn.depthwise_conv2d(x, weights, [1, stride, stride, 1], "SAME")

    def dense(self, x, outputs):
        return tf.matmul(x, self.weights(x.shape[-1], outputs)) + sample(self.rng, outputs) / 4


def mobile(n, x):
    x = n.conv(tf.nn.relu6(n.conv(x, 16, stride=2)), 16, 1)
    x += n.conv(tf.nn.relu6(n.depthwise(tf.nn.relu6(n.conv(x, 96, 1)))), 16, 1)
    return tf.nn.softmax(n.dense(tf.reshape(tf.nn.avg_pool2d(x, 5, 1, "VALID"), [1, 16]), 5))


def gated(n, x):
    x = tf.nn.silu(n.conv(x))
    x *= tf.sigmoid(n.conv(tf.reduce_mean(x, [1, 2], keepdims=True), 16, 1))
    x = n.depthwise(x, 2, 2)
    return tf.tanh(n.conv(x * tf.nn.relu6(x + 3) / 6))


def branches(n, x):
    stem = tf.nn.relu(n.conv(x))
    small = tf.nn.relu(n.conv(stem, 8, 1) / 50)
    pooled = tf.nn.max_pool2d(stem, 3, 1, "SAME"), tf.nn.avg_pool2d(stem, 3, 1, "SAME")
    joined = tf.concat([small, *pooled, tf.nn.relu(n.conv(stem, 8, dilations=2)), x], 3)
    return [n.conv(tf.nn.relu(joined * sample(n.rng, 56) + sample(n.rng, 56)), 4, 1), tf.reshape(stem, [1, -1])]


def upscaling(n, x):
    x = n.conv(x)
    x = tf.nn.relu(x) - sample(n.rng, 16) / 4 * tf.nn.relu(-x)
    x = tf.nn.leaky_relu(tf.nn.conv2d_transpose(x, n.weights(4, 4, 8, 16), [1, 18, 20, 8], 2))
    x = tf.maximum(tf.image.resize(x, [27, 30]), tf.image.resize(x, [27, 30], "nearest"))
    return tf.transpose(tf.nn.depth_to_space(n.conv(x), 2) + 0.5, [0, 3, 1, 2])


def padded(n, x):
    x = n.conv(tf.pad(x, [[0, 0], [2, 1], [1, 2], [0, 0]]), stride=2, padding="VALID", groups=2)
    x = n.conv(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT"), size=1, stride=2)
    x = tf.pad(tf.clip_by_value(x, -0.7, 1.3), [[0, 0], [0, 1], [0, 0], [0, 0]], constant_values=2)
    return n.dense(tf.reshape(-x[:, 1:, :, ::2] / 3, [1, -1]), 40)


def attention(n, x):
    x = tf.reshape(tf.nn.conv1d(x[:, 0], n.weights(3, 8, 48), 1, "SAME"), [10, 48])
    q, k, v = (tf.transpose(tf.reshape(n.dense(x, 48), [10, 2, 24]), [1, 0, 2]) for _ in range(3))
    mixed = tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 8), v)
    x += tf.nn.gelu(tf.reshape(tf.transpose(mixed, [1, 0, 2]), [10, 48]))
    mean, variance = tf.nn.moments(x, [1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-3)


NETWORKS = [mobile, gated, branches, upscaling, padded, attention]


@pytest.mark.parametrize("network", NETWORKS)
def test_every_kind_to_both_formats(rng, network):
    case = Case.normal(rng, lambda x: network(Layers(rng), x), IMAGE)
    for kind, bound in BOUNDS.items():
        for target in ("q.tflite", "q.onnx"):
            printed = case.quantize(kind, target=target)
            assert "\nverified" in printed
            reported = max(reported_errors(printed).values())
            for plain in (False, True):
                error = case.error(target, plain)
                assert error < bound, (kind, target, plain)
                # The report is of other samples, and ONNX has no dynamic rounding.
                assert reported / 3 < error < 2 * reported, (kind, target, plain)
        check_specification("q.tflite")
        if kind == "int8":
            assert len(float_tensors("q.tflite")) == 1 + len(case.wanted[0])


def test_weights_shrink(rng, tmp_path):
    def build(ids):
        return Layers(rng).dense(tf.nn.relu(tf.gather(sample(rng, 500, 128), ids)), 256)

    case = Case.of(build, lambda: [rng.integers(0, 500, 20).astype(np.int32)])
    for target in ("q.tflite", "q.onnx"):
        for kind, share in {"fp16": 0.52, "dynamic": 0.28, "int8": 0.28}.items():
            case.quantize(kind, target=target)
            assert (tmp_path / target).stat().st_size < share * case.path.stat().st_size, (kind, target)
            assert case.error(target) < BOUNDS[kind]


def test_an_operator_without_an_integer_kernel_stays_in_float_and_is_named(rng):
    layers = Layers(rng)
    case = Case.normal(rng, lambda x: layers.conv(tf.sin(layers.conv(x))), IMAGE)
    assert "in float32, for want of an integer kernel or of a range: 1 Sin" in case.quantize()
    assert operators("q.tflite") == {"QUANTIZE": 2, "CONV_2D": 2, "SIN": 1, "DEQUANTIZE": 2}
    assert case.error() < 0.03


def test_masks_of_infinite_size_stay_in_float(rng):
    layers = Layers(rng)

    def build(x):
        return layers.dense(tf.nn.softmax(layers.dense(x, 6) + np.float32([0, 0, -np.inf, 0, -3e38, 0])), 4)

    case = Case.normal(rng, build, (5, 8))
    case.quantize()
    assert case.error() < 0.03


def test_open_sizes_stay_open_and_samples_may_differ(rng):
    layers = Layers(rng)

    def build(x):
        y = tf.nn.conv2d_transpose(tf.nn.relu(layers.conv(x, stride=2)), layers.weights(3, 3, 8, 16), tf.shape(x), 2)
        return tf.reshape(layers.conv(y + x), [tf.shape(x)[0], -1])

    case = Case.of(build, lambda: [sample(rng, *rng.integers([1, 5, 5], [3, 12, 12]), 8)], [[None, None, None, 8]])
    for target in ("q.tflite", "q.onnx"):
        case.quantize(target=target)
        assert case.error(target) < 0.04


@pytest.mark.parametrize("kind", ["int8", "int16x8"])
def test_a_bias_that_would_overflow_widens_the_scale_of_its_weights(rng, kind):
    weights = sample(rng, 8, 4) * np.float32([1, 1e-9, 0, 1e-20])
    case = Case.normal(rng, lambda x: tf.matmul(x, weights) + np.float32([0, 5, -3, 4]), (3, 8))
    case.quantize(kind)
    check_specification("q.tflite")
    for plain in (False, True):
        assert case.error(plain=plain, part=np.s_[:, 1:]) < 0.01


def test_layers_that_are_dead_on_the_samples(rng):
    layers = Layers(rng)
    case = Case.normal(rng, lambda x: layers.conv(tf.nn.relu(layers.conv(x) - 1000)) * 1e-6 + layers.conv(x), IMAGE)
    case.quantize()
    assert max(case.error(), case.error(plain=True)) < 0.03

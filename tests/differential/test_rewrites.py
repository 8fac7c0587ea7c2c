"""Each rewrite, and the near misses where it must not fire. The converted file shows which it was."""

import numpy as np
import pytest
import tensorflow as tf
from harness import call, check, sample

AROUND = [[0, 0], [1, 1], [1, 1], [0, 0]]


@pytest.fixture
def x(rng):
    return 2 * sample(rng, 2, 8, 8, 4)


@pytest.fixture
def conv(rng):
    def layer(x, size=3, stride=1, padding="SAME", outputs=4):
        return tf.nn.conv2d(x, sample(rng, size, size, x.shape[3], outputs) / size, stride, padding)

    return layer


@pytest.fixture
def norm(rng):
    def layer(x, layout="NHWC"):
        vectors = [*sample(rng, 3, 4), np.exp(sample(rng, 4))]
        return call("FusedBatchNormV3", x, *vectors, is_training=False, data_format=layout)[0]

    return layer


def test_batch_norm_bias_and_activation_go_into_the_convolution(rng, x, conv, norm):
    operators = check(lambda x: tf.nn.relu6(norm(tf.nn.bias_add(conv(x), sample(rng, 4)))), x)
    assert operators == {"CONV_2D": 1}


def test_arithmetic_goes_into_every_kind_of_convolution(rng, x):
    def build(x):
        layers = [
            tf.nn.depthwise_conv2d(x[..., :2], sample(rng, 3, 3, 2, 2), [1, 1, 1, 1], "SAME"),
            tf.nn.conv2d(x, sample(rng, 3, 3, 2, 4), 1, "SAME"),
            tf.nn.conv2d_transpose(x, sample(rng, 3, 3, 4, 4), [2, 16, 16, 4], 2),
            tf.matmul(x[0, 0], sample(rng, 4, 4)),
            tf.matmul(x[0, 0], sample(rng, 4, 4), transpose_b=True),
        ]
        return [(tf.constant(sample(rng, 4)) * (y - sample(rng, 4)) + 1.5) / np.exp(sample(rng, 4)) for y in layers]

    assert not check(build, x).keys() & {"MUL", "SUB", "DIV"}


def test_a_result_that_is_read_twice_keeps_its_value(x, conv, norm):
    def build(x):
        shared, returned = conv(x), conv(x)
        return [norm(shared) + shared, returned, tf.nn.relu(norm(returned))]

    assert check(build, x)["CONV_2D"] == 2


def test_shared_weights_are_scaled_apart(rng, x, norm):
    def build(x):
        weights = tf.constant(sample(rng, 3, 3, 4, 4))
        return [norm(tf.nn.conv2d(x, weights, 1, "SAME")), norm(tf.nn.conv2d(x, weights, 2, "SAME"))]

    assert check(build, x) == {"CONV_2D": 2}


def test_arithmetic_that_is_not_per_channel_stays(rng, conv):
    def build(x):
        return [
            conv(x) * sample(rng, 4, 1),
            conv(x) + sample(rng, 4, 1, 1),
            tf.constant(sample(rng, 4)) - conv(x),
            tf.constant(sample(rng, 4)) / (conv(x) + 99),
            conv(x, outputs=1) * sample(rng, 4),
            conv(x) + sample(rng, 1, 1, 1, 1, 4),
            tf.nn.relu(conv(x)) * sample(rng, 4),
            conv(x) * np.float32([1, np.inf, 0, -1]),
        ]

    assert check(build, sample(rng, 1, 4, 4, 4))["MUL"] == 4


@pytest.mark.parametrize(
    ("amounts", "stride", "pads"), [((1, 1), 1, 0), ((0, 1), 2, 0), ((1, 1), 2, 1), ((2, 0), 1, 1), ((3, 4), 1, 1)]
)
def test_zero_padding_before_a_convolution(x, conv, amounts, stride, pads):
    operators = check(lambda x: conv(tf.pad(x, [(0, 0), amounts, amounts, (0, 0)]), 3, stride, "VALID"), x)
    assert operators.total() == 1 + pads


def test_other_padding_before_a_convolution_stays(x, conv):
    def build(x):
        padded = [tf.pad(x, AROUND, constant_values=1), tf.pad(x, AROUND, "REFLECT"), tf.pad(x, [[1, 1]] * 4)]
        return [conv(y, padding="VALID") for y in padded] + [conv(tf.pad(x, AROUND), stride=2)]

    assert check(build, x).total() == 8


def test_zero_padding_counts_in_pooling(x):
    def build(x):
        padded = [tf.pad(y, AROUND) for y in (x, x, tf.minimum(x, -1.0))]
        pools = (tf.nn.max_pool2d, tf.nn.avg_pool2d, tf.nn.max_pool2d)
        return [pool(y, 3, 1, "VALID") for pool, y in zip(pools, padded, strict=True)]

    assert check(build, -np.abs(x))["PAD"] > 0


def test_zero_padding_after_relu_goes_into_max_pooling(x, conv):
    operators = check(lambda x: tf.nn.max_pool2d(tf.pad(tf.nn.relu(conv(x)), AROUND), 3, 1, "VALID"), x)
    assert operators == {"CONV_2D": 1, "MAX_POOL_2D": 1}


def test_padding_as_wide_as_the_pooling_window(x):
    check(lambda x: tf.nn.max_pool2d(tf.pad(tf.nn.relu(x), np.multiply(AROUND, 2)), 2, 2, "VALID"), x)


HARD_SWISH = {
    "gate divided": lambda x: x * (tf.nn.relu6(x + 3) / 6),
    "gate multiplied": lambda x: tf.nn.relu6(3 + x) * (1 / 6) * x,
    "product divided": lambda x: x * tf.nn.relu6(x + 3) / 6,
    "product multiplied": lambda x: 1 / 6 * (tf.nn.relu6(x + 3) * x),
    "clipped": lambda x: x * tf.clip_by_value(x + 3, 0, 6) / 6,
}


@pytest.mark.parametrize("spelling", HARD_SWISH)
def test_hard_swish(x, spelling):
    assert check(HARD_SWISH[spelling], x) == {"HARD_SWISH": 1}


def test_near_misses_of_hard_swish(x):
    def build(x):
        return [
            x * tf.nn.relu6(x + 3) * 0.1667,
            x * tf.nn.relu6(x + 2.9) / 6,
            x * tf.nn.relu(x + 3) / 6,
            -x * tf.nn.relu6(x + 3) / 6,
            6 / (x * tf.nn.relu6(x + 3) + 9),
            x[0] * tf.nn.relu6(x[1] + 3) / 6,
        ]

    assert "HARD_SWISH" not in check(build, x)


def test_swish_and_its_near_miss(x):
    check(lambda x: [x * tf.sigmoid(x), tf.sigmoid(x) * x, x * tf.sigmoid(1.702 * x), tf.nn.silu(x)], x)


GELU = {
    "exact": tf.nn.gelu,
    "approximate": lambda x: tf.nn.gelu(x, approximate=True),
    "by erf": lambda x: 0.5 * x * (1.0 + tf.math.erf(x / 1.4142135623730951)),
    "by its distribution": lambda x: x * (0.5 * (1.0 + tf.math.erf(x / tf.sqrt(2.0)))),
}


@pytest.mark.parametrize("spelling", GELU)
def test_gelu(x, spelling):
    assert check(GELU[spelling], x) == {"GELU": 1}


PRELU = {
    "Keras": lambda x, slope: tf.nn.relu(x) + -slope * tf.nn.relu(-x),
    "subtracted": lambda x, slope: tf.nn.relu(x) - slope * tf.nn.relu(-x),
    "times minus one": lambda x, slope: tf.nn.relu(x) - tf.nn.relu(-1.0 * x) * slope,
    "by size": lambda x, slope: tf.nn.relu(x) + slope * (x - tf.abs(x)) * 0.5,
}


@pytest.mark.parametrize("spelling", PRELU)
def test_prelu(rng, x, spelling):
    assert check(lambda x: PRELU[spelling](x, tf.constant(sample(rng, 4))), x) == {"PRELU": 1}


def test_prelu_whose_slope_is_larger_than_its_input(rng):
    check(lambda x: PRELU["Keras"](x, tf.constant(sample(rng, 3, 5, 4))), sample(rng, 5, 1))


@pytest.mark.parametrize(("slope", "operators"), [(0.2, 1), (1.5, 2), (-0.5, 1)])
def test_leaky_relu_as_a_maximum(x, slope, operators):
    assert check(lambda x: tf.maximum(slope * x, x), x).total() == operators


def test_bounds_merge(x, conv):
    assert check(lambda x: tf.minimum(tf.maximum(0.0, conv(x)), 6.0), x) == {"CONV_2D": 1}
    check(lambda x: [tf.minimum(tf.maximum(x, 2.0), 1.0), tf.maximum(tf.nn.relu6(x), 7.0), tf.minimum(x, [0.0] * 4)], x)


def test_factors_merge_unless_they_overflow(rng, x):
    assert check(lambda x: x * (1 / 255) * sample(rng, 4), x) == {"MUL": 1}
    assert check(lambda x: x * 1e30 * 1e30, x * np.float32(1e-30)) == {"MUL": 2}


def test_reshape_that_restores_reduced_axes(x):
    def reshaped(shape):
        return check(lambda x: tf.reshape(tf.reduce_mean(x, [1, 2]), shape), x, shapes=[[None, 8, 8, 4]])

    assert reshaped([-1, 1, 1, 4]) == {"MEAN": 1}
    assert reshaped([-1, 4, 1, 1]) == {"MEAN": 1, "RESHAPE": 1}


def test_what_does_nothing_goes(x):
    def build(x):
        y = tf.reshape(tf.reshape((x + 0) * 1, [-1]), x.shape)[:, :, 0:99]
        return tf.tanh(tf.tile(tf.pad(tf.transpose(y, [0, 1, 2, 3]), [[0, 0]] * 4), [1, 1, 1, 1]))

    assert check(build, x) == {"TANH": 1}


def test_what_only_seems_to_do_nothing_stays(x):
    def build(x):
        whole = tf.cast(tf.cast(x, tf.int32), tf.float32)
        return [0 - x, 1 / x, x[:, ::-1], tf.transpose(x, [0, 2, 1, 3]), x[0] + np.zeros((3, 1, 1, 1)), whole]

    check(build, x)


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize("rate", [2, 3])
def test_dilation_by_block_moves(rng, x, norm, padding, rate):
    def dilated(layer, x, weights):
        def undilated(x, _, padding):
            return layer(x, weights, [1, 1, 1, 1], padding)

        return tf.nn.relu(norm(tf.nn.with_space_to_batch(x, [rate, rate], padding, undilated, weights.shape)))

    assert check(lambda x: dilated(tf.nn.conv2d, x, sample(rng, 3, 3, 4, 4)), x) == {"CONV_2D": 1}
    operators = check(lambda x: dilated(tf.nn.depthwise_conv2d, x, sample(rng, 3, 3, 4, 1)), x)
    assert operators == {"DEPTHWISE_CONV_2D": 1}


def test_block_moves_that_are_no_dilation(x, conv):
    def build(x):
        def around(layer, back=(2, 2), crops=((0, 0), (0, 0))):
            return tf.batch_to_space(layer(tf.space_to_batch(x, [2, 2], [[2, 2], [2, 2]])), back, crops)

        def valid(x):
            return conv(x, padding="VALID")

        return [
            around(conv),
            around(lambda x: conv(x, stride=2, padding="VALID")),
            around(valid, back=(4, 1)),
            around(valid, crops=((1, 0), (0, 3))),
            around(valid, crops=((0, 1), (0, 3))),
        ]

    assert check(build, x)["BATCH_TO_SPACE_ND"] == 3


def test_crops_of_convolutions(x, conv):
    def build(x):
        padded = tf.pad(x, [[0, 0], [1, 3], [0, 2], [0, 0]])
        parts = [np.s_[:, :-1], np.s_[:, :2, :-1], np.s_[:, 1:], np.s_[:1], np.s_[..., :3], np.s_[:, ::2]]
        return [conv(padded, 3, stride, "VALID")[part] for part in parts for stride in (1, 2)] + [conv(x)[:, :-1]]

    check(build, x)


def test_transposes_of_a_channels_first_network_cancel(rng, norm):
    weights = sample(rng, 3, 3, 3, 8, 4) / 3
    slope, bias = sample(rng, 4, 1, 1), sample(rng, 4)

    def network(x, native):
        def conv(x, i):
            kernel = weights[i, :, :, : x.shape[1]]
            if native:
                return tf.nn.conv2d(x, kernel, 1, "SAME", "NCHW")
            return tf.transpose(tf.nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), kernel, 1, "SAME"), [0, 3, 1, 2])

        first = tf.nn.relu(tf.nn.bias_add(conv(x, 0), bias, "NCHW"))
        second = conv(first, 1)
        joined = tf.concat([tf.tanh(second + first) * slope, second * tf.sigmoid(second)], 1)
        last = conv(tf.pad(joined, [[0, 0], [0, 0], [2, 0], [0, 1]], "REFLECT")[:, :, 1:, ::2], 2)
        return tf.reduce_mean(last * tf.reduce_max(last, [2, 3], keepdims=True), [2, 3])

    operators = check(lambda x: network(x, True), sample(rng, 2, 4, 6, 7), judge=lambda x: network(x, False))
    assert operators["TRANSPOSE"] == 1


@pytest.mark.parametrize("seed", range(6))
def test_transposes_move_through_other_operators(rng, seed):
    """All sizes are equal, so that no mistaken axis shows as a wrong shape."""

    def build(x):
        order, axis = rng.permutation(4), int(rng.integers(4))

        def moved(order=order):
            return tf.transpose(x, order)

        results = [
            moved() * sample(rng, 3) - sample(rng, 3, 1, 1),
            moved() - moved(rng.permutation(4)),
            moved() + x,
            tf.where(moved() > 0, moved(), 2.0),
            tf.concat([moved(), sample(rng, 3, 3, 3, 3)], axis),
            tf.pad(moved(), rng.integers(0, 3, (4, 2))),
            moved()[1:, ::-1, :2, ::2],
            tf.reduce_sum(moved(), axis),
            tf.reduce_max(moved(), rng.permutation(4)[:2], keepdims=True),
            tf.nn.softmax(moved()),
        ]
        return [tf.transpose(y, rng.permutation(y.ndim)) for y in results]

    check(build, sample(rng, 3, 3, 3, 3))


def random_layer(rng, x, other):
    """Keeps the shape 2x4x4x4, in which a mistaken axis gives wrong numbers and no error."""
    vector, order = sample(rng, 4), [0, *rng.permutation(3) + 1]
    before = rng.integers(0, 3, 2)
    amounts = [[0, 0], *zip(before, 2 - before, strict=True), [0, 0]]
    layers = [
        lambda: tf.nn.conv2d(x, sample(rng, 3, 3, 4, 4) / 6, 1, "SAME"),
        lambda: tf.nn.conv2d(tf.pad(x, amounts), sample(rng, 3, 3, 4, 4) / 6, 1, "VALID"),
        lambda: tf.nn.depthwise_conv2d(tf.pad(x, amounts), sample(rng, 2, 2, 4, 1) / 2, [1] * 4, "VALID")[:, :4, :4],
        lambda: tf.nn.max_pool2d(tf.pad(x, amounts), 3, 1, "VALID"),
        lambda: tf.nn.avg_pool2d(x, 3, 1, "SAME"),
        lambda: tf.matmul(x, sample(rng, 4, 4) / 2),
        lambda: x * vector,
        lambda: x + vector,
        lambda: x - vector[:, None],
        lambda: x + other,
        lambda: other - x,
        lambda: x * tf.sigmoid(other),
        lambda: x * tf.sigmoid(tf.reduce_mean(x, order[1:3], keepdims=True)),
        lambda: tf.maximum(x, other),
        lambda: tf.nn.relu(x),
        lambda: tf.minimum(x, vector[0]),
        lambda: tf.nn.leaky_relu(x),
        lambda: HARD_SWISH["product divided"](x),
        lambda: tf.transpose(x, order),
        lambda: tf.transpose(x, [0, 3, 1, 2]),
        lambda: tf.transpose(x, [0, 2, 3, 1]),
        lambda: tf.reshape(tf.reshape(x, [-1, 64]), tf.shape(other)),
        lambda: tf.concat([x, other], 3)[..., 2:6],
        lambda: tf.identity(x),
    ]
    return tf.ensure_shape(layers[rng.integers(len(layers))](), [None, 4, 4, 4])


@pytest.mark.parametrize("seed", range(40))
def test_random_networks(rng, seed):
    def build(x):
        values = [x]
        for _ in range(25):
            recent = values[-min(len(values), int(rng.geometric(0.7)))]
            values.append(random_layer(rng, recent, values[rng.integers(len(values))]))
        return [values[-1], values[-2], values[rng.integers(len(values))]]

    check(build, sample(rng, 2, 4, 4, 4), shapes=[[None if seed % 2 else 2, 4, 4, 4]])

"""Convolutions, products, pooling, normalisation and resizing of GraphDefs, on seeded random cases."""

import numpy as np
import pytest
import tensorflow as tf
from harness import assert_close, call, check, freeze, named, nnferry, run_nnferry, sample

seeds = pytest.mark.parametrize("seed", range(4))
paddings = pytest.mark.parametrize("padding", ["SAME", "VALID", "EXPLICIT"])


def sizes(rng, low, high, count=2):
    return [int(size) for size in rng.integers(low, high + 1, count)]


def window(rng, padding, rank=2, dilated=False):
    attributes = {"padding": padding, "strides": [1, *sizes(rng, 1, 1 if dilated else 3, rank), 1]}
    if dilated:
        attributes["dilations"] = [1, *sizes(rng, 1, 3, rank), 1]
    if padding == "EXPLICIT":
        attributes["explicit_paddings"] = [0, 0, *sizes(rng, 0, 2, 2 * rank), 0, 0]
    return attributes


def channels_first(attributes):
    """The attributes of an NHWC operator for NCHW."""
    moved = attributes | {"data_format": "NCHW"}
    for key in moved.keys() & {"strides", "dilations", "ksize", "explicit_paddings"}:
        moved[key] = np.reshape(moved[key], (4, -1))[[0, 3, 1, 2]].ravel().tolist()
    return moved


def check_channels_first(layer, x, attributes):
    """TensorFlow has few NCHW kernels for the CPU, so it judges by the NHWC ones. `x` is NHWC."""

    def judge(x):
        return tf.transpose(layer(tf.transpose(x, [0, 2, 3, 1]), **attributes), [0, 3, 1, 2])

    check(lambda x: layer(x, **channels_first(attributes)), x.transpose(0, 3, 1, 2).copy(), judge=judge)


@seeds
@paddings
def test_convolution(rng, padding, seed):
    groups, (depth, width) = [1, 1, 2, 3][seed], sizes(rng, 1, 9)
    x = sample(rng, 2, *sizes(rng, 10, 14), groups * depth)
    weights = sample(rng, *sizes(rng, 1, 4), depth, groups * width)
    attributes = window(rng, padding, dilated=seed % 2)
    check(lambda x: call("Conv2D", x, weights, **attributes), x)


@paddings
def test_convolution_with_stride_and_dilation(rng, padding):
    attributes = window(rng, padding) | {"strides": [1, 2, 3, 1], "dilations": [1, 3, 2, 1]}
    weights = sample(rng, 3, 2, 3, 4)
    check(lambda x: call("Conv2D", x, weights, **attributes), sample(rng, 1, 13, 12, 3))


def test_convolution_with_fed_weights(rng):
    attributes = window(rng, "SAME")
    check(lambda x, w: call("Conv2D", x, w, **attributes), sample(rng, 1, 7, 8, 3), sample(rng, 3, 2, 3, 5))


@seeds
@paddings
def test_depthwise(rng, padding, seed):
    x = sample(rng, 2, *sizes(rng, 10, 14), *sizes(rng, 1, 19, 1))
    weights = sample(rng, *sizes(rng, 1, 5), x.shape[3], 1 + seed % 3)
    attributes = window(rng, padding) | {"strides": [1, 1 + seed % 2, 1 + seed % 2, 1]}
    check(lambda x: call("DepthwiseConv2dNative", x, weights, **attributes), x)


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_dilated_depthwise(rng, padding):
    """TensorFlow's CPU kernel ignores the dilations, so it judges by a filter with zeros between the taps."""
    weights, spread = sample(rng, 3, 2, 4, 2), np.zeros((5, 4, 4, 2), np.float32)
    spread[::2, ::3] = weights
    attributes = {"strides": [1, 1, 1, 1], "padding": padding}
    check(
        lambda x: call("DepthwiseConv2dNative", x, weights, dilations=[1, 2, 3, 1], **attributes),
        sample(rng, 1, 9, 8, 4),
        judge=lambda x: call("DepthwiseConv2dNative", x, spread, **attributes),
    )


@seeds
@paddings
def test_transposed_convolution(rng, padding, seed):
    shape, attributes = [2, *sizes(rng, 6, 11), 3], window(rng, padding)
    weights = sample(rng, *sizes(rng, 1, 4), 3, 5)
    with tf.Graph().as_default():
        x = sample(rng, *call("Conv2D", tf.zeros(shape), weights, **attributes).shape)
    check(lambda x: call("Conv2DBackpropInput", shape[1:3] if seed == 0 else shape, weights, x, **attributes), x)


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_three_dimensions(rng, padding):
    x, weights, attributes = sample(rng, 2, 6, 7, 5, 3), sample(rng, 2, 3, 2, 3, 4), window(rng, padding, 3)

    def there_and_back(x):
        y = call("Conv3D", x, weights, **attributes)
        return [y, call("Conv3DBackpropInputV2", x.shape, weights, y, **attributes)]

    check(there_and_back, x)
    for name in ("MaxPool3D", "AvgPool3D"):
        check(lambda x, name=name: call(name, x, ksize=[1, 2, 3, 2, 1], **attributes), x, refusal="Pool")


@pytest.mark.parametrize("transpose_a", [False, True])
@pytest.mark.parametrize("transpose_b", [False, True])
def test_products(rng, transpose_a, transpose_b):
    rows, depth, columns = sizes(rng, 2, 19, 3)
    left = (depth, rows) if transpose_a else (rows, depth)
    right = (columns, depth) if transpose_b else (depth, columns)
    weights, stacked = sample(rng, *right), sample(rng, 3, *right)
    plain, adjoint = (
        {"transpose_a": transpose_a, "transpose_b": transpose_b},
        {"adj_x": transpose_a, "adj_y": transpose_b},
    )

    def build(a, b, batch):
        return [
            call("MatMul", a, b, **plain),
            call("MatMul", a, weights, **plain),
            call("BatchMatMul", batch[:, 0], stacked[:2], **adjoint),
            call("BatchMatMulV2", batch, stacked, **adjoint),
            call("BatchMatMulV2", batch, weights, **adjoint),
            call("BatchMatMulV3", batch, b, Tout=tf.float32, **adjoint),
        ]

    check(build, sample(rng, *left), sample(rng, *right), sample(rng, 2, 1, *left))


@seeds
@pytest.mark.parametrize(
    ("name", "padding"),
    [(name, p) for name in ("MaxPool", "AvgPool") for p in ("SAME", "VALID")] + [("MaxPool", "EXPLICIT")],
)
def test_pooling(rng, name, padding, seed):
    attributes = window(rng, padding) | {"ksize": [1, *sizes(rng, 3 if padding == "EXPLICIT" else 1, 4), 1]}
    check(lambda x: call(name, x, **attributes), sample(rng, 2, *sizes(rng, 5, 11), 5) - 1)


def test_pooling_with_window_as_operand(rng):
    check(lambda x: call("MaxPoolV2", x, [1, 3, 2, 1], [1, 2, 1, 1], padding="SAME"), sample(rng, 1, 7, 6, 3))


def test_pooling_over_channels_is_refused(rng):
    model = freeze(lambda x: tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"), [sample(rng, 1, 2, 2, 4)])
    assert "along the batch or the channels" in nnferry("bench", model.write(), status=3)


def statistics(rng, channels):
    """Scale, offset, mean and variance."""
    return [*sample(rng, 3, channels), np.exp(sample(rng, channels))]


@pytest.mark.parametrize("name", ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"])
@pytest.mark.parametrize("training", [False, True])
def test_batch_norm(rng, name, training):
    vectors = statistics(rng, 6)
    check(lambda x: call(name, x, *vectors, epsilon=0.01, is_training=training)[0], sample(rng, 2, 3, 4, 6) + 2)


@pytest.mark.parametrize("scaled", [False, True])
def test_batch_norm_of_early_graphs(rng, scaled):
    """TensorFlow no longer runs this operator."""
    gamma, beta, mean, variance = statistics(rng, 5)
    x = sample(rng, 1, 2, 3, 5)
    model = freeze(lambda x: call("FusedBatchNorm", x, mean, variance, beta, gamma, is_training=False)[0], [x])
    (node,) = [node for node in model.graph_def.node if node.op == "FusedBatchNorm"]
    node.op = "BatchNormWithGlobalNormalization"
    for key in set(node.attr) - {"T"}:
        del node.attr[key]
    node.attr["variance_epsilon"].f, node.attr["scale_after_normalization"].b = 0.01, scaled
    wanted = tf.nn.batch_norm_with_global_normalization(x, mean, variance, beta, gamma, 0.01, scaled).numpy()
    assert_close(run_nnferry(model.write(), named([x])), {"y0": wanted})


def test_local_response_norm(rng):
    check(
        lambda x: [call("LRN", x), call("LRN", x, depth_radius=2, bias=2, alpha=0.3, beta=0.75)],
        sample(rng, 1, 3, 2, 9),
    )


def test_bias(rng):
    bias = sample(rng, 4)

    def build(x):
        first = [call("BiasAdd", part, bias, data_format="NCHW") for part in (x, x[0])]
        return [call("BiasAdd", x, bias), call("BiasAddV1", x, bias), *first]

    check(build, sample(rng, 4, 4, 4, 4))


@paddings
def test_channels_first(rng, padding):
    x, weights, vectors = sample(rng, 2, 9, 8, 4), sample(rng, 3, 2, 4, 4), statistics(rng, 4)
    attributes = window(rng, padding)
    check_channels_first(lambda x, **a: call("Conv2D", x, weights, **a), x, attributes)
    check_channels_first(lambda x, **a: call("MaxPool", x, **a), x, attributes | {"ksize": [1, 3, 4, 1]})
    check_channels_first(lambda x, **a: call("FusedBatchNormV3", x, *vectors, **a)[0], x, {"is_training": False})
    check_channels_first(lambda x, **a: call("DepthToSpace", x, **a), x, {"block_size": 2})
    attributes["strides"] = [1, 2, 2, 1]
    check_channels_first(lambda x, **a: call("DepthwiseConv2dNative", x, weights, **a), x, attributes)

    def there_and_back(x, **attributes):
        return call("Conv2DBackpropInput", x.shape, weights, call("Conv2D", x, weights, **attributes), **attributes)

    check_channels_first(there_and_back, x, attributes)


@pytest.mark.parametrize("name", ["ResizeBilinear", "ResizeNearestNeighbor"])
@pytest.mark.parametrize("alignment", [None, "align_corners", "half_pixel_centers"])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_resize(rng, name, alignment, dtype):
    x = sample(rng, 2, *sizes(rng, 2, 9), 3, dtype=dtype)
    targets = [sizes(rng, 1, 20) for _ in range(4)] + [[2 * x.shape[1], 2 * x.shape[2]], [1, 1]]
    check(lambda x: [call(name, x, size, **{alignment: True} if alignment else {}) for size in targets], x)

"""Graphs that are written as .fb, by the operator that each must come out with. Their input is [?, ?, 6, 4]."""

import numpy as np
import onnx
import tensorflow as tf
from harness import convert, freeze, inspect, named, run_onnxruntime, sample


def weights(*shape):
    return sample(np.random.default_rng(0), *shape)


def fixed(x):
    return tf.ensure_shape(tf.reshape(x[:, :5], [-1, 5, 6, 4]), [None, 5, 6, 4])


def grow(x):
    def up(source, more, stride, padding):
        shape = tf.shape(source) * [1, stride, stride, 0] + [0, *more, 3]
        return tf.nn.conv2d_transpose(source, weights(3, 2, 3, 4), shape, stride, padding) + weights(3)

    ways = [((0, 0), 2, "SAME"), ((-1, -1), 2, "SAME"), ((2, 1), 2, "VALID"), ((1, 0), 2, "VALID"), ((0, 0), 4, "SAME")]
    return [up(source, *way) for source in (x, fixed(x)) for way in ways]


def functions(x):
    names = "abs negative sign floor ceil exp expm1 sin cos atan sinh cosh asinh erf erfc tanh sigmoid softplus"
    bounded = "sqrt rsqrt log log1p tan asin acos atanh"
    return [
        *(getattr(tf.math, name)(x) for name in names.split()),
        *(getattr(tf.math, name)(0.1 + 0.8 * tf.sigmoid(x)) for name in bounded.split()),
        tf.round(tf.floor(3 * x) + 0.5),
        tf.acosh(2 + x * x),
        tf.nn.elu(x),
        tf.nn.softplus(100 * x),
    ]


def arithmetic(x):
    whole, divisors = tf.cast(7 * x, tf.int32), np.int32([2, -3, 5, -1])
    comparisons = tf.equal, tf.not_equal, tf.less, tf.less_equal, tf.greater, tf.greater_equal
    return [
        *(op(whole, divisors) for op in (tf.math.floordiv, tf.math.floormod, tf.truncatediv, tf.maximum, *comparisons)),
        *(op(x, weights(6, 1)) for op in (tf.math.floordiv, tf.math.floormod, tf.math.squared_difference, tf.minimum)),
        tf.pow(1 + x * x, x[:, :1]),
        (x > 0) & ~(x[:, :1] > 1) | (x < -1),
        tf.abs(whole),
    ]


def reductions(x):
    numeric = tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_prod
    return [
        *(op(x, 2, keepdims) for op in numeric for keepdims in (False, True)),
        tf.reduce_max(x),
        tf.reduce_sum(x * x, keepdims=True),
        tf.reduce_all(x > -1, [1, 3]),
        tf.reduce_any(x > 1, 2),
        tf.argmax(x, 2, tf.int32),
        tf.argmin(tf.reshape(x, [-1])),
        tf.cumsum(x, 2, exclusive=True, reverse=True),
        tf.math.cumprod(x, 3),
    ]


def volume(x):
    x = tf.nn.conv3d(tf.stack([x, -x, x * x], 1), weights(2, 3, 2, 4, 3), [1, 1, 2, 1, 1], "SAME")
    return [tf.nn.max_pool3d(x, 2, 2, "SAME"), tf.nn.avg_pool3d(x, 2, 2, "SAME")]


def resizes(method):
    def build(x):
        op = getattr(tf.compat.v1.image, method)
        flags = {}, {"align_corners": True}, {"half_pixel_centers": True}
        return [op(x, size, **how) for how in flags for size in [(9, 11), (3, 4)]]

    return build


def loops(x):
    def step(i, y):
        return i + 1, tf.cond(i % 2 < 1, lambda: y * 0.5 + x, lambda: tf.tanh(y))

    return tf.while_loop(lambda i, _: i < tf.shape(x)[1], step, [0, x])


CASES = {
    "conv2d": lambda x: [
        tf.nn.relu6(tf.nn.conv2d(x, weights(3, 2, 2, 6), 2, "SAME") + weights(6)),
        tf.nn.relu(tf.nn.conv2d(x, weights(2, 2, 4, 3), 1, [[0, 0], [2, 0], [1, 3], [0, 0]], dilations=2)),
        tf.nn.conv2d(fixed(x), weights(1, 1, 4, 3), 3, "SAME"),
        tf.nn.conv1d(x[:, 0], weights(3, 4, 2), 1, "SAME"),
    ],
    "depthwise_conv2d": lambda x: tf.nn.silu(tf.nn.depthwise_conv2d(x, weights(3, 3, 4, 2), [1] * 4, "VALID")),
    "deconv2d": grow,
    "conv3dnew": volume,
    "maxpool2d": lambda x: [tf.nn.max_pool2d(x, 3, 2, "SAME"), tf.nn.max_pool2d(fixed(x), 1, 3, "SAME")],
    "avgpool2d": lambda x: tf.nn.avg_pool2d(x, (2, 3), 2, "SAME"),
    "matmul": lambda x: [
        tf.reshape(x, [-1, 24]) @ weights(24, 5) + weights(5),
        tf.matmul(x, x, transpose_b=True) @ weights(6, 2),
        tf.matmul(x, x[:1, :1], transpose_a=True),
    ],
    "resize_bilinear": resizes("resize_bilinear"),
    "resize_nearest_neighbor": resizes("resize_nearest_neighbor"),
    "leakyrelu": lambda x: [tf.nn.leaky_relu(x, 0.1), tf.nn.gelu(x), tf.nn.gelu(x, True), tf.clip_by_value(x, -1, 0.5)],
    "tanh": functions,
    "floordiv": arithmetic,
    "reduce_sum": reductions,
    "softmax": lambda x: [tf.nn.log_softmax(100 * x), tf.nn.softmax(x, 1), tf.nn.softmax(x - 1e4 * tf.round(x * x))],
    "strided_slice": lambda x: [
        tf.concat([x[:, ::-2, 1:, 0], x[:, :1, :-1, -1]], 1),
        x[0, 1, 2, 3],
        x[::-1, 6:1:-3, 100:-100:-1],
        tf.concat([x[:, 7:20], x, x[:, 2:2]], 1),
        x[:, tf.shape(x)[1] // 2 :, -100:100:4],
    ],
    "pad": lambda x: [
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], mode, 3) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")
    ],
    "gather": lambda x: [
        tf.gather(tf.transpose(x, [2, 0, 3, 1]), [[3, 0]], axis=2),
        tf.gather(weights(6, 3), tf.argmax(x, 2)),
        tf.gather(x, 2, axis=1),
        tf.gather_nd(x, [[0, 1], [0, 4]]),
    ],
    "scatter_nd_add": lambda x: [
        op(x[0, 0], indices, x[0, 1, :3])
        for op, indices in [(tf.tensor_scatter_nd_add, [[4], [0], [4]]), (tf.tensor_scatter_nd_update, [[4], [0], [2]])]
    ],
    "select": lambda x: tf.where(x[:, :1] > 0, tf.exp(x), weights(4)),
    "depth_to_space": lambda x: [tf.tile(tf.nn.depth_to_space(x, 2), [1, 1, 2, 1]), tf.nn.space_to_depth(x[:, :4], 2)],
    "space_to_batch_nd": lambda x: [
        tf.space_to_batch_nd(x[:, :4], [2, 3], [[1, 1], [0, 3]]),
        tf.batch_to_space(tf.concat([x, -x], 0), [2], [[1, 0]]),
    ],
    "range": lambda x: [tf.range(tf.shape(x)[1]), tf.fill(tf.shape(x), 2.5), tf.shape(x, tf.int64)],
    "identity": lambda x: [x, x, tf.constant(2.0)],
    "switch": lambda x: [
        tf.cond(tf.shape(x)[0] > 1, lambda: [tf.exp(x), tf.constant(1.0)], lambda: [x * x, tf.reduce_max(x)])
    ],
    "next_iteration": loops,
}


def written(operator, rng):
    """The .fb file of a case, and for two sizes its inputs with TensorFlow's results."""
    inputs = sample(rng, 2, 8, 6, 4), sample(rng, 1, 5, 6, 4)
    model = freeze(CASES[operator], inputs[:1], [[None, None, 6, 4]])
    path = convert(model.write(), target="model.fb")
    assert operator in inspect(path)["operators"]
    return path, [(named([x]), model.run(named([x]))) for x in inputs]


def written_layer(layer, rng):
    """The same for one of ONNX's recurrent layers, with ONNX Runtime's results. Names with a colon trouble Java."""
    rows = {"LSTM": 12, "GRU": 9}[layer]
    given = {"w": sample(rng, 2, rows, 4), "r": sample(rng, 2, rows, 3), "b": sample(rng, 2, 2 * rows)}
    node = onnx.helper.make_node(layer, ["x:0", *given], ["y:0", "y:1"], hidden_size=3, direction="bidirectional")
    ports = [onnx.helper.make_tensor_value_info("x:0", 1, [5, "n", 4])]
    results = [onnx.helper.make_tensor_value_info(name, 1, None) for name in node.output]
    constants = [onnx.numpy_helper.from_array(value, name) for name, value in given.items()]
    graph = onnx.helper.make_graph([node], "layer", ports, results, constants)
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8), "in.onnx")
    feeds = {"x:0": sample(rng, 5, 2, 4)}
    return convert("in.onnx", target="model.fb"), [(feeds, run_onnxruntime("in.onnx", feeds))]

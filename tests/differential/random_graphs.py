"""Seeded graphs of many operators, built for TensorFlow or for ONNX.

Sizes come from a tiny set, so that they are often equal and a wrong axis or layout still gives the right shape.
"""

from dataclasses import dataclass
from math import prod

import numpy as np
import onnx
import tensorflow as tf
from onnx import helper, numpy_helper

TO_FIRST, TO_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


class TensorFlowNodes:
    """Spatial operators take HWIO weights, and pictures in the layout `channels_first` says."""

    channels_first = False
    constant = staticmethod(tf.constant)
    transpose, reshape, concat = staticmethod(tf.transpose), staticmethod(tf.reshape), staticmethod(tf.concat)
    matmul, unsqueeze = staticmethod(tf.matmul), staticmethod(tf.expand_dims)

    def input(self, name, shape):
        return tf.compat.v1.placeholder(tf.float32, shape, name)

    def apply(self, name, *operands):
        raw = {"Add": "AddV2", "Max": "Maximum", "Min": "Minimum"}.get(name, name)
        names = ["features"] if name == "Relu" else ["x", "y"]
        return getattr(tf.raw_ops, raw)(**dict(zip(names, operands, strict=False)))

    def conv(self, x, weights, stride, depthwise):
        return (tf.nn.depthwise_conv2d if depthwise else tf.nn.conv2d)(x, weights, [1, stride, stride, 1], "SAME")

    def pool(self, x, kind, stride):
        return (tf.nn.max_pool2d if kind == "Max" else tf.nn.avg_pool2d)(x, 2, stride, "SAME")

    def enlarge(self, x, method, size):
        return tf.image.resize(x, size, "bilinear" if method == "linear" else method)

    def reduce(self, x, kind, axes, keep):
        return getattr(tf, f"reduce_{kind.lower()}")(x, axes, keep)

    def softmax(self, x, axis):
        return tf.nn.softmax(x, axis)

    def slice(self, x, axis, part):
        return x[(..., part, *[slice(None)] * (-1 - axis)) if axis < 0 else (*[slice(None)] * axis, part)]

    def pad(self, x, amounts, mode):
        return tf.pad(x, amounts, mode)

    def gather(self, x, indices, axis):
        return tf.gather(x, indices, axis=axis)

    def halves(self, x, axis):
        return tf.split(x, 2, axis)


class OnnxNodes:
    channels_first = True

    def __init__(self):
        self.nodes, self.inputs, self.constants = [], [], []

    def constant(self, values):
        self.constants.append(numpy_helper.from_array(values, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def ints(self, values):
        return self.constant(np.asarray(values, np.int64))

    def input(self, name, shape):
        self.inputs.append(helper.make_tensor_value_info(name, 1, ["N" if size is None else size for size in shape]))
        return name

    def apply(self, name, *operands, results=None, **attributes):
        outputs = results or [f"v{len(self.nodes)}"]
        self.nodes.append(helper.make_node(name, operands, outputs, **attributes))
        return results or outputs[0]

    def conv(self, x, weights, stride, depthwise):
        groups = next(c.dims[2] for c in self.constants if c.name == weights) if depthwise else 1
        weights = self.transpose(weights, [2, 3, 0, 1] if depthwise else [3, 2, 0, 1])
        return self.apply("Conv", x, weights, strides=[stride] * 2, group=groups, auto_pad="SAME_UPPER")

    def pool(self, x, kind, stride):
        return self.apply(f"{kind}Pool", x, kernel_shape=[2, 2], strides=[stride] * 2, auto_pad="SAME_LOWER")

    def enlarge(self, x, method, size):
        return self.apply("Resize", x, "", self.constant(np.float32([1, 1, 2, 2])), mode=method)

    def transpose(self, x, order):
        return self.apply("Transpose", x, perm=order)

    def reshape(self, x, shape):
        return self.apply("Reshape", x, self.ints(shape))

    def concat(self, parts, axis):
        return self.apply("Concat", *parts, axis=axis)

    def matmul(self, x, weights):
        return self.apply("MatMul", x, weights)

    def unsqueeze(self, x, axis):
        return self.apply("Unsqueeze", x, self.ints([axis]))

    def reduce(self, x, kind, axes, keep):
        return self.apply(f"Reduce{kind}", x, self.ints(axes), keepdims=int(keep))

    def softmax(self, x, axis):
        return self.apply("Softmax", x, axis=axis)

    def slice(self, x, axis, part):
        end = part.stop if part.stop is not None else 2**62 * part.step
        return self.apply("Slice", x, *[self.ints([value]) for value in (part.start, end, axis, part.step)])

    def pad(self, x, amounts, mode):
        return self.apply("Pad", x, self.ints(np.transpose(amounts).ravel()), mode=mode.lower())

    def gather(self, x, indices, axis):
        return self.apply("Gather", x, self.ints(indices), axis=axis)

    def halves(self, x, axis):
        names = [f"v{len(self.nodes)}_{i}" for i in range(2)]
        return self.apply("Split", x, results=names, axis=axis, num_outputs=2)


@dataclass
class Value:
    node: object
    shape: list  # With None for an open batch, which no operator moves.


class Generator:
    """Each step takes a value and gives a node and its shape, or None if it does not suit that value."""

    STEPS = (
        *("spatial", "combine", "transpose") * 3,
        *("activate", "scale", "reshape", "reduce", "softmax", "concat", "slice", "pad", "dense", "gather", "split"),
    )

    def __init__(self, seed, nodes):
        self.rng, self.nodes, self.shared = np.random.default_rng(seed), nodes, {}
        self.first = int(self.rng.integers(2))  # 1 leaves the batch open
        self.sizes = self.pick([[4], [2, 4], [1, 3, 4]])
        batch = None if self.first else self.pick([1, 4])
        self.inputs = {f"x{i}": [batch, *(self.pick(self.sizes) for _ in range(3))] for i in range(self.pick([1, 2]))}
        self.values = [Value(nodes.input(name, shape), shape) for name, shape in self.inputs.items()]
        while len(self.values) < 22:
            x = self.pick(self.values[-3:])
            made = getattr(self, self.pick(self.STEPS))(x) if prod(x.shape[1:]) < 2000 else self.reduce(x)
            self.values += [Value(*made)] if made else []
        self.outputs = [self.values[i].node for i in (-1, -2, -3, len(self.values) // 2)]

    def feeds(self, batch):
        shapes = {name: [shape[0] or batch, *shape[1:]] for name, shape in self.inputs.items()}
        return {name: self.rng.standard_normal(shape).astype(np.float32) for name, shape in shapes.items()}

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def axis(self, x):
        return int(self.rng.integers(self.first, len(x.shape))) - self.pick([0, len(x.shape)])

    def weights(self, *shape):
        """The same tensor wherever that shape is needed again."""
        if shape not in self.shared:
            values = self.rng.standard_normal(shape) / np.sqrt(prod(shape[:-1]))
            self.shared[shape] = self.nodes.constant(np.asarray(values, np.float32))
        return self.shared[shape]

    @staticmethod
    def resized(x, axis, size):
        shape = list(x.shape)
        shape[axis] = size
        return shape

    def spatial(self, x):
        if len(x.shape) != 4:
            return self.nodes.unsqueeze(x.node, -1), [*x.shape, 1]
        first, stride, n = self.pick([False, True]), self.pick([1, 1, 2]), self.nodes
        batch, height, width, channels = [x.shape[i] for i in TO_LAST] if first else x.shape
        there, back = (TO_LAST, TO_FIRST) if first else (TO_FIRST, TO_LAST)
        y = x.node if first == n.channels_first else n.transpose(x.node, there)
        kind, size = self.pick(["conv", "conv", "depthwise", "pool", "enlarge"]), self.pick([1, 3])
        height, width = (2 * height, 2 * width) if kind == "enlarge" else (-(-height // stride), -(-width // stride))
        if kind == "enlarge":
            y = n.enlarge(y, self.pick(["nearest", "linear"]), [height, width])
        elif kind == "pool":
            y = n.pool(y, self.pick(["Max", "Average"]), stride)
        elif kind == "depthwise":
            y = n.conv(y, self.weights(3, 3, channels, 1), stride, True)
        else:
            y = n.conv(y, self.weights(size, size, channels, channels := self.pick(self.sizes)), stride, False)
        shape = [batch, channels, height, width] if first else [batch, height, width, channels]
        return y if first == n.channels_first else n.transpose(y, back), shape

    def combine(self, x):
        def fits(other):
            pairs = zip(x.shape[::-1], other.shape[::-1], strict=False)
            same_batch = not self.first or len(other.shape) == len(x.shape)
            return (
                other is not x
                and same_batch
                and len(other.shape) <= len(x.shape)
                and all(b in (a, 1) for a, b in pairs)
            )

        others = [other.node for other in self.values if fits(other)]
        operands = [x.node, self.pick(others)][:: self.pick([1, -1])] if others else None
        return operands and (self.nodes.apply(self.pick(["Add", "Sub", "Mul", "Max", "Min"]), *operands), x.shape)

    def scale(self, x):
        shape = [self.pick([size, 1]) for size in x.shape[self.rng.integers(1, len(x.shape) + 1) :]]
        operands = [x.node, self.weights(*shape)][:: self.pick([1, -1])]
        return self.nodes.apply(self.pick(["Add", "Sub", "Mul"]), *operands), x.shape

    def activate(self, x):
        return self.nodes.apply(self.pick(["Relu", "Tanh", "Sigmoid", "Neg", "Abs"]), x.node), x.shape

    def transpose(self, x):
        order = [*range(self.first), *map(int, self.first + self.rng.permutation(len(x.shape) - self.first))]
        order = self.pick([order, TO_FIRST, TO_LAST]) if len(order) == 4 else order
        return self.nodes.transpose(x.node, order), [x.shape[i] for i in order]

    def reshape(self, x):
        rest = [int(size) for size in self.rng.permutation(x.shape[1:])]
        rest = [prod(rest[:2]), *rest[2:]] if self.pick([False, True]) else rest
        return self.nodes.reshape(x.node, [-1, *rest]), [x.shape[0], *rest]

    def reduce(self, x):
        axes = list({axis % len(x.shape): axis for axis in (self.axis(x), self.axis(x))}.values())
        keep, reduced = len(x.shape) - len(axes) < 2 or self.pick([False, True]), {a % len(x.shape) for a in axes}
        shape = [1 if i in reduced else size for i, size in enumerate(x.shape) if keep or i not in reduced]
        return self.nodes.reduce(x.node, self.pick(["Mean", "Max", "Sum"]), axes, keep), shape

    def softmax(self, x):
        return self.nodes.softmax(x.node, self.axis(x)), x.shape

    def concat(self, x):
        axis = self.axis(x)
        alike = [
            v
            for v in self.values
            if len(v.shape) == len(x.shape) and self.resized(v, axis, 0) == self.resized(x, axis, 0)
        ]
        other = self.pick(alike)
        return self.nodes.concat([x.node, other.node], axis), self.resized(x, axis, x.shape[axis] + other.shape[axis])

    def slice(self, x):
        axis, part = self.axis(x), self.pick([slice(1, None, 1), slice(0, -1, 2), slice(-1, None, -1), slice(-2, 9, 1)])
        size = len(range(x.shape[axis])[part])
        return size and (self.nodes.slice(x.node, axis, part), self.resized(x, axis, size))

    def pad(self, x):
        axis, amounts = self.axis(x), np.zeros((len(x.shape), 2), np.int32)
        amounts[axis] = self.pick([(1, 0), (0, 1), (1, 1)])
        mode = self.pick(["CONSTANT", "REFLECT"]) if x.shape[axis] > 1 else "CONSTANT"
        return self.nodes.pad(x.node, amounts, mode), self.resized(x, axis, x.shape[axis] + int(amounts.sum()))

    def dense(self, x):
        size = self.pick(self.sizes)
        turned = self.pick([False, True])
        weights = (
            self.nodes.transpose(self.weights(size, x.shape[-1]), [1, 0]) if turned else self.weights(x.shape[-1], size)
        )
        return self.nodes.matmul(x.node, weights), self.resized(x, -1, size)

    def gather(self, x):
        axis = self.axis(x)
        return self.nodes.gather(x.node, self.rng.permutation(x.shape[axis]), axis), x.shape

    def split(self, x):
        axis = self.axis(x)
        if x.shape[axis] % 2:
            return None
        return self.nodes.apply("Sub", *self.nodes.halves(x.node, axis)), self.resized(x, axis, x.shape[axis] // 2)


def write_onnx(seed, path):
    made = Generator(seed, nodes := OnnxNodes())
    names = [nodes.apply("Identity", node, results=[f"y{i}"])[0] for i, node in enumerate(made.outputs)]
    graph = helper.make_graph(nodes.nodes, "random", nodes.inputs, [], nodes.constants)
    graph.output.extend(helper.make_tensor_value_info(name, 1, None) for name in names)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)]), path)
    return made


def write_tensorflow(seed, path):
    """A GraphDef, or by its extension what TensorFlow's own converter makes of that."""
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        made = Generator(seed, TensorFlowNodes())
        outputs = [tf.identity(node, f"y{i}") for i, node in enumerate(made.outputs)]
        inputs = [graph.get_tensor_by_name(f"{name}:0") for name in made.inputs]
        if path.suffix == ".tflite":
            path.write_bytes(tf.compat.v1.lite.TFLiteConverter.from_session(session, inputs, outputs).convert())
        else:
            kept = tf.compat.v1.graph_util.extract_sub_graph(
                graph.as_graph_def(), [t.op.name for t in inputs + outputs]
            )
            path.write_bytes(kept.SerializeToString())
    return made

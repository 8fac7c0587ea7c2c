"""ONNX models of any size: graphs of many shapes with tiny tensors, and networks with large weights or batches."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
WIDTH, HEAVY_WIDTH, PICTURE = 4, 1024, (3, 64, 64)
Shape = Sequence[int | str]


class Draft:
    """Collects the parts of a graph. Each method gives the name of the tensor that it adds."""

    def __init__(self, prefix: str = "t") -> None:
        self.prefix, self.count = prefix, 0
        self.graph = onnx.GraphProto(name=prefix)
        self.functions: list[onnx.FunctionProto] = []
        self.random = np.random.default_rng(0)

    def name(self) -> str:
        self.count += 1
        return f"{self.prefix}{self.count}"

    def input(self, shape: Shape = (1, WIDTH), dtype: int = TensorProto.FLOAT, name: str = "") -> str:
        self.graph.input.append(helper.make_tensor_value_info(name := name or self.name(), dtype, shape))
        return name

    def output(self, name: str, dtype: int = TensorProto.FLOAT) -> str:
        self.graph.output.append(helper.make_tensor_value_info(name, dtype, None))
        return name

    def end(self) -> None:
        """Makes the last result the output "y"."""
        self.graph.node[-1].output[0] = self.output("y")

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values, dtype), name := self.name()))
        return name

    def weights(self, *shape: int) -> str:
        """They keep the magnitude of a dense layer's input, or of a convolution's."""
        depth = shape[0] if len(shape) == 2 else np.prod(shape[1:])
        return self.constant((self.random.random(shape, np.float32) - 0.5) * np.float32(np.sqrt(12 / depth)))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        node = self.graph.node.add(op_type=kind, input=inputs, output=[name := self.name()])
        node.attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        return name

    def save(self, path: Path) -> Path:
        model = onnx.ModelProto(ir_version=8, opset_import=OPSETS, graph=self.graph, functions=self.functions)
        path.write_bytes(model.SerializeToString())
        return path


def layers(g: Draft, nodes: int) -> None:
    """Dense layers with shortcuts, from "x" to "y". Each shrinks what it gets, so that errors do not add up."""
    x = first = g.input(("batch", WIDTH), name="x")
    quarter = g.constant(0.25)
    for _ in range(nodes // 5):
        side = g.op("Tanh", g.op("MatMul", x, g.weights(WIDTH, WIDTH)))
        x = g.op("Add", g.op("Mul", g.op("Add", x, side), quarter), first)
    g.end()


def chain(g: Draft, nodes: int) -> None:
    x = g.input()
    for i in range(nodes):
        x = g.op("Neg" if i % 2 else "Tanh", x)
    g.output(x)


def fan(g: Draft, nodes: int) -> None:
    """Every branch has a constant of its own, and all are alive until one concat."""
    x = g.input()
    g.output(g.op("Concat", *(g.op("Mul", x, g.constant(1 + i / nodes)) for i in range(nodes)), axis=1))


def ports(g: Draft, nodes: int) -> None:
    """Each input has an open size of its own."""
    for i in range(nodes):
        g.output(g.op("Tanh", g.input((f"length{i}", WIDTH))))


def pieces(g: Draft, nodes: int) -> None:
    """One node has all the results."""
    names = [g.name() for _ in range(nodes)]
    g.graph.node.add(op_type="Split", input=[g.input((nodes, WIDTH))], output=names)
    g.output(g.op("Sum", *(g.op("Tanh", name) for name in names)))


def namesakes(g: Draft, nodes: int) -> None:
    chain(g, nodes)
    for node in g.graph.node:
        node.name = "layer"


def moves(g: Draft, nodes: int) -> None:
    """Transposes and reshapes that do not cancel."""
    x = g.input((2, 3, 5))
    shape = g.constant([2, 3, 5], np.int64)
    for _ in range(nodes // 2):
        x = g.op("Reshape", g.op("Transpose", x, perm=[2, 1, 0]), shape)
    g.output(x)


def sizes(g: Draft, nodes: int) -> None:
    """Shape arithmetic on an open size."""
    x = g.input(("batch", WIDTH))
    first, rest, one = g.constant([0], np.int64), g.constant([-1], np.int64), g.constant([1], np.int64)
    for _ in range(nodes // 6):
        batch = g.op("Mul", g.op("Gather", g.op("Shape", x), first), one)
        x = g.op("Tanh", g.op("Reshape", x, g.op("Concat", batch, rest, axis=0)))
    g.output(x)


def calls(g: Draft, nodes: int) -> None:
    """Each call has a function of its own."""
    x = g.input()
    for i in range(nodes // 2):
        body = [helper.make_node("Tanh", ["a"], ["b"])]
        g.functions.append(helper.make_function("local", f"f{i}", ["a"], ["b"], body, OPSETS[:1]))
        x = g.op(f"f{i}", x)
        g.graph.node[-1].domain = "local"
    g.output(x)


def branches(g: Draft, nodes: int) -> None:
    x, condition = g.input(), g.input((), TensorProto.BOOL)
    for _ in range(nodes // 3):
        sides = [Draft(f"{x}{side}") for side in "ab"]
        for side, kind in zip(sides, ["Tanh", "Neg"], strict=True):
            side.output(side.op(kind, x))
        x = g.op("If", condition, then_branch=sides[0].graph, else_branch=sides[1].graph)
    g.output(x)


def carried(g: Draft, nodes: int) -> None:
    """One loop, with a carried value for each node of its body."""
    x, body = g.input(), Draft("body")
    body.input((), TensorProto.INT64)
    body.output(body.op("Identity", body.input((), TensorProto.BOOL)), TensorProto.BOOL)
    for _ in range(nodes):
        body.output(body.op("Add", body.input(), x))
    names = [g.name() for _ in range(nodes)]
    inputs = [g.constant(2, np.int64), g.constant(True, np.bool_), *[x] * nodes]
    g.graph.node.append(helper.make_node("Loop", inputs, names, body=body.graph))
    g.output(g.op("Concat", *names, axis=0))


def nested(g: Draft, nodes: int) -> None:
    """Each concat takes the one before it."""
    x = first = g.input((1, 1))
    for i in range(nodes // 2):
        x = g.op("Concat", x, g.op("Mul", first, g.constant(i + 2)), axis=0)
    g.output(x)


def convolutions(g: Draft, nodes: int) -> None:
    """A small classifier of pictures, from "x" to "y"."""
    x = g.op("Conv", g.input(("batch", *PICTURE), name="x"), g.weights(32, PICTURE[0], 2, 2), strides=[2, 2])
    for _ in range(nodes // 2):
        x = g.op("Relu", g.op("Conv", x, g.weights(32, 32, 3, 3), pads=[1] * 4))
    g.op("ReduceMean", x, axes=[2, 3], keepdims=0)
    g.end()


def heavy(megabytes: int, path: Path) -> Path:
    """Dense layers from "x" to "y", with their weights in an external file. No two are equal."""
    g, data = Draft(), path.with_suffix(".data")
    weights = (g.random.random((HEAVY_WIDTH,) * 2, np.float32) - 0.5) * np.float32(np.sqrt(12 / HEAVY_WIDTH))
    x = g.input(("batch", HEAVY_WIDTH), name="x")
    with data.open("wb") as file:
        for layer in range(round(megabytes * 1e6 / weights.nbytes)):
            stored = g.graph.initializer.add(name=g.name(), data_type=TensorProto.FLOAT, dims=weights.shape)
            stored.data_location = TensorProto.EXTERNAL
            for key, value in {"location": data.name, "offset": file.tell(), "length": weights.nbytes}.items():
                stored.external_data.add(key=key, value=str(value))
            file.write(np.roll(weights, layer).data)
            x = g.op("Tanh", g.op("MatMul", x, stored.name))
    g.end()
    return g.save(path)


Maker = Callable[[Draft, int], None]
SHAPES: list[Maker] = [chain, fan, ports, pieces, nested, namesakes, moves, sizes, calls, branches, carried]


def made(maker: Maker, size: int, path: Path) -> Path:
    maker(draft := Draft(), size)
    return draft.save(path)

"""Runs a model with nnferry, TensorFlow, LiteRT and ONNX Runtime, and compares. Tensors travel by name."""

import json
import os
import subprocess
from collections import Counter
from dataclasses import dataclass
from inspect import signature
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType

COMMAND = Path(os.environ.get("NNFERRY", Path(__file__).parents[2] / "build/bin/nnferry")).resolve()
TOLERANCE = 1e-5


def nnferry(*arguments, status=0):
    """Returns what the command printed: to stdout if it is to succeed, else to stderr."""
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def inspect(path, *flags):
    return json.loads(nnferry("inspect", path, "--json", *flags))


def run_nnferry(path, feeds, *flags):
    np.savez("inputs.npz", **feeds)
    nnferry("run", path, "inputs.npz", "-o", "outputs.npz", *flags)
    with np.load("outputs.npz") as outputs:
        return dict(outputs)


def run_tensorflow(graph_def, feeds, outputs):
    """Node by node as written, without TensorFlow's own rewrites."""
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        tf.import_graph_def(graph_def, name="")
        results = session.run({name: f"{name}:0" for name in outputs}, {f"{k}:0": v for k, v in feeds.items()})
    return {name: np.asarray(value) for name, value in results.items()}


def run_litert(path, feeds, plain=False):
    """`plain` picks LiteRT's reference kernels in place of those that its users get."""
    return next(run_litert_repeatedly(path, [feeds], plain))


def run_litert_repeatedly(path, runs, plain=False):
    """In one interpreter, which keeps its state from run to run."""
    kernels = OpResolverType.BUILTIN_REF if plain else OpResolverType.AUTO
    interpreter = Interpreter(model_path=str(path), num_threads=1, experimental_op_resolver_type=kernels)
    for count, feeds in enumerate(runs):
        inputs = interpreter.get_input_details()
        resized = [tensor for tensor in inputs if tuple(tensor["shape"]) != feeds[tensor["name"]].shape]
        for tensor in resized:
            interpreter.resize_tensor_input(tensor["index"], feeds[tensor["name"]].shape, strict=True)
        if resized or count == 0:
            interpreter.allocate_tensors()
        for tensor in inputs:
            interpreter.set_tensor(tensor["index"], feeds[tensor["name"]])
        interpreter.invoke()
        yield {tensor["name"]: litert_result(interpreter, tensor) for tensor in interpreter.get_output_details()}


def litert_result(interpreter, tensor):
    """LiteRT's Python binding hands out no tensor without elements."""
    is_empty = 0 in tensor["shape"]
    return np.zeros(tensor["shape"], tensor["dtype"]) if is_empty else interpreter.get_tensor(tensor["index"])


def run_onnxruntime(path, feeds):
    """Node by node as written, without ONNX Runtime's own rewrites."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(path), options)
    return dict(zip([port.name for port in session.get_outputs()], session.run(None, feeds), strict=True))


def convert(source, *flags, target="converted.tflite"):
    nnferry("convert", source, target, *flags)
    return Path(target)


def assert_close(got, wanted, tolerance=TOLERANCE, steps=0):
    """Floats within `tolerance` of each output's largest finite value, integers within `steps`."""
    assert sorted(got) == sorted(wanted)
    for name, want in wanted.items():
        assert (got[name].dtype, got[name].shape) == (want.dtype, want.shape), name
        if want.dtype.kind == "f":
            bound = tolerance * float(np.abs(want[np.isfinite(want)]).max(initial=0))
            np.testing.assert_allclose(got[name], want, rtol=0, atol=bound, err_msg=name)
        elif steps:
            np.testing.assert_allclose(got[name].astype(np.int64), want, rtol=0, atol=steps, err_msg=name)
        else:
            np.testing.assert_array_equal(got[name], want, err_msg=name)


def check_graphdef(source, samples, tolerance=TOLERANCE, flags=()):
    """With the GraphDef written from `source`, TensorFlow must give the results that `samples` pair with feeds."""
    written = tf.compat.v1.GraphDef.FromString(convert(source, *flags, target="converted.pb").read_bytes())
    for feeds, wanted in samples:
        assert_close(run_tensorflow(written, feeds, wanted), wanted, tolerance)
    return Counter(node.op for node in written.node)


# What a conversion to ONNX may be refused for.
ONNX_LACKS = ("ONNX Runtime has no", "not lower scores")


def check_as_onnx(source, samples, tolerance=TOLERANCE, steps=0):
    """ONNX Runtime must give each sample's results with the converted file. Returns its operators, unless refused."""
    done = subprocess.run([COMMAND, "convert", source, "converted.onnx"], capture_output=True, text=True, check=False)
    if done.returncode == 3 and any(reason in done.stderr for reason in ONNX_LACKS):
        return None
    assert done.returncode == 0, done.stderr
    onnx.checker.check_model("converted.onnx", full_check=True)
    for feeds, wanted in samples:
        assert_close(run_onnxruntime("converted.onnx", feeds), wanted, tolerance, steps)
    return Counter(node.op_type for node in onnx.load("converted.onnx").graph.node)


@dataclass
class Frozen:
    """A graph with the inputs x0, x1... and the outputs y0, y1..."""

    graph_def: tf.compat.v1.GraphDef
    outputs: list[str]

    def write(self, name="model.pb"):
        Path(name).write_bytes(self.graph_def.SerializeToString())
        return Path(name)

    def run(self, feeds):
        return run_tensorflow(self.graph_def, feeds, self.outputs)


def named(inputs):
    return {f"x{i}": np.asarray(value) for i, value in enumerate(inputs)}


def freeze(build, inputs, shapes=None):
    """`build` takes a tensor per input and gives one or a list. `shapes` are declared in place of the inputs' own."""
    feeds = named(inputs)
    shapes = shapes or [value.shape for value in feeds.values()]
    with tf.Graph().as_default() as graph:
        pairs = zip(feeds.items(), shapes, strict=True)
        results = build(*[tf.compat.v1.placeholder(value.dtype, shape, name) for (name, value), shape in pairs])
        outputs = [tf.identity(result, f"y{i}").op.name for i, result in enumerate(tf.nest.flatten(results))]
    graph_def = graph.as_graph_def()
    needed = ancestors(graph.get_operation_by_name(name) for name in [*feeds, *outputs])
    nodes = [node for node in graph_def.node if node.name in needed]
    return Frozen(tf.compat.v1.GraphDef(node=nodes, library=graph_def.library, versions=graph_def.versions), outputs)


def ancestors(operations):
    """The names of these operations and of all that they wait for."""
    names, pending = set(), list(operations)
    while pending:
        operation = pending.pop()
        if operation.name not in names:
            names.add(operation.name)
            pending += [tensor.op for tensor in operation.inputs] + operation.control_inputs
    return names


def check(build, *inputs, shapes=None, also=(), judge=None, refusal=None, graphdef_refusal=None, tolerance=TOLERANCE):
    """nnferry must compute what TensorFlow does. So must TensorFlow with a rewritten GraphDef, and LiteRT with the
    converted file, whose operators are returned with their counts.

    `also` holds further lists of inputs. `judge` builds an equivalent graph for TensorFlow, where that has no CPU
    kernel for the graph itself. `refusal` is part of the message with which the conversion to TFLite must be
    refused, and `graphdef_refusal` likewise.
    """
    model = freeze(build, inputs, shapes)
    path, judged = model.write(), freeze(judge, inputs, shapes) if judge else model
    samples = [(feeds, judged.run(feeds)) for feeds in map(named, [inputs, *also])]
    for feeds, wanted in samples:
        assert_close(run_nnferry(path, feeds), wanted, tolerance)
    if graphdef_refusal:
        assert graphdef_refusal in nnferry("convert", path, "converted.pb", status=3)
    else:
        check_graphdef(path, samples, tolerance)
    check_as_onnx(path, samples, tolerance)
    if refusal:
        assert refusal in nnferry("convert", path, "converted.tflite", status=3)
        return None
    converted = convert(path)
    for feeds, wanted in samples:
        assert_close(run_litert(converted, feeds), wanted, tolerance)
    return Counter(inspect(converted)["operators"])


def sample(rng, *shape, dtype=np.float32):
    """Floats around zero, small integers of both signs where the type has them, or truth values."""
    kind = np.dtype(dtype).kind
    if kind == "f":
        return np.asarray(rng.standard_normal(shape), dtype)
    return np.asarray(rng.integers(-9 if kind == "i" else 0, 2 if kind == "b" else 10, shape), dtype)


def random_shape(rng, least=1, most=4):
    return [int(size) for size in rng.integers(1, 6, rng.integers(least, most + 1))]


def call(name, *operands, **attributes):
    """An operator of TensorFlow's, with its operands by position."""
    names = list(signature(getattr(tf.raw_ops, name)).parameters)[: len(operands)]
    return getattr(tf.raw_ops, name)(**dict(zip(names, operands, strict=True)), **attributes)

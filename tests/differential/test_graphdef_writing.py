"""Written GraphDefs, judged by TensorFlow's CPU kernels. The harness also writes one for each case of `check`."""

import subprocess
from pathlib import Path

import numpy as np
import onnx_models
import pytest
import tensorflow as tf
from google.protobuf import text_format
from harness import (
    COMMAND,
    assert_close,
    call,
    check_graphdef,
    convert,
    freeze,
    inspect,
    named,
    nnferry,
    run_litert,
    run_nnferry,
    run_tensorflow,
    sample,
)
from tflite_cases import CASES
from tflite_models import Model

GraphDef = tf.compat.v1.GraphDef


def load(path):
    return GraphDef.FromString(Path(path).read_bytes())


def right_or_refused(source, feeds, wanted, tolerance=1e-5, steps=0):
    """Returns the refusal, if there is one. Tensors are matched by their order, since names may change."""
    done = subprocess.run([COMMAND, "convert", source, "converted.pb"], capture_output=True, text=True, check=False)
    if done.returncode == 3:
        return done.stderr
    assert done.returncode == 0, done.stderr
    facts = inspect("converted.pb")
    inputs, outputs = ([tensor["name"] for tensor in facts[side]] for side in ("inputs", "outputs"))
    got = run_tensorflow(load("converted.pb"), dict(zip(inputs, feeds.values(), strict=True)), outputs)
    assert_close(got, dict(zip(outputs, wanted.values(), strict=True)), tolerance, steps)
    return None


@pytest.mark.parametrize("name", CASES)
def test_tflite_operator(rng, name):
    for kind in CASES[name][1]:
        m = Model(rng, kind)
        CASES[name][0](m)
        path = m.write()
        wanted = run_litert(path, m.feeds, plain=name != "LOCAL_RESPONSE_NORMALIZATION")
        is_rounded = m.quantised and any(m.graph.tensors[index].quantization for index in m.graph.outputs)
        refusal = right_or_refused(path, m.feeds, wanted, steps=int(is_rounded))
        assert refusal is None or (name == "CONV_3D" and "dilate" in refusal), refusal


UNARY = "Abs Neg Sign Floor Round Relu Relu6 Tanh Elu Softplus Softmax"
BINARY = "AddV2 Sub Mul Div FloorDiv FloorMod Pow Maximum SquaredDifference Equal Less MatMul BatchMatMulV2"
BY_TYPE = {
    **{name: lambda x, name=name: call(name, x) for name in UNARY.split()},
    **{name: lambda x, name=name: call(name, x, x[::-1]) for name in BINARY.split()},
    **{name: lambda x, name=name: call(name, x, 0) for name in ("Sum", "Mean", "Prod", "Max", "ArgMax")},
    "MaxPool": lambda x: call("MaxPool", x[None, :, :, None], [1, 2, 2, 1], [1, 1, 1, 1], "SAME"),
    "Resize": lambda x: call("ResizeNearestNeighbor", x[None, :, :, None], [3, 5]),
    "Tile": lambda x: tf.tile(x, [2, 1]),
    "SpaceToBatch": lambda x: tf.space_to_batch(x, [2], [[0, 0]]),
}


@pytest.mark.parametrize(
    "dtype", ["float16", "float64", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "bool"]
)
def test_what_is_written_has_a_kernel_for_its_type(dtype):
    """The sources need not have one: they are built for float32, and then retyped."""
    feeds, written = named([np.array([[1, 2], [3, 1]], dtype)]), 0
    for build in BY_TYPE.values():
        model = freeze(build, [np.ones((2, 2), np.float32)])
        for value in (value for node in model.graph_def.node for value in node.attr.values()):
            if value.type == tf.float32.as_datatype_enum:
                value.type = tf.as_dtype(dtype).as_datatype_enum
        path = model.write()
        if subprocess.run([COMMAND, "bench", path, "--runs", "1"], capture_output=True, check=False).returncode == 0:
            written += right_or_refused(path, feeds, run_nnferry(path, feeds), 2e-3) is None
    assert written >= (3 if dtype == "bool" else 15)


def test_text_and_binary_say_the_same_every_time(rng):
    x = sample(rng, 1, 5, 5, 2)

    def build(x, gain):
        return tf.nn.leaky_relu(tf.nn.conv2d(x, sample(rng, 3, 3, 2, 4), 2, "SAME") + sample(rng, 4), 0.1) * gain

    model = freeze(build, [x, np.float32(2)], [[None, None, None, 2], []])
    path, feeds = model.write(), named([x, np.float32(2)])
    operators = check_graphdef(path, [(feeds, model.run(feeds))])
    assert {"Conv2D", "BiasAdd", "LeakyRelu"} <= set(operators)
    assert convert(path, target="again.pb").read_bytes() == Path("converted.pb").read_bytes()
    assert text_format.Parse(convert(path, target="converted.pbtxt").read_text(), GraphDef()) == load("converted.pb")
    for side in ("inputs", "outputs"):
        assert inspect("converted.pbtxt")[side] == inspect(path)[side]


def test_only_names_that_tensorflow_rejects_change(rng):
    m = Model(rng)
    x, _ = m.input([2, 3]), m.input([1])
    y = m.op("NEG", [x])
    m.graph.outputs = [m.op("ABS", [y]), y, m.op("EXP", [y]), x]
    names = ["image:0", "not used", "a b", "a_b", "_naïve;x:1"]
    for index, name in zip([*m.graph.inputs, *m.graph.outputs], names, strict=False):
        m.graph.tensors[index].name = name
    path, feeds = m.write(), dict(zip(names, m.feeds.values(), strict=False))
    assert right_or_refused(path, feeds, run_litert(path, feeds)) is None
    facts, report = inspect("converted.pb"), nnferry("convert", path, "converted.pb", "--no-verify")
    written = [tensor["name"] for tensor in facts["inputs"] + facts["outputs"]]
    assert written == ["image", "not_used", "a_b_1", "a_b", "node_na__ve_x_1", "image_1"]
    assert 'renamed: "a b" is now "a_b_1"' in report
    assert report.count("renamed") == 5


def test_quantised_ports_keep_their_integers(rng):
    m = Model(rng, "int8")
    CASES["CONV_2D"][0](m)
    path = m.write()
    assert nnferry("convert", path, "converted.pb").count("left out: the scale") == 2
    assert [inspect("converted.pb")[side][0]["dtype"] for side in ("inputs", "outputs")] == ["int8", "int8"]
    nnferry("compare", path, "converted.pb")
    nnferry("compare", "converted.pb", path)


def test_indices_that_count_from_the_end(rng):
    table, indices = sample(rng, 4, 3), np.int64([[-1, 0], [2, -3]])
    path = onnx_models.write(
        "(float[N, 3] x0, int64[2, 2] x1) => (float[2, 2, 3] y0, float[2] y1) "
        "{ y0 = Gather(x0, x1) y1 = GatherND(x0, x1) }"
    )
    check_graphdef(path, [(named([table, indices]), {"y0": table[indices], "y1": table[tuple(indices.T)]})])


def test_broadcasts_past_the_limit_of_the_kernels_are_refused(rng):
    path = freeze(tf.add, [sample(rng, 2, 1, 2, 1, 2, 1), sample(rng, 1, 2, 1, 2, 1, 2)]).write()
    assert "up to 5 axes" in nnferry("convert", path, "converted.pb", status=3)

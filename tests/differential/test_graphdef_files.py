"""GraphDef files as TensorFlow writes them, and the signatures of their operators."""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness import assert_close, call, freeze, inspect, named, nnferry, run_nnferry, sample
from signatures import SIGNATURES, describe_arguments, describe_attribute, line_for, wanted_operators
from tensorflow.python.framework import op_def_registry
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def test_signatures_are_those_of_tensorflow():
    rows = [row for row in json.loads(nnferry("operators", "--json")) if row["format"] == "graphdef"]
    assert len(rows) > 140
    for row in rows:
        definition = op_def_registry.get(row["name"])
        arguments, *attributes = row["signature"].split("; ")
        sides = map(describe_arguments, (definition.input_arg, definition.output_arg))
        assert arguments == " -> ".join(sides).strip(), row["name"]
        assert sorted(attributes) == sorted(map(describe_attribute, definition.attr)), row["name"]


def test_other_operators_have_tensorflows_signatures():
    """To bring them up to date, run signatures.py."""
    lines = set(SIGNATURES.read_text().splitlines())
    assert [name for name in wanted_operators() if line_for(name) not in lines] == []


@pytest.fixture
def network(rng):
    feeds = named([sample(rng, 1, 6, 6, 3)])

    def build(x):
        y = tf.nn.leaky_relu(tf.nn.conv2d(x, sample(rng, 3, 3, 3, 4), 2, "SAME") + sample(rng, 4))
        return [tf.reduce_mean(y[:, 1:], [1, 2]), tf.argmax(y, -1)]

    model = freeze(build, feeds.values())
    return model, feeds, model.run(feeds)


@pytest.mark.parametrize("style", ["plain", "windows", "commented"])
def test_text_form(network, style):
    model, feeds, wanted = network
    text = str(model.graph_def)
    saved = {"plain": text, "windows": "\ufeff" + text.replace("\n", "\r\n"), "commented": "\n# naïve\n\n" + text}
    Path("model.txt").write_bytes(saved[style].encode())
    assert_close(run_nnferry("model.txt", feeds), wanted)


def test_nodes_in_any_order_and_without_defaults(rng, network):
    model, feeds, wanted = network
    nodes = [model.graph_def.node[i] for i in rng.permutation(len(model.graph_def.node))]
    for node in nodes:
        for attribute in op_def_registry.get(node.op).attr:
            if attribute.HasField("default_value") and node.attr[attribute.name] == attribute.default_value:
                del node.attr[attribute.name]
    model.graph_def = tf.compat.v1.GraphDef(node=nodes)
    assert_close(run_nnferry(model.write(), feeds), wanted)


@pytest.mark.parametrize("as_text", [False, True])
def test_frozen_function_with_library_shapes_and_control_edges(rng, as_text):
    weights, x = tf.Variable(sample(rng, 3, 4)), sample(rng, 2, 3)
    function = tf.function(lambda x: tf.nn.silu(x @ weights))
    frozen = convert_variables_to_constants_v2(function.get_concrete_function(tf.TensorSpec([None, 3])))
    graph_def = frozen.graph.as_graph_def(add_shapes=True)
    graph_def.library.function.append(tf.function(tf.tanh).get_concrete_function(tf.constant(1.0)).function_def)
    graph_def.debug_info.files.append("model.py")
    tf.io.write_graph(graph_def, ".", "model", as_text)
    assert_close(run_nnferry("model", {"x": x}), {frozen.outputs[0].op.name: function(x).numpy()})


@pytest.mark.parametrize("dtype", [np.dtype(code).name for code in "efdbhiqBHIQ?"])
def test_constants_in_every_form(rng, dtype):
    values = sample(rng, 6, dtype=dtype)

    def build(_):
        listed = tf.compat.v1.constant(values[:2].tolist(), dtype, [2, 3])
        return [
            tf.constant(values),
            tf.constant(values[0]),
            tf.constant(values[1], shape=[4]),
            listed,
            tf.zeros([0, 2]),
        ]

    feeds = named([np.float32(0)])
    model = freeze(build, feeds.values())
    wanted = model.run(feeds)
    assert_close(run_nnferry(model.write(), feeds, "--outputs", ",".join(wanted), "--inputs", "x0"), wanted, 0)


def test_cutting_at_numbered_outputs(rng):
    x = sample(rng, 4, 3)
    path = freeze(lambda x: tf.negative(tf.split(x * 2, 2, name="halves")[1], "minus"), [x]).write()
    got = run_nnferry(path, {"x0": x}, "--outputs", "halves:1,halves:0")
    assert_close(got, {"halves:1": 2 * x[2:], "halves:0": 2 * x[:2]})
    assert_close(run_nnferry(path, {"halves:1": x[:2]}, "--inputs", "halves:1"), {"y0": -x[:2]})


def test_placeholder_with_default(rng):
    x = sample(rng, 3)
    path = freeze(lambda x: x * tf.compat.v1.placeholder_with_default(2.0, [], "gain"), [x]).write()
    assert_close(run_nnferry(path, {"x0": x}), {"y0": 2 * x})
    assert_close(run_nnferry(path, {"x0": x, "gain": np.float32(4)}, "--inputs", "x0,gain"), {"y0": 4 * x})


def test_unsupported_operators_inside_a_loop_are_listed(rng):
    def build(x):
        return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.math.lgamma(y)), (0, tf.math.digamma(x)))[1]

    tf.compat.v1.disable_control_flow_v2()
    try:
        path = freeze(build, [sample(rng, 3)]).write()
    finally:
        tf.compat.v1.enable_control_flow_v2()
    assert inspect(path)["operators"]["Lgamma"] == 1
    refusal = nnferry("convert", path, "converted.tflite", status=3)
    assert all(name in refusal for name in ("Digamma", "Lgamma"))


def test_a_variable_that_the_run_assigns_first(rng):
    def build(x):
        variable = tf.raw_ops.VariableV2(shape=[3], dtype=tf.float32, name="state")
        with tf.control_dependencies([tf.group(call("Assign", variable, x))]):
            return x + variable

    x = sample(rng, 3)
    assert_close(run_nnferry(freeze(build, [x]).write(), {"x0": x}), {"y0": 2 * x})


def test_statistics_of_a_batch_norm_are_refused(rng):
    vectors = np.exp(sample(rng, 4, 3))
    path = freeze(lambda x: call("FusedBatchNormV3", x, *vectors)[2], [sample(rng, 2, 2, 2, 3)]).write()
    assert "output 2 is not computed" in nnferry("bench", path, status=3)

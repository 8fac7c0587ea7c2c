"""Subgraphs, variables and signatures of TFLite files, with LiteRT as the judge."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from harness import assert_close, convert, inspect, nnferry, run_litert, run_nnferry, sample
from tflite_models import Model, read


def exported(module=None, **signatures):
    """By TensorFlow's converter. Each signature is a function and the specs of its inputs."""
    functions = {key: tf.function(body).get_concrete_function(*specs) for key, (body, *specs) in signatures.items()}
    tf.saved_model.save(module or tf.Module(), "saved", functions)
    Path("model.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model("saved").convert())
    return Path("model.tflite")


def spec(*shape, name="x", dtype=tf.float32):
    return tf.TensorSpec(shape, dtype, name)


def judge(path, *samples):
    converted = convert(path)
    for values in samples:
        feeds = {port["name"]: values[port["name"].split("_")[-1][:-2]] for port in inspect(path)["inputs"]}
        wanted = run_litert(path, feeds)
        assert_close(run_nnferry(path, feeds), wanted)
        assert_close(run_litert(converted, feeds), wanted)
    return inspect(converted)["operators"]


def test_a_loop_with_a_branch_in_it(rng):
    weights = sample(rng, 3, 3)

    def step(i, x, y):
        return i + 1, y, tf.cond(i % 2 == 0, lambda: tf.tanh(x @ weights), lambda: x - y)

    def model(x, n):
        return tf.while_loop(lambda i, *_: i < n, step, [0, x, 2 * x])[1:]

    path = exported(serving_default=(model, spec(None, 3), spec(name="n", dtype=tf.int32)))
    samples = [{"x": sample(rng, batch, 3), "n": np.int32(n)} for batch, n in [(1, 3), (4, 0), (2, 6)]]
    assert judge(path, *samples)["WHILE"] == 1


def test_a_loop_that_grows_a_tensor(rng):
    def model(x):
        def step(y):
            return [tf.concat([y, y[-1:] * 0.5], 0)]

        return tf.while_loop(lambda y: tf.shape(y)[0] < 5, step, [x], [tf.TensorShape([None, 2])])

    judge(exported(serving_default=(model, spec(None, 2))), *[{"x": sample(rng, n, 2)} for n in (1, 3, 7)])


def test_branches_that_give_constants_inputs_and_other_sizes(rng):
    def model(x):
        return tf.cond(tf.reduce_sum(x) > 0, lambda: (x, x, x[:1]), lambda: (tf.ones([3]), -x, x))

    assert judge(exported(serving_default=(model, spec(3))), *[{"x": np.float32([n, 2, 1])} for n in (1, -9)])["IF"]


def test_a_composite_is_its_decomposition(rng):
    m, inner = Model(rng), Model(rng)
    inner.file = m.file
    inner.op("MUL", [inner.op("TANH", [inner.input([2, 3])], shape=[2, 3]), inner.parameter([3])], "Mul", shape=[2, 3])
    m.file.subgraphs.append(inner.graph)
    m.op("STABLEHLO_COMPOSITE", [m.input([2, 3])], shape=[2, 3])
    m.graph.operators[0].builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    m.graph.operators[0].builtinOptions2 = schema.StableHLOCompositeOptionsT("test.gate", 1, [0])
    wanted = run_litert(m.write(), m.feeds)
    assert_close(run_nnferry(m.write(), m.feeds), wanted)
    assert_close(run_litert(convert(m.write()), m.feeds), wanted)


def test_a_subgraph_that_calls_itself_is_refused(rng):
    m = Model(rng)
    m.op("WHILE", [m.input([1])], "While", condSubgraphIndex=0, bodySubgraphIndex=0)
    assert "calls itself" in nnferry("bench", m.write(), status=3)


def calls(path, *steps):
    """The results of calling signatures in turn, on one interpreter."""
    interpreter = Interpreter(model_path=str(path))
    runners = {key: interpreter.get_signature_runner(key) for key in interpreter.get_signature_list()}
    return [{name: value.copy() for name, value in runners[key](x=x).items()} for key, x in steps]


def assert_same_calls(got, wanted):
    for one, other in zip(got, wanted, strict=True):
        assert_close(one, other)


def test_state_lasts_from_run_to_run(rng):
    module = tf.Module()
    module.window, module.total = tf.Variable(sample(rng, 4)), tf.Variable(1.0)

    def model(x):
        module.window.assign(tf.concat([module.window[2:], x], 0))
        for i in tf.range(2):
            if x[i] > 0:
                module.total.assign(module.total + x[i])
        return {"y": module.window * module.total}

    path = exported(module, serving_default=(model, spec(2)))
    steps = [("serving_default", sample(rng, 2)) for _ in range(5)]
    wanted = calls(path, *steps)
    assert_same_calls(calls(convert(path), *steps), wanted)
    (x, *variables), (y,) = inspect(path, "--expose-state")["inputs"], inspect(path)["outputs"]
    assert_close({"y": run_nnferry(path, {x["name"]: steps[0][1]})[y["name"]]}, wanted[0])
    state = {port["name"]: np.zeros(port["shape"], np.float32) for port in variables}
    first = run_nnferry(path, {x["name"]: steps[0][1], **state}, "--expose-state")
    state = {name: first[f"{name}_first"] for name in state}
    for (_, value), want in zip(steps, wanted, strict=True):
        got = run_nnferry(path, {x["name"]: value, **state}, "--expose-state")
        assert_close({"y": got[y["name"]]}, want)
        state = {name: got[f"{name}_next"] for name in state}


@pytest.fixture
def counter(rng):
    """One signature only changes a variable, and one only reads it."""
    module = tf.Module()
    module.total = tf.Variable(sample(rng, 3))

    def add(x):
        module.total.assign(module.total + x)
        return {"y": -x}

    return exported(module, add=(add, spec(3)), scale=(lambda x: {"y": x * module.total}, spec(3)))


@pytest.mark.parametrize("source", ["model.tflite", "saved"])
def test_signatures_share_their_variables(rng, counter, source):
    steps = [(key, sample(rng, 3)) for key in ("scale", "add", "scale", "add", "add", "scale")]
    assert_same_calls(calls(convert(source), *steps), calls(counter, *steps))


def test_a_shared_variable_is_not_lost_unasked(counter):
    assert "--signature add" in nnferry("convert", counter, "add.onnx", status=3)
    said = nnferry("convert", counter, "scale.tflite", "--signature", "scale")
    assert 'signature "add", with which it shares the variable' in said


@pytest.mark.parametrize("source", ["model.tflite", "saved"])
def test_signatures_share_their_weights(rng, source):
    weights = sample(rng, 64, 64)
    path = exported(one=(lambda x: {"y": x @ weights}, spec(1, 64)), two=(lambda x: {"z": -(x @ weights)}, spec(2, 64)))
    assert "for two" in nnferry("convert", source, "converted.tflite")
    steps = [("two", sample(rng, 2, 64)), ("one", sample(rng, 1, 64))]
    assert_same_calls(calls("converted.tflite", *steps), calls(path, *steps))
    assert Path("converted.tflite").stat().st_size < 1.2 * weights.nbytes


def test_metadata_survives_with_several_signatures(counter):
    m = Model(None)
    m.file = read(counter)
    m.file.metadata.append(schema.MetadataT("notes", m.buffer(b"kept")))
    with zipfile.ZipFile(m.write(), "a") as archive:
        archive.writestr("labels.txt", "cat\n")
    converted = read(convert("model.tflite"))
    assert [bytes(converted.buffers[item.buffer].data) for item in converted.metadata] == [b"kept"]
    assert zipfile.ZipFile("converted.tflite").read("labels.txt") == b"cat\n"

"""Each test with the fixture `tflite` runs on LiteRT, which has tflite_runtime's interpreter, and on nnferry.tflite."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import interpreter as litert
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from python_models import WEIGHTS

import nnferry

X = np.random.default_rng(1).random((3, 64), np.float32)


@pytest.fixture(params=["ai_edge_litert.interpreter", "nnferry.tflite"])
def tflite(request):
    return import_module(request.param)


def converted(folder, module, signatures, **settings):
    tf.saved_model.save(module, str(folder), {key: f.get_concrete_function() for key, f in signatures.items()})
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder))
    vars(converter).update(settings)
    return converter.convert()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    def function(body, **specs):
        return tf.function(body, input_signature=[tf.TensorSpec(*spec, name=name) for name, spec in specs.items()])

    def make(signatures, module=None, **settings):
        return converted(tmp_path_factory.mktemp("saved"), module or tf.Module(), signatures, **settings)

    dense = function(lambda x: {"y": tf.tanh(x @ WEIGHTS)}, x=([None, 64], tf.float32))
    pair = function(lambda b, a: {"sum": a + b, "less": a - b}, b=([2], tf.int32), a=([2], tf.int32))
    holder = tf.Module()
    holder.total = tf.Variable([0.0])
    add = function(lambda x: {"y": holder.total.assign_add(tf.reduce_sum(x, keepdims=True))}, x=([None], tf.float32))
    look = function(lambda x: {"y": holder.total + x}, x=([1], tf.float32))
    return {
        "dense": make({"serving_default": dense}),
        "int8": make(
            {"serving_default": dense},
            optimizations=[tf.lite.Optimize.DEFAULT],
            representative_dataset=lambda: [[X]],
            inference_input_type=tf.int8,
            inference_output_type=tf.int8,
        ),
        "several": make({"dense": dense, "pair": pair}),
        "text": make({"text": function(lambda x: {"y": tf.gather(x, [1, 0])}, x=([2], tf.string))}),
        "state": make({"add": add, "look": look}, holder),
    }


def ready(tflite, content, **options):
    interpreter = tflite.Interpreter(model_content=content, **options)
    interpreter.allocate_tensors()
    return interpreter, interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]


@pytest.mark.parametrize("name", ["dense", "int8", "several", "text"])
def test_details_are_those_of_litert(files, name):
    ours, theirs = (ready(module, files[name])[0] for module in (nnferry.tflite, litert))
    for method in ("get_input_details", "get_output_details", "get_tensor_details"):
        got, wanted = getattr(ours, method)(), getattr(theirs, method)()
        for details in wanted:
            del details["quantization_parameters"]["block_size"]  # newer than tflite_runtime
        assert repr(got) == repr(wanted[: len(got)] if method == "get_tensor_details" else wanted)
    assert ours.get_signature_list() == theirs.get_signature_list()


def test_the_usual_script(tflite, files):
    Path("m.tflite").write_bytes(files["dense"])
    interpreter = tflite.Interpreter(model_path="m.tflite", num_threads=2)
    interpreter.allocate_tensors()
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    given = X[:1].copy()
    interpreter.set_tensor(source["index"], given)
    given[...] = 0
    interpreter.invoke()
    interpreter.get_tensor(result["index"])[...] = 0
    assert_allclose(interpreter.get_tensor(result["index"]), np.tanh(X[:1] @ WEIGHTS), atol=1e-5)
    assert_array_equal(interpreter.get_tensor(source["index"]), X[:1])


def test_a_quantised_model_takes_and_gives_integers(tflite, files):
    interpreter, x, y = ready(tflite, files["int8"])
    (scale, zero), (step, middle) = (
        details[0]["quantization"] for details in (interpreter.get_input_details(), interpreter.get_output_details())
    )
    interpreter.set_tensor(x, np.round(X[:1] / scale + zero).astype(np.int8))
    interpreter.invoke()
    assert_allclose((interpreter.get_tensor(y).astype(int) - middle) * step, np.tanh(X[:1] @ WEIGHTS), atol=0.15)


def test_tensors_are_filled_in_place(tflite, files):
    interpreter, x, y = ready(tflite, files["dense"])
    source, result = interpreter.tensor(x), interpreter.tensor(y)
    for row in X:
        source()[0] = row
        interpreter.invoke()
        assert_allclose(result()[0], np.tanh(row @ WEIGHTS), atol=1e-5)


def test_an_open_size_is_resized(tflite, files):
    interpreter, x, y = ready(tflite, files["dense"])
    interpreter.resize_tensor_input(x, X.shape, strict=True)
    interpreter.allocate_tensors()
    assert interpreter.get_input_details()[0]["shape"].tolist() == [3, 64]
    (details,) = interpreter.get_output_details()
    assert (details["shape"].tolist(), details["shape_signature"].tolist()) == ([3, 32], [-1, 32])
    interpreter.set_tensor(x, X)
    interpreter.invoke()
    assert_allclose(interpreter.get_tensor(y), np.tanh(X @ WEIGHTS), atol=1e-5)


def test_signatures_run_by_key_and_at_other_sizes(tflite, files):
    interpreter = tflite.Interpreter(model_content=files["several"])
    pair, dense = interpreter.get_signature_runner("pair"), interpreter.get_signature_runner("dense")
    assert_equal(pair(a=np.int32([5, 6]), b=np.int32([1, 3])), {"sum": [6, 9], "less": [4, 3]})
    assert_allclose(dense(x=X)["y"], np.tanh(X @ WEIGHTS), atol=1e-5)
    assert_equal(pair(a=np.int32([5, 6, 7]), b=np.int32([1, 1, 1])), {"sum": [6, 7, 8], "less": [4, 5, 6]})
    assert pair.get_input_details()["a"]["shape"].tolist() == [3]
    assert list(pair.get_output_details()) == ["less", "sum"]
    for mistake in (interpreter.get_signature_runner, lambda: pair(a=X), lambda: dense(z=X)):
        with pytest.raises(ValueError):
            mistake()


def test_strings(tflite, files):
    result = tflite.Interpreter(model_content=files["text"]).get_signature_runner()(x=np.array(["é", "bc"]))
    assert (result["y"].dtype, result["y"].tolist()) == (object, [b"bc", "é".encode()])


def test_inner_tensors_can_be_read(tflite, files):
    interpreter, x, y = ready(tflite, files["dense"], experimental_preserve_all_tensors=True)
    interpreter.set_tensor(x, X[:1])
    interpreter.invoke()
    inner = {tuple(t["shape"]): t["index"] for t in interpreter.get_tensor_details() if t["index"] not in (x, y)}
    assert_array_equal(interpreter.get_tensor(inner[32, 64]), WEIGHTS.T)
    assert_allclose(interpreter.get_tensor(inner[1, 32]), X[:1] @ WEIGHTS, atol=1e-5)


def test_resource_variables_outlast_resizing_and_resetting(tflite, files):
    interpreter = tflite.Interpreter(model_content=files["state"])
    add = interpreter.get_signature_runner("add")
    assert [add(x=np.ones(count, np.float32))["y"][0] for count in (1, 1, 3)] == [1, 2, 5]
    interpreter.reset_all_variables()
    assert add(x=np.ones(3, np.float32))["y"] == 8


def test_signatures_that_share_variables_are_refused(files):
    interpreter = nnferry.tflite.Interpreter(model_content=files["state"])
    interpreter.get_signature_runner("add")(x=np.float32([1]))
    with pytest.raises(RuntimeError, match="share variables"):
        interpreter.get_signature_runner("look")(x=np.float32([1]))


def test_mistakes_raise_the_same_exceptions(tflite, files):
    interpreter, x, _ = ready(tflite, files["dense"])
    fresh = tflite.Interpreter(model_content=files["dense"])
    for kind, mistake in [
        (ValueError, tflite.Interpreter),
        (ValueError, lambda: tflite.Interpreter("absent.tflite")),
        (ValueError, lambda: tflite.Interpreter(model_content=files["dense"][:100])),
        (ValueError, lambda: tflite.Interpreter(model_content=files["dense"], num_threads=0)),
        (ValueError, lambda: fresh.set_tensor(x, X[:1])),
        (RuntimeError, fresh.invoke),
        (ValueError, lambda: interpreter.set_tensor(x, X[:1].astype(np.float64))),
        (ValueError, lambda: interpreter.set_tensor(x, X[0])),
        (ValueError, lambda: interpreter.set_tensor(x, X)),
        (ValueError, lambda: interpreter.get_tensor(1000)),
        (RuntimeError, lambda: interpreter.resize_tensor_input(x, [1, 65], strict=True)),
    ]:
        with pytest.raises(kind):
            mistake()

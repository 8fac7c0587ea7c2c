"""A TFLite file with two entry points, as TensorFlow writes it."""

import json

import numpy as np
import pytest
import tensorflow as tf
from command_line import nnferry


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, module = tmp_path_factory.mktemp("saved"), tf.Module()
    vector = tf.TensorSpec([2], name="x")
    signatures = {
        "add": tf.function(lambda x: {"y": x + 1}).get_concrete_function(vector),
        "triple": tf.function(lambda x: {"y": x * 3}).get_concrete_function(vector),
    }
    tf.saved_model.save(module, str(folder), signatures)
    (folder / "two.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(folder)).convert())
    return folder / "two.tflite"


def result(*arguments):
    np.savez("in.npz", x=[1.0, 2.0])
    nnferry("run", *arguments, "in.npz", "--outputs", "y", "-o", "out.npz")
    return np.load("out.npz")["y"].tolist()


def test_run_takes_the_chosen_one(model):
    assert json.loads(nnferry("inspect", model, "--json"))["signatures"] == ["add", "triple"]
    assert result(model) == [2, 3]
    assert result(model, "--signature", "triple") == [3, 6]


def test_convert_drops_none_unasked(model):
    nnferry("convert", model, "both.tflite")
    assert [result("both.tflite", "--signature", key) for key in ("add", "triple")] == [[2, 3], [3, 6]]
    assert "--signature" in nnferry("convert", model, "one.tflite", "--outputs", "x", status=3)
    assert 'left out: signature "add"' in nnferry("convert", model, "one.tflite", "--signature", "triple")
    assert result("one.tflite", "--signature", "triple") == [3, 6]

"""Loops that spell out a recurrent layer become that layer. Others stay loops."""

from pathlib import Path

import pytest
import tensorflow as tf
from harness import assert_close, check_as_onnx, inspect, nnferry, run_litert, run_nnferry, sample

STEPS, INPUTS, UNITS = 5, 3, 4
layers = tf.keras.layers


def fused_layers(path, samples):
    """Returns the recurrent operators and loops of the ONNX file, and whether the engine has a step for them."""
    for feeds, wanted in samples:
        assert_close(run_nnferry(path, feeds), wanted)
    operators = check_as_onnx(path, samples)
    found = {name: operators[name] for name in ("LSTM", "GRU", "RNN", "Loop") if operators[name]}
    return found, "recurrent f32" in nnferry("bench", path, "inputs.npz", "--runs", 1, "--profile")


KERAS = {
    "lstm": (lambda: layers.LSTM(UNITS, return_sequences=True, return_state=True), {"LSTM": 1}),
    "last_step": (lambda: layers.LSTM(UNITS, recurrent_activation="hard_sigmoid", activation="relu"), {"LSTM": 1}),
    "gru": (lambda: layers.Bidirectional(layers.GRU(UNITS, return_sequences=True)), {"GRU": 2}),
    "reset_before": (lambda: layers.GRU(UNITS, reset_after=False, use_bias=False), {"GRU": 1}),
    "plain": (lambda: layers.SimpleRNN(UNITS, return_sequences=True), {"RNN": 1}),
    "stacked": (lambda: layers.RNN([layers.GRUCell(6), layers.LSTMCell(UNITS)]), {"GRU": 1, "LSTM": 1}),
}


def keras_model(rng, name, batch):
    x = tf.keras.Input(batch_shape=[batch, STEPS, INPUTS], name="x")
    model = tf.keras.Model(x, KERAS[name][0]()(x))
    model.set_weights([sample(rng, *weights.shape) / 2 for weights in model.get_weights()])
    return model


@pytest.mark.parametrize("name", KERAS)
def test_keras_as_tflite_while(rng, name):
    Path("model.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(keras_model(rng, name, 2)).convert())
    feeds = {inspect("model.tflite")["inputs"][0]["name"]: sample(rng, 2, STEPS, INPUTS)}
    assert "WHILE" in inspect("model.tflite")["operators"]
    assert fused_layers("model.tflite", [(feeds, run_litert("model.tflite", feeds))]) == (KERAS[name][1], True)


@pytest.mark.parametrize("name", ["precise_gru_hey_mycroft", "captcha_ocr_dynamic_range"])
def test_published_loops_with_open_sizes(name):
    path = Path(__file__).parents[3] / f"shared/models/tflite/{name}.tflite"
    if not path.exists():
        pytest.skip("the published models are not there")
    kernels = nnferry("bench", path, "--runs", 1, "--profile")
    assert "recurrent f32" in kernels
    assert "Loop" not in kernels

"""Loops that spell out a recurrent layer become that layer. Others stay loops."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness import assert_close, check_as_onnx, freeze, inspect, named, nnferry, run_litert, run_nnferry, sample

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
def test_keras_saved_model(rng, name):
    keras_model(rng, name, None).export("saved", verbose=False)
    loaded = tf.saved_model.load("saved")
    serve = loaded.signatures["serving_default"]
    feeds = [{"x": sample(rng, batch, STEPS, INPUTS)} for batch in (2, 3)]
    samples = [(one, {key: value.numpy() for key, value in serve(**one).items()}) for one in feeds]
    assert fused_layers("saved", samples) == (KERAS[name][1], True)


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


def dynamic_lstm(rng, flaw=None):
    """As TensorFlow 1's dynamic_rnn builds it: one product on a concatenation, peepholes, and lengths."""
    weights, bias, peepholes = sample(rng, INPUTS + UNITS, 4 * UNITS), sample(rng, 4 * UNITS), sample(rng, 3, UNITS)

    def build(x, lengths, first):
        def step(time, results, hidden, cell):
            given = tf.gather(x, 0 if flaw == "always the first input" else time)
            i, j, f, o = tf.split(tf.nn.bias_add(tf.matmul(tf.concat([given, hidden], 1), weights), bias), 4, 1)
            forget = (tf.tanh if flaw == "unequal gates" else tf.sigmoid)(f + 1 + peepholes[1] * cell)
            new_cell = forget * cell + tf.sigmoid(i + peepholes[0] * cell) * tf.tanh(j)
            new = tf.sigmoid(o + peepholes[2] * (cell if flaw == "old cell" else new_cell)) * tf.tanh(new_cell)
            ended, where = time >= lengths, tf.compat.v1.where
            output = new if flaw == "unmasked output" else where(ended, tf.zeros_like(first), new)
            new_cell = new_cell if flaw == "unmasked cell" else where(ended, cell, new_cell)
            return time + 1, results.write(time, output), where(ended, hidden, new), new_cell

        steps = tf.shape(x)[0]
        start = [0, tf.TensorArray(tf.float32, steps, element_shape=first.shape), first, first * 2]
        _, results, *states = tf.while_loop(lambda time, *_: time < steps, step, start)
        return results.stack(), *states

    inputs = [[sample(rng, steps, 3, INPUTS), np.int32([2, 0, steps]), sample(rng, 3, UNITS)] for steps in (4, 6)]
    model = freeze(build, inputs[0], [[None, 3, INPUTS], [3], [3, UNITS]])
    return fused_layers(model.write(), [(named(one), model.run(named(one))) for one in inputs])


def test_lengths_and_peepholes(rng):
    assert dynamic_lstm(rng) == ({"LSTM": 1}, True)


@pytest.mark.parametrize(
    "flaw", ["always the first input", "unequal gates", "old cell", "unmasked output", "unmasked cell"]
)
def test_a_near_miss_stays_a_loop(rng, flaw):
    assert dynamic_lstm(rng, flaw) == ({"Loop": 1}, False)

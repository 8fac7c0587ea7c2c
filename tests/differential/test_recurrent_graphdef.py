"""TensorFlow's fused LSTM and GRU operators."""

import numpy as np
import pytest
from harness import call, check, sample

INPUTS, UNITS = 5, 4


def lstm_weights(rng):
    return [sample(rng, INPUTS + UNITS, 4 * UNITS), *sample(rng, 3, UNITS), sample(rng, 4 * UNITS)]


def operands(rng, batch, *steps):
    return [sample(rng, *steps, batch, INPUTS), *sample(rng, 2, batch, UNITS)]


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("BlockLSTM", {}),
        ("BlockLSTM", {"use_peephole": True, "cell_clip": 0.5, "forget_bias": 0.3}),
        ("BlockLSTMV2", {}),
    ],
)
def test_block_lstm(rng, name, attributes):
    weights = lstm_weights(rng)

    def build(*given):
        return call(name, np.int64(6), *given, *weights, **attributes)

    shapes = [[6, None, INPUTS], [None, UNITS], [None, UNITS]]
    check(build, *operands(rng, 2, 6), shapes=shapes, also=[operands(rng, 3, 6)])
    assert "UNIDIRECTIONAL_SEQUENCE_LSTM" in check(lambda *given: build(*given).h, *operands(rng, 2, 6))


def test_block_lstm_that_stops_early(rng):
    weights = lstm_weights(rng)

    def build(*given):
        results = call("BlockLSTM", *given, *weights)
        return results.cs, results.h  # TensorFlow leaves the later steps of the others unset

    check(build, np.int64(4), *operands(rng, 2, 6))


def test_lstm_cell(rng):
    weights = lstm_weights(rng)
    check(lambda *given: call("LSTMBlockCell", *given, *weights, use_peephole=True, cell_clip=0.8), *operands(rng, 3))


def test_gru_cell(rng):
    weights = [sample(rng, INPUTS + UNITS, 2 * UNITS), sample(rng, INPUTS + UNITS, UNITS)]
    biases = [sample(rng, 2 * UNITS), sample(rng, UNITS)]
    check(lambda x, h: call("GRUBlockCell", x, h, *weights, *biases), *operands(rng, 3)[:2])

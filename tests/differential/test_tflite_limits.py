"""Types and ranks that LiteRT has no kernel for, and that TFLite can express all the same."""

import numpy as np
import pytest
import tensorflow as tf
from harness import assert_close, convert, freeze, inspect, named, run_litert, sample


def judge(build, *inputs, tolerance=1e-5):
    model, feeds = freeze(build, inputs), named(inputs)
    converted = convert(model.write())
    assert_close(run_litert(converted, feeds), model.run(feeds), tolerance)
    return converted


def test_a_factor_of_the_input_goes_into_the_weights(rng):
    weights, bias = sample(rng, 3, 3, 2, 4), sample(rng, 4)
    converted = judge(lambda x: tf.nn.conv2d(x * 0.25, weights, 2, "SAME") + bias, sample(rng, 1, 5, 6, 2))
    assert inspect(converted)["operators"] == {"CONV_2D": 1}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16])
def test_narrow_types(rng, dtype):
    a, b = (sample(rng, 3, 7, dtype=dtype) * dtype(13) for _ in range(2))
    judge(lambda a, b: [a + b, a - b, a * b, a < b], a, b, tolerance=0)


def test_int64_functions():
    judge(lambda x: [tf.abs(x), tf.sign(x)], np.int64([-(2**40), -1, 0, 2**40]))


def test_an_int64_division_fails_where_it_would_be_wrong():
    converted = judge(lambda a, b: a // b, np.int64([-7, 2**31 - 1]), np.int64([2, -3]))
    with pytest.raises(RuntimeError):
        run_litert(converted, named([np.int64([-7, 2**31]), np.int64([2, 3])]))


def test_high_ranks(rng):
    x = sample(rng, 2, 3, 2, 3, 2, 3, 2)
    amounts = rng.integers(0, 2, (6, 2))
    judge(lambda x: [tf.transpose(x, rng.permutation(7)) for _ in range(4)], x)
    judge(lambda x: x[:, 1:, ::-1, :2, :, ::2, 1:], x)
    judge(lambda x: tf.pad(x, amounts, constant_values=3), x[0])
    a, b = x[0, :, :1, :, :1, :, :1], x[1, :1, :, :1, :, :1, :]
    path = freeze(tf.maximum, [a, b]).write()
    assert_close(run_litert(convert(path), named([a, b])), {"y0": np.maximum(a, b)})

"""MediaPipe's custom operator, which LiteRT's default kernels run too."""

import numpy as np
import pytest
from harness import assert_close, convert, inspect, nnferry, run_litert, run_nnferry
from tflite_models import Model

SAME, VALID = 1, 2


def deconvolution(m, padding, extra=()):
    sizes, strides = m.sizes(2, 2, 6), m.sizes(2, 1, 3)
    window = [m.size(stride, 4) for stride in strides]
    result = [n * s + (k - s if padding == VALID else 0) for n, s, k in zip(sizes, strides, window, strict=True)]
    inputs = [m.input([2, *sizes, 3]), m.parameter([5, *window, 3]), m.parameter([5])]
    m.op("CUSTOM", inputs, shape=[2, *result, 5])
    m.file.operatorCodes[-1].customCode = "Convolution2DTransposeBias"
    m.graph.operators[-1].customOptions = np.int32([padding, strides[1], strides[0], *extra]).view(np.uint8)
    return m


@pytest.mark.parametrize("kind", ["float32", "float16"])
@pytest.mark.parametrize("padding", [SAME, VALID])
def test_it_is_run_and_written_as_the_builtin(rng, kind, padding):
    for _ in range(6):
        m = deconvolution(Model(rng, kind), padding)
        wanted = run_litert(m.write(), m.feeds)
        assert_close(run_nnferry(m.write(), m.feeds), wanted)
        converted = convert(m.write())
        assert set(inspect(converted)["operators"]) - {"DEQUANTIZE"} == {"TRANSPOSE_CONV"}
        assert_close(run_litert(converted, m.feeds, plain=True), wanted)


def test_options_behind_the_tables_are_found_by_their_offset(rng):
    m = deconvolution(Model(rng), SAME)
    wanted, operator = run_litert(m.write(), m.feeds), m.graph.operators[0]
    options, operator.customOptions = operator.customOptions.tobytes(), None
    operator.largeCustomOptionsOffset, operator.largeCustomOptionsSize = 4096, len(options)
    path = m.write()
    path.write_bytes(path.read_bytes().ljust(4096, b"\0") + options)
    assert_close(run_nnferry(path, m.feeds), wanted)


def test_unknown_and_missing_options(rng):
    assert "besides padding" in nnferry("bench", deconvolution(Model(rng), SAME, [1]).write(), status=3)
    assert "padding 0" in nnferry("bench", deconvolution(Model(rng), 0).write(), status=2)
    m = deconvolution(Model(rng), SAME)
    m.graph.operators[0].customOptions = None
    assert "0 bytes" in nnferry("bench", m.write(), status=2)

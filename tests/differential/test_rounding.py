"""`--rounding reference` gives the very integers of TFLite Micro, and of LiteRT's reference kernels."""

import json
import subprocess

import numpy as np
import pytest
from fitting import BUILDERS, MICRO, fit, run_fitted
from harness import COMMAND, assert_close, nnferry, run_litert, run_nnferry
from tflite_models import Model

REFERENCE = ("--rounding", "reference")
# In int8 and int16.
EVERYWHERE = """CONV_2D CONV_2D/one_scale DEPTHWISE_CONV_2D DEPTHWISE_CONV_2D/3x3 TRANSPOSE_CONV ADD SUB MUL
    AVERAGE_POOL_2D MAX_POOL_2D MEAN MEAN/pixels SUM SOFTMAX RELU LEAKY_RELU QUANTIZE DEQUANTIZE ABS"""
# LiteRT computes these in floating point, or from tables.
ON_MICRO = "FULLY_CONNECTED FULLY_CONNECTED/one_scale LOGISTIC TANH"
IN_INT8 = "CONV_2D/grouped HARD_SWISH PRELU SQUARED_DIFFERENCE RESIZE_BILINEAR"
IN_UINT8 = "CONV_2D DEPTHWISE_CONV_2D ADD SUB MUL AVERAGE_POOL_2D MEAN SOFTMAX HARD_SWISH QUANTIZE"
ON_MICRO_IN_INT8 = ["BATCH_MATMUL", "lstm/int8 ", "lstm/int8 saturating clip", "svdf/int8 "]


def of_kinds(names, *kinds):
    return [(name, kind) for name in names.split() for kind in kinds]


SHARED = of_kinds(EVERYWHERE, "int8", "int16") + of_kinds(IN_INT8, "int8")


def models(rng, name, kind):
    for _ in range(4):
        m = Model(rng, kind)
        BUILDERS[name](m)
        yield m


def assert_as_on_micro(m):
    """The file is fitted first, since TFLite Micro needs all shapes stated."""
    printed = fit(m.write(), MICRO, "--no-verify")
    wanted = run_fitted(MICRO, printed, [m.feeds.values()])[0]
    for got, want in zip(run_nnferry("fitted.tflite", m.feeds, *REFERENCE).values(), wanted, strict=True):
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(
    ("name", "kind"), SHARED + of_kinds(ON_MICRO, "int8", "int16") + [(name, "int8") for name in ON_MICRO_IN_INT8]
)
def test_as_on_micro(rng, name, kind):
    for m in models(rng, name, kind):
        assert_as_on_micro(m)


@pytest.mark.parametrize(("name", "kind"), SHARED + of_kinds(IN_UINT8, "uint8"))
def test_as_in_litert(rng, name, kind):
    for m in models(rng, name, kind):
        assert_close(run_nnferry(m.write(), m.feeds, *REFERENCE), run_litert(m.write(), m.feeds, plain=True), 0)


@pytest.mark.parametrize("name", ["LOGISTIC", "TANH"])
@pytest.mark.parametrize("kind", ["int8", "int16"])
@pytest.mark.parametrize("reach", [0.3, 8, 11.7, 60])
def test_every_input_of_a_function(rng, name, kind, reach):
    m, limits = Model(rng, kind), np.iinfo(kind)
    every = np.arange(limits.min, limits.max + 1).astype(kind)
    scale = ([reach / 32768], [0]) if kind == "int16" else m.scale(reach)
    x = m.input(every.shape, scale=scale, values=every)
    m.op(name, [x], scale=m.fixed(1 / 256, -128) if name == "LOGISTIC" else m.fixed(1 / 128, 0))
    assert_as_on_micro(m)


def test_the_default_rounds_once(rng):
    """Rounding twice takes 1 * 7/16 by way of 7/8, which is 1, to 1/2, which is 1 again."""
    m = Model(rng, "int8")
    m.op("QUANTIZE", [m.input([1], scale=([7 / 16], [0]), values=np.int8([1]))], scale=([1], [0]))
    assert run_nnferry(m.write(), m.feeds)["t1"] == 0
    assert run_nnferry(m.write(), m.feeds, *REFERENCE)["t1"] == 1


def compared(*sides):
    return json.loads(subprocess.run([COMMAND, "compare", *sides, *REFERENCE, "--json"], capture_output=True).stdout)


def test_compare_then_allows_no_step(rng):
    """The second model has a slightly larger scale in between, which moves a few results by one step."""
    paths = []
    for factor in (1, 1.002):
        m = Model(rng, "int8")
        between = m.op("QUANTIZE", [m.input([999], scale=([0.03], [0]))], scale=([0.05 * factor], [0]))
        m.op("QUANTIZE", [between], scale=([0.05], [0]))
        paths.append(m.write(f"{factor}.tflite"))
    nnferry("compare", *paths)
    found = compared(*paths)
    assert found["differs"]
    assert found["parting"]["second"]["tensor"] == "t1"
    assert not found["parting"]["gradual"]
    nnferry("compare", paths[1], paths[1], *REFERENCE)


@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_compare_then_places_one_step_in_a_recording(rng, kind):
    """LiteRT's reference kernels stand for the device. All its layers agree, until one element is off by a step."""
    m = Model(rng, kind)
    most = np.iinfo(kind).max
    values = rng.integers(-most, most, 999).astype(kind)
    x = m.input([999], scale=([7 / 16], [0]), values=values)
    for scale in (1, 2.3, 3.1):
        x = m.op("QUANTIZE", [x], scale=([scale], [0]))
    recorded = {"t0": values}
    for name in ("t1", "t2", "t3"):
        recorded |= run_nnferry(m.write(), m.feeds, *REFERENCE, "--outputs", name)
    assert_close({"t3": recorded["t3"]}, run_litert(m.write(), m.feeds, plain=True), 0)

    np.savez("device.npz", **recorded)
    found = compared(m.write(), "device.npz")
    assert [layer["own_error"] for layer in found["layers"]] == [0, 0, 0]
    assert found["parting"] is None
    recorded["t2"][5] += 1
    np.savez("device.npz", **recorded)
    assert compared(m.write(), "device.npz")["parting"]["first"]["tensor"] == "t2"

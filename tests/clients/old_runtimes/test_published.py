"""Published models in old releases and in TFLite Micro. They are not part of the project, and this skips without them.

With -s it prints a line for each: whether the original runs rightly, and what became of it.
"""

import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from fitting import MICRO, arena_of, fit, installed, run_fitted
from harness import assert_close, inspect, run_litert, run_nnferry
from runtimes import RuntimeFailure, run_in
from tflite_models import OPERATOR_NAMES, Model, read, schema

SAMPLES = Path(os.environ.get("NNFERRY_TFLITE_MODELS", Path(__file__).resolve().parents[4] / "shared/models/tflite"))
if not SAMPLES.is_dir():
    pytest.skip("the models are not in ../shared/models/tflite", allow_module_level=True)
MODELS = sorted(path.name for path in SAMPLES.glob("*.tflite"))


def made_up(rng, port):
    """Ids are small, and pictures smooth: quantised networks amplify the roundings of noise."""
    dtype, shape = np.dtype(port["dtype"]), port["shape"]
    if dtype.kind == "i" and dtype.itemsize > 2:
        return rng.integers(0, 10, shape).astype(dtype)
    real = rng.uniform(-1, 1, shape)
    if len(shape) == 4:
        real = 0.2 * real + 0.7 * np.sin(sum(np.indices(shape) * rng.uniform(0.02, 0.3, (4, 1, 1, 1, 1))))
    if dtype.kind == "f":
        return real.astype(dtype)
    limits = np.iinfo(dtype)
    return (limits.min + (real + 1) / 2 * (limits.max - limits.min)).astype(dtype)


def with_float_weights(path):
    """Kernels for 8-bit weights on floats round their inputs. This is the model that they approximate."""
    m = Model(None)
    m.file = read(path)
    for graph in m.file.subgraphs:
        for op in graph.operators:
            code = m.file.operatorCodes[op.opcodeIndex]
            name = OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
            if name in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"):
                x, weights = (graph.tensors[index] for index in op.inputs[:2])
                if (x.type, weights.type) == (schema.TensorType.FLOAT32, schema.TensorType.INT8):
                    stored = m.file.buffers[weights.buffer].data.view(np.int8).reshape(weights.shape)
                    scales = weights.quantization.scale
                    real = stored * scales if name == "DEPTHWISE_CONV_2D" else (stored.T * scales).T
                    weights.type, weights.quantization, weights.buffer = x.type, None, m.buffer(real.tobytes())
    return m.write("widened.tflite")


@cache
def sample(name):
    """The inputs, and the results of LiteRT's reference kernels and of its usual ones. None if it cannot run it."""
    path, rng = shutil.copy(SAMPLES / name, "original.tflite"), np.random.default_rng(0)
    try:
        feeds = {port["name"]: made_up(rng, port) for port in Interpreter(path).get_input_details()}
        usual = run_litert(path, feeds)
    except (RuntimeError, ValueError):
        return None
    try:
        return feeds, usual, run_litert(path, feeds, plain=True)
    except RuntimeError:  # its custom operators run only in a delegate
        return feeds, usual, usual


def is_right(got, usual, plain):
    """Floats within 2e-4 of the largest value, integers within an RMS of 1.5 steps or 1% of their range, or else within
    2.5 times the gap between LiteRT's own kernels."""
    for ours, one, other in zip(got, usual.values(), plain.values(), strict=True):
        if ours.shape != one.shape:
            return False
        is_float = one.dtype.kind == "f"
        ours, one, other = np.float64(ours), np.float64(one), np.float64(other)
        size = (lambda x: np.abs(x).max(initial=0)) if is_float else (lambda x: np.sqrt(np.mean(x**2)))
        bound = 2e-4 * size(one) if is_float else max(1.5, 0.01 * np.ptp(one))
        if not min(size(ours - one), size(ours - other)) <= max(bound, 2.5 * size(one - other)):
            return False
    return True


def fate_of_original(runtime, feeds, usual, plain):
    try:
        return "right" if is_right(run_in(runtime, "original.tflite", [feeds.values()])[0], usual, plain) else "wrong"
    except RuntimeFailure:
        return "fails"


@pytest.mark.parametrize("runtime", [*(f"tflite:{release}" for release in installed()), MICRO])
@pytest.mark.parametrize("name", MODELS)
def test_it_is_fitted_and_right_or_else_refused(name, runtime):
    if sample(name) is None:
        pytest.skip("LiteRT does not run it")
    feeds, usual, plain = sample(name)
    path = shutil.copy(SAMPLES / name, "original.tflite")
    before = fate_of_original(runtime, feeds, usual, plain)
    flags = [f"--shape={key}={'x'.join(map(str, value.shape))}" for key, value in feeds.items()] * (runtime == MICRO)
    signatures = inspect(path)["signatures"]
    printed = fit(path, runtime, *flags, *(["--signature", signatures[0]] if len(signatures) > 1 else []))
    arena = f", arena {arena_of(printed)}" if printed and runtime == MICRO else ""
    print(f"\n{runtime} {name}: the original {before}; {'fitted' if printed else 'refused'}{arena}")
    if printed:
        got = run_fitted(runtime, printed, [feeds.values()])[0]
        assert is_right(got, usual, plain) or is_right(got, *[run_litert(with_float_weights(path), feeds)] * 2)


@pytest.mark.parametrize("name", [name for name in MODELS if "int8" in name or "int16" in name])
def test_reference_rounding_gives_the_integers_of_micro(name):
    path, rng = shutil.copy(SAMPLES / name, "original.tflite"), np.random.default_rng(1)
    printed = fit(path, MICRO)
    if printed is None or "float32" in printed:
        pytest.skip("TFLite Micro does not run it in integers")
    for _ in range(3):
        feeds = {port["name"]: made_up(rng, port) for port in inspect("fitted.tflite")["inputs"]}
        got = run_nnferry("fitted.tflite", feeds, "--rounding", "reference")
        assert_close(got, dict(zip(got, run_fitted(MICRO, printed, [feeds.values()])[0], strict=True)), 0)

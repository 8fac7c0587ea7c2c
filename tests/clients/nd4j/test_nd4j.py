"""What Java saves must give Java's results here, and what is written here must give the right results in Java."""

import os
from pathlib import Path

import numpy as np
import pytest
from harness import assert_close, convert, inspect, run_litert, run_nnferry, run_onnxruntime, sample
from onnx_models import write
from samediff_cases import CASES, written, written_layer
from tflite_models import Model

NETWORKS = ["mlp", "cnn", "lstm", "attention", "trained"]
DIRECTIONS = [f"lstm_{name}" for name in ("FWD", "BWD", "BIDIR_SUM", "BIDIR_CONCAT", "BIDIR_EXTRA_DIM")]
OPERATORS = ["windows", "sequences", "functions", "arithmetic", "reductions", "movement", "constants", "branch", "loop"]


@pytest.fixture(scope="module")
def saved(nd4j, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    nd4j.ask(save=str(folder))
    return folder


def made_up(path, rng):
    """Inputs, and the names of the results that Judge.java has given a graph."""
    report = inspect(path)
    shape = next(port["shape"] for port in report["inputs"] if port["name"] == "x")
    outputs = [port["name"] for port in report["outputs"] if port["name"].startswith("y")]
    assert outputs
    return {"x": sample(rng, *[size or 3 for size in shape])}, outputs


@pytest.mark.parametrize("name", NETWORKS + DIRECTIONS + OPERATORS)
def test_saved_in_java(nd4j, saved, rng, name):
    path = saved / f"{name}.fb"
    feeds, outputs = made_up(path, rng)
    cut = ["--inputs", "x", "--outputs", ",".join(outputs)]
    assert_close(run_nnferry(path, feeds, *cut), nd4j.run(path, feeds, outputs))


@pytest.mark.parametrize("name", NETWORKS)
def test_saved_in_java_and_taken_to_onnx_and_back(nd4j, saved, rng, name):
    path = saved / f"{name}.fb"
    feeds, outputs = made_up(path, rng)
    wanted = nd4j.run(path, feeds, outputs)
    there = convert(path, "--outputs", ",".join(outputs), target="there.onnx")
    assert_close(run_onnxruntime(there, feeds), wanted)
    assert_close(nd4j.run(convert(there, target="back.fb"), feeds, outputs), wanted)


def test_java_loads_a_cut_file_with_its_state_of_training(nd4j, saved, rng):
    cut = convert(saved / "trained.fb", "--outputs", "y0", "--shape", "x=2x4", target="cut.fb")
    feeds = {"x": sample(rng, 2, 4)}
    assert inspect(cut)["updater_states"] == 2
    assert_close(nd4j.run(cut, feeds, ["y0"]), nd4j.run(saved / "trained.fb", feeds, ["y0"]))


@pytest.mark.parametrize("case", [*CASES, "LSTM", "GRU"])
def test_written_for_java(nd4j, rng, case):
    path, samples = (written if case in CASES else written_layer)(case, rng)
    for feeds, wanted in samples:
        assert_close(nd4j.run(path, feeds, wanted), wanted)


@pytest.mark.parametrize(("name", "run"), [("mobilenetv2.tflite", run_litert), ("minilm.onnx", run_onnxruntime)])
def test_full_size_networks(nd4j, rng, name, run):
    source = Path(os.environ.get("NNFERRY_ZOO", "no folder")) / name
    if not source.is_file():
        pytest.skip(f"NNFERRY_ZOO names no folder with {name}")
    feeds = {}
    for port in inspect(source)["inputs"]:
        shape = [size if isinstance(size, int) else 7 if axis else 2 for axis, size in enumerate(port["shape"])]
        values = rng.integers(0, 30000 if port["name"] == "input_ids" else 2, shape)
        feeds[port["name"]] = (
            sample(rng, *shape) if port["dtype"] == "float32" else values.astype(np.dtype(port["dtype"]))
        )
    wanted = run(source, feeds)
    assert_close(nd4j.run(convert(source, target="model.fb"), feeds, wanted), wanted, 2e-4)


def test_casts_out_of_range_keep_the_rule_of_their_source(nd4j, rng):
    x = np.float32([-1.5, -200.3, 255.9, 256.2, 300, 70000, -40000, 17.8] * 8)
    wraps = write("(float[64] x) => (uint8[64] y) { y = Cast<to=2>(x) }")
    saturates = Model(rng)
    saturates.op("CAST", [saturates.input([64], values=x)], dtype="uint8")
    for source, feeds, judge in [(wraps, {"x": x}, run_onnxruntime), (saturates.write(), saturates.feeds, run_litert)]:
        wanted = judge(source, feeds)
        assert_close(nd4j.run(convert(source, target="cast.fb"), feeds, wanted), wanted)

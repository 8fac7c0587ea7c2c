"""Files that Huawei's tools wrote. They are not part of the project, and the tests skip without them."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import assert_close, convert, inspect, nnferry, run_nnferry, run_onnxruntime

SAMPLES = Path(__file__).resolve().parents[3] / "shared/models/ascend"
if not SAMPLES.is_dir():
    pytest.skip("the sample files are not in ../shared/models/ascend", allow_module_level=True)
EXPECTED = {
    name: facts for name, facts in json.loads((SAMPLES / "expected.json").read_text()).items() if "kind" in facts
}
UNCOMPILED = [name for name, facts in EXPECTED.items() if facts.get("header", {}).get("model_type") == 3]
GUESSED = ["om1_a3c_pong_model.om", "om1_vanillacnn.om", "om2_backT.om", "om2w_nanotrack_head.om"]


def ramps(name, divisor=1):
    def ramp(port):
        values = np.arange(np.prod(port["shape"])) * 7919 % 256 / (1 if port["dtype"] == "uint8" else divisor)
        return values.reshape(port["shape"]).astype(port["dtype"])

    return {port["name"]: ramp(port) for port in inspect(SAMPLES / name)["inputs"]}


@pytest.mark.parametrize("name", EXPECTED)
def test_inspect(name):
    report, facts = inspect(SAMPLES / name), EXPECTED[name]
    assert report["operators"] == facts["op_histogram"]
    assert report.get("chip") == facts.get("soc_version")
    assert [part["bytes"] for part in report.get("partitions", [])] == [p["size"] for p in facts.get("partitions", [])]
    for side in {"inputs", "outputs"} & set(facts):
        assert [port["shape"] or [] for port in report[side]] == [port["dims"] for port in facts[side]]


def test_air_from_mindspore():
    feeds, recorded = ramps("fada_net.air", 256), EXPECTED["fada_net.air"]["reference_run"]["first_outputs"]
    got = run_nnferry(SAMPLES / "fada_net.air", feeds)
    np.testing.assert_allclose(next(iter(got.values())).ravel()[:20], recorded, atol=1e-5)
    assert_close(run_onnxruntime(convert(SAMPLES / "fada_net.air", target="fada.onnx"), feeds), got)


def test_guesses_come_near_the_source_model():
    feeds = ramps("om2_backT.om")
    got = run_nnferry(SAMPLES / "om2_backT.om", feeds, "--guess-fused")
    np.testing.assert_allclose(got["output"], run_onnxruntime(SAMPLES / "om2_backT.onnx", feeds)["output"], atol=0.1)


@pytest.mark.parametrize("name", GUESSED)
def test_every_fused_node_is_named(name):
    message = nnferry("bench", SAMPLES / name, status=3)
    assert [node for node in inspect(SAMPLES / name)["fused_nodes"] if node["node"] not in message] == []


@pytest.mark.parametrize("name", UNCOMPILED + GUESSED)
def test_onnx_runtime_agrees_with_the_converted_file(name):
    feeds, flags = ramps(name, 256), ["--guess-fused"] * (name in GUESSED)
    wanted = run_onnxruntime(convert(SAMPLES / name, *flags, target="back.onnx"), feeds)
    is_half = any(value.dtype == np.float16 for value in wanted.values())
    assert_close(run_nnferry(SAMPLES / name, feeds, *flags), wanted, tolerance=1e-3 if is_half else 2e-4)

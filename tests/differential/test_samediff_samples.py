"""Files that ND4J wrote from 2018 to 2022. They are not part of the project, and the tests skip without them."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import assert_close, convert, inspect, nnferry, run_nnferry, run_onnxruntime

SAMPLES = Path(__file__).resolve().parents[3] / "shared/models/samediff"
if not SAMPLES.is_dir():
    pytest.skip("the sample files are not in ../shared/models/samediff", allow_module_level=True)
EXPECTED = {
    name: facts for name, facts in json.loads((SAMPLES / "expected.json").read_text()).items() if name[0] != "_"
}


def tensors(specs):
    def tensor(spec):
        values = spec.get("values", np.arange(np.prod(spec["shape"])) * 37 % 256 / 255)
        return np.array(values, spec["dtype"].lower().replace("float", "float32")).reshape(spec["shape"])

    return {name: tensor(spec) for name, spec in specs.items()}


@pytest.mark.parametrize("name", EXPECTED)
def test_inspect(name):
    if EXPECTED[name]["layout"] == "current":
        assert inspect(SAMPLES / name)["operators"] == EXPECTED[name]["ops"]
    else:
        assert "layout of 2018" in nnferry("inspect", SAMPLES / name, status=3)


@pytest.mark.parametrize("name", [name for name, facts in EXPECTED.items() if facts.get("cases")])
def test_results_here_and_after_conversion(name):
    for case in EXPECTED[name]["cases"]:
        feeds, wanted = tensors(case["inputs"]), tensors(case["outputs"])
        cut = ["--outputs", ",".join(wanted)]
        assert_close(run_nnferry(SAMPLES / name, feeds, *cut), wanted)
        assert_close(run_nnferry(convert(SAMPLES / name, *cut, "--no-verify", target="cut.fb"), feeds), wanted)
        if feeds:
            assert_close(
                run_onnxruntime(convert(SAMPLES / name, *cut, "--no-verify", target="cut.onnx"), feeds), wanted
            )

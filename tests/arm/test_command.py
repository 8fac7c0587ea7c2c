"""The command, cross-compiled for AArch64 by `./dev test --arm`, under QEMU and beside this machine's own."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
DIGITS, SEVEN = ROOT / "demo/digits.pb", ROOT / "demo/seven.png"
NATIVE = [ROOT / "build/bin/nnferry"]


def emulated(cpu, name):
    return ["qemu-aarch64", "-L", ROOT / "build-arm/sysroot", "-cpu", cpu, ROOT / "build-arm/all/bin" / name]


@pytest.mark.parametrize("target", ["tflite", "onnx", "pb"])
@pytest.mark.parametrize(("cpu", "name"), [("neoverse-n1", "nnferry"), ("cortex-a53", "nnferry-static")])
def test_it_converts_to_the_same_bytes_and_runs(cpu, name, target, tmp_path):
    for side, command in {"arm": emulated(cpu, name), "native": NATIVE}.items():
        model = tmp_path / f"{side}.{target}"
        assert "not verified" not in subprocess.check_output([*command, "convert", DIGITS, model], text=True)
        subprocess.run([*command, "run", model, SEVEN, "--range", "0,1", "-o", tmp_path / f"{side}.npz"], check=True)
    assert (tmp_path / f"arm.{target}").read_bytes() == (tmp_path / f"native.{target}").read_bytes()
    arm, native = (np.load(tmp_path / f"{side}.npz")["probabilities"] for side in ("arm", "native"))
    np.testing.assert_allclose(arm, native, atol=1e-6)
    assert arm.argmax() == 7

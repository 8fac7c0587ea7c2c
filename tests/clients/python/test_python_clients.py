"""The Python package with Ray and with PyTorch, which are too large for every test run."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import pytest
from doc_examples import ROOT, copy_demo, output_of, python_examples


def run(*arguments, prefix=(), **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build/python")} | variables
    return output_of(*prefix, sys.executable, *arguments, env=environment, timeout=900)


def run_with_ray(*arguments):
    """In a network of its own that has only the loopback interface, and with nothing reported to anyone."""
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    with TemporaryDirectory() as home:  # a short path, for Ray's sockets
        # Without this file, Ray asks the clouds' metadata servers where it is, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        local = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_ADDRESS": "local"}
        return run(*arguments, prefix=isolated, HOME=home, RAY_TMPDIR=home, **local)


def test_the_ray_example_prints_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_demo()
    code, (promised,) = python_examples(with_ray=True)
    assert promised in run_with_ray("-c", code).splitlines()


def test_ray_loses_and_doubles_no_row_when_a_worker_is_killed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    rows, weights = random.normal(size=(2000, 8)).astype(np.float32), random.normal(size=(8, 3)).astype(np.float32)
    np.save("rows.npy", rows)
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 19]>
        model (float[n, 8] x) => (float[n, 3] y) { y = MatMul(x, w) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, "model.onnx")

    run_with_ray(Path(__file__).with_name("ray_job.py"))

    results = np.load("results.npz")
    assert sorted(results) == ["id", "y"]
    assert sorted(results["id"]) == list(range(len(rows)))
    np.testing.assert_allclose(results["y"], rows[results["id"]] @ weights, atol=1e-5)
    workers = [log.read_text().split() for log in Path("log").iterdir()]
    assert Path("killed").exists() and len(workers) == 3
    assert len({node for node, *batches in workers if batches}) == 2
    assert sum(int(size) for _, *batches in workers for size in batches) > len(rows)


@pytest.mark.parametrize("order", ["nnferry torch onnx tensorflow c_api", "torch onnxruntime c_api nnferry"])
def test_it_works_beside_pytorch(tmp_path, monkeypatch, order):
    monkeypatch.chdir(tmp_path)
    run(ROOT / "tests/python/neighbours.py", ROOT, *order.split())

"""MNN, which runs only what its converter has written."""

import json
import shutil
import sys
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench.command import Failure, Job, inspect
from bench.judge import Array
from bench.peers import Arrays, Infer, Load
from bench.worker import Workers

FRAMEWORKS = {".tflite": "TFLITE", ".onnx": "ONNX", ".pb": "TF"}


def convert(source: Path, output: Path) -> None:
    # The mnnconvert command wraps this call, and then sends a usage report, for which it installs a package.
    import _tools

    _tools.mnnconvert(["", "-f", FRAMEWORKS[source.suffix], "--modelFile", str(source), "--MNNModel", str(output)])


def converted(model: Path, cache: Path, workers: Workers) -> Path | None:
    """The converter gets a copy, and one try: an empty file in `cache` stands for its failure."""
    if model.suffix not in FRAMEWORKS or not model.is_file():
        return None
    key = json.dumps([version("MNN"), str(model.resolve()), model.stat().st_size, model.stat().st_mtime_ns])
    kept = cache / f"{model.name}.{sha256(key.encode()).hexdigest()[:16]}.mnn"
    if not kept.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as folder:
            copy, output = Path(folder, f"model{model.suffix}").absolute(), Path(folder, "model.mnn").absolute()
            shutil.copyfile(model, copy)
            try:
                workers["MNN's converter"].call(convert, copy, output)
            except Failure:
                output.unlink(missing_ok=True)
            output.touch()
            output.rename(kept)
    return kept if kept.stat().st_size else None


class RealNumbers:
    """MNN takes and gives real numbers where a TFLite file has quantised integers."""

    def __init__(self, job: Job) -> None:
        facts = inspect(Path(job.path), *job.flags()) if job.quantised else {"inputs": [], "outputs": []}
        self.outputs = job.outputs
        self.steps = {
            port["name"]: (port["quantization"]["scales"][0], port["quantization"]["zero_points"][0])
            for port in facts["inputs"] + facts["outputs"]
            if port.get("quantization")
        }

    def of(self, inputs: Arrays) -> Arrays:
        real = {
            name: (inputs[name] - np.float32(zero)) * scale
            for name, (scale, zero) in self.steps.items()
            if name in inputs
        }
        return inputs | real

    def as_stored(self, results: list[Array]) -> list[Array]:
        def stored(result: Array, scale: float, zero: int) -> Array:
            return np.asarray(np.rint(result.astype(float) / scale) + zero) if result.dtype.kind == "f" else result

        pairs = zip(self.outputs, results, strict=True)
        return [stored(result, *self.steps[name]) if name in self.steps else result for name, result in pairs]


def runtime(job: Job, inputs: Arrays, threads: int) -> Load:
    sys.modules["MNN.tools"] = None  # type: ignore[assignment]  # where the usage reports are
    from MNN import expr, nn

    def plain(order: Any) -> Any:
        return order if order != expr.NC4HW4 else expr.NCHW if job.format == "onnx" else expr.NHWC

    # The converter drops the name of an output that is a GraphDef's Identity. Then the file's own outputs are taken.
    outputs = nn.load_module_from_file(job.path, [], []).get_info()["outputNames"]
    outputs = job.outputs if set(job.outputs) <= set(outputs) or len(outputs) != len(job.outputs) else outputs

    def load() -> Infer:
        manager = nn.create_runtime_manager(({"backend": "CPU", "precision": "high", "numThread": threads},))
        module = nn.load_module_from_file(job.path, list(inputs), outputs, runtime_manager=manager)
        feeds = []
        for port, array in zip(module.get_info()["inputs"], inputs.values(), strict=True):
            dtype, values = (expr.float, np.float32) if array.dtype.kind == "f" else (expr.int, np.int32)
            feed = expr.const(array.astype(values), list(array.shape), plain(port.data_format), dtype)
            feeds.append(expr.convert(feed, port.data_format))
            feeds[-1].fix_as_const()

        def infer() -> Any:
            results = zip(job.outputs, module.forward(feeds), strict=True)  # There are none after a failure.
            return [expr.convert(result, plain(result.data_format)).read().copy() for _, result in results]

        return infer

    return load

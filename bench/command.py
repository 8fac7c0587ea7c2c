"""Runs programs, and asks nnferry what a model takes and gives."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NNFERRY = os.environ.get("NNFERRY", str(ROOT / "build/bin/nnferry"))
OPEN_SIZE = 224  # For open dimensions other than the batch, which is 1.


class Failure(Exception):
    """Something could not be measured."""


def output_of(*command: str | Path, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        last_lines = " ".join(done.stderr.strip().splitlines()[-3:])
        raise Failure(f"status {done.returncode}: {last_lines}")
    return done.stdout


def uncache_our_libraries() -> None:
    """A file that the linker has just written is cached in larger pieces than one that is read from disk, and a
    process then counts megabytes of it that it never touches."""
    for library in (ROOT / "build/lib").glob("lib*.so"):
        with library.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def inspect(model: Path, *flags: str) -> Any:
    return json.loads(output_of(NNFERRY, "inspect", model, "--json", *flags))


def is_quantised(model: Path, facts: Any) -> bool:
    """Quantised weights alone count too: some runtimes then round the activations."""
    if facts["format"] != "tflite":
        return any("uantizeLinear" in name or "FakeQuant" in name for name in facts["operators"])
    from ai_edge_litert.schema_py_generated import ModelT

    tensors = ModelT.InitFromPackedBuf(model.read_bytes(), 0).subgraphs[0].tensors
    return any(tensor.quantization and tensor.quantization.scale is not None for tensor in tensors)


@dataclass
class Job:
    """A model with the input shapes that every contestant uses."""

    path: str
    format: str
    shapes: dict[str, list[int]]
    declared: dict[str, list[int | None]]
    dtypes: dict[str, str]
    outputs: list[str]
    quantised: bool

    @staticmethod
    def of(model: Path, *flags: str) -> "Job":
        facts = inspect(model, *flags)
        declared = {}
        for port in facts["inputs"]:
            if port["shape"] is None:
                raise Failure(f"the file states no shape for the input {port['name']}")
            declared[port["name"]] = [size if isinstance(size, int) else None for size in port["shape"]]
        shapes = {
            name: [size if size is not None else OPEN_SIZE if axis else 1 for axis, size in enumerate(shape)]
            for name, shape in declared.items()
        }
        dtypes = {port["name"]: port["dtype"] for port in facts["inputs"]}
        outputs = [port["name"] for port in facts["outputs"]]
        return Job(
            str(model.absolute()), facts["format"], shapes, declared, dtypes, outputs, is_quantised(model, facts)
        )

    def shape_flags(self) -> list[str]:
        return [f"--shape={name}={'x'.join(map(str, shape)) or 'scalar'}" for name, shape in self.shapes.items()]

    def flags(self) -> list[str]:
        """A GraphDef declares no inputs and outputs, so its are named too."""
        cuts = [f"--inputs={','.join(self.shapes)}"] * bool(self.shapes) + [f"--outputs={','.join(self.outputs)}"]
        return self.shape_flags() + (cuts if self.format == "graphdef" else [])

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


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        last_lines = " ".join(done.stderr.strip().splitlines()[-3:])
        raise Failure(f"status {done.returncode}: {last_lines}")
    return done.stdout


def inspect(model: Path) -> Any:
    return json.loads(output_of(NNFERRY, "inspect", model, "--json"))


@dataclass
class Job:
    """A model with the input shapes that every contestant uses."""

    path: str
    shapes: dict[str, list[int]]
    dtypes: dict[str, str]
    outputs: list[str]

    @staticmethod
    def of(model: Path) -> "Job":
        facts = inspect(model)
        shapes = {}
        for port in facts["inputs"]:
            if port["shape"] is None:
                raise Failure(f"the file states no shape for the input {port['name']}")
            shapes[port["name"]] = [
                size if isinstance(size, int) else OPEN_SIZE if axis else 1 for axis, size in enumerate(port["shape"])
            ]
        dtypes = {port["name"]: port["dtype"] for port in facts["inputs"]}
        return Job(str(model), shapes, dtypes, [port["name"] for port in facts["outputs"]])

    def shape_flags(self) -> list[str]:
        return [f"--shape={name}={'x'.join(map(str, shape)) or 'scalar'}" for name, shape in self.shapes.items()]

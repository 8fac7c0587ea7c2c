"""Finds the models that a race is given."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.command import Failure, Job

GRAPHDEF_SUFFIXES = (".pb", ".pbtxt")
SUFFIXES = (".tflite", ".onnx", *GRAPHDEF_SUFFIXES)


class Entry(NamedTuple):
    """A model that is not opened yet, so that one bad file spoils no race."""

    path: Path
    flags: Sequence[str] = ()

    def job(self) -> Job:
        return Job.of(self.path, *self.flags)


def listed_in(index: Path) -> Iterator[Entry]:
    """From a table with the columns file, inputs (name:dtype:1x2x3;...), outputs (a;b) and peer (ok)."""
    table = csv.DictReader(index.read_text().splitlines(), delimiter="\t", restval="")
    if not {"file", "inputs", "outputs", "peer"} <= set(table.fieldnames or []):
        raise Failure(f"{index}: expected the columns file, inputs, outputs and peer")
    for row in table:
        if row["peer"] != "ok":
            continue
        inputs = [entry.rsplit(":", 2) for entry in row["inputs"].split(";") if entry]
        if any(len(fields) != 3 for fields in inputs):
            raise Failure(f"{index}: expected the inputs of {row['file']} as name:dtype:1x2x3, not {row['inputs']}")
        flags = [f"--shape={name}={shape or 'scalar'}" for name, _, shape in inputs]
        if row["file"].endswith(GRAPHDEF_SUFFIXES):
            flags += [f"--inputs={','.join(name for name, _, _ in inputs)}"]
            flags += [f"--outputs={row['outputs'].replace(';', ',')}"]
        yield Entry(index.with_name(row["file"]), flags)


def found_in(path: Path) -> Iterator[Entry]:
    if (path / "index.tsv").exists():
        yield from listed_in(path / "index.tsv")
    elif (path / "saved_model.pb").exists() or (path.is_file() and path.suffix in SUFFIXES):
        yield Entry(path)
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            yield from found_in(child)


def find(paths: list[Path], only: Sequence[str] = ()) -> list[Entry]:
    """With `only`, just the models whose names hold one of those texts."""
    entries = []
    for path in paths:
        if not (found := list(found_in(path))):
            raise Failure(f"{path}: expected a SavedModel, a {' or '.join(SUFFIXES)} file, or a folder that holds some")
        entries += [entry for entry in found if not only or any(text in entry.path.name for text in only)]
    if not entries:
        raise Failure(f"no model has {' or '.join(only)} in its name")
    return entries

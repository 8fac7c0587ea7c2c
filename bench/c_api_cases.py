"""Writes the inputs of TensorFlow models, and the arguments with which c_api.c runs them."""

import csv
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.command import Failure, Job

SUFFIXES = (".pb", ".pbtxt")


@dataclass
class Case:
    model: Path
    inputs: list[tuple[str, str, list[int]]]  # names, types and shapes
    outputs: list[str]


def is_saved_model(path: Path) -> bool:
    return (path / "saved_model.pb").exists()


def listed_in(index: Path) -> list[Case]:
    cases = []
    for row in csv.DictReader(index.read_text().splitlines(), delimiter="\t"):
        if row["peer"] == "ok":
            entries = [entry.rsplit(":", 2) for entry in row["inputs"].split(";") if entry]
            inputs = [
                (name, dtype, [int(n) for n in shape.split("x") if n != "scalar"]) for name, dtype, shape in entries
            ]
            cases.append(Case(index.with_name(row["file"]), inputs, row["outputs"].split(";")))
    return cases


def cases_in(path: Path) -> list[Case]:
    if (path / "index.tsv").exists():
        return listed_in(path / "index.tsv")
    candidates = sorted(path.iterdir()) if path.is_dir() and not is_saved_model(path) else [path]
    jobs = [Job.of(model) for model in candidates if model.suffix in SUFFIXES or is_saved_model(model)]
    if not jobs:
        raise Failure(f"{path}: expected a GraphDef, a SavedModel, or a folder that holds some")
    return [
        Case(Path(job.path), [(name, job.dtypes[name], shape) for name, shape in job.shapes.items()], job.outputs)
        for job in jobs
    ]


def arguments_for(case: Case, folder: Path) -> list[str]:
    """Puts the model and its inputs into `folder`. Inputs are random, unless MODEL.inputs.npz has them."""
    import tensorflow as tf
    from google.protobuf import text_format
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    folder.mkdir()
    model = folder / "model"
    inputs, outputs = [name for name, _, _ in case.inputs], case.outputs
    if is_saved_model(case.model):
        shutil.copytree(case.model, model)
        graphs = SavedModel.FromString((model / "saved_model.pb").read_bytes()).meta_graphs
        signatures = next(graph for graph in graphs if graph.meta_info_def.tags == ["serve"]).signature_def
        if "serving_default" in signatures or len(signatures) == 1:
            signature = signatures.get("serving_default") or next(iter(signatures.values()))
            inputs = [signature.inputs[name].name if name in signature.inputs else name for name in inputs]
            outputs = [signature.outputs[name].name if name in signature.outputs else name for name in outputs]
    elif case.model.suffix == ".pbtxt":
        model.write_bytes(text_format.Parse(case.model.read_text(), tf.compat.v1.GraphDef()).SerializeToString())
    else:
        shutil.copyfile(case.model, model)

    def with_index(name: str) -> str:
        return name if ":" in name else f"{name}:0"

    beside = Path(f"{case.model}.inputs.npz")
    given = dict(np.load(beside)) if beside.exists() else {}
    random = np.random.default_rng(0)
    arguments = [model, folder / "results", *map(with_index, outputs), "--"]
    for number, (tensor, (name, dtype, shape)) in enumerate(zip(inputs, case.inputs, strict=True)):
        value = given.get(name, random.random(shape) if dtype.startswith("float") else np.zeros(shape))
        if dtype == "string" and (name not in given or value.size != 1):
            raise Failure(f"{name} needs one string in {beside.name}")
        file = folder / f"input{number}"
        if dtype == "string":
            file.write_bytes(value.item().encode() if value.dtype.kind == "U" else value.tobytes())
        else:
            file.write_bytes(np.asarray(value, dtype).tobytes())
        arguments += [with_index(tensor), tf.as_dtype(dtype).as_datatype_enum, file, len(shape), *shape]
    return [str(argument) for argument in arguments]

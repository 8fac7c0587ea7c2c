"""Writes a model and its inputs as c_api.c reads them, and gives the arguments for that."""

import re
import shutil
from pathlib import Path

from bench.command import Failure, Job
from bench.peers import Arrays


def arguments_for(job: Job, arrays: Arrays, folder: Path) -> list[str]:
    """Puts the model and its inputs into `folder`."""
    import tensorflow as tf
    from google.protobuf import text_format
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    folder.mkdir()
    source, model = Path(job.path), folder / "model"
    inputs, outputs = list(arrays), job.outputs
    if job.format == "savedmodel":
        shutil.copytree(source, model)
        graphs = SavedModel.FromString((model / "saved_model.pb").read_bytes()).meta_graphs
        signatures = next(graph for graph in graphs if graph.meta_info_def.tags == ["serve"]).signature_def
        if "serving_default" in signatures or len(signatures) == 1:
            signature = signatures.get("serving_default") or next(iter(signatures.values()))
            inputs = [signature.inputs[name].name if name in signature.inputs else name for name in inputs]
            outputs = [signature.outputs[name].name if name in signature.outputs else name for name in outputs]
    elif source.suffix == ".pbtxt":
        model.write_bytes(text_format.Parse(source.read_text(), tf.compat.v1.GraphDef()).SerializeToString())
    else:
        shutil.copyfile(source, model)

    def tensor(name: str) -> str:
        if job.format in ("tflite", "onnx"):  # as our library renames them
            name = re.sub(r"^[^A-Za-z0-9.]|[^A-Za-z0-9_./-]", "_", name.removesuffix(":0"))
        return name if ":" in name else f"{name}:0"

    arguments: list[object] = [model, folder / "results", *map(tensor, outputs), "--"]
    for number, (name, (key, array)) in enumerate(zip(inputs, arrays.items(), strict=True)):
        if job.dtypes[key] == "string" and array.size != 1:
            raise Failure(f"the input {key} must be one string")
        file = folder / f"input{number}"
        file.write_bytes(array.item().encode() if array.dtype.kind == "U" else array.tobytes())
        arguments += [tensor(name), tf.as_dtype(job.dtypes[key]).as_datatype_enum, file, array.ndim, *array.shape]
    return [str(argument) for argument in arguments]

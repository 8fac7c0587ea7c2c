"""Models that name other files, and the ways in which such a name can lead out of their folder."""

import os
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

WEIGHTS = np.float32([2, 3])


def onnx_with(*locations, path="inner/model.onnx"):
    """y = x + the two floats at each location."""
    weights = [TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[2]) for i in range(len(locations))]
    for tensor, location in zip(weights, locations, strict=True):
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=str(location))
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    total = helper.make_node("Sum", ["x", *(tensor.name for tensor in weights)], ["y"])
    graph = helper.make_graph([total], "g", [x], [y], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return put(path, model.SerializeToString())


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
    return Path(path)


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).symlink_to(os.path.relpath(target, Path(path).parent))
    return Path(path)


def cached_onnx(shared=False):
    """As Hugging Face's hub library leaves it. Its newer releases keep large blobs in a store of the whole cache."""
    repository = Path("hub/models--someone--adder")
    if shared:
        put("hub/blobs/.huggingface-shared-blobs", b"1\n")
        link(repository / "blobs/b2", put("hub/blobs/c3/c3d4", WEIGHTS.tobytes()))
    else:
        put(repository / "blobs/b2", WEIGHTS.tobytes())
    link(repository / "snapshots/f00d/onnx/model.onnx_data", repository / "blobs/b2")
    return link(
        repository / "snapshots/f00d/onnx/model.onnx", onnx_with("model.onnx_data", path=repository / "blobs/a1")
    )


def way_out(kind, folder, content):
    """A name to use within the folder, and what the refusal says. Were it followed, it would give the content."""
    folder = Path(folder)
    (folder / "below").mkdir(parents=True)
    secret = put("inner-secrets/secret", content)
    if kind == "pipe":
        os.mkfifo(folder / "file")
        return "file", "a pipe or a device"
    link(folder / "file", secret)
    link(folder / "door", secret.parent)
    link(folder / "chain", folder / "file")
    names = {
        "dots": os.path.relpath(secret, folder),
        "dots later": "below/../" + os.path.relpath(secret, folder),
        "absolute": str(secret.absolute()),
        "link": "file",
        "link to a folder": "door/secret",
        "link to a link": "chain",
    }
    return names[kind], "outside the model's folder"


WAYS_OUT = ["dots", "dots later", "absolute", "link", "link to a folder", "link to a link", "pipe"]

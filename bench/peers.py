"""Opens and runs a model in each of the other runtimes."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from bench.command import Failure, Job

Arrays: TypeAlias = dict[str, NDArray[Any]]
# One whole inference: inputs set, outputs read.
Infer: TypeAlias = Callable[[], Any]
# Opens the model. Each runtime's function below does its imports and returns this, so that imports are not timed.
Load: TypeAlias = Callable[[], Infer]
# Takes the number of threads last.
Runtime: TypeAlias = Callable[[Job, Arrays, int], Load]

SMALLEST_PICTURE = 32


def litert(job: Job, inputs: Arrays, threads: int, xnnpack: bool = True) -> Load:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES

    def load() -> Infer:
        interpreter = Interpreter(job.path, num_threads=threads, experimental_op_resolver_type=kernels)
        feeds = {}
        for port, array in zip(interpreter.get_input_details(), inputs.values(), strict=True):
            feeds[port["index"]] = array
            if tuple(port["shape"]) != array.shape:
                interpreter.resize_tensor_input(port["index"], array.shape)
        interpreter.allocate_tensors()
        results = [port["index"] for port in interpreter.get_output_details()]

        def infer() -> Any:
            for index, array in feeds.items():
                interpreter.set_tensor(index, array)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in results]

        return infer

    return load


def tensorflow(job: Job, inputs: Arrays, threads: int) -> Load:
    import tensorflow.compat.v1 as tf
    from google.protobuf import text_format

    values = [array.astype(object) if array.dtype.kind == "S" else array for array in inputs.values()]

    def load() -> Infer:
        keys = {}
        with tf.Graph().as_default():
            session = tf.Session(
                config=tf.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1)
            )
            if job.format == "savedmodel":
                signatures = tf.saved_model.load(session, ["serve"], job.path).signature_def
                signature = signatures.get("serving_default") or signatures[min(signatures)]
                keys = {key: info.name for key, info in [*signature.inputs.items(), *signature.outputs.items()]}
            elif job.path.endswith(".pbtxt"):
                tf.import_graph_def(text_format.Parse(Path(job.path).read_text(), tf.GraphDef()), name="")
            else:
                tf.import_graph_def(tf.GraphDef.FromString(Path(job.path).read_bytes()), name="")
        fetches, feeds = ([keys.get(n, n if ":" in n else f"{n}:0") for n in names] for names in (job.outputs, inputs))
        call = session.make_callable(fetches, feeds)
        return lambda: call(*values)

    return load


def onnxruntime(job: Job, inputs: Arrays, threads: int) -> Load:
    import onnxruntime as ort

    feeds = {name: array.astype(str) if array.dtype.kind == "S" else array for name, array in inputs.items()}

    def load() -> Infer:
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        session = ort.InferenceSession(job.path, options)
        return lambda: session.run(None, feeds)

    return load


@cache
def openvino_core() -> Any:
    # Importing OpenVINO's model converter sends a usage report over the network. The runtime does without it.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino as ov

    return ov.Core()


def openvino(job: Job, inputs: Arrays, threads: int, precision: str = "f32") -> Load:
    core = openvino_core()
    # Left alone, it computes in bfloat16 on CPUs that have it.
    settings = {"INFERENCE_PRECISION_HINT": precision, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}

    def load() -> Infer:
        model = core.read_model(job.path)
        by_name = {alias: array for name, array in inputs.items() for alias in (name, f"{name}:0")}
        feeds = [by_name[min(port.names & by_name.keys())] for port in model.inputs]
        model.reshape({index: list(array.shape) for index, array in enumerate(feeds)})
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        for index, array in enumerate(feeds):  # Once, since nnferry too reads its inputs where they are.
            request.get_input_tensor(index).data[...] = array
        return lambda: request.infer(share_outputs=True)

    return load


RUNTIMES: dict[str, Runtime] = {
    "LiteRT": litert,
    "TensorFlow": tensorflow,
    "OpenVINO": openvino,
    "ONNX Runtime": onnxruntime,
}
OWN_RUNTIME = {"tflite": litert, "graphdef": tensorflow, "savedmodel": tensorflow, "onnx": onnxruntime}


def as_input(picture: Path, shape: list[int], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """From -1 to 1, or over the whole range of an 8-bit type. None if such an input is no picture."""
    if len(shape) != 4 or not (dtype.kind == "f" or dtype in (np.int8, np.uint8)):
        return None
    for axis in 3, 1:
        height, width = (size for i, size in enumerate(shape) if i not in (0, axis))
        if shape[axis] in (1, 3) and min(height, width) >= SMALLEST_PICTURE:
            image = ImageOps.exif_transpose(Image.open(picture)).convert("RGB" if shape[axis] == 3 else "L")
            pixels = np.asarray(image.resize((width, height)), np.float32).reshape(1, height, width, -1)
            values = pixels / 127.5 - 1 if dtype.kind == "f" else pixels + np.iinfo(dtype).min
            return np.broadcast_to(np.moveaxis(values, 3, axis), shape).astype(dtype, order="C")
    return None


def made_up_inputs(job: Job, picture: Path | None = None) -> Arrays:
    """Unless FILE.inputs.npz has some. Wide integers and truth values are 0, which is safe as an index or a switch."""
    stored = Path(f"{job.path}.inputs.npz")
    given = dict(np.load(stored)) if stored.exists() else {}
    random = np.random.default_rng(0)

    def made_up(name: str, shape: list[int]) -> NDArray[Any]:
        if job.dtypes[name] == "string":
            raise Failure(f"the input {name} takes strings; put some in {stored.name}")
        dtype = np.dtype(job.dtypes[name])
        if picture and (pixels := as_input(picture, shape, dtype)) is not None:
            return pixels
        if dtype.kind in "iu" and dtype.itemsize <= 2:
            return np.asarray(random.integers(0, 256**dtype.itemsize, shape)).astype(dtype)
        return np.asarray(random.uniform(-1, 1, shape), dtype) if dtype.kind in "fc" else np.zeros(shape, dtype)

    return {name: given[name] if name in given else made_up(name, shape) for name, shape in job.shapes.items()}


def milliseconds(action: Infer) -> float:
    start = perf_counter()
    action()
    return (perf_counter() - start) * 1000

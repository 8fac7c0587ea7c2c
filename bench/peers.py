"""Times one other runtime on one model, and prints what `nnferry bench --json` would.

usage: python -m bench.peers RUNTIME JOB_AS_JSON THREADS RUNS
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bench.command import Job

Arrays: TypeAlias = dict[str, NDArray[Any]]
# One whole inference: inputs set, outputs read.
Infer: TypeAlias = Callable[[], Any]
# Opens the model. Each runtime's function below does its imports and returns this, so that imports are not timed.
Load: TypeAlias = Callable[[], Infer]


def litert(job: Job, inputs: Arrays, threads: int) -> Load:
    from ai_edge_litert.interpreter import Interpreter

    def load() -> Infer:
        interpreter = Interpreter(job.path, num_threads=threads)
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


def openvino(job: Job, inputs: Arrays, threads: int) -> Load:
    # Importing OpenVINO's model converter sends a usage report over the network. The runtime does without it.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino as ov

    core = ov.Core()

    def load() -> Infer:
        model = core.read_model(job.path)
        by_name = {alias: array for name, array in inputs.items() for alias in (name, f"{name}:0")}
        feeds = [by_name[min(port.names & by_name.keys())] for port in model.inputs]
        model.reshape({index: list(array.shape) for index, array in enumerate(feeds)})
        # Left alone, it computes in bfloat16 on CPUs that have it.
        settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        return lambda: request.infer(feeds, share_inputs=True, share_outputs=True)

    return load


RUNTIMES = {"LiteRT": litert, "TensorFlow": tensorflow, "OpenVINO": openvino, "ONNX Runtime": onnxruntime}
OWN_RUNTIME = {"tflite": litert, "graphdef": tensorflow, "savedmodel": tensorflow, "onnx": onnxruntime}


def made_up_inputs(job: Job) -> Arrays:
    """Unless FILE.inputs.npz has some."""
    if (stored := Path(f"{job.path}.inputs.npz")).exists():
        return {name: np.load(stored)[name] for name in job.shapes}
    random = np.random.default_rng(0)
    inputs = {}
    for name, shape in job.shapes.items():
        dtype = np.dtype(job.dtypes[name])
        is_pixels = dtype in (np.int8, np.uint8)
        inputs[name] = np.asarray(random.integers(0, 256, shape) if is_pixels else random.random(shape)).astype(dtype)
    return inputs


def milliseconds(action: Infer) -> float:
    start = perf_counter()
    action()
    return (perf_counter() - start) * 1000


def main() -> None:
    job, threads, runs = Job(**json.loads(sys.argv[2])), int(sys.argv[3]), int(sys.argv[4])
    load = RUNTIMES[sys.argv[1]](job, made_up_inputs(job), threads)

    start = perf_counter()
    infer = load()
    infer()
    first_result_ms = (perf_counter() - start) * 1000

    for _ in range(max(3, runs // 10)):
        infer()
    median_ms = median(milliseconds(infer) for _ in range(runs))
    print(json.dumps({"median_ms": median_ms, "first_result_ms": first_result_ms}))


if __name__ == "__main__":
    main()

"""Runs TFLite files in one release of the runtime, under whatever Python that needs: 3.7 or later.

    python runtime_worker.py micro | FOLDER

FOLDER holds an unpacked wheel. Each line of the input names a pickled job, which is replaced by its outcome. Each job
gets a process of its own, since old runtimes crash on some files.
"""

import importlib
import os
import pickle
import signal
import sys
import types
from pathlib import Path
from unittest import mock

import numpy as np


def interpreter_module(folder):
    """Only the interpreter is loaded of TensorFlow, which so needs none of its other dependencies."""
    if Path(folder, "tflite_runtime").exists():
        return importlib.import_module("tflite_runtime.interpreter")
    root = next(Path(folder).glob("**/lite/python/interpreter.py")).parents[2]
    for name in ("", ".lite", ".lite.python", ".python", ".python.util"):
        sys.modules["tensorflow" + name] = types.ModuleType("tensorflow" + name)
        sys.modules["tensorflow" + name].__path__ = [str(root) + name.replace(".", "/")]
    sys.modules["tensorflow.python.util.tf_export"] = mock.Mock(tf_export=lambda *_, **__: lambda symbol: symbol)
    for name in ("lite.python.metrics", "lite.python.metrics_portable", "python.platform"):
        sys.modules["tensorflow." + name] = mock.Mock()
    module = importlib.import_module("tensorflow.lite.python.interpreter")
    dir(module._interpreter_wrapper)  # loads the library once, for all jobs
    return module


def run_release(module, job):
    interpreter = module.Interpreter(model_path=job["path"])
    for count, feeds in enumerate(job["runs"]):
        ports = list(zip(interpreter.get_input_details(), feeds))  # noqa: B905
        resized = [(port, value) for port, value in ports if tuple(port["shape"]) != value.shape]
        for port, value in resized:
            interpreter.resize_tensor_input(port["index"], np.int32(value.shape))
        if resized or count == 0:
            interpreter.allocate_tensors()
        for port, value in ports:
            interpreter.set_tensor(port["index"], value)
        interpreter.invoke()
        yield [
            np.zeros(port["shape"], port["dtype"]) if 0 in port["shape"] else interpreter.get_tensor(port["index"])
            for port in interpreter.get_output_details()
        ]


def run_micro(module, job):
    interpreter = module.Interpreter.from_file(job["path"], arena_size=job["arena"])
    count = module.schema_fb.Model.GetRootAs(Path(job["path"]).read_bytes()).Subgraphs(0).OutputsLength()
    for feeds in job["runs"]:
        for index, value in enumerate(feeds):
            interpreter.set_input(value, index)
        interpreter.invoke()
        yield [interpreter.get_output(index) for index in range(count)]


def work(run, module, file):
    """Arrays travel as bytes, since NumPy's pickles depend on its version."""
    job = pickle.loads(file.read_bytes())
    job["runs"] = [[np.frombuffer(b, t).reshape(s).copy() for b, t, s in feeds] for feeds in job["runs"]]
    try:
        outcome = [[(a.tobytes(), a.dtype.str, a.shape) for a in map(np.asarray, got)] for got in run(module, job)]
    except Exception as error:
        outcome = str(error)
    file.write_bytes(pickle.dumps(outcome, 4))


def main(folder):
    if folder == "micro":
        run, module = run_micro, importlib.import_module("tflite_micro.python.tflite_micro.runtime")
    else:
        run, module = run_release, interpreter_module(folder)
    for line in sys.stdin:
        file = Path(line.strip())
        if os.fork() == 0:
            signal.alarm(120)
            log = os.open(file.with_suffix(".log"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(log, 1)
            os.dup2(log, 2)
            work(run, module, file)
            os._exit(0)
        print(os.wait()[1], flush=True)


if __name__ == "__main__":
    main(sys.argv[1])

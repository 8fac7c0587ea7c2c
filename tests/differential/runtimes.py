"""TFLite Micro and old releases of TFLite as judges, each in a process of its own."""

import os
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

# A folder per release, as `./dev test --clients` makes them.
FOLDER = Path(__file__).parents[2] / "build/releases"


class RuntimeFailure(Exception):
    """The runtime rejected the file, or crashed on it."""


@cache
def worker(runtime):
    folder = FOLDER / runtime.removeprefix("tflite:")
    python, argument = (sys.executable, "micro") if runtime == "tflite-micro" else (folder / "python", folder)
    command = [python, Path(__file__).with_name("runtime_worker.py"), argument]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(folder)}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)


def run_in(runtime, path, runs, arena=1 << 28):
    """The outputs of each run, in one interpreter. Inputs and outputs are lists in the file's order."""
    runs = [[(value.tobytes(), value.dtype.str, value.shape) for value in map(np.asarray, feeds)] for feeds in runs]
    job = Path("job.pickle").resolve()
    request = {"path": str(Path(path).resolve()), "runs": runs, "arena": arena}
    job.write_bytes(pickle.dumps(request, 4))
    print(job, file=worker(runtime).stdin, flush=True)
    status = int(worker(runtime).stdout.readline())
    outcome = f"it crashed with status {status}" if status else pickle.loads(job.read_bytes())
    if isinstance(outcome, str):
        raise RuntimeFailure(f"{outcome}\n{job.with_suffix('.log').read_text(errors='replace')}")
    return [[np.frombuffer(data, dtype).reshape(shape) for data, dtype, shape in results] for results in outcome]

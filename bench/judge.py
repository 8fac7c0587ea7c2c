"""Runs converted files in their own runtime, beside their source in its own, and prints a verdict and a time for each.

usage: python -m bench.judge JOB_AS_JSON FILE...

Converters rename and reorder inputs and outputs, and move channels. None of that counts against a file here.
"""

import json
import sys
from itertools import permutations
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.command import Job
from bench.peers import OWN_RUNTIME, Infer, made_up_inputs, milliseconds

Array = NDArray[Any]
SECONDS_PER_FILE = 0.5


def layouts(array: Array) -> list[Array]:
    return [array, np.moveaxis(array, 1, -1), np.moveaxis(array, -1, 1)] if array.ndim >= 3 else [array]


def agrees(got: Array, wanted: Array, quantised: bool) -> bool:
    """Floats within 2e-4 of the largest value; quantised models within an RMS of 2% of it, or of 3 steps."""
    if got.size != wanted.size or wanted.dtype.kind in "OS":
        return np.array_equal(got.astype(bytes), wanted.astype(bytes))
    gaps = np.abs(got.astype(float).ravel() - wanted.astype(float).ravel())
    largest = float(np.abs(wanted.astype(float)).max(initial=0))
    if quantised and gaps.size:
        return bool(np.sqrt(np.mean(gaps**2)) <= max(0.02 * largest, 3 * (wanted.dtype.itemsize == 1)))
    return bool(gaps.max(initial=0) <= 2e-4 * largest + 1e-6)


def loaded(path: str, inputs: list[Array]) -> Infer:
    """With the first order of the inputs that fits the file's types and sizes."""
    job = Job.of(Path(path))

    def fitted(array: Array, name: str) -> Array | None:
        stated = job.declared[name]
        for form in layouts(array):
            fits = len(stated) == form.ndim and all(a in (None, b) for a, b in zip(stated, form.shape, strict=True))
            if fits or (not stated and form.size == 1) or (form.ndim == 0 and stated == [1]):
                same_type = form.dtype.kind == "S" or form.dtype == job.dtypes[name]
                return form.reshape(form.shape if fits else job.shapes[name]).copy() if same_type else None
        return None

    for order in permutations(inputs, len(job.shapes)):
        feeds = {name: fitted(array, name) for name, array in zip(job.shapes, order, strict=True)}
        arrays = {name: array for name, array in feeds.items() if array is not None}
        if len(arrays) == len(feeds):
            return OWN_RUNTIME[job.format](job, arrays, 1)()
    raise ValueError("no order of the inputs fits")


def main() -> None:
    source, files = Job(**json.loads(sys.argv[1])), sys.argv[2:]
    inputs = made_up_inputs(source)
    wanted = [np.asarray(result) for result in OWN_RUNTIME[source.format](source, inputs, 1)()()]
    verdicts, running = [], {}
    for path in files:
        try:
            infer = loaded(path, list(inputs.values()))
            forms = [form for result in infer() for form in layouts(np.asarray(result))]
        except Exception:  # each runtime has errors of its own
            verdicts.append("does not run")
            continue
        right = all(any(agrees(form, want, source.quantised) for form in forms) for want in wanted)
        verdicts.append("right" if right else "wrong")
        running[path] = infer

    times: dict[str, list[float]] = {path: [] for path in running}
    end = perf_counter() + SECONDS_PER_FILE * len(running)
    while running and (perf_counter() < end or len(times[min(times)]) < 9):
        for path, infer in running.items():
            times[path] += [milliseconds(infer) for _ in range(3)]
    print(json.dumps([[verdict, median(times.get(path, [0]))] for path, verdict in zip(files, verdicts, strict=True)]))


if __name__ == "__main__":
    main()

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
from bench.peers import OWN_RUNTIME, Arrays, Infer, made_up_inputs, milliseconds

Array = NDArray[Any]
SECONDS_PER_FILE = 0.5


def layouts(array: Array) -> list[Array]:
    return [array, np.moveaxis(array, 1, -1), np.moveaxis(array, -1, 1)] if array.ndim >= 3 else [array]


def distance(got: Array, wanted: Array, quantised: bool) -> float:
    """The largest difference or, where roundings flip, the root mean square."""
    if got.size != wanted.size or wanted.dtype.kind in "OS" or not got.size:
        return 0 if np.array_equal(got.astype(bytes), wanted.astype(bytes)) else np.inf
    a, b = got.astype(float).ravel(), wanted.astype(float).ravel()
    gaps = np.abs(np.subtract(a, b, out=np.zeros_like(a), where=~np.isclose(a, b, 0, 0, equal_nan=True)))
    return float(np.sqrt(np.mean(gaps**2)) if quantised else gaps.max())


def nudged(array: Array, seed: int) -> Array:
    """As if roundings had gone the other way: floats by their last bit, and one 8-bit value by a step."""
    random, array = np.random.default_rng(seed), array.copy()
    if array.dtype.kind == "f":
        return np.asarray(np.nextafter(array, random.choice([-np.inf, np.inf], array.shape).astype(array.dtype)))
    if array.dtype in (np.int8, np.uint8):
        array.flat[random.integers(array.size)] ^= 1
    return array


def least_bound(wanted: Array, quantised: bool) -> float:
    """2e-4 of the largest value, or for a quantised model 1% or 1.5 steps."""
    largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0)) if wanted.dtype.kind == "f" else 0
    return max(0.01 * largest, 1.5 * (wanted.dtype.kind in "iu")) if quantised else 2e-4 * largest + 1e-6


def right_answers(source: Job, inputs: Arrays) -> list[tuple[Array, float]]:
    """Each output with its bound: the least one, or 2.5 times as far as nudging the inputs moves it."""

    def results(feeds: Arrays) -> list[Array]:
        return [np.array(result) for result in OWN_RUNTIME[source.format](source, feeds, 1)()()]

    others = [results({name: nudged(array, seed) for name, array in inputs.items()}) for seed in range(4)]
    answers = []
    for i, want in enumerate(results(inputs)):
        spreads = [2.5 * distance(other[i], want, source.quantised) for other in others]
        answers.append((want, max(least_bound(want, source.quantised), *filter(np.isfinite, spreads), 0)))
    return answers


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
    wanted = right_answers(source, inputs)
    verdicts, running = [], {}
    for path in files:
        try:
            infer = loaded(path, list(inputs.values()))
            forms = [form for result in infer() for form in layouts(np.asarray(result))]
        except Exception:  # each runtime has errors of its own
            verdicts.append("does not run")
            continue
        right = all(any(distance(form, want, source.quantised) <= bound for form in forms) for want, bound in wanted)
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

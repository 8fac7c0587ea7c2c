"""What a run costs from PHP, beside the same run from C++."""

import json
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from bench.command import NNFERRY, ROOT, Failure, Job, output_of
from bench.report import figure, print_row, setting

PHP = ["php", "-n", f"-dextension={ROOT}/build/php/tensorflow.so", str(ROOT / "bench/run.php")]
TURN_MICROSECONDS = 300_000
ALLOWED_SHARE, ALLOWED_MICROSECONDS = 0.05, 5


def from_cpp(job: Job, inputs: Path, runs: int) -> float:
    report = output_of(
        NNFERRY, "bench", job.path, inputs, *job.shape_flags(), "--threads=1", f"--runs={runs}", "--json"
    )
    return 1e3 * float(json.loads(report)["median_ms"])


def from_php(job: Job, inputs: Path, runs: int) -> float:
    return 1e3 * float(output_of(*PHP, job.path, json.dumps(job.shapes), inputs, str(runs)))


def microseconds(model: Path, rounds: int) -> tuple[float, float]:
    """From C++ and from PHP, on the same inputs."""
    job = Job.of(model)
    random = np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        inputs = Path(folder, "inputs.npz")
        arrays = {name: (2 * random.random(shape)).astype(job.dtypes[name]) for name, shape in job.shapes.items()}
        np.savez(inputs, allow_pickle=False, **{name: np.asarray(array) for name, array in arrays.items()})
        runs = min(max(round(TURN_MICROSECONDS / from_cpp(job, inputs, 3)), 10), 100_000)
        sides = [partial(side, job, inputs, runs) for side in (from_cpp, from_php)]
        times: tuple[list[float], list[float]] = [], []
        for number in range(rounds):
            for side in (1, 0) if number % 2 else (0, 1):
                times[side].append(sides[side]())
    return median(times[0]), median(times[1])


def race(models: list[Path], rounds: int) -> bool:
    """True if every model was measured, and is within the target."""
    notes = [
        setting(),
        f"PHP {output_of('php-config', '--version').strip()}. One thread; medians of {rounds} alternating rounds.",
        f"The target: at most {ALLOWED_SHARE:.0%} or {ALLOWED_MICROSECONDS} µs more.",
    ]
    headings = ["Model", "C++, µs", "PHP, µs", "More, µs", "More", "Target"]
    print_row(headings)
    print_row(["---"] * len(headings))
    within = 0
    for model in models:
        try:
            cpp, php = microseconds(model, rounds)
        except Failure as failure:
            notes.append(f"`{model.name}` was not measured: {failure}")
            continue
        met = php - cpp <= max(ALLOWED_SHARE * cpp, ALLOWED_MICROSECONDS)
        within += met
        more = [f"{php - cpp:+.2f}", f"{php / cpp - 1:+.1%}", "met" if met else "missed"]
        print_row([f"`{model.name}`", figure(cpp), figure(php), *more])
    print("", *(f"- {note}" for note in notes), sep="\n")
    return within == len(models)

"""The same warm run from C++ (`nnferry bench`, and so the command line), through the C API, and from PHP."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.c_api import compile_program
from bench.c_api_cases import arguments_for
from bench.command import NNFERRY, ROOT, Job, output_of
from bench.contest import Rules
from bench.corpus import Entry
from bench.peers import made_up_inputs
from bench.report import Table, figure
from bench.worker import Workers

PHP = [
    "php",
    "-n",
    "-ddisplay_errors=stderr",
    f"-dextension={ROOT}/build/php/tensorflow.so",
    str(ROOT / "bench/run.php"),
]
TURN_MICROSECONDS = 100_000  # as in c_api.c
ALLOWED_SHARE, ALLOWED_MICROSECONDS = 0.05, 5


def are_alike(microseconds: list[float]) -> bool:
    return max(microseconds) - min(microseconds) <= max(ALLOWED_SHARE * min(microseconds), ALLOWED_MICROSECONDS)


def from_cpp(job: Job, inputs: Path, runs: int) -> float:
    report = output_of(NNFERRY, "bench", job.path, inputs, *job.flags(), "--threads=1", f"--runs={runs}", "--json")
    return 1e3 * float(json.loads(report)["median_ms"])


def from_c(program: Path, arguments: list[str]) -> float:
    search_path = os.pathsep.join(filter(None, [str(ROOT / "build/lib"), os.environ.get("LD_LIBRARY_PATH")]))
    report = output_of(program, *arguments, environment=os.environ | {"LD_LIBRARY_PATH": search_path})
    return 1e6 * float(report.split()[2])


def from_php(job: Job, inputs: Path, runs: int) -> float:
    cuts = {"inputs": list(job.shapes), "outputs": job.outputs} if job.format == "graphdef" else {}
    return 1e3 * float(output_of(*PHP, job.path, json.dumps({"shapes": job.shapes, **cuts}), inputs, str(runs)))


def microseconds(job: Job, rules: Rules, program: Path, workers: Workers) -> list[float]:
    with TemporaryDirectory() as folder:
        arrays, inputs = made_up_inputs(job, rules.picture), Path(folder, "inputs.npz")
        np.savez(inputs, allow_pickle=False, **arrays)
        arguments = workers["TensorFlow"].call(arguments_for, job, arrays, Path(folder, "c"))
        runs = max(round(TURN_MICROSECONDS / from_cpp(job, inputs, 3)), 9)
        times: dict[Callable[[], float], list[float]] = {
            lambda: from_cpp(job, inputs, runs): [],
            lambda: from_c(program, arguments): [],
            lambda: from_php(job, inputs, runs): [],
        }
        for number in range(rules.rounds):
            for side in reversed(times) if number % 2 else times:
                times[side].append(side())
    return [min(turns) for turns in times.values()]


def race(entries: list[Entry], rules: Rules) -> bool:
    """True if every model was measured, and is within the target."""
    # The C API takes as many threads as there are CPUs.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    verdicts = []
    with TemporaryDirectory() as folder, Workers() as workers:
        program = compile_program(Path(folder), ROOT / "bindings/tensorflow_c/include", ROOT / "build/lib")
        table = Table(["C++ and command line, µs", "C API, µs", "PHP, µs", "Spread", "Target"])
        for entry in entries:
            with table.attempt(entry.path.name):
                times = microseconds(entry.job(), rules, program, workers)
                verdicts.append(are_alike(times))
                spread = f"{max(times) - min(times):.2f} µs, {max(times) / min(times) - 1:.1%}"
                table.add(entry.path.name, [*map(figure, times), spread, "met" if verdicts[-1] else "missed"])
    table.notes += [f"PHP {output_of('php-config', '--version').strip()}.", rules.described()]
    target = f"Within {ALLOWED_SHARE:.0%} or {ALLOWED_MICROSECONDS} microseconds of each other"
    return table.close([f"{target}: {sum(verdicts)} of {len(verdicts)} models."]) and all(verdicts)

"""What the Python package costs: its import, a run beside the same run from C++, and two threads beside one."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, perf_counter_ns
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.command import ROOT, Job, output_of
from bench.contest import Rules
from bench.corpus import Entry
from bench.interfaces import from_cpp
from bench.peers import made_up_inputs
from bench.report import Table, figure

if TYPE_CHECKING:
    from nnferry import Session

PACKAGE = ROOT / "build/python"
TURN_SECONDS = 0.2
ALLOWED_IMPORT_MILLISECONDS, ALLOWED_MICROSECONDS, WANTED_SCALING = 20, 3, 1.8
# Beyond this the machine's noise is larger than the cost of the call.
LONGEST_JUDGED_MICROSECONDS = 100


def import_milliseconds() -> float:
    program = "import numpy, time; start = time.perf_counter(); import nnferry; print(time.perf_counter() - start)"
    environment = os.environ | {"PYTHONPATH": str(PACKAGE)}
    return 1e3 * median(float(output_of(sys.executable, "-c", program, environment=environment)) for _ in range(7))


def from_python(session: "Session", arrays: dict[str, Any], runs: int) -> float:
    """As the command times it: one reading of the clock per run, with the results made and dropped."""
    times = [perf_counter_ns()] * (runs + 1)
    for run in range(1, runs + 1):
        session.run(arrays)
        times[run] = perf_counter_ns()
    return float(np.median(np.diff(times))) / 1e3


def runs_per_second(session: "Session", arrays: dict[str, Any], threads: int) -> float:
    def work(_: int) -> float:
        runs, start = 0, perf_counter()
        while (elapsed := perf_counter() - start) < TURN_SECONDS:
            session.run(arrays)
            runs += 1
        return runs / elapsed

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, range(threads)))


def measure(job: Job, rules: Rules) -> list[float]:
    """Microseconds from C++ and from Python, and what a second Python thread gains."""
    from nnferry import Session

    arrays: dict[str, Any] = made_up_inputs(job, rules.picture)
    cuts: Any = {"inputs": list(job.shapes), "outputs": job.outputs} if job.format == "graphdef" else {}
    with TemporaryDirectory() as folder:
        inputs = Path(folder, "inputs.npz")
        np.savez(inputs, **arrays)
        runs = min(max(round(1e6 * TURN_SECONDS / from_cpp(job, inputs, 3)), 10), 100_000)
        session = Session(job.path, threads=1, shapes=job.shapes, **cuts)
        runs_per_second(session, arrays, 2)  # plans, and makes each thread's working memory
        turns = [
            (
                from_cpp(job, inputs, runs),
                from_python(session, arrays, runs),
                runs_per_second(session, arrays, 2) / runs_per_second(session, arrays, 1),
            )
            for _ in range(rules.rounds)
        ]
    return [median(column) for column in zip(*turns, strict=True)]


def race(entries: list[Entry], rules: Rules) -> bool:
    """True if every model was measured, and all is within the targets."""
    sys.path.insert(0, str(PACKAGE))
    importing = import_milliseconds()
    verdicts = [importing < ALLOWED_IMPORT_MILLISECONDS]
    table = Table(["C++, µs", "Python, µs", "More, µs", "Two threads", "Target"])
    for entry in entries:
        with table.attempt(entry.path.name):
            cpp, python, scaling = measure(entry.job(), rules)
            is_short = cpp < LONGEST_JUDGED_MICROSECONDS
            verdicts.append(python - cpp < ALLOWED_MICROSECONDS if is_short else scaling >= WANTED_SCALING)
            cells = [figure(cpp), figure(python), f"{python - cpp:+.2f}", f"{scaling:.2f}x"]
            table.add(entry.path.name, [*cells, "met" if verdicts[-1] else "missed"])
    table.notes += [
        f"Python {sys.version.split()[0]}. Sessions with one thread; medians of {rules.rounds} alternating rounds.",
        f"The target for a run under {LONGEST_JUDGED_MICROSECONDS} µs: at most {ALLOWED_MICROSECONDS} µs more. "
        f"For a longer one: {WANTED_SCALING} times the throughput from two Python threads on one session.",
    ]
    summary = f"`import nnferry` takes {figure(importing)} ms beyond NumPy, of {ALLOWED_IMPORT_MILLISECONDS} allowed."
    return table.close([summary]) and all(verdicts)

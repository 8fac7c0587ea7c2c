"""One C program on our libtensorflow and on TensorFlow's: time to the first result, peak memory, and warm runs."""

import os
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from bench.c_api_cases import arguments_for
from bench.command import ROOT, Failure, output_of, uncache_our_libraries
from bench.corpus import Entry
from bench.peers import made_up_inputs
from bench.report import Table, figure, print_row
from bench.worker import Workers

START_SPEEDUP, MEMORY_SAVING, ONE_OPERATOR_MICROSECONDS = 10, 5, 2
TOLERANCE = 1e-3  # Of the largest result.


class Costs(NamedTuple):
    start_milliseconds: float
    mebibytes: float
    run_microseconds: float


def compile_program(folder: Path, headers: Path, libraries: Path) -> Path:
    flags = [f"-I{headers}", f"-L{libraries}", "-ltensorflow", "-Wl,--allow-shlib-undefined", "-ltensorflow_framework"]
    output_of("gcc", "-O2", ROOT / "bench/c_api.c", *flags, "-o", folder / "c_api")
    return folder / "c_api"


class Contest:
    """Its lists have our library first."""

    def __init__(self, folder: Path, rounds: int) -> None:
        real = Path(os.environ["LIBTENSORFLOW_PREFIX"])
        self.libraries = [ROOT / "build/lib", real / "lib"]
        self.program, self.rounds = compile_program(folder, real / "include", real / "lib"), rounds
        self.versions = ["", ""]
        uncache_our_libraries()

    def once(self, side: int, arguments: list[str]) -> Costs:
        environment = os.environ | {"LD_LIBRARY_PATH": str(self.libraries[side])}
        start = time.clock_gettime(time.CLOCK_MONOTONIC)
        report = output_of(self.program, *arguments, environment=environment)
        first_result, kibibytes, seconds, self.versions[side] = report.split()
        if ("nnferry" in self.versions[side]) != (side == 0):
            raise Failure(f"the program did not load the library in {self.libraries[side]}")
        return Costs(1e3 * (float(first_result) - start), int(kibibytes) / 1024, 1e6 * float(seconds))

    def compare_results(self, arguments: list[str]) -> None:
        """This also brings both libraries into the page cache."""
        results = []
        for side in 0, 1:
            self.once(side, arguments)
            results.append(np.fromfile(arguments[1], np.float32))
        ours, theirs = results
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, 0, TOLERANCE * np.abs(theirs).max(initial=0)):
            raise Failure("the libraries' results differ")

    def costs(self, arguments: list[str]) -> list[Costs]:
        turns: list[list[Costs]] = [[], []]
        for number in range(self.rounds):
            for side in (1, 0) if number % 2 else (0, 1):
                turns[side].append(self.once(side, arguments))
        return [Costs(*map(median, zip(*side, strict=True))) for side in turns]


def cells(ours: Costs, theirs: Costs) -> list[str]:
    return [f"{figure(a)} / {figure(b)} ({b / a:.1f}x)" for a, b in zip(ours, theirs, strict=True)]


def race(entries: list[Entry], rounds: int) -> bool:
    """True if every model was measured, and all is within the targets."""
    verdicts = []
    with TemporaryDirectory() as folder, Workers() as workers:
        contest = Contest(Path(folder), rounds)
        table = Table(["To first result, ms", "Peak memory, MiB", "Warm run, µs", "Targets"])
        for entry in entries:
            with table.attempt(entry.path.name), TemporaryDirectory() as scratch:
                if (job := entry.job()).format not in ("graphdef", "savedmodel"):
                    continue
                arguments = workers["TensorFlow"].call(arguments_for, job, made_up_inputs(job), Path(scratch, "c"))
                contest.compare_results(arguments)
                ours, theirs = contest.costs(arguments)
                missed = ["start"] * (START_SPEEDUP * ours.start_milliseconds > theirs.start_milliseconds)
                missed += ["memory"] * (MEMORY_SAVING * ours.mebibytes > theirs.mebibytes)
                verdicts.append(not missed)
                table.add(entry.path.name, [*cells(ours, theirs), f"missed: {', '.join(missed)}" if missed else "met"])
        ours, theirs = contest.costs([])
    is_quick = ours.run_microseconds < ONE_OPERATOR_MICROSECONDS
    print_row(["One operator", *cells(ours, theirs), "met" if is_quick else "missed: warm run"])
    table.notes += [
        f"Each cell is {' / '.join(contest.versions)}: one binary, default options, medians of {rounds} alternating"
        " rounds. The first two columns run from the start of the process to its first result.",
        f"The targets: for a model, a start {START_SPEEDUP} times as fast in 1/{MEMORY_SAVING} of the memory; for one"
        f" operator, a warm run under {ONE_OPERATOR_MICROSECONDS} µs.",
    ]
    return table.close([]) and is_quick and all(verdicts)

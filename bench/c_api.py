"""One C program on our libtensorflow and on TensorFlow's: time to the first result, peak memory, and warm runs."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from bench.c_api_cases import arguments_for, cases_in
from bench.command import ROOT, Failure, output_of
from bench.report import figure, print_row, setting

START_SPEEDUP, MEMORY_SAVING, ONE_OPERATOR_MICROSECONDS = 10, 5, 2
TOLERANCE = 1e-3  # Of the largest result.


class Costs(NamedTuple):
    start_milliseconds: float
    mebibytes: float
    run_microseconds: float


class Contest:
    """Its lists have our library first."""

    def __init__(self, folder: Path, rounds: int) -> None:
        real = Path(os.environ["LIBTENSORFLOW_PREFIX"])
        self.libraries = [ROOT / "build/lib", real / "lib"]
        self.program, self.rounds = folder / "c_api", rounds
        self.versions = ["", ""]
        flags = [f"-I{real}/include", f"-L{real}/lib", "-ltensorflow", "-Wl,--allow-shlib-undefined"]
        output_of("gcc", "-O2", ROOT / "bench/c_api.c", *flags, "-ltensorflow_framework", "-o", self.program)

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


def race(paths: list[Path], rounds: int) -> bool:
    """True if every model was measured, and all is within the targets."""
    cases = [case for path in paths for case in cases_in(path)]
    notes, within = [], 0
    with TemporaryDirectory() as folder:
        # In a process of its own, so that no TensorFlow is left in this one while the clock runs.
        with ProcessPoolExecutor(1) as pool:
            prepared = [pool.submit(arguments_for, case, Path(folder, str(i))) for i, case in enumerate(cases)]
        contest = Contest(Path(folder), rounds)
        print_row(["Model", "To first result, ms", "Peak memory, MiB", "Warm run, µs", "Targets"])
        print_row(["---"] * 5)
        for case, arguments in zip(cases, prepared, strict=True):
            try:
                contest.compare_results(arguments.result())
                ours, theirs = contest.costs(arguments.result())
            except Failure as failure:
                notes.append(f"`{case.model.name}` was not measured: {failure}")
                continue
            missed = ["start"] * (START_SPEEDUP * ours.start_milliseconds > theirs.start_milliseconds)
            missed += ["memory"] * (MEMORY_SAVING * ours.mebibytes > theirs.mebibytes)
            within += not missed
            verdict = f"missed: {', '.join(missed)}" if missed else "met"
            print_row([f"`{case.model.name}`", *cells(ours, theirs), verdict])
        ours, theirs = contest.costs([])
    is_quick = ours.run_microseconds < ONE_OPERATOR_MICROSECONDS
    print_row(["One operator", *cells(ours, theirs), "met" if is_quick else "missed: warm run"])
    notes += [
        setting(),
        f"Each cell is {' / '.join(contest.versions)}: one binary, default options, medians of {rounds} alternating"
        " rounds. The first two columns run from the start of the process to its first result.",
        f"The targets: for a model, a start {START_SPEEDUP} times as fast in 1/{MEMORY_SAVING} of the memory; for one"
        f" operator, a warm run under {ONE_OPERATOR_MICROSECONDS} µs.",
    ]
    print("", *(f"- {note}" for note in notes), sep="\n")
    return is_quick and within == len(cases)

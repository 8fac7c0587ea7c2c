"""Several runtimes on one model and the same inputs: what they compute, and their times in alternating turns."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import ClassVar, NamedTuple

import numpy as np

from bench import judge
from bench.command import NNFERRY, Failure, Job, output_of
from bench.judge import Array
from bench.peers import OWN_RUNTIME, RUNTIMES, Arrays, Infer, Runtime, litert, made_up_inputs, milliseconds
from bench.worker import Workers

OURS = "nnferry"
TURN_MS, FEWEST_RUNS = 80, 3
INT16_STEPS = 32  # nnferry computes such models in float32, and so without the roundings between their layers.


class Rules(NamedTuple):
    threads: int = 1
    rounds: int = 3
    picture: Path | None = None

    def described(self) -> str:
        pictures = f"`{self.picture.name}`" if self.picture else "noise"
        return (
            f"Threads: {self.threads}. Each time is the lowest median of {self.rounds} alternating turns. All runtimes"
            f" get the same inputs, with {pictures} for pictures."
        )


class Opened:
    """The model that a worker's process holds."""

    infer: ClassVar[Infer | None] = None

    @staticmethod
    def open(runtime: Runtime, job: Job, inputs: Arrays, threads: int) -> tuple[list[Array], float]:
        """The first results, and the milliseconds to them."""
        load = runtime(job, inputs, threads)
        if Opened.infer is None:
            load()()  # Runtimes finish importing on their first model.
        Opened.infer = list  # frees the last model
        start = perf_counter()
        Opened.infer = load()
        results = Opened.infer()
        first_result_ms = (perf_counter() - start) * 1000
        return list(map(np.array, results.values() if isinstance(results, Mapping) else results)), first_result_ms

    @staticmethod
    def median_ms() -> float:
        assert Opened.infer
        Opened.infer()
        times: list[float] = []
        end = perf_counter() + TURN_MS / 1000
        while perf_counter() < end or len(times) < FEWEST_RUNS:
            times.append(milliseconds(Opened.infer))
        return median(times)


def bounds_for(job: Job, inputs: Arrays) -> list[float]:
    """The judge's, or 2.5 times as far as LiteRT's two sets of kernels are from each other."""
    answers = judge.right_answers(job, inputs)
    bounds = [max(bound, INT16_STEPS * (job.quantised and want.dtype == np.int16)) for want, bound in answers]
    if job.format == "tflite":
        with suppress(RuntimeError):  # Some operators exist only in XNNPACK.
            others = zip(litert(job, inputs, 1, xnnpack=False)()(), answers, strict=True)
            spreads = [2.5 * judge.distance(other, want, job.quantised) for other, (want, _) in others]
            bounds = np.maximum(bounds, np.nan_to_num(spreads, posinf=0)).tolist()
    return bounds


@dataclass
class Side:
    results: list[Array]
    first_results_ms: list[float] = field(default_factory=list)
    turns_ms: list[float] = field(default_factory=list)

    def take_turn(self) -> None:
        raise NotImplementedError

    @property
    def warm_ms(self) -> float:
        return min(self.turns_ms)

    @property
    def first_result_ms(self) -> float:
        return median(self.first_results_ms)


class Ours(Side):
    """Each turn is a new process, which ends before the next side's turn."""

    def __init__(self, job: Job, inputs: Path, *flags: str) -> None:
        self.arguments = [job.path, str(inputs), *job.flags(), *flags]
        output_of(NNFERRY, "run", *self.arguments, "-o", inputs.with_name("results.npz"))
        with np.load(inputs.with_name("results.npz")) as results:
            super().__init__([results[name] for name in job.outputs])
        self.runs = FEWEST_RUNS

    def take_turn(self) -> None:
        while True:
            report = json.loads(output_of(NNFERRY, "bench", *self.arguments, f"--runs={self.runs}", "--json"))
            self.first_results_ms.append(report["first_result_ms"])
            made, self.runs = self.runs, max(round(TURN_MS / report["median_ms"]), FEWEST_RUNS)
            if 2 * made >= self.runs:
                self.turns_ms.append(report["median_ms"])
                return


class Peer(Side):
    def __init__(self, workers: Workers, name: str, runtime: Runtime, job: Job, inputs: Arrays, threads: int) -> None:
        self.worker, self.opening = workers[name], (runtime, job, inputs, threads)
        results, first_result_ms = self.worker.call(Opened.open, *self.opening)
        super().__init__(results, [first_result_ms])

    def take_turn(self) -> None:
        if self.turns_ms and self.first_result_ms < TURN_MS:  # A slow opening varies little, and is timed once.
            self.first_results_ms.append(self.worker.call(Opened.open, *self.opening)[1])
        self.turns_ms.append(self.worker.call(Opened.median_ms))


class Contest:
    """It begins with nnferry and the format's own runtime, and only if they agree."""

    def __init__(self, job: Job, rules: Rules, workers: Workers, scratch: Path) -> None:
        self.job, self.rules, self.workers = job, rules, workers
        self.inputs, self.inputs_file = made_up_inputs(job, rules.picture), scratch / "inputs.npz"
        np.savez(self.inputs_file, allow_pickle=False, **self.inputs)
        self.sides: dict[str, Side] = {}
        self.dropped: dict[str, Failure] = {}
        self.bounds: list[float] = []

        self.referee = next(name for name, runtime in RUNTIMES.items() if runtime is OWN_RUNTIME[job.format])
        ours = self.add_ours(OURS)
        referee = self.add_peer(self.referee, OWN_RUNTIME[job.format])
        if referee is None:
            raise Failure(f"{self.referee} does not run it: {self.dropped[self.referee]}")
        self.wanted = referee.results
        if [result.shape for result in ours.results] != [result.shape for result in self.wanted]:
            raise Failure(f"the shapes of nnferry's results differ from {self.referee}'s")
        if not self.is_right(ours):
            raise Failure(f"nnferry's results differ from {self.referee}'s")

    def add_ours(self, name: str, *flags: str) -> Side:
        self.sides[name] = Ours(self.job, self.inputs_file, f"--threads={self.rules.threads}", *flags)
        return self.sides[name]

    def add_peer(
        self, name: str, runtime: Runtime, job: Job | None = None, inputs: Arrays | None = None
    ) -> Side | None:
        try:
            self.sides[name] = Peer(
                self.workers, name, runtime, job or self.job, inputs or self.inputs, self.rules.threads
            )
        except Failure as failure:
            self.dropped[name] = failure
        return self.sides.get(name)

    def is_right(self, side: Side) -> bool:
        """The side's results must be in the order of the model's outputs."""
        pairs = zip(side.results, self.wanted, strict=True)
        distances = [judge.distance(got, wanted, self.job.quantised) for got, wanted in pairs]
        if np.all(np.less_equal(distances, [judge.least_bound(wanted, self.job.quantised) for wanted in self.wanted])):
            return True
        if not self.bounds:  # They cost several more openings of the model, and few models need them.
            self.bounds = self.workers[self.referee].call(bounds_for, self.job, self.inputs)
        return bool(np.all(np.less_equal(distances, self.bounds)))

    def take_turns(self) -> None:
        for number in range(self.rules.rounds):
            for name, side in list(reversed(self.sides.items()) if number % 2 else self.sides.items()):
                try:
                    side.take_turn()
                except Failure as failure:
                    if isinstance(side, Ours):
                        raise
                    self.dropped[name] = failure
                    del self.sides[name]

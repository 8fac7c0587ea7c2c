"""The Markdown that a race prints."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from bench.command import NNFERRY, Failure, Job, output_of

PEER_PACKAGES = {"ai-edge-litert", "mnn", "onnxruntime", "openvino", "tf2onnx", "tensorflow", "tensorflow-cpu"}
# Peers are called from Python, whose microseconds would flatter nnferry on shorter runs.
SHORTEST_COUNTED_MS = 0.1


def figure(value: float) -> str:
    """Three significant digits, and never an exponent for large values."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |", flush=True)


def setting() -> str:
    cpu = re.findall(r"^Model name:\s*(.*)", output_of("env", "LC_ALL=C", "lscpu"), re.MULTILINE)
    peers = sorted(
        f"{d.name} {d.version}" for d in distributions() if d.name.lower().replace("_", "-") in PEER_PACKAGES
    )
    versions = ", ".join([output_of(NNFERRY, "--version").strip(), *peers])
    return f"{', '.join(cpu)}, CPUs: {len(os.sched_getaffinity(0))}; {versions}."


class Score(NamedTuple):
    model: str
    speedup: float
    quantised: bool
    counts: bool

    @staticmethod
    def of(job: Job, peer_ms: float, speedup: float) -> "Score":
        return Score(Path(job.path).name, speedup, job.quantised, peer_ms >= SHORTEST_COUNTED_MS)

    def __str__(self) -> str:
        return f"{self.speedup:.2f}x"


def summary(groups: dict[str, list[Score]]) -> list[str]:
    lines = []
    for title, scores in groups.items():
        if counted := [score for score in scores if score.counts]:
            mean, worst = geometric_mean(s.speedup for s in counted), min(scores, key=lambda s: s.speedup)
            lines.append(
                f"{title}: geometric mean {mean:.2f}x over {len(counted)} models; of all {len(scores)},"
                f" {sum(s.speedup < 1 for s in scores)} below 1x, and the worst {worst} (`{worst.model}`)."
            )
    if not all(score.counts for scores in groups.values() for score in scores):
        lines.append(f"The means leave out models that the peer runs in under {SHORTEST_COUNTED_MS} ms.")
    return lines


class Table:
    """Prints its rows as they come."""

    def __init__(self, headings: list[str]) -> None:
        print_row(["Model", *headings])
        print_row(["---"] * (len(headings) + 1))
        self.notes: list[str] = []
        self.failures: list[str] = []

    def add(self, model: str, cells: list[str]) -> None:
        print_row([f"`{model}`", *cells])

    @contextmanager
    def attempt(self, model: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.failures.append(f"`{model}` was not measured: {failure}")

    def close(self, conclusions: list[str]) -> bool:
        """True if every model was measured."""
        print("", *(f"{line}\n" for line in conclusions), sep="\n")
        print(*(f"- {note}" for note in [setting(), *self.notes, *self.failures]), sep="\n")
        return not self.failures


def print_table(
    headings: list[str], models: list[Path], measure: Callable[[Path], tuple[list[str], float]], notes: list[str]
) -> bool:
    """`measure` gives a model's cells and its speed-up, and may add to `notes`. True if every model was measured."""
    table, speedups = Table(headings), []
    for model in models:
        with table.attempt(model.name):
            cells, speedup = measure(model)
            table.add(model.name, cells)
            speedups.append(speedup)
    table.notes += notes
    counted = f"{len(speedups)} of {len(models)} models"
    return table.close([f"Geometric mean over {counted}: {geometric_mean(speedups):.2f}x."] if speedups else [])

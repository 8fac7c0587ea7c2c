"""Races `nnferry convert` against TensorFlow's converter, each as the whole process that a user waits for."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from bench import converters
from bench.command import Job, inspect, output_of
from bench.report import figure, print_table


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    operators: int


def take_turn(command: list[str], output: Path) -> Cost:
    # GNU time reads the peak, because a direct child's would start from the size of this process.
    peak_kib = output.with_name("peak")
    start = perf_counter()
    output_of("time", "--format=%M", f"--output={peak_kib}", *command)
    seconds = perf_counter() - start
    return Cost(seconds, int(peak_kib.read_text()) * 1024 / 1e6, sum(inspect(output)["operators"].values()))


def summarise(turns: list[Cost]) -> Cost:
    return Cost(median(turn.seconds for turn in turns), max(turn.peak_mb for turn in turns), turns[0].operators)


def race(models: list[Path], rounds: int) -> bool:
    def measure(model: Path) -> tuple[list[str], float]:
        job = Job.of(model)
        turns: list[list[Cost]] = [[], []]
        for _ in range(rounds):
            for costs, converter in zip(turns, [converters.tflite_convert, converters.ours], strict=True):
                with TemporaryDirectory() as folder:
                    output = Path(folder, "model.tflite")
                    costs.append(take_turn(converter(job, output), output))
        peer, ours = map(summarise, turns)
        speedup = peer.seconds / ours.seconds
        times = [figure(peer.seconds), figure(ours.seconds), f"{speedup:.1f}x"]
        sizes = [f"{peer.peak_mb:.0f} / {ours.peak_mb:.0f}", f"{peer.operators} / {ours.operators}"]
        return [figure(model.stat().st_size / 1e6), *times, *sizes], speedup

    headings = ["Size, MB", "tflite_convert, s", "nnferry, s", "Speed-up", "Peak memory, MB", "Operators"]
    notes = [
        f"Whole processes, medians of {rounds} alternating rounds. nnferry's time includes its check of the result.",
        "Pairs are tflite_convert / nnferry.",
    ]
    return print_table(headings, models, measure, notes)

"""Races `nnferry convert` against TensorFlow's converter, each as the whole process that a user waits for."""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from bench.command import NNFERRY, Job, inspect, output_of
from bench.report import figure, print_table


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    operators: int


def tflite_convert(job: Job, output: Path) -> list[str]:
    return [
        str(Path(sys.executable).with_name("tflite_convert")),
        "--enable_v1_converter",
        f"--graph_def_file={job.path}",
        f"--output_file={output}",
        f"--input_arrays={','.join(job.shapes)}",
        f"--input_shapes={':'.join(','.join(map(str, shape)) for shape in job.shapes.values())}",
        f"--output_arrays={','.join(job.outputs)}",
    ]


def nnferry_convert(job: Job, output: Path) -> list[str]:
    return [NNFERRY, "convert", job.path, str(output), *job.shape_flags()]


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
            for costs, converter in zip(turns, [tflite_convert, nnferry_convert], strict=True):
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

"""The CPU time and the peak memory of every command and binding, at one size and at ten times that."""

import os
import resource
import runpy
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from bench import growth_models as models
from bench.command import NNFERRY, ROOT, Failure, output_of
from bench.interfaces import PHP
from bench.report import figure, print_row, setting

# Time also grows as the graph leaves the caches.
MOST_TIME_RATIO, MOST_MEMORY_RATIO = 25, 15
# What the system may take for fresh memory: a virtual machine first has to get it back from its host.
SECONDS_PER_FRESH_MEGABYTE = 0.003
STACK_BYTES, MOST_SECONDS, REFUSED = 512 << 10, 120, 3
TARGETS = ["onnx", "tflite", "pb", "pbtxt", "savedmodel", "fb", "air"]
UP_TO_2_GIB = ["pb", "savedmodel", "fb", "air"]
CALLS = ROOT / "build/bin/growth_calls"
PYTHON_JOB = "import sys, nnferry, numpy; nnferry.Session(sys.argv[1], threads=1).run(dict(numpy.load(sys.argv[2])))"
PHP_JOB = "$model = new TensorFlow\\Model($argv[1], threads: 1); $model->run($model->readInputs([$argv[2]]));"

Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    system_seconds: float
    megabytes: float


def cost_of(command: Command, status: int = 0) -> Cost:
    """GNU time tells the memory, as a child of this process would count that of Python too."""
    limits = ["prlimit", f"--stack={STACK_BYTES}", f"--cpu={MOST_SECONDS}"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        ["time", "--quiet", "--format=%M", *limits, *command],
        env=os.environ | {"PYTHONPATH": str(ROOT / "build/python"), "OPENBLAS_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    *messages, kibibytes = done.stderr.splitlines()
    if done.returncode != status or (status == REFUSED and "2 GiB" not in done.stderr):
        raise Failure(f"status {done.returncode}: {' '.join(messages[-3:])}")
    user, system = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
    return Cost(user + system, system, int(kibibytes) * 1024 / 1e6)


class Case(NamedTuple):
    """A model with the input "x". The files are made when they are first asked for."""

    path: Path
    make: Callable[[Path], object]
    shape: tuple[int, ...]

    def source(self) -> Path:
        if not self.path.exists():
            self.make(self.path)
        return self.path

    def output(self, target: str) -> Path:
        return self.path.with_suffix(f".written.{target}")

    def convert(self, target: str, *flags: str | Path) -> Command:
        return nnferry("convert", self.source(), self.output(target), f"--to={target}", *flags)

    def written(self, target: str) -> Path:
        if not self.output(target).exists():
            output_of(*self.convert(target, "--no-verify"))
        return self.output(target)

    def inputs(self, path: Path | None = None, seed: int = 0) -> Path:
        path = path or self.path.with_suffix(".npz")
        np.savez(path, x=np.random.default_rng(seed).random(self.shape, np.float32))
        return path

    def samples(self, count: int) -> Path:
        folder = self.path.with_suffix(f".{count}")
        if not folder.exists():
            folder.mkdir()
            for index in range(count):
                self.inputs(folder / f"{index}.npz", index)
        return folder

    def run(self, target: str = "") -> Command:
        return nnferry("run", self.written(target) if target else self.source(), self.inputs())

    def quantize(self, samples: int, *more: str) -> Command:
        flags = ["--quantize=int8", f"--calibrate={self.samples(samples)}", *more]
        return nnferry("convert", self.source(), self.output("int8.tflite"), *flags)


def nnferry(*arguments: str | Path) -> Command:
    return [NNFERRY, *arguments, "--threads=1"]


class Row(NamedTuple):
    job: str
    unit: str
    size: int
    commands: Callable[[int], list[Command]]


class Jobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def graph(self, nodes: int, maker: models.Maker = models.layers) -> Case:
        path = self.folder / f"{maker.__name__}{nodes}.onnx"
        return Case(path, partial(models.made, maker, nodes), (1, models.WIDTH))

    def heavy(self, megabytes: int) -> Case:
        return Case(self.folder / f"heavy{megabytes}.onnx", partial(models.heavy, megabytes), (1, models.HEAVY_WIDTH))

    def classifier(self, batch: int = 1) -> Case:
        case = self.graph(8, models.convolutions)
        return case._replace(path=self.folder / f"batch{batch}.onnx", shape=(batch, *models.PICTURE))

    def bindings(self, case: Case) -> dict[str, Command]:
        model, inputs = case.written("pb"), case.inputs()
        return {
            "Python": [sys.executable, "-c", PYTHON_JOB, model, inputs],
            "PHP": [*PHP[:-1], "-dmemory_limit=-1", "-r", PHP_JOB, model, inputs],
            "C API": [CALLS, "import", model, *map(str, case.shape)],
        }

    def nbg(self, size: int) -> list[Command]:
        writer, path = runpy.run_path(str(ROOT / "tests/nbg_files.py")), self.folder / "network.nb"
        inputs = [writer["Port"](f"input{i}", (1, 4)) for i in range(size)]
        path.write_bytes(writer["nbg"](inputs, layers=writer["LAYERS"][1:2] * size))
        return [[CALLS, "nbg", path], nnferry("inspect", path)]

    def drawing(self, case: Case) -> Command:
        files = [f"--graph_def_file={case.written('pb')}", f"--output_file={case.output('dot')}"]
        flags = ["--input_arrays=x", "--output_arrays=y", "--output_format=GRAPHVIZ_DOT"]
        return [Path(NNFERRY).with_name("tflite_convert"), *files, *flags]

    def by_nodes(self) -> Iterator[Row]:
        def row(job: str, commands: Callable[[Case], list[Command]], nodes: int = 10_000) -> Row:
            return Row(job, "nodes", nodes, lambda size: commands(self.graph(size)))

        def compare(case: Case, *flags: str) -> list[Command]:
            return [nnferry("compare", case.source(), case.written("tflite"), *flags)]

        yield row("`convert` to ONNX", lambda c: [c.convert("onnx")])
        yield row("`convert` to TFLite", lambda c: [c.convert("tflite")])
        yield row("`convert` to `.pb`, `.pbtxt`, SavedModel", lambda c: [c.convert(to) for to in TARGETS[2:5]])
        yield row("`convert` to `.fb`, `.air`", lambda c: [c.convert(to) for to in TARGETS[5:]])
        yield row("`inspect`, those 7 formats", lambda c: [nnferry("inspect", c.written(to)) for to in TARGETS])
        yield row("`run`, those 7 formats", lambda c: [c.run(to) for to in TARGETS])
        yield row("`bench --profile`", lambda c: [nnferry("bench", c.source(), "--runs=10", "--profile")])
        yield row("`compare`", compare)
        yield row("`compare --report`", lambda c: compare(c, f"--report={c.output('html')}"))
        yield row("Graphviz drawing", lambda c: [self.drawing(c)])
        yield row("Python", lambda c: [self.bindings(c)["Python"]])
        yield row("PHP", lambda c: [self.bindings(c)["PHP"]])
        yield row("C API, importing", lambda c: [self.bindings(c)["C API"]])
        yield Row("C API, building op by op", "nodes", 10_000, lambda size: [[CALLS, "build", str(size)]])
        yield Row("NBG parser, `inspect`", "layers and inputs", 10_000, self.nbg)
        yield Row(
            f"`convert` to ONNX, {len(models.SHAPES)} other shapes of graph",
            "nodes",
            3000,
            lambda size: [self.graph(size, maker).convert("onnx") for maker in models.SHAPES],
        )
        yield row("`--quantize int8`", lambda c: [c.quantize(16)], 300)
        yield row("The same with `--max-error`", lambda c: [c.quantize(16, "--max-error=0.001")], 300)

    def by_weights(self) -> Iterator[Row]:
        def row(job: str, megabytes: int, commands: Callable[[Case], list[Command]]) -> Row:
            return Row(job, "MB", megabytes, lambda size: commands(self.heavy(size)))

        yield row("`convert` to ONNX", 300, lambda c: [c.convert("onnx", "--external-data")])
        yield row("`convert` to TFLite", 300, lambda c: [c.convert("tflite")])
        yield row(
            "`inspect`, those 2 formats", 300, lambda c: [nnferry("inspect", c.written(to)) for to in TARGETS[:2]]
        )
        yield row("`run`, those 2 formats", 300, lambda c: [c.run(to) for to in TARGETS[:2]])
        yield row("`convert` to `.pb`, SavedModel, `.fb`, `.air`", 30, lambda c: [c.convert(to) for to in UP_TO_2_GIB])
        yield row("`--quantize int8`", 8, lambda c: [c.quantize(16)])
        yield row("Python, PHP, C API", 30, lambda c: list(self.bindings(c).values()))
        yield Row("`ge::Buffer`", "MB", 100, lambda size: [[CALLS, "buffer", str(size * 10**6)]])

    def by_inputs(self) -> Iterator[Row]:
        def commands(batch: int) -> list[Command]:
            case = self.classifier(batch)
            model, inputs = case.source(), case.inputs()
            compare = nnferry("compare", model, case.written("tflite"), inputs)
            return [case.run(), nnferry("bench", model, inputs, "--runs=2"), compare]

        def folder_run(count: int) -> list[Command]:
            case, results = self.classifier(), self.folder / "results.jsonl"
            # A run would resume from the results of another.
            afresh: Command = ["sh", "-c", 'rm -f "$0" && exec "$@"', results]
            return [afresh + nnferry("run", case.source(), case.samples(count), "-o", results)]

        yield Row("`run`, `bench`, `compare`", "in a batch", 100, commands)
        yield Row("Python, PHP, C API", "in a batch", 100, lambda n: list(self.bindings(self.classifier(n)).values()))
        yield Row("`run` on a folder", "samples", 500, folder_run)
        yield Row("`--quantize int8`", "samples", 500, lambda count: [self.classifier().quantize(count)])

    def refusals(self) -> str:
        slowest = max(cost_of(self.heavy(3000).convert(to), REFUSED).seconds for to in ["pbtxt", *UP_TO_2_GIB])
        return f"The formats that cannot hold 3,000 MB refuse it by name, the slowest after {figure(slowest)} s."


def is_in_step(small: Cost, large: Cost) -> bool:
    seconds = large.seconds - min(large.system_seconds, SECONDS_PER_FRESH_MEGABYTE * large.megabytes)
    return seconds <= MOST_TIME_RATIO * small.seconds and large.megabytes <= MOST_MEMORY_RATIO * small.megabytes


def steady_cost(command: Command) -> Cost:
    """The system's time varies much, so a command that it weighs on gets another try."""
    cost = cost_of(command)
    return min(cost, cost_of(command)) if cost.system_seconds > cost.seconds / 2 else cost


def measure(row: Row) -> None:
    """Prints the row. Each of its commands must grow in step."""
    small, large = ([steady_cost(command) for command in row.commands(size)] for size in (row.size, 10 * row.size))
    seconds = [sum(cost.seconds for cost in costs) for costs in (small, large)]
    megabytes = [max(cost.megabytes for cost in costs) for costs in (small, large)]
    cells = [text for a, b in (seconds, megabytes) for text in (figure(a), figure(b), f"{b / a:.1f}")]
    print_row([row.job, f"{row.size:,} {row.unit}", *cells])
    for place, (a, b) in enumerate(zip(small, large, strict=True), 1):
        if not is_in_step(a, b):
            ratios = f"{b.seconds / a.seconds:.0f} times the time and {b.megabytes / a.megabytes:.0f} times the memory"
            raise Failure(f"its command {place} takes {ratios}")


def measure_all(only: list[str]) -> bool:
    """True if all grows in step. With `only`, the rows that have one of these texts in their job or unit."""
    print_row(["Job", "Size", "Seconds", "At 10x", "Ratio", "Peak MB", "At 10x", "Ratio"])
    print_row(["---"] * 2 + ["---:"] * 6)
    notes, failures = [setting()], []
    # Not among the system's temporary files, which may lie in memory.
    with TemporaryDirectory(dir=ROOT / "build") as folder:
        jobs = Jobs(Path(folder))
        for row in [*jobs.by_nodes(), *jobs.by_weights(), *jobs.by_inputs()]:
            try:
                if not only or any(text in f"{row.job} {row.unit}" for text in only):
                    measure(row)
            except Failure as failure:
                failures.append(f"{row.job}, {row.size:,} {row.unit}: {failure}")
        try:
            notes += [jobs.refusals()] if not only or "MB" in only else []
        except Failure as failure:
            failures.append(f"A format that cannot hold 3,000 MB does not say so: {failure}")
    print("", *(f"- {note}" for note in notes + failures), sep="\n")
    return not failures

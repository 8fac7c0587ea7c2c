"""Converts models with nnferry and with the usual converter for each direction, and judges what they write."""

import glob
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import perf_counter

from bench.command import NNFERRY, ROOT, Failure, Job, inspect, output_of
from bench.report import figure, print_row, setting

PATIENCE_SECONDS = 300
# Without Keras 2, TensorFlow cannot load the SavedModels that hold one of its optimisers.
ENVIRONMENT = os.environ | {"TF_USE_LEGACY_KERAS": "1"}
ONNX2TF = ROOT / "build/bench/onnx2tf/bin/onnx2tf"


def ours(job: Job, output: Path) -> list[str]:
    cut = [f"--inputs={','.join(job.shapes)}", f"--outputs={','.join(job.outputs)}"] if job.format == "graphdef" else []
    return [NNFERRY, "convert", job.path, str(output), *job.shape_flags(), *cut]


def onnx2tf(job: Job, output: Path) -> list[str]:
    """Like nnferry, it is told to keep the layout of the inputs."""
    shapes = [f"{name}:{','.join(map(str, shape))}" for name, shape in job.shapes.items() if shape]
    return [str(ONNX2TF), "-i", job.path, "-o", str(output.parent), "-ois", *shapes, "-kat", *job.shapes]


def tf2onnx(job: Job, output: Path) -> list[str]:
    def tensor(name: str) -> str:
        return name if ":" in name else f"{name}:0"

    flags = [{"tflite": "--tflite", "graphdef": "--graphdef", "savedmodel": "--saved-model"}[job.format], job.path]
    if job.format == "graphdef":
        inputs = [tensor(name) + str(shape).replace(" ", "") * bool(shape) for name, shape in job.shapes.items()]
        flags += ["--inputs", ",".join(inputs), "--outputs", ",".join(map(tensor, job.outputs))]
    return [sys.executable, "-m", "tf2onnx.convert", *flags, "--opset", "18", "--output", str(output)]


def tflite_convert(job: Job, output: Path) -> list[str]:
    command = [str(Path(sys.executable).with_name("tflite_convert")), f"--output_file={output}"]
    if job.format == "savedmodel":
        return [*command, f"--saved_model_dir={job.path}"]
    return [
        *command,
        "--enable_v1_converter",
        f"--graph_def_file={job.path}",
        f"--input_arrays={','.join(job.shapes)}",
        f"--input_shapes={':'.join(','.join(map(str, shape)) for shape in job.shapes.values())}",
        f"--output_arrays={','.join(job.outputs)}",
    ]


Converter = Callable[[Job, Path], list[str]]
DIRECTIONS: list[tuple[str, Converter, list[str], str]] = [
    ("ONNX to TFLite", onnx2tf, ["onnx"], ".tflite"),
    ("TensorFlow to TFLite", tflite_convert, ["graphdef", "savedmodel"], ".tflite"),
    ("TensorFlow to ONNX", tf2onnx, ["graphdef", "savedmodel"], ".onnx"),
    ("TFLite to ONNX", tf2onnx, ["tflite"], ".onnx"),
]


@dataclass
class Outcome:
    verdict: str  # "right", "wrong", "does not run", "refused" or "fails"
    seconds: float
    file: str = ""
    transposes: int = 0
    milliseconds: float = 0


def attempt(converter: Converter, job: Job, output: Path) -> Outcome:
    output.parent.mkdir(parents=True)
    start = perf_counter()
    try:
        command = converter(job, output)
        done = subprocess.run(
            command, capture_output=True, cwd=output.parent, env=ENVIRONMENT, timeout=PATIENCE_SECONDS
        )
        status = done.returncode
    except subprocess.TimeoutExpired:
        status = 1
    seconds = perf_counter() - start
    written = next(iter([*output.parent.glob(output.name), *output.parent.glob("*_float32.tflite")]), None)
    if status != 0 or written is None:
        return Outcome("refused" if converter is ours and status == 3 else "fails", seconds)
    operators = Counter(inspect(written)["operators"])
    return Outcome("does not run", seconds, str(written), operators["TRANSPOSE"] + operators["Transpose"])


def on_a_copy(converter: Converter, job: Job, output: Path) -> Outcome:
    """onnx2tf replaces its input with a simplified model, even in a folder that is marked read-only."""
    source = Path(job.path)
    with TemporaryDirectory() as folder:
        for path in source.parent.glob(f"{glob.escape(source.name)}*"):  # with its external data
            if path.is_dir():
                shutil.copytree(path, Path(folder, path.name))
            else:
                shutil.copyfile(path, Path(folder, path.name))
        return attempt(converter, replace(job, path=str(Path(folder, source.name))), output)


def remembered(converter: Converter, job: Job, output: Path) -> Outcome:
    record = output.with_name("outcome.json")
    if not record.exists():
        shutil.rmtree(output.parent, ignore_errors=True)
        record.write_text(json.dumps(asdict(on_a_copy(converter, job, output))))
    return Outcome(**json.loads(record.read_text()))


def judge(job: Job, outcomes: list[Outcome]) -> None:
    """In a process of its own, since a bad file may crash its runtime. Then each file is tried alone."""
    written = [outcome for outcome in outcomes if outcome.file]
    if not written:
        return
    try:
        files = [outcome.file for outcome in written]
        found = output_of(sys.executable, "-P", "-m", "bench.judge", json.dumps(asdict(job)), *files)
    except Failure:
        for outcome in written if len(written) > 1 else []:
            judge(job, [outcome])
        return
    for outcome, (verdict, milliseconds) in zip(written, json.loads(found.splitlines()[-1]), strict=True):
        outcome.verdict, outcome.milliseconds = verdict, milliseconds


def cells(pair: list[Outcome]) -> list[str]:
    def both(show: Callable[[Outcome], str], needs: Callable[[Outcome], object]) -> str:
        return " / ".join(show(outcome) if needs(outcome) else "-" for outcome in pair)

    return [
        both(lambda o: o.verdict, bool),
        both(lambda o: str(o.transposes), lambda o: o.file),
        both(lambda o: figure(o.seconds), lambda o: o.file),
        both(lambda o: figure(o.milliseconds), lambda o: o.verdict == "right"),
    ]


def summary(pairs: list[list[Outcome]]) -> str:
    right = [sum(pair[side].verdict == "right" for pair in pairs) for side in (0, 1)]
    text = f"Right: {right[0]} / {right[1]} of {len(pairs)}."
    shared = [(peer, own) for peer, own in pairs if peer.verdict == own.verdict == "right"]
    if not shared:
        return text
    transposes = [sum(pair[side].transposes for pair in shared) for side in (0, 1)]
    quicker = [peer.seconds / own.seconds for peer, own in shared]
    latency = [own.milliseconds / peer.milliseconds for peer, own in shared]
    return (
        f"{text} Over the {len(shared)} that both get right: {transposes[0]} / {transposes[1]} transposes; "
        f"nnferry converts {geometric_mean(quicker):.0f} times as fast (at least {min(quicker):.1f}); "
        f"its files take {geometric_mean(latency):.2f} of the time (at most {max(latency):.2f})."
    )


def race(jobs: list[Job], keep: Path | None) -> None:
    for title, peer, sources, suffix in DIRECTIONS:
        chosen, pairs = [job for job in jobs if job.format in sources], []
        if not chosen:
            continue
        print(f"## {title}\n\nPairs are `{peer.__name__}` / nnferry.\n")
        print_row(["Model", "Result", "Transposes", "Conversion, s", "Latency, ms"])
        print_row(["---"] * 5)
        for job in chosen:
            with TemporaryDirectory() as scratch:
                name, output = Path(job.path).name, f"model{suffix}"
                theirs = remembered(peer, job, Path(keep or scratch, peer.__name__, name, output).absolute())
                pairs.append([theirs, attempt(ours, job, Path(scratch, "nnferry", output))])
                judge(job, pairs[-1])
            print_row([f"`{name}`", *cells(pairs[-1])])
        print(f"\n{summary(pairs)}\n")
    print(setting())

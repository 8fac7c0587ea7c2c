"""Races nnferry's int8 quantisation against TensorFlow's: in accuracy on labelled digits, and in time and error.

The digits are the fifth of scikit-learn's that demo/train.py holds out. The photos are scikit-learn's two samples.
Run as a program, it is TensorFlow's side: python -m bench.quantization MODEL INPUT SHAPE OUTPUTS SAMPLES RESULT
"""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bench import converters
from bench.command import ROOT, Failure, Job, output_of
from bench.report import figure, print_row, print_table

SAMPLES, TESTS = 100, 20
Array: TypeAlias = NDArray[np.float32]
Quantizer: TypeAlias = Callable[[Job, Path, Path], list[str]]


def ours(job: Job, samples: Path, output: Path) -> list[str]:
    return [*converters.ours(job, output), "--quantize=int8", f"--calibrate={samples}"]


def tensorflow(job: Job, samples: Path, output: Path) -> list[str]:
    ((name, shape),) = job.shapes.items()
    arguments = [job.path, name, ",".join(map(str, shape)), ",".join(job.outputs), str(samples), str(output)]
    return [sys.executable, "-P", "-m", "bench.quantization", *arguments]


def quantize_with_tensorflow(model: str, name: str, shape: str, outputs: str, samples: str, result: str) -> None:
    import tensorflow as tf

    shapes = {name: [int(size) for size in shape.split(",")]}
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(model, [name], outputs.split(","), shapes)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([np.load(file)] for file in sorted(Path(samples).iterdir()))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    Path(result).write_bytes(converter.convert())


def results(model: Path, job: Job, inputs: Array) -> Array:
    """LiteRT's, a row for each input."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(model), num_threads=1)
    interpreter.allocate_tensors()
    outputs = {port["name"]: port["index"] for port in interpreter.get_output_details()}
    rows = []
    for one in inputs:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], one)
        interpreter.invoke()
        rows.append(np.concatenate([interpreter.get_tensor(outputs[name]).ravel() for name in job.outputs]))
    return np.stack(rows)


def contest(job: Job, calibration: Array, tests: Array, rounds: int) -> tuple[list[float], list[Array]]:
    """The median seconds of TensorFlow and of nnferry, and the results of the float model and of their two files."""
    quantizers: list[Quantizer] = [tensorflow, ours]
    with TemporaryDirectory() as scratch:
        samples = Path(scratch, "samples")
        samples.mkdir()
        for i, sample in enumerate(calibration):
            np.save(samples / f"{i:03}.npy", sample)
        files = [Path(scratch, f"{name}.tflite") for name in ("float", "theirs", "ours")]
        output_of(*converters.ours(job, files[0]))
        seconds: list[list[float]] = [[], []]
        for _ in range(rounds):
            for turns, quantizer, file in zip(seconds, quantizers, files[1:], strict=True):
                start = perf_counter()
                output_of(*quantizer(job, samples, file))
                turns.append(perf_counter() - start)
        return [median(turns) for turns in seconds], [results(file, job, tests) for file in files]


def relative_error(found: Array, exact: Array) -> float:
    return float(np.linalg.norm(found - exact) / np.linalg.norm(exact))


def crops(shape: list[int], count: int, seed: int) -> Array:
    from PIL import Image
    from sklearn.datasets import load_sample_images

    random, photos, pictures = np.random.default_rng(seed), load_sample_images().images, []
    for i in range(count):
        photo = Image.fromarray(photos[i % len(photos)]).convert("RGB" if shape[3] == 3 else "L")
        left, top, right, bottom = np.append(random.uniform(0, 0.35, 2), random.uniform(0.65, 1, 2))
        box = (left * photo.width, top * photo.height, right * photo.width, bottom * photo.height)
        pictures.append(np.asarray(photo.resize((shape[2], shape[1]), box=box)).reshape(shape))
    return np.asarray(np.stack(pictures) / 127.5 - 1, np.float32)


def print_accuracy_on_digits() -> None:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    data = load_digits()
    images = (data.images / 16).astype(np.float32).reshape(-1, 1, 8, 8, 1)
    seen, held_out, _, truth = train_test_split(
        images, data.target, test_size=0.2, stratify=data.target, random_state=0
    )
    _, scores = contest(Job.of(ROOT / "demo/digits.pb"), seen[:SAMPLES], held_out, rounds=1)
    print_row(["`digits.pb`", f"Right, of {len(truth)}", "Same class as float32", "Relative error"])
    print_row(["---"] * 4)
    for name, found in zip(["float32", "TensorFlow's int8", "nnferry's int8"], scores, strict=True):
        right, same = (str(np.sum(found.argmax(1) == wanted)) for wanted in (truth, scores[0].argmax(1)))
        print_row([name, right, same, f"{relative_error(found, scores[0]):.4f}"])
    print()


def race(models: list[Path], rounds: int) -> bool:
    def measure(model: Path) -> tuple[list[str], float]:
        job = Job.of(model)
        shape = next(iter(job.shapes.values()), [])
        if len(job.shapes) != 1 or len(shape) != 4 or shape[0] != 1 or shape[3] not in (1, 3):
            raise Failure("it does not take one picture")
        seconds, (exact, *quantized) = contest(job, crops(shape, SAMPLES, 0), crops(shape, TESTS, 1), rounds)
        errors = " / ".join(figure(relative_error(found, exact)) for found in quantized)
        speedup = seconds[0] / seconds[1]
        return [*map(figure, seconds), f"{speedup:.1f}x", errors], speedup

    print_accuracy_on_digits()
    notes = [
        f"Whole processes on {SAMPLES} samples, medians of {rounds} alternating rounds.",
        "nnferry's time includes its report and its check of the result.",
        f"Errors are TensorFlow's / nnferry's, in LiteRT on {TESTS} other crops of the same photos.",
    ]
    return print_table(["TensorFlow, s", "nnferry, s", "Speed-up", "Relative error"], models, measure, notes)


if __name__ == "__main__":
    quantize_with_tensorflow(*sys.argv[1:])

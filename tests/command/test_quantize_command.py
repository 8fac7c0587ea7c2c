"""The flags of `convert --quantize`, and folders of samples as users have them."""

import json
import os
import pty
import shutil
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
from command_line import BINARY, DIGITS, LABELS, SEVEN, graph, nnferry, node, placeholder

INT8 = "--quantize", "int8", "--calibrate", "samples"


def arrays(count, shape=(8, 8, 1), folder="samples"):
    Path(folder).mkdir(exist_ok=True)
    random = np.random.default_rng(0)
    for i in range(count):
        np.save(f"{folder}/{i:04}.npy", random.random(shape))


def squaring(shape):
    return graph(placeholder("x", shape), node("y", "Mul", "x", "x"))


def test_pictures_in_folders_by_class_among_other_files():
    for name in ("seven/a.png", "seven/B.PNG", "other/c=d.png", ".thumbnails/e.png"):
        Path("samples", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SEVEN, Path("samples", name))
    Path("samples/labels.txt").write_text("seven")
    Path("samples/._a.png").write_text("not a picture")
    assert "--range" in nnferry("convert", DIGITS, "q.tflite", *INT8, status=2)
    printed = nnferry("convert", DIGITS, "q.tflite", *INT8, "--range", "0,1")
    assert "with 2 sample(s); relative error on 1 held-out sample(s)" in printed
    assert "so few samples" in printed
    best = nnferry("run", "q.tflite", SEVEN, "--range", "0,1", "--labels", LABELS).splitlines()
    assert "seven" in next(line for line in best if any(label in line for label in LABELS.read_text().split()))


def test_sound():
    Path("samples").mkdir()
    for pitch in range(1, 10):
        with wave.open(f"samples/{pitch}.wav", "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes((8192 * np.sin(np.arange(400) * pitch / 20)).astype("<i2").tobytes())
    nnferry("convert", squaring([1, 400]), "q.tflite", *INT8, "--io-type", "int8")
    (scale,) = json.loads(nnferry("inspect", "q.tflite", "--json"))["inputs"][0]["quantization"]["scales"]
    assert scale == pytest.approx(0.5 / 255, rel=0.03)


def test_held_out_samples_take_no_part_in_calibration():
    arrays(30, [64])
    np.save("samples/0001.npy", np.full(64, 50.0))
    printed = nnferry("convert", squaring([64]), "q.tflite", *INT8, status=1)
    assert "with 25 sample(s); relative error on 5 held-out" in printed


def test_the_result_does_not_depend_on_the_threads():
    arrays(20)
    for threads in (1, 3):
        nnferry("convert", DIGITS, f"{threads}.tflite", *INT8, "--threads", threads)
    assert Path("1.tflite").read_bytes() == Path("3.tflite").read_bytes()


def test_memory_does_not_grow_with_the_samples():
    def peak(count):
        for i in range(len(os.listdir("samples")), count):
            os.link("samples/0000.npy", f"samples/{i:04}.npy")
        # A direct child's peak would start from the size of this process.
        timed = ["time", "--format=%M", "--output=peak", BINARY, "convert", model, "q.tflite", *INT8, "--threads=1"]
        subprocess.run(timed, check=True, capture_output=True)
        return int(Path("peak").read_text())

    arrays(1, [1 << 14])
    model = squaring([1 << 14])
    assert peak(2000) < peak(500) + 8192  # the further samples would take 96,000


def test_a_terminal_gets_a_progress_bar():
    arrays(9)
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, "convert", DIGITS, "q.tflite", *INT8], stderr=theirs, stdout=subprocess.PIPE, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "calibrating [" in shown
    assert "/9" in shown


def test_weights_alone_need_no_samples():
    assert "relative error on seeded inputs" in nnferry("convert", DIGITS, "q.onnx", "--quantize", "fp16")
    assert "that same sample" in nnferry("convert", DIGITS, "q.tflite", SEVEN, "--range=0,1", "--quantize", "dynamic")
    assert "no weights" in nnferry("convert", squaring([3]), "q.tflite", "--quantize", "dynamic")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--quantize", "int4"], "int16x8"),
        (["--quantize", "int8"], "--calibrate"),
        ([*INT8, "--to", "pb"], "writes TFLite and ONNX"),
        (["--calibrate", "samples"], "--quantize"),
        (["--max-error", "0.1"], "--quantize"),
        ([*INT8[:3], "nowhere"], "nowhere: there is no such folder"),
        ([*INT8[:3], "empty"], "has no picture, WAV, .npy or .npz"),
        ([*INT8, "--io-type", "int16"], "does not go with"),
        (["--quantize", "fp16", "--io-type", "int8"], "does not go with"),
        ([*INT8, "--max-error", "0"], "above 0"),
        ([*INT8, "--max-error", "nan"], "above 0"),
    ],
)
def test_bad_usage(flags, said):
    arrays(2)
    Path("empty").mkdir()
    assert said in nnferry("convert", DIGITS, "q.tflite", *flags, status=2)
    assert not Path("q.tflite").exists()


@pytest.mark.parametrize(
    ("array", "said"),
    [(np.zeros(5), "?x8x8x1"), (np.full((8, 8, 1), np.nan), "NaN"), (np.full((8, 8, 1), np.inf), "inf")],
)
def test_a_bad_sample_is_named(array, said):
    arrays(5)
    np.save("samples/0003.npy", array)
    message = nnferry("convert", DIGITS, "q.tflite", *INT8, status=2)
    assert "samples/0003.npy" in message
    assert said in message


def test_a_model_without_floats_is_refused():
    Path("samples").mkdir()
    np.save("samples/0.npy", np.int32([1, 2]))
    model = graph(placeholder("x", [2], "DT_INT32"), node("y", "Mul", "x", "x", dtype="DT_INT32"))
    assert "no float32 operator" in nnferry("convert", model, "q.tflite", *INT8, status=3)

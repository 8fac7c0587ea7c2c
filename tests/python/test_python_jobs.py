"""`inspect`, `convert` and `compare` do what the commands do."""

import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from nbg_files import SCORES, nbg
from python_models import DIGITS, ROOT, SEVEN, WEIGHTS, dense, onnx_bytes

import nnferry


def command(*arguments):
    return subprocess.run([ROOT / "build/bin/nnferry", *arguments], capture_output=True, text=True).stdout


def test_inspect_gives_the_commands_json():
    printed = command("inspect", DIGITS, "--json", "--shape", "image=3x8x8x1")
    assert nnferry.inspect(DIGITS, shapes={"image": (3, 8, 8, 1)}) == json.loads(printed)


@pytest.mark.parametrize(
    ("output", "flags", "options"),
    [
        ("m.tflite", [], {}),
        ("m.onnx", ["--opset=13", "--layout=nchw"], {"opset": 13, "layout": "nchw"}),
        ("m.bin", ["--to=pb", "--shape=image=2x8x8x1"], {"to": "pb", "shapes": {"image": [2, 8, 8, 1]}}),
    ],
)
def test_convert_writes_the_commands_file(output, flags, options):
    command("convert", DIGITS, f"command-{output}", *flags)
    done = nnferry.convert(DIGITS.read_bytes(), Path(output), **options)
    assert Path(output).read_bytes() == Path(f"command-{output}").read_bytes()
    assert done["bytes"] == Path(output).stat().st_size
    assert done["check"]["outputs"] and not done["check"]["not_verified"]


def test_the_check_runs_on_files_or_arrays_or_not_at_all():
    for data in (SEVEN, [f"image={SEVEN}"], {"image": np.ones((8, 8, 1))}):
        trial = nnferry.convert(DIGITS, "m.tflite", data, range=(0, 1))["check"]["trials"][0]
        assert "seeded" not in trial
    assert "turned off" in nnferry.convert(DIGITS, "m.tflite", verify=False)["check"]["not_verified"]


def test_a_failed_conversion_raises_and_writes_nothing():
    with pytest.raises(nnferry.Unsupported, match="Mystery"):
        nnferry.convert(onnx_bytes("(float[2] x) => (float[2] y) { y = Mystery(x) }"), "m.tflite")
    with pytest.raises(nnferry.Error, match="nhwc, nchw"):
        nnferry.convert(DIGITS, "m.tflite", layout="hwc")
    with pytest.raises(TypeError, match="'quantise'"):
        nnferry.convert(DIGITS, "m.tflite", quantise="int8")
    assert list(Path().iterdir()) == []


def test_compare_gives_the_verdict():
    onnx.save(dense(), "a.onnx")
    other = dense(WEIGHTS + np.eye(64, 32, dtype=np.float32)).SerializeToString()
    assert not nnferry.compare("a.onnx", nnferry.Model("a.onnx"))["differs"]
    assert nnferry.compare("a.onnx", other)["differs"]
    found = nnferry.compare("a.onnx", other, {"x": 3 * np.eye(1, 64)})
    assert found["outputs"][0]["error"] == pytest.approx(3)


def test_compare_raises_where_it_has_no_verdict():
    noisy = onnx_bytes("(float[2] x) => (float[2] y) { y = RandomUniformLike(x) }")
    with pytest.raises(nnferry.Error, match="could not be compared"):
        nnferry.compare(noisy, noisy)


SAMPLES = np.random.default_rng(2).normal(size=(20, 64)).astype(np.float32)


def refilled():
    array = np.empty(64, np.float32)
    for sample in SAMPLES:
        array[...] = sample
        yield array


@pytest.mark.parametrize(
    "calibrate",
    [
        lambda: Path("samples"),
        lambda: sorted(Path("samples").iterdir()),
        lambda: SAMPLES,
        lambda: ({"x": sample[None]} for sample in SAMPLES),
        lambda: [[sample] for sample in SAMPLES],
        refilled,
    ],
    ids=["folder", "files", "array", "dicts", "lists", "one array refilled"],
)
def test_any_iterable_calibrates_as_the_commands_folder_does(calibrate):
    onnx.save(dense(), "m.onnx")
    Path("samples").mkdir()
    for number, sample in enumerate(SAMPLES):
        np.save(f"samples/{number:02}.npy", sample)
    command("convert", "m.onnx", "command.tflite", "--quantize=int8", "--calibrate=samples", "--io-type=int8")
    done = nnferry.convert("m.onnx", "m.tflite", SAMPLES[:1], quantize="int8", calibrate=calibrate(), io_type="int8")
    assert Path("m.tflite").read_bytes() == Path("command.tflite").read_bytes()
    report = done["quantization"]
    assert report["calibration_samples"] + report["held_out_samples"] == len(SAMPLES)
    assert 0 < report["outputs"][0]["error"] < 0.2


def test_what_goes_wrong_in_quantising_reaches_the_caller():
    def failing():
        yield SAMPLES[0]
        raise KeyError("mine")

    model = dense().SerializeToString()
    with pytest.raises(KeyError, match="mine"):
        nnferry.convert(model, "m.tflite", quantize="int8", calibrate=failing())
    with pytest.raises(nnferry.Error, match="need quantize"):
        nnferry.convert(model, "m.tflite", calibrate=SAMPLES)
    with pytest.raises(nnferry.Error, match="writes TFLite and ONNX"):
        nnferry.convert(model, "m.pb", quantize="fp16")
    with pytest.raises(nnferry.Error, match="choose from fp16"):
        nnferry.convert(model, "m.tflite", quantize="int7")
    with pytest.raises(nnferry.AccuracyLost) as caught:
        nnferry.convert(model, "m.tflite", quantize="int8", calibrate=SAMPLES, io_type="int8", max_error=1e-6)
    assert pickle.loads(pickle.dumps(caught.value)).report["outputs"][0]["error"] > 1e-6
    assert list(Path().iterdir()) == []


def test_compare_gives_the_commands_json_for_models_and_recordings():
    onnx.save(dense(), "a.onnx")
    onnx.save(dense(2 * WEIGHTS), "b.onnx")
    recording = {"x": SAMPLES, "y": SAMPLES @ WEIGHTS + 1}
    np.savez("recording.npz", **recording)
    for name, second in [("b.onnx", "b.onnx"), ("recording.npz", "recording.npz"), ("recording.npz", recording)]:
        found = nnferry.compare("a.onnx", second)
        assert found == json.loads(command("compare", "a.onnx", name, "--json"))
        assert found["differs"] and found["parting"]["first"]["operator"] == "MatMul"
    assert nnferry.compare("a.onnx", "b.onnx", outputs_only=True)["layers"] == []


@pytest.mark.parametrize(
    ("job", "arguments", "options"),
    [
        ("inspect", ["a.onnx"], {}),
        ("convert", ["a.onnx", "m.tflite"], {}),
        ("convert", ["a.onnx", "m.tflite"], {"quantize": "fp16"}),
        ("compare", ["a.onnx", "a.onnx"], {}),
    ],
)
def test_reports_are_the_commands(job, arguments, options):
    onnx.save(dense(), "a.onnx")
    command(job, *arguments, "--report=command.html", *(f"--{flag}={value}" for flag, value in options.items()))
    getattr(nnferry, job)(*arguments, report="ours.html", **options)
    assert Path("ours.html").read_text() == Path("command.html").read_text()
    with pytest.raises(nnferry.Error, match="ends in .html"):
        getattr(nnferry, job)(*arguments, report="a.onnx", **options)


def test_compare_takes_the_reference_rounding():
    nnferry.convert(dense().SerializeToString(), "m.tflite", quantize="int8", calibrate=SAMPLES, io_type="int8")
    found = nnferry.compare("m.tflite", "m.tflite", rounding="reference")
    assert found == json.loads(command("compare", "m.tflite", "m.tflite", "--rounding=reference", "--json"))
    assert found != nnferry.compare("m.tflite", "m.tflite")


def test_the_output_replaces_no_input():
    np.save("in.npy", SAMPLES[:1])
    before = Path("in.npy").read_bytes()
    for files in ({"data": "in.npy"}, {"quantize": "int8", "calibrate": "in.npy"}):
        with pytest.raises(nnferry.Error, match="would replace"):
            nnferry.convert(dense().SerializeToString(), "in.npy", to="tflite", **files)
    assert Path("in.npy").read_bytes() == before


def test_a_compiled_model_is_compared_by_its_interface():
    Path("m.nb").write_bytes(nbg(outputs=[SCORES]))
    assert nnferry.compare(DIGITS, "m.nb") == json.loads(command("compare", DIGITS, "m.nb", "--json"))
    with pytest.raises(nnferry.Unsupported):
        nnferry.compare("m.nb", "m.nb", np.zeros((1, 4, 5, 3), np.int8))

"""Other inputs and outputs than the file's: `--layout`, a new batch size, and uint8 from fake-quant ranges."""

import subprocess

import numpy as np
import onnx_models
import pytest
import tensorflow as tf
from harness import (
    COMMAND,
    assert_close,
    convert,
    freeze,
    inspect,
    nnferry,
    run_litert,
    run_nnferry,
    run_onnxruntime,
    sample,
)

TO_LAST, TO_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


def test_channels_first_model_moved_to_channels_last(rng):
    """All sizes are equal, so only the operators can tell the layout."""
    path = onnx_models.write(
        """(float[n,4,4,4] x, float[n,4,4,4] mask, float[4,4,4,4] table) =>
           (float[n,4,4,4] y, float[n,4,4,4] last, float[n,64] flat, float[4,4,4,4] other) {
            r = Relu(x)  c = Conv<pads=[1,1,1,1]>(r, w)  y = Mul(c, mask)
            last = Transpose<perm=[0,2,3,1]>(c)  flat = Flatten(c)  other = Neg(table) }""",
        w=sample(rng, 4, 4, 3, 3),
    )
    feeds = {"x": sample(rng, 3, 4, 4, 4), "mask": sample(rng, 3, 4, 4, 4), "table": sample(rng, 4, 4, 4, 4)}
    wanted = run_onnxruntime(path, feeds)
    said = nnferry("convert", path, "last.tflite", "--layout", "nhwc")
    assert "transposes: 1\n" in said  # before the flattening
    moved = feeds | {name: feeds[name].transpose(TO_LAST) for name in ("x", "mask")}
    assert_close(run_litert("last.tflite", moved), wanted | {"y": wanted["y"].transpose(TO_LAST)})

    assert "transposes: 0\n" in nnferry("convert", path, "first.onnx", "--layout", "nchw")
    assert_close(run_onnxruntime("first.onnx", feeds), wanted | {"last": wanted["last"].transpose(TO_FIRST)})


def test_channels_last_model_moved_to_channels_first(rng):
    x = sample(rng, 1, 6, 8, 3)
    model = freeze(lambda x: tf.nn.softmax(tf.nn.avg_pool2d(x / 2, 2, 2, "SAME")), [x])
    written = convert(model.write(), "--layout", "nchw", target="first.onnx")
    wanted = model.run({"x0": x})["y0"].transpose(TO_FIRST)
    assert_close(run_onnxruntime(written, {"x0": x.transpose(TO_FIRST)}), {"y0": wanted})


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("y = Relu(x)", "no input or output is an image"),
        (
            "t = Transpose<perm=[0,3,1,2]>(x)  a = MaxPool<kernel_shape=[1,1]>(t)"
            "  b = MaxPool<kernel_shape=[1,1]>(x)  y = Add(a, b)",
            "more than one of its axes",
        ),
    ],
)
def test_a_layout_is_never_guessed(body, reason):
    path = onnx_models.write(f"(float[1,3,3,3] x) => (float[1,3,3,3] y) {{ {body} }}")
    assert reason in nnferry("convert", path, "out.tflite", "--layout", "nhwc", status=3)


BAKED = {
    "flatten": lambda x, n: tf.reshape(x, [n, 24]) @ np.ones((24, 2), "f"),
    "rest": lambda x, n: tf.nn.softmax(tf.reshape(x, [n, -1])),
    "rows": lambda x, n: tf.nn.softmax(tf.reshape(x, [n * 4, 6])),
    "slice": lambda x, n: tf.slice(x, [0, 1, 0], [n, 2, 6]),
    "token": lambda x, n: tf.nn.softmax(tf.concat([tf.ones([1, 1, 6]), x], 1), 1),
    "time first": lambda x, n: tf.nn.softmax(tf.reshape(tf.transpose(x, [1, 0, 2]), [4, n, 2, 3])),
    "broadcast": lambda x, n: tf.broadcast_to(x[:, :1], [n, 5, 6]),
}


@pytest.mark.parametrize(("name", "baked"), [(name, 1) for name in BAKED] + [("flatten", 2), ("rest", 2)])
def test_a_baked_batch_is_changed(rng, name, baked):
    x = sample(rng, 6, 4, 6)
    model = freeze(lambda x: BAKED[name](x, baked), [x[:baked]])
    singles = [model.run({"x0": part})["y0"] for part in np.split(x, 6 // baked)]
    wanted = {"y0": np.concatenate(singles, 1 if name == "time first" else 0)}
    path = model.write()
    assert_close(run_nnferry(path, {"x0": x}, "--shape", "x0=6x4x6"), wanted)
    assert inspect(path, "--shape", "x0=6x4x6")["outputs"][0]["shape"] == list(wanted["y0"].shape)
    assert_close(run_litert(convert(path, "--shape", "x0=?x4x6"), {"x0": x}), wanted)


@pytest.mark.parametrize(
    "build",
    [
        lambda x: tf.reshape(tf.transpose(x, [1, 0, 2]), [1, -1]),
        lambda x: x - tf.reduce_mean(x),
    ],
)
def test_a_batch_that_mixes_its_samples_is_refused(rng, build):
    path = freeze(build, [sample(rng, 1, 4, 6)]).write()
    np.savez("inputs.npz", x0=sample(rng, 3, 4, 6))
    assert "single runs" in nnferry("run", path, "inputs.npz", "--shape", "x0=3x4x6", status=3)
    assert "single runs" in nnferry("convert", path, "out.tflite", "--shape", "x0=3x4x6", status=3)


def test_a_length_is_no_batch(rng):
    x = sample(rng, 9, 1)
    path = freeze(lambda x: tf.nn.softmax(tf.reshape(x, [1, -1])), [x[:5]]).write()
    assert_close(run_nnferry(path, {"x0": x}, "--shape", "x0=9x1"), {"y0": tf.nn.softmax(x.T).numpy()})


def toco(source, *flags, status=0):
    command = [COMMAND.with_name("toco"), f"--input_file={source}", "--output_file=out.tflite", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr


UINT8 = "--inference_type=QUANTIZED_UINT8", "--mean_values=128", "--std_values=127"


def real_results(pixels):
    (output,) = inspect("out.tflite")["outputs"]
    stored = run_litert("out.tflite", {"x0": pixels})["y0"]
    assert stored.dtype == np.uint8
    return (stored.astype("f") - output["quantization"]["zero_points"][0]) * output["quantization"]["scales"][0]


def test_uint8_from_fake_quant_ranges(rng):
    fake = tf.quantization.fake_quant_with_min_max_args

    def weights(*shape):
        values = sample(rng, *shape) / 3
        return fake(values, values.min(), values.max(), narrow_range=True)

    def build(x):
        x = fake(tf.nn.relu6(tf.nn.conv2d(x, weights(3, 3, 3, 8), 1, "SAME") + sample(rng, 8)), 0, 6)
        y = fake(tf.nn.depthwise_conv2d(x, weights(3, 3, 8, 1), [1, 1, 1, 1], "SAME") + sample(rng, 8), -8, 8)
        x = tf.nn.max_pool2d(tf.concat([fake(x + y, -8, 10), x], 3), 4, 4, "VALID")
        return tf.nn.softmax(fake(tf.reshape(x, [8, 64]) @ (weights(64, 5)) + sample(rng, 5), -20, 20))

    pixels = rng.integers(0, 256, (8, 8, 8, 3), np.uint8)
    x = (pixels.astype("f") - 128) / 127
    model = freeze(build, [x])
    toco(model.write(), *UINT8)
    facts = inspect("out.tflite")
    assert facts["inputs"][0]["quantization"] == {"scales": [pytest.approx(1 / 127)], "zero_points": [128], "axis": 0}
    assert {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "SOFTMAX"} < set(facts["operators"])
    assert "DEQUANTIZE" not in facts["operators"]
    # The logits have steps of 0.16, and one that is rounded the other way moves a probability by up to 0.04.
    apart = np.abs(real_results(pixels) - model.run({"x0": x})["y0"])
    assert apart.max() < 0.05
    assert np.median(apart) < 1 / 256


def test_default_ranges_and_uint8_inputs(rng):
    pixels = rng.integers(0, 256, (1, 8, 8, 3), np.uint8)
    x = (pixels.astype("f") - 128) / 127
    model = freeze(lambda x: tf.nn.relu(tf.nn.conv2d(x, sample(rng, 3, 3, 3, 4) / 4, 1, "SAME") + 0.5) * 0.5, [x])
    wanted = model.run({"x0": x})
    assert "--default_ranges_min" in toco(model.write(), *UINT8, status=3)
    toco(model.write(), *UINT8, "--default_ranges_min=0", "--default_ranges_max=6")
    assert "DEQUANTIZE" not in inspect("out.tflite")["operators"]
    assert np.abs(real_results(pixels) - wanted["y0"]).max() < 1.5 * 6 / 255

    toco(model.write(), "--inference_input_type=QUANTIZED_UINT8", *UINT8[1:])
    assert_close(run_litert("out.tflite", {"x0": pixels}), wanted)
    assert "from 0 to 255" in toco(model.write(), UINT8[0], "--mean_values=-1", status=2)
    assert "each of 1" in toco(model.write(), UINT8[0], "--mean_values=1,2", status=2)


def test_batch_flags_of_toco(rng):
    path = freeze(lambda x: tf.reshape(x, [1, 6]), [sample(rng, 1, 2, 3)]).write()
    for flag, size in (("--batch_size=5", 5), ("--variable_batch", None)):
        toco(path, flag)
        assert inspect("out.tflite")["outputs"][0]["shape"] == [size, 6]

"""What `convert --quantize` does for accuracy, and how it tells of the loss."""

import re
from pathlib import Path

import numpy as np
import onnx_models
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from harness import convert, inspect, run_litert, run_litert_repeatedly, run_onnxruntime, sample
from quantizing import Case, check_specification, float_tensors, operators, relative_error, reported_errors


def error_of_tensorflow(case):
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(case.path), ["x0"], ["y0"])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([feeds["x0"]] for feeds in case.calibration)
    Path("theirs.tflite").write_bytes(converter.convert())
    return case.error("theirs.tflite")


def unequal_channels(rng):
    sizes = np.float32(10 ** rng.uniform(-2, 0, 16))
    first, second = sample(rng, 8, 16) * sizes, sample(rng, 16, 4) / sizes[:, None]
    return Case.normal(rng, lambda x: tf.nn.relu(x @ first) @ second, (16, 8))


def outliers_that_do_not_matter(rng):
    def draw():
        x = sample(rng, 512, 8)
        x[0, 0] = 40
        return [x]

    weights = sample(rng, 8, 4) * np.float32([0, *[1] * 7])[:, None]
    return Case.of(lambda x: x @ weights, draw)


def few_values_in_a_sample(rng):
    """Later samples pass the range of the first."""
    weights = sample(rng, 4, 2)
    return Case.of(lambda x: x @ weights, lambda: [sample(rng, 1, 4)], count=40, tests=1000)


def weights_with_an_outlier_on_related_inputs(rng):
    """Rounded one by one, the small weights would all vanish. Their mean is then missing too."""
    weights, mixing = np.float32(rng.uniform(0, 0.4, (64, 4))), np.abs(sample(rng, 2, 64))
    weights[0], mixing[:, 0] = 127, 0
    return Case.of(lambda x: x @ weights, lambda: [np.float32(rng.random((32, 2))) @ mixing])


@pytest.mark.parametrize(
    "make",
    [unequal_channels, outliers_that_do_not_matter, few_values_in_a_sample, weights_with_an_outlier_on_related_inputs],
)
def test_it_beats_min_max(rng, make):
    case = make(rng)
    case.quantize()
    assert case.error() < 0.4 * error_of_tensorflow(case)


def test_samples_of_two_kinds_do_not_widen_the_range(rng):
    weights = sample(rng, 8, 4)
    case = Case.of(
        lambda x: x @ weights, lambda: [np.float32(rng.uniform(-1, 1, (512, 8)) * rng.choice([0.1, 0.1, 1]))]
    )
    case.quantize("int8", "--io-type", "int8")
    assert Interpreter("q.tflite").get_input_details()[0]["quantization"][0] < 1.02 * 2 / 255


def detector(rng, joined=True):
    boxes, scores = sample(rng, 8, 4) * 100, sample(rng, 8, 3) / 2

    def build(x):
        if not joined:
            return tf.matmul(x, np.concatenate([boxes, scores / 4], 1), name="head")
        parts = [tf.matmul(x, boxes, name="boxes"), tf.sigmoid(x @ scores - 2, name="scores")]
        return tf.transpose(tf.concat(parts, 1, name="head"))

    return Case.normal(rng, build, (20, 8)), np.s_[4:] if joined else np.s_[:, 4:]


@pytest.mark.parametrize(("joined", "part"), [(True, '"scores"'), (False, '"head"[..., 4:7]')])
def test_a_destroyed_part_fails_and_the_advice_mends_it(rng, joined, part):
    case, scores = detector(rng, joined)
    said = case.quantize(status=1)
    assert f'the part {part} of the output "y0"' in said
    assert "--outputs" in said
    assert "--max-error 0.1" in said
    assert not Path("q.tflite").exists()
    assert reported_errors(case.quantize("int8", "--max-error", 5))["y0"] < 0.03
    assert case.error(part=scores) > 0.5
    assert 'to meet --max-error: "head"' in case.quantize("int8", "--max-error", 0.1)
    assert case.error(part=scores) < 0.1
    case.quantize("int16x8")
    assert case.error(part=scores) < 0.3


def test_unlikely_classes_are_no_destroyed_part(rng):
    weights = sample(rng, 8, 3) / 3

    def build(x):
        return [tf.nn.softmax(x @ weights - [0, 0, 12]), tf.concat([tf.sigmoid(x - 12), tf.sigmoid(x)], 1)]

    assert "part" not in Case.normal(rng, build, (4, 8)).quantize()


def fragile(rng):
    """In the middle, a small signal rides on a large offset."""

    def build(x):
        for name in ("a", "b"):
            x = tf.tanh(x @ (sample(rng, 16, 16) / 3), name=name)
        x = tf.subtract(
            tf.abs(tf.add(x @ (sample(rng, 16, 16) / 3), 20000, name="raised"), name="kept"), 20000, "lowered"
        )
        for name in ("c", "d"):
            x = tf.matmul(tf.tanh(x), sample(rng, 16, 16) / 3, name=name)
        return x

    return Case.normal(rng, build, (8, 16))


def test_a_destroyed_output_fails_and_the_report_names_the_cause(rng):
    case = fragile(rng)
    Path("q.tflite").write_text("before")
    assert 'the output "y0" has a relative error of' in case.quantize(status=1)
    assert Path("q.tflite").read_text() == "before"
    printed = case.quantize("int8", "--max-error", 100)
    shares = {name: int(share) for share, name in re.findall(r"^ +(\d+)%  \w+ +(\S+)$", printed, re.MULTILINE)}
    assert shares["raised"] + shares["kept"] > 95
    assert case.error() > 0.5


@pytest.mark.parametrize("target", ["q.tflite", "q.onnx"])
def test_a_budget_keeps_only_the_layers_that_need_it(rng, target):
    case = fragile(rng)
    printed = case.quantize("int8", "--max-error", 0.08, target=target)
    assert '3 layer(s) stay in float32 to meet --max-error: "raised", "kept", "lowered"' in printed
    assert reported_errors(printed)["y0"] <= 0.08
    assert case.error(target) < 0.08


@pytest.mark.parametrize("kind", ["int8", "dynamic", "fp16"])
def test_tighter_budgets_are_met_with_more_layers(rng, kind):
    def build(x):
        for _ in range(6):
            x = tf.nn.relu6(x @ (sample(rng, 32, 32) / 5))
        return x

    case = Case.normal(rng, build, (16, 32))
    free, counts = reported_errors(case.quantize(kind))["y0"], []
    for budget in (free * 0.8, free * 0.5, free * 1e-4):
        printed = case.quantize(kind, "--max-error", budget)
        counts.append(int(re.search(r"(\d+) layer", printed)[1]))
        assert case.error() < 1.25 * budget + 1e-6
    assert counts[0] < counts[1] < counts[2]


def test_a_budget_that_integer_ports_cannot_meet(rng):
    case = unequal_channels(rng)
    assert "leave out --io-type" in case.quantize("int8", "--max-error", 1e-4, "--io-type", "int8", status=1)


@pytest.mark.parametrize(("kind", "stored"), [("int8", "int8"), ("int8", "uint8"), ("int16x8", "int16")])
def test_integer_inputs_and_outputs(rng, kind, stored):
    case = unequal_channels(rng)
    np.savez("one.npz", **case.tests[0])
    assert "verified on given" in case.quantize(kind, "--io-type", stored, "one.npz")
    assert not float_tensors("q.tflite")
    check_specification("q.tflite")
    interpreter = Interpreter("q.tflite")
    (x,), (y,) = interpreter.get_input_details(), interpreter.get_output_details()
    assert (x["name"], x["dtype"], y["name"], y["dtype"]) == ("x0", np.dtype(stored), "y0", np.dtype(stored))
    limits, (scale, zero) = np.iinfo(stored), x["quantization"]
    feeds = {"x0": np.clip(np.round(case.tests[0]["x0"] / scale) + zero, limits.min, limits.max).astype(stored)}
    case.quantize(kind, "--io-type", stored, target="q.onnx")
    for got in (run_litert("q.tflite", feeds), run_onnxruntime("q.onnx", feeds)):
        scale, zero = y["quantization"]
        assert relative_error([(got["y0"].astype(int) - zero) * scale], [case.wanted[0]["y0"]]) < 0.05


def test_pixels_get_a_step_each(rng):
    weights = sample(rng, 3, 4)
    case = Case.of(lambda x: x @ weights, lambda: [np.float32(rng.integers(3, 240, (50, 3)) / 255)])
    case.quantize("int8", "--io-type", "uint8")
    assert Interpreter("q.tflite").get_input_details()[0]["quantization"] == (pytest.approx(1 / 255), 0)


def test_a_chosen_output_is_judged_by_what_it_is_chosen_from(rng):
    weights = sample(rng, 8, 30)

    def build(x):
        scores = tf.matmul(x, weights, name="scores")
        return [tf.argmax(scores, 1), tf.gather(x, tf.math.top_k(scores[:, 0], 3).indices)]

    case = Case.normal(rng, build, (50, 8))
    assert "y0 (at scores)" in case.quantize()
    assert np.mean(run_litert("q.tflite", case.tests[0])["y0"] == case.wanted[0]["y0"]) > 0.85


@pytest.mark.parametrize("element", ["float", "float16"])
def test_from_channels_first_onnx(rng, element):
    dtype = np.float16 if element == "float16" else np.float32
    path = onnx_models.write(
        f"""({element}[1, 3, 8, 8] x) => ({element}[1, 5] y) {{
            c = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w)
            r = Relu(c)
            p = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(r)
            f = Flatten(p)
            y = Gemm<transB = 1>(f, v)
        }}""",
        w=sample(rng, 8, 3, 3, 3, dtype=dtype) / 4,
        v=sample(rng, 5, 128, dtype=dtype) / 8,
    )
    case = Case(path, lambda: {"x": sample(rng, 1, 3, 8, 8, dtype=dtype)}, lambda feeds: run_onnxruntime(path, feeds))
    for target in ("q.tflite", "q.onnx"):
        case.quantize(target=target)
        assert inspect(target)["inputs"][0]["shape"] == [1, 3, 8, 8]
        assert case.error(target) < 0.03
    check_specification("q.tflite")


@pytest.mark.parametrize("kind", ["int8", "dynamic"])
def test_a_transposed_convolution_in_groups(rng, kind):
    text = "(float[1, 16, 4, 4] x) => (float[1, 32, 9, 9] y) { y = ConvTranspose<group = 2, strides = [2, 2]>(x, w) }"
    path = onnx_models.write(text, w=sample(rng, 16, 16, 3, 3))
    case = Case(path, lambda: {"x": sample(rng, 1, 16, 4, 4)}, lambda feeds: run_onnxruntime(path, feeds))
    for target in ("q.tflite", "q.onnx"):
        case.quantize(kind, target=target)
        assert case.error(target) < 0.03


def test_from_compact_tflite_but_not_from_a_quantised_one(rng):
    weights = sample(rng, 64, 32)
    case = Case.normal(rng, lambda x: x @ weights, (4, 64))
    frozen = case.path
    for kind in ("fp16", "dynamic"):
        case.path = convert(frozen, "--quantize", kind, target="compact.tflite")
        case.quantize()
        assert operators("q.tflite") == {"QUANTIZE": 1, "FULLY_CONNECTED": 1, "DEQUANTIZE": 1}
        assert case.error() < 0.03
    case.path = Path("q.tflite")
    assert "quantised already" in case.quantize(target="again.tflite", status=3)


@pytest.mark.parametrize("kind", ["fp16", "dynamic", "int8"])
def test_state_and_loops(rng, kind):
    first, again, last = sample(rng, 32, 32) / 6, sample(rng, 32, 32) / 12, sample(rng, 32, 32) / 6
    module = tf.Module()
    module.memory = tf.Variable(tf.zeros([1, 32]))

    @tf.function(input_signature=[tf.TensorSpec([1, 32], name="x")], autograph=False)
    def step(x):
        _, y = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.tanh(y @ again) + y), (0, x @ first))
        return {"y": module.memory.assign(0.7 * module.memory + y) @ last}

    tf.saved_model.save(module, "saved", step)
    case = Case("saved", lambda: {"x": sample(rng, 1, 32)}, lambda feeds: step(**feeds).copy(), count=100)
    case.quantize(kind)
    got = [results["y"] for results in run_litert_repeatedly("q.tflite", case.tests)]
    assert 1e-5 < relative_error(got, [results["y"].numpy() for results in case.wanted]) < 0.06

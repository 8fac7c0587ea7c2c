"""`compare` names the operator in which a fault was planted, and where a recording parts from its model."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from harness import COMMAND, convert, freeze, nnferry, run_litert, run_onnxruntime
from planting import opened, plant

SHAPE = (1, 16, 16, 3)


def network(x):
    """Batch norms, a residual and a strided layer. It keeps its pictures' sizes out of the dense layer."""
    rng = np.random.default_rng(1)

    def weights(*shape):
        return (rng.standard_normal(shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)

    def norm(x):
        gain, offset, mean, variance = rng.uniform(0.5, 1.5, (4, x.shape[-1])).astype(np.float32)
        return tf.compat.v1.nn.fused_batch_norm(x, gain, offset - 0.2, (mean - 1) / 4, variance, is_training=False)[0]

    x = tf.nn.relu(norm(tf.nn.conv2d(x, weights(3, 3, 3, 8), 1, "SAME")))
    y = tf.nn.relu6(norm(tf.nn.depthwise_conv2d(x, np.abs(weights(3, 3, 8, 1)) * 2, [1] * 4, "SAME")))
    x += tf.nn.conv2d(y, weights(1, 1, 8, 8), 1, "SAME") + weights(8)
    x = tf.nn.leaky_relu(tf.nn.conv2d(x, weights(3, 3, 8, 6), 2, "SAME") + weights(6))
    x = tf.nn.conv2d(x, weights(3, 3, 6, 6), 1, "SAME")
    return [tf.matmul(tf.reduce_max(x, [1, 2]), weights(6, 5)) + weights(5), x]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The network in float and, by TensorFlow's converter, in int8. Each also as nnferry converts it."""
    folder = tmp_path_factory.mktemp("models")
    rng = np.random.default_rng(2)
    freeze(network, [np.zeros(SHAPE, np.float32)]).write(folder / "float.pb")
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(folder / "float.pb"), ["x0"], ["y0", "y1"])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([rng.uniform(-1, 1, SHAPE).astype(np.float32)] for _ in range(50))
    (folder / "int8.tflite").write_bytes(converter.convert())
    convert(folder / "float.pb", target=folder / "float.tflite")
    convert(folder / "float.pb", target=folder / "float.onnx")
    convert(folder / "int8.tflite", target=folder / "int8.onnx")
    return folder


def printed(*arguments, status=1):
    done = subprocess.run([COMMAND, "compare", *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def compare(*arguments, status=1):
    return json.loads(printed(*arguments, "--json", status=status))


def places_for(path, fault):
    model = opened(path)
    if fault == "wrong_padding":  # of TFLite's, the first two would no longer fit the residual
        return model.padded()[2 if path.suffix == ".tflite" else 0 :]
    return (
        model.places(["QuantizeLinear"]) if (fault, path.suffix) == ("wrong_result_scale", ".onnx") else model.places()
    )


FLOAT_FAULTS = ["wrong_weight", "wrong_padding"]
INT8_FAULTS = [*FLOAT_FAULTS, "wrong_weight_scale", "wrong_result_scale"]
CASES = [
    (source, target, fault)
    for source, target, faults in [
        ("float.pb", "float.tflite", FLOAT_FAULTS),
        ("float.pb", "float.onnx", FLOAT_FAULTS),
        ("float.tflite", "float.onnx", FLOAT_FAULTS),
        ("float.onnx", "float.tflite", FLOAT_FAULTS),
        ("int8.tflite", "int8.tflite", INT8_FAULTS),
        ("int8.tflite", "int8.onnx", INT8_FAULTS),
        ("int8.onnx", "int8.tflite", INT8_FAULTS),
        ("float.pb", "int8.tflite", INT8_FAULTS),
        ("float.tflite", "int8.onnx", INT8_FAULTS),
    ]
    for fault in faults
]


@pytest.mark.parametrize(("source", "target", "fault"), CASES)
def test_the_operator_with_a_planted_fault_is_named(models, rng, source, target, fault):
    places, blamed = places_for(models / target, fault), {}
    for place in places:
        planted = plant(models / target, fault, place, rng)
        done = subprocess.run(
            [COMMAND, "compare", models / source, planted, "--json"], capture_output=True, check=False
        )
        found = json.loads(done.stdout)
        assert done.returncode == found["differs"]
        if found["parting"]:
            blamed[place] = found["parting"]["second"]["index"]
    # One weight of 8 bits, or a range that nothing reaches, may leave the outputs within their bounds.
    may_hide = "int8" in target and fault in ("wrong_weight", "wrong_result_scale")
    assert len(blamed) >= (len(places) / 3 if may_hide else len(places)) > 0
    assert blamed == {place: place for place in blamed}


@pytest.mark.parametrize("target", ["float.tflite", "float.onnx", "int8.tflite", "int8.onnx"])
def test_a_fault_in_the_first_model_is_named_too(models, rng, target):
    source = models / ("float.pb" if "float" in target else "int8.tflite")
    place = opened(models / target).padded()[-1]
    found = compare(plant(models / target, "wrong_padding", place, rng), source)
    assert found["parting"]["first"]["index"] == place


@pytest.mark.parametrize(("source", "target"), sorted({case[:2] for case in CASES}))
def test_no_layer_of_a_sound_conversion_parts(models, source, target):
    found = compare(models / source, models / target, "--layers", status=0)
    assert found["parting"] is None
    assert not any(layer["parts"] for layer in found["layers"])
    matched = {layer["second"]["index"] for layer in found["layers"]}
    assert len(matched) >= 8


def test_the_text_has_the_names_of_both_files_and_the_weight(models, rng):
    model = opened(models / "float.onnx")
    place = model.places()[2]
    text = printed(models / "float.tflite", plant(models / "float.onnx", "wrong_weight", place, rng))
    assert f'they part at Conv "{model.graph.node[place].name}" (operator {place})\n' in text
    assert "in the first model: CONV_2D" in text
    assert "its weights differ in 1 of 64 values" in text
    assert "of axis 1 of 1x8x16x16" in text


def test_tensors_are_matched_by_value_when_all_names_differ(models, rng):
    place = opened(models / "float.onnx").places()[3]
    renamed = onnx.compose.add_prefix(onnx.load(plant(models / "float.onnx", "wrong_weight", place, rng)), "other/")
    onnx.save(renamed, "renamed.onnx")
    found = compare(models / "float.pb", "renamed.onnx")
    assert {layer["matched_by"] for layer in found["layers"]} == {"value"}
    assert found["parting"]["second"]["index"] == place
    assert found["parting"]["first"]["operator"] == "Conv2D"


def test_each_of_two_faults_parts_and_nothing_between_them(models, rng):
    first, _, _, second, *_ = opened(models / "float.tflite").places()
    planted = plant(plant(models / "float.tflite", "wrong_weight", second, rng), "wrong_weight", first, rng)
    found = compare(models / "float.pb", planted)
    assert [layer["second"]["index"] for layer in found["layers"] if layer["parts"]] == [first, second]
    assert found["parting"]["second"]["index"] == first
    assert all(layer["error"] > 1e-3 for layer in found["layers"])


def test_a_fault_behind_which_the_outputs_agree_is_still_named(rng):
    def save(path, wrong):
        first, second = np.random.default_rng(0).standard_normal((2, 8, 8)).astype(np.float32)
        first[2, 3] += wrong
        certain = np.float32([1000] + [0] * 7)
        return freeze(lambda x: tf.nn.softmax(tf.tanh(x @ first) @ second + certain), [first]).write(path)

    text = printed(save("a.pb", 0), save("b.pb", 1), status=0)
    assert 'the outputs hide it on these inputs, but they part at MatMul "matmul"' in text
    assert "part at" not in printed("a.pb", "b.pb", "--outputs-only", status=0)


def test_a_factor_that_the_next_layer_undoes_is_no_fault(rng):
    def save(path, factors):
        first, second = np.random.default_rng(0).standard_normal((2, 8, 8)).astype(np.float32)
        return freeze(lambda x: tf.tanh(tf.nn.relu(x @ (first * factors)) @ (second.T / factors).T), [first]).write(
            path
        )

    factors = rng.uniform(0.5, 2, 8).astype(np.float32)
    assert compare(save("a.pb", 1), save("b.pb", factors), status=0)["parting"] is None


def test_the_layers_of_an_equalised_int8_model_are_all_matched(rng):
    """The channels have such unlike ranges that the quantiser moves factors from layer to layer."""
    layers = [rng.standard_normal((3, 3, size, 8)).astype(np.float32) / size for size in (3, 8, 8, 8)]
    for before, after in zip(layers, layers[1:], strict=False):
        factors = np.exp(rng.uniform(-2, 2, 8)).astype(np.float32)
        before *= factors
        after /= factors[:, None]

    def chain(x):
        for weights in layers:
            x = tf.nn.relu(tf.nn.conv2d(x, weights, 1, "SAME"))
        return x

    Path("samples").mkdir()
    for i in range(16):
        np.save(f"samples/{i}.npy", rng.uniform(-1, 1, SHAPE).astype(np.float32))
    source = freeze(chain, [np.zeros(SHAPE, np.float32)]).write()
    quantised = convert(source, "--quantize", "int8", "--calibrate", "samples")
    found = compare(source, quantised, status=0)
    assert found["parting"] is None
    assert set(opened(quantised).places()) <= {layer["second"]["index"] for layer in found["layers"]}
    place = opened(quantised).places()[1]
    assert compare(source, plant(quantised, "wrong_padding", place, rng))["parting"]["second"]["index"] == place


def test_a_padding_that_breaks_the_graph_is_named_from_the_stated_sizes(models, rng):
    model = opened(models / "float.tflite")
    place = model.padded()[1]
    name = model.graph.tensors[model.graph.operators[place].outputs[0]].name.decode()
    text = printed(models / "float.pb", plant(models / "float.tflite", "wrong_padding", place, rng), status=2)
    assert f'it goes wrong at node "{name}" (DEPTHWISE_CONV_2D), which gives 1x14x14x8' in text


def test_the_figures_of_an_output_are_numpy_s(models, rng):
    feeds = {"x0": rng.uniform(-1, 1, SHAPE).astype(np.float32)}
    np.savez("in.npz", **feeds)
    planted = plant(models / "float.onnx", "wrong_weight", opened(models / "float.onnx").places()[0], rng)
    a, b = run_litert(models / "float.tflite", feeds)["y1"], run_onnxruntime(planted, feeds)["y1"]
    output = compare(models / "float.tflite", planted, "in.npz")["outputs"][1]
    assert output["error"] == pytest.approx(np.abs(a - b).max(), rel=1e-3)
    assert output["relative_error"] == pytest.approx(np.linalg.norm(a - b) / np.linalg.norm(a), rel=1e-3)
    assert output["cosine"] == pytest.approx(np.sum(a * b) / np.linalg.norm(a) / np.linalg.norm(b), rel=1e-5)
    assert output["top1_agreement"] == pytest.approx(np.mean(a.argmax(-1) == b.argmax(-1)))
    assert output["top1_agreement"] < 1


def test_a_fault_that_only_the_state_carries_is_found(rng):
    def save(folder, kept):
        module = tf.Module()
        module.total = tf.Variable(tf.zeros(4))

        @tf.function(input_signature=[tf.TensorSpec([4], name="x")])
        def step(x):
            before = tf.tanh(module.total)
            module.total.assign(x * kept)
            return before + x

        tf.saved_model.save(module, folder, step)
        return folder

    found = compare(save("a", 0.5), save("b", 0.7))
    assert found["parting"]["second"]["operator"] in ("Mul", "Tanh")


def record(path, rng):
    """Every tensor that LiteRT's reference kernels compute, as a microcontroller would, and the input."""
    device = Interpreter(
        str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF, experimental_preserve_all_tensors=True
    )
    device.allocate_tensors()
    graph = opened(path).graph
    device.set_tensor(graph.inputs[0], rng.uniform(-1, 1, SHAPE).astype(np.float32))
    device.invoke()
    indices = [graph.inputs[0], *(op.outputs[0] for op in graph.operators)]
    return {graph.tensors[i].name.decode(): device.get_tensor(i) for i in indices}


def anonymous(tensors):
    """As an accelerator dumps them: channels first, and numbered in an order of its own."""
    dumped = {"x0": tensors.pop("x0")}
    for i, tensor in enumerate(reversed(tensors.values())):
        dumped[f"dump_{i}"] = tensor.transpose(0, 3, 1, 2) if tensor.ndim == 4 else tensor.ravel()
    return dumped


@pytest.mark.parametrize("dump", [dict, anonymous])
@pytest.mark.parametrize("name", ["float.tflite", "int8.tflite"])
def test_a_recording_shows_the_operator_that_the_device_gets_wrong(models, rng, name, dump):
    path = models / name
    np.savez("sound.npz", **dump(record(path, rng)))
    found = compare(path, "sound.npz", "--layers", status=0)
    assert len(found["layers"]) == len(opened(path).graph.operators)
    assert not any(layer["parts"] for layer in found["layers"])
    for place in opened(path).places():
        faulty = plant(path, "wrong_weight" if "float" in name else "wrong_weight_scale", place, rng)
        np.savez("device.npz", **dump(record(faulty, rng)))
        found = compare(path, "device.npz")
        assert [layer["first"]["index"] for layer in found["layers"] if layer["parts"]] == [place]
        assert found["parting"]["first"]["index"] == place


def test_a_recording_of_another_format_s_run_will_do(models, rng):
    place = opened(models / "float.tflite").places()[3]
    np.savez("device.npz", **record(plant(models / "float.tflite", "wrong_weight", place, rng), rng))
    suspects = compare("device.npz", models / "float.pb")["parting"]["first_suspects"]
    assert [suspect["operator"] for suspect in suspects] == ["Conv2D", "AddV2"]


def test_a_recording_of_outputs_alone_needs_the_input(models, rng):
    np.save("x.npy", rng.uniform(-1, 1, SHAPE).astype(np.float32))
    nnferry("run", models / "float.onnx", "x.npy", "-o", "results.npz")
    assert 'lacks the input "x0"' in printed(models / "float.pb", "results.npz", status=2)
    assert printed(models / "float.pb", "results.npz", "x.npy", status=0).startswith("alike")
    results = dict(np.load("results.npz"))
    np.savez("wrong.npz", y0=results["y0"], y1=results["y1"] + 0.1)
    assert "record their results" in printed(models / "float.pb", "wrong.npz", "x.npy")
    np.savez("short.npz", y0=results["y0"])
    assert '"y1" (1x8x8x6)' in printed(models / "float.pb", "short.npz", "x.npy", status=2)
    Path("junk.npz").write_text("no archive")
    assert "junk.npz" in printed(models / "float.pb", "junk.npz", status=2)

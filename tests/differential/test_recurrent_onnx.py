"""ONNX's LSTM, GRU and RNN: run, and written to every format."""

import numpy as np
import onnx
import pytest
from harness import (
    assert_close,
    check_as_onnx,
    check_graphdef,
    convert,
    inspect,
    nnferry,
    run_litert_repeatedly,
    run_nnferry,
    run_onnxruntime,
    sample,
)
from onnx import TensorProto, helper, numpy_helper
from onnx_models import write

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
OPERANDS = ["x", "w", "r", "b", "lengths", "h", "c", "p"]
INPUTS, UNITS = 5, 6


def layer(rng, name, given="", results=3, **attributes):
    """A model whose steps and batch are open, and samples for it. `given` names its optional operands."""
    ways, rows = 2 if attributes.get("direction") == "bidirectional" else 1, GATES[name] * UNITS
    shapes = {"w": [ways, rows, INPUTS], "r": [ways, rows, UNITS], "b": [ways, 2 * rows], "p": [ways, 3 * UNITS]}
    fed = {"x": ["steps", "batch", INPUTS], "lengths": ["batch"]} | dict.fromkeys("hc", (ways, "batch", UNITS))
    operands = [k if k in ["x", "w", "r", *given.split()] else "" for k in OPERANDS[: 8 if name == "LSTM" else 6]]
    outputs = {"y": ["steps", ways, "batch", UNITS], "last_h": fed["h"], "last_c": fed["c"]}
    outputs = dict(list(outputs.items())[: min(results, 3 if name == "LSTM" else 2)])
    fed = {k: shape for k, shape in fed.items() if k in operands}

    def ports(listed):
        types = {"lengths": TensorProto.INT32}
        return [helper.make_tensor_value_info(k, types.get(k, TensorProto.FLOAT), v) for k, v in listed.items()]

    node = helper.make_node(name, operands, list(outputs), hidden_size=UNITS, **attributes)
    weights = [numpy_helper.from_array(sample(rng, *shape) / 2, k) for k, shape in shapes.items() if k in operands]
    graph = helper.make_graph([node], "layer", ports(fed), ports(outputs), weights)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), "model.onnx")
    samples = []
    for sizes in [{"steps": 4, "batch": 3}, {"steps": 7, "batch": 1}]:
        feeds = {k: sample(rng, *[sizes.get(size, size) for size in shape]) for k, shape in fed.items()}
        if "lengths" in feeds:
            feeds["lengths"] = np.int32([2, 0, 4][: sizes["batch"]])
        samples.append((feeds, run_onnxruntime("model.onnx", feeds)))
    return samples


BOTH = {"direction": "bidirectional"}
HARD = {"activation_alpha": [0.3, 0.7], "activation_beta": [0.4, 0.1]}
CASES = [
    ("LSTM", "", {"results": 1}),
    ("LSTM", "b h c", {}),
    ("LSTM", "b h c p", BOTH),
    ("LSTM", "b h c lengths", BOTH),
    ("LSTM", "b c", {"direction": "reverse", "clip": 0.7}),
    ("LSTM", "b p", {"input_forget": 1}),
    ("LSTM", "b", {"activations": ["Sigmoid", "Relu", "Relu"]}),
    ("LSTM", "b", {"activations": ["HardSigmoid", "Affine", "Tanh"]} | HARD),
    ("LSTM", "b", {"activations": ["Softsign", "ScaledTanh", "LeakyRelu"]} | HARD),
    ("GRU", "", {}),
    ("GRU", "b h", BOTH),
    ("GRU", "b h lengths", BOTH | {"linear_before_reset": 1}),
    ("GRU", "b h lengths", {"clip": 0.7}),
    ("GRU", "b", {"linear_before_reset": 1, "clip": 0.7}),
    ("GRU", "b", {"activations": ["Sigmoid", "Elu"], "activation_alpha": [0.5]}),
    ("GRU", "b", {"activations": ["HardSigmoid", "Softplus"]}),
    ("GRU", "b", {"activations": ["Sigmoid", "ThresholdedRelu"], "activation_alpha": [0.5]}),
    ("RNN", "b h", {}),
    ("RNN", "b h lengths", BOTH | {"activations": ["Relu", "Sigmoid"], "clip": 0.7}),
]


@pytest.mark.parametrize(("name", "given", "attributes"), CASES, ids=str)
def test_layer(rng, name, given, attributes):
    samples = layer(rng, name, given, **attributes)
    for feeds, wanted in samples:
        assert_close(run_nnferry("model.onnx", feeds), wanted)
    assert name in check_as_onnx("model.onnx", samples)


def test_parameters_on_which_runtimes_disagree_must_be_given(rng):
    feeds, _ = layer(rng, "GRU", activations=["Sigmoid", "ThresholdedRelu"])[0]
    np.savez("inputs.npz", **feeds)
    assert "runtimes disagree on ThresholdedRelu" in nnferry("run", "model.onnx", "inputs.npz", status=3)


LSTM, RNN = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN"
UNCHANGED = {"activation_alpha": [1.0, 1.0], "activation_beta": [0.0, 0.0]}


@pytest.mark.parametrize(
    ("name", "given", "attributes", "operator"),
    [
        ("LSTM", "", {"results": 1}, LSTM),
        ("LSTM", "b h c p", BOTH, LSTM),
        ("LSTM", "b", {"activations": ["Sigmoid", "Relu", "Relu"]}, LSTM),
        ("LSTM", "b", {"activations": ["Sigmoid", "Affine", "Affine"]} | UNCHANGED, "WHILE"),
        ("RNN", "b h", BOTH, RNN),
        ("LSTM", "b h c lengths", BOTH | {"clip": 0.7}, "WHILE"),
        ("GRU", "b h", BOTH, "WHILE"),
        ("GRU", "b", {"linear_before_reset": 1}, "WHILE"),
    ],
    ids=str,
)
def test_written_layers_start_afresh_in_each_run(rng, name, given, attributes, operator):
    samples = layer(rng, name, given, **attributes)
    check_graphdef("model.onnx", samples)
    fixed = [f"--shape={key}={'x'.join(map(str, value.shape))}" for key, value in samples[0][0].items()]
    for flags, taken in [([], samples[::-1] + samples), (fixed, samples[:1])]:
        converted = convert("model.onnx", *flags)
        assert operator in inspect(converted)["operators"]
        twice = [one for one in taken for _ in range(2)]
        for plain in (False, True):
            for got, (_, wanted) in zip(
                run_litert_repeatedly(converted, [feeds for feeds, _ in twice], plain), twice, strict=True
            ):
                assert_close(got, wanted)


def test_a_batch_that_litert_cannot_foresee(rng):
    """Its variable tensors must not lie in the arena, which is laid out before that batch is known."""
    text = """(float[n] x, int64[3] shape) => (float[steps, 1, batch, 6] y, float[1, batch, 6] h) {
        sequence = Reshape(x, shape)
        y, h = LSTM<hidden_size=6>(sequence, w, r)
    }"""
    path = write(text, w=sample(rng, 1, 24, 2), r=sample(rng, 1, 24, 6))
    runs = [{"x": sample(rng, 6 * batch), "shape": np.int64([3, batch, 2])} for batch in (1, 900, 2)]
    converted = convert(path, "--no-verify")
    assert LSTM in inspect(converted)["operators"]
    for feeds, got in zip(runs, run_litert_repeatedly(converted, runs), strict=True):
        assert_close(got, run_onnxruntime(path, feeds))

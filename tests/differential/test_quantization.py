"""Quantisation survives conversion: Q/DQ and QLinear models, and fake-quant graphs, become integer models."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnx_models
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from harness import (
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
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from tflite_models import Model

PUBLISHED = Path(__file__).parents[3] / "shared/models"
PRODUCTS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV")


def layers(path):
    """For each product with weights in a TFLite file: the types, scales and zero points, and its data."""
    interpreter = Interpreter(str(path))
    tensors = {tensor["index"]: tensor for tensor in interpreter.get_tensor_details()}

    def facts(index):
        parameters = tensors[index]["quantization_parameters"]
        return tensors[index]["dtype"].__name__, *[tuple(parameters[key]) for key in ("scales", "zero_points")]

    found = []
    for op in interpreter._get_ops_details():
        if op["op_name"] in PRODUCTS:
            x, weights, *bias = op["inputs"] if op["op_name"] != "TRANSPOSE_CONV" else op["inputs"][[2, 1]]
            is_integer = facts(x)[0] != "float32"
            data = [interpreter.get_tensor(i).ravel() for i in (weights, *bias) if i >= 0 and is_integer]
            data = [values.tobytes() for values in data if values.any()]
            found.append((facts(x), facts(weights), facts(op["outputs"][0]), data))
    return found


def all_in_integers(path, count):
    types = [x[0] for x, *_ in layers(path)]
    return len(types) == count and "float32" not in types


def assert_within_steps(got, wanted, step, most=1, share=0.1):
    """Only a few results may have been rounded the other way."""
    apart = np.abs(got.astype(np.float64) - wanted) / step
    assert apart.max() < most + 0.01
    assert (apart > 0.01).mean() <= share


def output_step(path):
    """The scale from which the last node of a model dequantises."""
    graph = onnx.load(path).graph
    (last,) = [node for node in graph.node if node.output[0] == graph.output[0].name]
    return next(float(onnx.numpy_helper.to_array(t).item()) for t in graph.initializer if t.name == last.input[1])


class Samples(quantization.CalibrationDataReader):
    def __init__(self, x):
        self.feeds = iter([{"x": x}])

    def get_next(self):
        return next(self.feeds, None)


# The body of a graph from x to y, and how many products with weights it has.
BLOCKS = {
    "conv": ("c = Conv<pads=[1,1,1,1]>(x, w, b)  y = Relu(c)", 1),
    "depthwise": ("c = Conv<group=4, strides=[2,2], pads=[1,1,1,1]>(x, d, b)  y = Clip(c, low, high)", 1),
    "transposed": ("y = ConvTranspose<strides=[2,2]>(x, w)", 1),
    "residual": ("c = Conv<pads=[1,1,1,1]>(x, w, b)  s = Add(c, x)  y = Relu(s)", 1),
    "gate": ("c = Conv(x, w, b)  s = Sigmoid(c)  y = Mul(c, s)", 1),
    "leaky": ("c = Conv(x, w, b)  y = LeakyRelu<alpha=0.2>(c)", 1),
    "concat": ("c = Conv<pads=[1,1,1,1]>(x, w)  p = MaxPool<kernel_shape=[1,1]>(x)  y = Concat<axis=1>(c, p)", 1),
    "average": ("c = Conv(x, w)  y = AveragePool<kernel_shape=[3,3], strides=[2,2]>(c)", None),
    "padded average": ("c = Conv(x, w)  y = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(c)", None),
    "classifier": ("p = GlobalAveragePool(x)  f = Flatten(p)  y = Gemm<transB=1>(f, m, b)", 1),
    "softmax": ("y = Softmax<axis=1>(x)", 0),
    "attention": ("t = Transpose<perm=[0,1,3,2]>(x)  y = MatMul(x, t)", 0),
    "dense": ("t = Transpose<perm=[0,2,3,1]>(x)  y = MatMul(t, m)", 1),
}
SCHEMES = {
    "int8": (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, True, {}),
    "mixed signs": (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QInt8, True, {"AddQDQPairToWeight": True}),
    "uint8": (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt8, False, {}),
    "symmetric": (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, False, {"ActivationSymmetric": True}),
    "operators": (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QInt8, True, {}),
}


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("block", BLOCKS)
def test_models_quantised_by_onnx_runtime(rng, block, scheme):
    (body, products), (form, activations, weights, per_channel, options) = BLOCKS[block], SCHEMES[scheme]
    if block == "transposed" and form == QuantFormat.QOperator:
        pytest.skip("ONNX Runtime has no such operator")
    constants = {"w": sample(rng, 4, 4, 3, 3), "d": sample(rng, 4, 1, 3, 3), "m": sample(rng, 4, 4)}
    constants |= {"b": sample(rng, 4), "low": np.array(0, "f"), "high": np.array(6, "f")}
    source = onnx_models.write(f"(float[16,4,8,8] x) => (float[?,?,?,?] y) {{ {body} }}", **constants)
    model = onnx.load(source)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    x = sample(rng, 16, 4, 8, 8)
    quantization.quantize_static(
        onnx.shape_inference.infer_shapes(model),
        "q.onnx",
        Samples(x),
        quant_format=form,
        activation_type=activations,
        weight_type=weights,
        per_channel=per_channel,
        extra_options=options,
    )
    wanted, step = run_onnxruntime("q.onnx", {"x": x})["y"], output_step("q.onnx")
    most = 3 if block in ("gate", "residual") else 1  # a rounding on the way can grow
    assert_within_steps(run_nnferry("q.onnx", {"x": x})["y"], wanted, step, most)
    assert_within_steps(run_litert(convert("q.onnx"), {"x": x})["y"], wanted, step, most)
    assert products is None or all_in_integers("converted.tflite", products)
    assert_within_steps(run_onnxruntime(convert("q.onnx", target="again.onnx"), {"x": x})["y"], wanted, step, most)
    if products:
        assert " u8" in nnferry("bench", "q.onnx", "--profile", "--runs", "1")


PAIR = "{0}q = QuantizeLinear({1}, {2}, zero)  {0} = DequantizeLinear({0}q, {2}, zero)"


def dense_between_pairs(rng, outputs, bias):
    body = f"""{PAIR.format("a", "x", "coarse")}  w = DequantizeLinear(stored, coarse, zero)
        p = MatMul(a, w)  sum = Add(p, bias)  {PAIR.format("y", "sum", "step")}"""
    constants = {"stored": sample(rng, 4, 3, dtype=np.int8), "zero": np.array(0, np.int8), "bias": np.float32(bias)}
    constants |= {"coarse": np.array(0.5, "f"), "step": np.array(0.11, "f")}
    return onnx_models.write(f"(float[9,4] x) => ({outputs}) {{ {body} }}", **constants)


@pytest.mark.parametrize(
    ("outputs", "bias", "folds"),
    [
        ("float[9,3] y", [0.25, -1, 2], True),
        ("float[9,3] y", [0.125, -1, 2], False),  # between two points of the sums' grid, by more than a step
        ("float[9,3] y", [1e12, -1, 2], False),
        ("float[9,3] y, float[9,3] sum", [0.25, -1, 2], False),
    ],
)
def test_only_what_is_exact_is_folded(rng, outputs, bias, folds):
    path, feeds = dense_between_pairs(rng, outputs, bias), {"x": sample(rng, 9, 4)}
    wanted = run_onnxruntime(path, feeds)
    assert_close(run_nnferry(path, feeds), wanted)
    assert_close(run_litert(convert(path), feeds), wanted)
    assert all_in_integers("converted.tflite", 1) == folds


def test_integer_products(rng):
    path = onnx_models.write(
        """(float[1,2,5,700] x) => (int32[1,2,5,3] y, int32[1,3,4,699] c) {
            q, scale, zero = DynamicQuantizeLinear(x)
            y = MatMulInteger(q, m, zero, offsets)  c = ConvInteger(q, w, zero) }""",
        m=rng.integers(200, 256, (700, 3), np.uint8),
        offsets=np.uint8([0, 1, 2]),
        w=rng.integers(0, 256, (3, 2, 2, 2), np.uint8),
    )
    for x in (np.abs(sample(rng, 1, 2, 5, 700)) + 9, sample(rng, 1, 2, 5, 700), np.zeros((1, 2, 5, 700), "f")):
        assert_close(run_nnferry(path, {"x": x}), run_onnxruntime(path, {"x": x}))


@pytest.mark.parametrize("zeros", ["", ", zeros"])
def test_weights_of_four_bits_in_blocks(rng, zeros):
    path = onnx_models.write(
        f"""(float[2,40] x) => (float[2,5] y) {{
            y = com.microsoft.MatMulNBits<K=40, N=5, bits=4, block_size=16>(x, w, scales{zeros}) }}""",
        w=rng.integers(0, 256, (5, 3, 8), np.uint8),
        scales=sample(rng, 5, 3),
        zeros=rng.integers(0, 256, (5, 2), np.uint8),
    )
    feeds = {"x": sample(rng, 2, 40)}
    assert_close(run_nnferry(path, feeds), run_onnxruntime(path, feeds))
    assert_close(run_litert(convert(path), feeds), run_onnxruntime(path, feeds))


@pytest.mark.parametrize("block", [None, 32])
def test_four_bit_weights_beside_a_float_input(rng, block):
    m = Model(rng, "hybrid")
    x, nibbles = m.input([2, 64]), rng.integers(0, 256, 6 * 32, np.uint8)
    weights = m.tensor([6, 64], "int4", (rng.uniform(1, 2, 6), [0] * 6), data=nibbles)
    if block:
        scales = m.constant((rng.integers(1, 64, (6, 2)) / 32).astype(np.float16))  # exact in LiteRT's bfloat16
        details = schema.BlockwiseQuantizationT(scales=scales, zeroPoints=-1, blockSize=block)
        kind = schema.QuantizationDetails.BlockwiseQuantization
        m.graph.tensors[weights].quantization = schema.QuantizationParametersT(detailsType=kind, details=details)
    m.op("FULLY_CONNECTED", [x, weights, -1], "FullyConnected", shape=[2, 6], asymmetricQuantizeInputs=True)
    wanted = run_litert(m.write(), m.feeds)
    assert_close(run_nnferry(m.write(), m.feeds), wanted)
    assert_close(run_litert(convert(m.write()), m.feeds), wanted)
    assert_close(run_onnxruntime(convert(m.write(), target="out.onnx"), m.feeds), wanted)


def assert_survives_onnx(path):
    back = convert(convert(path, target="qdq.onnx"))
    assert layers(path)
    assert sorted(layers(back)) == sorted(layers(path))
    assert inspect(back)["inputs"] == inspect(path)["inputs"]
    was, now = (Counter(inspect(each)["operators"]) for each in (path, back))
    assert not (now - was).keys() & {"DEQUANTIZE", "MAXIMUM", "MINIMUM"}


def test_bare_integers_get_their_scale(rng):
    path = onnx_models.write(
        """(uint8[1,5,5,2] x) => (uint8[1,3,3,4] y) {
            t = Transpose<perm=[0,3,1,2]>(x)  c = QLinearConv(t, fine, zero, w, fine, zero, coarse, zero)
            y = Transpose<perm=[0,2,3,1]>(c) }""",
        w=rng.integers(0, 256, (4, 2, 3, 3), np.uint8),
        fine=np.array(0.125, "f"),
        coarse=np.array(8, "f"),
        zero=np.array(120, np.uint8),
    )
    feeds = {"x": rng.integers(0, 256, (1, 5, 5, 2), np.uint8)}
    assert_close(run_litert(convert(path), feeds), run_onnxruntime(path, feeds), steps=1)
    facts = inspect("converted.tflite")
    assert facts["operators"] == {"CONV_2D": 1}
    assert [port["quantization"]["scales"] for port in facts["inputs"] + facts["outputs"]] == [[0.125], [8]]


@pytest.mark.parametrize(
    "kernels", ["TFLITE_BUILTINS_INT8", "EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8"]
)
def test_tflite_to_onnx_and_back(rng, kernels):
    weights = [sample(rng, *shape) for shape in ([3, 3, 3, 8], [3, 3, 8, 1], [2, 2, 8, 8], [16, 5], [8], [5])]

    @tf.function(input_signature=[tf.TensorSpec([1, 8, 8, 3])])
    def network(x):
        x = tf.nn.relu6(tf.nn.conv2d(x, weights[0], 1, "SAME") + weights[4])
        y = tf.nn.relu(tf.nn.depthwise_conv2d(x, weights[1], [1, 2, 2, 1], "SAME"))
        x = tf.nn.conv2d_transpose(y, weights[2], [1, 8, 8, 8], 2) + x
        x = tf.concat([tf.nn.max_pool2d(x, 2, 2, "SAME"), tf.nn.avg_pool2d(x * tf.sigmoid(x), 2, 2, "VALID")], 3)
        return tf.nn.softmax(tf.reduce_mean(x, [1, 2]) @ weights[3] / 100 + weights[5])

    converter = tf.lite.TFLiteConverter.from_concrete_functions([network.get_concrete_function()], network)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: [[sample(rng, 1, 8, 8, 3)]]
    converter.target_spec.supported_ops = [tf.lite.OpsSet[kernels]]
    Path("model.tflite").write_bytes(converter.convert())
    assert_survives_onnx("model.tflite")


@pytest.mark.parametrize(
    "name",
    ["anomaly_autoencoder_int8", "kws_dscnn_int8", "mobilenet_v1_025_128_uint8", "resnet8_cifar_int8", "vww_96_int8"],
)
def test_published_models_to_onnx_and_back(name):
    if not (path := PUBLISHED / f"tflite/{name}.tflite").exists():
        pytest.skip(f"{path} is absent")
    assert_survives_onnx(path)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("bits", [8, 6])
def test_fake_quant_graphs(rng, per_channel, bits):
    w, bias, x = sample(rng, 3, 3, 4, 6), sample(rng, 6), sample(rng, 4, 8, 8, 4)
    fake, extent = tf.quantization, np.abs(w).max((0, 1, 2))

    def build(x):
        if per_channel:
            weights = fake.fake_quant_with_min_max_vars_per_channel(w, -extent, extent, narrow_range=True)
        else:
            weights = fake.fake_quant_with_min_max_vars(w, w.min(), w.max(), narrow_range=True)
        y = tf.nn.bias_add(tf.nn.conv2d(fake.fake_quant_with_min_max_args(x, -3, 2), weights, 1, "SAME"), bias)
        return fake.fake_quant_with_min_max_args(tf.nn.max_pool2d(tf.nn.relu(y), 2, 2, "SAME"), -1, 9, bits)

    model = freeze(build, [x])
    wanted, step = model.run({"x0": x})["y0"], 10 / (2**bits - 1)
    assert_within_steps(run_nnferry(model.write(), {"x0": x})["y0"], wanted, step)
    assert_within_steps(run_litert(convert(model.write()), {"x0": x})["y0"], wanted, step)
    assert all_in_integers("converted.tflite", 1)

"""What the node suite leaves out: older opsets, open sizes, layout, conversions, and odd files."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import (
    COMMAND,
    assert_close,
    check_as_onnx,
    convert,
    inspect,
    nnferry,
    run_litert,
    run_nnferry,
    run_onnxruntime,
    sample,
)
from onnx_models import write
from tflite_models import Model

PUBLISHED = Path(__file__).parents[3] / "shared/models"
RELU = "(float[2] x) => (float[2] y) { y = Relu(x) }"


def check(path, *samples):
    """Returns the operators of the TFLite file and of the rewritten ONNX file."""
    converted = convert(path)
    for x in samples:
        wanted = run_onnxruntime(path, {"x": x})
        assert_close(run_nnferry(path, {"x": x}), wanted)
        assert_close(run_litert(converted, {"x": x}), wanted)
        as_onnx = check_as_onnx(path, [({"x": x}, wanted)])
    return inspect(converted)["operators"], as_onnx


def resize(mode, mapping, rounding="floor"):
    return f'Resize<mode="{mode}", coordinate_transformation_mode="{mapping}", nearest_mode="{rounding}">'


def ints(**lists):
    return " ".join(f"{k} = Constant<value = int64[{len(v)}] {{{str(v)[1:-1]}}}>()" for k, v in lists.items())


def scales(height, width):
    return f"s = Constant<value = float[4] {{1, 1, {height}, {width}}}>()"


POOL = "kernel_shape=[3, 2], strides=[2, 3], pads=[1, 1, 1, 1]"
SIZE_OF_X = "n = Shape(x)"
CASES = [
    (7, "y = Softmax<axis=2>(x)"),
    (13, "y = LogSoftmax<axis=1>(x)"),
    (7, "y = Clip<min=-0.5, max=0.25>(x)"),
    (7, 'y = Pad<pads=[0, 0, 1, 2, 0, 0, 2, 1], mode="reflect">(x)'),
    (7, "y = Pad<pads=[0, 0, -1, 2, 0, 1, 2, -1], value=1.5>(x)"),
    (7, 'y = Pad<pads=[0, 0, 1, 2, 0, 0, 2, 0], mode="edge">(x)'),
    (9, "y = Slice<starts=[1, -3], ends=[1000, -1], axes=[2, 3]>(x)"),
    (13, ints(a=[-100], b=[-1000], c=[3], d=[-1]) + " y = Slice(x, a, b, c, d)"),
    (11, "a, y = Split<axis=1, split=[1, 3]>(x)"),
    (11, "a = ReduceMean<axes=[-1]>(x) b = Squeeze<axes=[3]>(a) y = Unsqueeze<axes=[2]>(b)"),
    (13, "a = Flatten<axis=2>(x) " + SIZE_OF_X + " y = Reshape(a, n)"),
    (13, ints(a=[0, 2, 2, -1]) + " y = Reshape(x, a)"),
    (13, "a = GlobalMaxPool(x) " + SIZE_OF_X + " y = Expand(a, n)"),
    (13, "y = LRN<size=3, alpha=0.5>(x)"),
    (13, 'y = DepthToSpace<blocksize=2, mode="CRD">(x)'),
    (13, "y = InstanceNormalization(x, c, c)"),
    (13, f"y = MaxPool<{POOL}, ceil_mode=1>(x)"),
    (13, f"y = AveragePool<{POOL}>(x)"),
    (19, f"y = AveragePool<{POOL}, ceil_mode=1>(x)"),
    (19, f"y = AveragePool<{POOL}, ceil_mode=1, count_include_pad=1>(x)"),
    (13, "y = Conv<group=2, pads=[0, 1, 2, 1], strides=[2, 1], dilations=[1, 2]>(x, w, c)"),
    (13, 'y = Conv<group=2, auto_pad="SAME_LOWER">(x, w)'),
    (13, 'y = Conv<group=2, auto_pad="SAME_UPPER", strides=[2, 2]>(x, w)'),
    (13, 'y = com.microsoft.FusedConv<group=2, activation="HardSigmoid", activation_params=[0.1, 0.4]>(x, w)'),
    (13, "y = ConvTranspose<group=2, strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 2]>(x, w, c)"),
    (13, 'y = ConvTranspose<strides=[2, 2], auto_pad="SAME_LOWER">(x, w)'),
    (7, "y = Upsample<scales=[1.0, 1.0, 2.0, 3.0]>(x)"),
    (9, scales(2, 1.5) + ' y = Upsample<mode="linear">(x, s)'),
    (10, scales(2, 2) + ' y = Resize<mode="linear">(x, s)'),
    (13, f"{scales(2, 3)} y = {resize('linear', 'align_corners')}(x, , s)"),
    (13, f"{scales(2, 3)} y = {resize('nearest', 'half_pixel', 'round_prefer_floor')}(x, , s)"),
    (13, f"{scales(0.7, 1.3)} y = {resize('linear', 'pytorch_half_pixel')}(x, , s)"),
    (13, f"{scales(0.7, 1.3)} y = {resize('nearest', 'asymmetric', 'ceil')}(x, , s)"),
]


@pytest.mark.parametrize("sizes", ["2, 4, 7, 8", "N, 4, H, W"])
@pytest.mark.parametrize(("opset", "body"), CASES)
def test_operators(rng, opset, body, sizes):
    constants = {"w": sample(rng, 4, 2, 3, 2), "c": sample(rng, 4)}
    used = {name: value for name, value in constants.items() if f", {name}" in body and f"{name} =" not in body}
    path = write(f"(float[{sizes}] x) => (float[?, ?, ?, ?] y) {{ {body} }}", opset, **used)
    check(path, sample(rng, 2, 4, 7, 8), *[sample(rng, 3, 4, 10, 9)] * ("N" in sizes))


@pytest.mark.parametrize("sizes", ["1, 4, 8, 8", "N, 4, H, W"])
def test_a_channels_first_network_is_transposed_only_at_its_ends(rng, sizes):
    text = f"""(float[{sizes}] x) => (float[?, ?, ?, ?] y) {{
        a = Conv<pads=[1, 1, 1, 1]>(x, w)  gate = HardSigmoid(a)  b = Mul(a, gate)
        mean = GlobalAveragePool(b)  row = Flatten(mean)  dense = Gemm(row, m)  {ints(axes=[2, 3])}
        weight = Unsqueeze(dense, axes)  c = Mul(b, weight)  d = Add(c, a)
        left, right = Split<axis=1>(d)  e = Concat<axis=1>(right, left)
        q = QuantizeLinear(e, step)  f = DequantizeLinear(q, step)
        {scales(2, 2)}  g = Resize(f, , s)  y = Conv(g, w) }}"""
    path = write(text, w=sample(rng, 4, 4, 3, 3), m=sample(rng, 4, 4), step=np.float32(1.5))
    as_tflite, as_onnx = check(path, sample(rng, 1, 4, 8, 8))
    assert (as_tflite["TRANSPOSE"], as_onnx["Transpose"]) == (2, 0)


def test_nodes_may_be_out_of_order_and_initializers_are_no_inputs(rng):
    path = write("(float[2] x, float[2] c) => (float[2] y) { y = Relu(a) a = Add(x, c) }", c=sample(rng, 2))
    assert [port["name"] for port in inspect(path)["inputs"]] == ["x"]
    check(path, sample(rng, 2))


def test_sizes_of_one_name_must_be_equal(rng):
    path = write("(float[N, N] x) => (float[N, N] y) { y = Relu(x) }")
    np.save("x.npy", sample(rng, 2, 3))
    assert "have one size" in nnferry("run", path, "x.npy", status=2)
    nnferry("run", path, "x.npy", "--shape", "x=2x3")


def test_external_data_is_read_from_the_folder_of_the_model_alone(rng):
    text = "(float[2] x) => (float[2] y) { a = Add(x, c) y = Mul(a, d) }"
    model, path = onnx.load(write(text, c=sample(rng, 2), d=sample(rng, 2))), Path("inner/model.onnx")
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    check(path, sample(rng, 2))
    inside, outside = Path("inner/weights"), Path("weights").absolute()
    whole = inside.read_bytes()
    inside.write_bytes(whole[:-1])
    assert "truncated" in nnferry("inspect", path, status=2)
    inside.unlink()
    assert "beside the model" in nnferry("inspect", path, status=2)
    outside.write_bytes(whole)
    inside.symlink_to(outside)
    for location in ("weights", "../weights", str(outside)):
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        assert "outside the model's folder" in nnferry("inspect", path, status=2)


@pytest.mark.skipif(not PUBLISHED.exists(), reason="the published models are not beside the checkout")
def test_roundings_that_spread_do_not_fail_the_check():
    assert "\nverified on" in nnferry("convert", PUBLISHED / "tflite/resnet8_cifar_int8.tflite", "converted.onnx")


@pytest.mark.parametrize(
    ("text", "opset", "status", "message"),
    [
        (RELU, 6, 3, "opset 6"),
        (RELU, 99, 3, "opset 99"),
        (RELU.replace("Relu", "Relu<odd=1>"), 17, 3, "attribute odd"),
        (RELU.replace("Relu", "Det"), 17, 3, "Det"),
        (RELU.replace("Relu(x)", "Relu(z)"), 17, 2, '"z"'),
        (RELU.replace("Relu(x)", "Relu(y)"), 17, 2, "cycle"),
    ],
)
def test_what_cannot_run_is_named(text, opset, status, message):
    assert message in nnferry("run", write(text, opset), status=status)


def test_damaged_files_never_crash(rng):
    body = f"a = Conv(x, w) {scales(2, 2)} b = Resize(a, , s) y = AveragePool<{POOL}>(b)"
    path = write(f"(float[1, 2, 4, 4] x) => (float[?, ?, ?, ?] y) {{ {body} }}", w=sample(rng, 1, 2, 1, 1))
    whole = path.read_bytes()
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.integers(256)
        path.write_bytes(damaged)
        done = subprocess.run([COMMAND, "convert", path, "out.onnx"], capture_output=True, check=False)
        assert done.returncode in (0, 2, 3), done.stderr


def test_a_written_file_is_the_same_each_time_and_keeps_its_interface(rng):
    text = "(float[N, 2, H, 5] x, int64[N] b) => (int64[N] same, float[?, ?, ?, ?] y, float[?, ?, ?, ?] twin) {"
    path = write(text + "same = Identity(b) y = Conv(x, w) twin = Identity(y) }", w=sample(rng, 3, 2, 1, 2))
    first, second = (convert(path, target=name) for name in ("a.onnx", "b.onnx"))
    assert first.read_bytes() == second.read_bytes()
    for side in ("inputs", "outputs"):
        assert inspect(first)[side] == inspect(path)[side]
    x, b = (port.type.tensor_type.shape.dim for port in onnx.load(first).graph.input)
    assert x[0].dim_param == b[0].dim_param != x[2].dim_param


@pytest.mark.parametrize("kind", ["int8", "uint8"])
def test_onnx_runtime_can_fuse_a_quantised_network(rng, kind):
    m = Model(rng, kind)
    x = m.input([1, 6, 6, 3])
    y = m.op("CONV_2D", [x, *m.weights_and_bias(x, [4, 3, 3, 3], 0)], "Conv2D", scale=m.scale(12), strideH=1, strideW=1)
    window = {"strideH": 2, "strideW": 2, "filterHeight": 2, "filterWidth": 2}
    m.op("AVERAGE_POOL_2D", [y], "Pool2D", scale=m.scale_of(y), **window)
    path = m.write()
    converted = convert(path, target="converted.onnx")
    assert inspect(converted)["inputs"] == inspect(path)["inputs"]
    assert [4, 3, 3, 3] in [t.dims for t in onnx.load(converted).graph.initializer if t.data_type in (2, 3)]
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")  # else some processors saturate sums
    (got,) = onnxruntime.InferenceSession(str(converted), options).run(None, m.feeds)
    wanted = run_litert(path, m.feeds, plain=True)
    assert_close(dict.fromkeys(wanted, got), wanted, steps=1)

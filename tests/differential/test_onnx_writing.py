"""What is particular to writing ONNX: opsets, external data, names, and fused operators."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf
from harness import assert_close, convert, freeze, nnferry, run_nnferry, run_onnxruntime, sample
from onnx_models import write

# Each line has an operator that changed between opsets.
VARIED = """(float[N, 4, H, 6] x) => (float[?, ?] y, bool[?, ?, ?, ?] z, int64[?, ?, ?] k) {
    a = Conv<pads=[1, 1, 1, 1]>(x, w)  b = HardSwish(a)  c = Gelu(b)  d = Gelu<approximate="tanh">(c)
    e = Resize<mode="linear">(d, , twice)  f = LayerNormalization(e, gain, gain)  g = Softmax(f)
    z = GreaterOrEqual(x, a)
    h = ArgMax<axis=1, keepdims=0>(x)  k = Max(h, one)
    i = ReduceSum<keepdims=0>(g, second)  j = ReduceMax(i, second)  l = Add(i, j)  m = Mul(l, l)
    n = Slice(m, far, front, second, back)  y = Flatten<axis=2>(n) }"""


def written(source, feeds, *flags):
    path = convert(source, *flags, target="written.onnx")
    onnx.checker.check_model(path, full_check=True)
    assert_close(run_onnxruntime(path, feeds), run_onnxruntime(source, feeds))
    return onnx.load(path, load_external_data=False)


@pytest.mark.parametrize("opset", range(11, 26))
def test_every_opset(rng, opset):
    lists = {"second": [2], "far": [-2], "front": [-100], "back": [-1], "one": 1}
    constants = {"w": sample(rng, 4, 4, 3, 3), "gain": sample(rng, 12), "twice": np.float32([1, 1, 2, 2])}
    source = write(VARIED, 20, **constants, **{name: np.array(value) for name, value in lists.items()})
    model = written(source, {"x": sample(rng, 2, 4, 5, 6)}, "--opset", opset)
    assert [entry.version for entry in model.opset_import] == [opset]
    assert model.ir_version == onnx.helper.find_min_ir_version_for(model.opset_import)


def test_what_an_opset_cannot_say_is_refused():
    pool = "y = AveragePool<kernel_shape=[2, 2], dilations=[2, 2]>(x)"
    source = write(f"(float[1, 1, 5, 5] x) => (float[1, 1, 3, 3] y) {{ {pool} }}", 19)
    assert "dilations needs --opset 19" in nnferry("convert", source, "out.onnx", "--opset", 18, status=3)
    assert "from 11 to" in nnferry("convert", source, "out.onnx", "--opset", 10, status=2)
    assert "for ONNX" in nnferry("convert", source, "out.tflite", "--opset", 18, status=2)
    assert not list(Path().glob("out*"))


def dense(rng):
    text = "(float[2, 33] x) => (float[2, 33] y) { a = MatMul(x, v) b = Relu(a) y = MatMul(b, w) }"
    return write(text, v=sample(rng, 33, 33), w=sample(rng, 33, 33))


def test_external_data_replaces_no_file(rng):
    feeds = {"x": sample(rng, 2, 33)}
    model = written(dense(rng), feeds, "--external-data")
    assert [[entry.value for entry in t.external_data[:2]] for t in model.graph.initializer] == [
        ["written.onnx.data", "0"],
        ["written.onnx.data", "8192"],
    ]
    wanted, first = run_nnferry("written.onnx", feeds), Path("written.onnx.data").read_bytes()
    assert "wrote written.onnx.2.data" in nnferry("convert", "written.onnx", "written.onnx", "--external-data")
    assert Path("written.onnx.data").read_bytes() == first
    assert_close(run_onnxruntime("written.onnx", feeds), wanted)


def test_external_data_goes_if_the_model_is_not_written(rng):
    np.save("x.npy", sample(rng, 5))
    nnferry("convert", dense(rng), "out.onnx", "x.npy", "--external-data", status=2)
    assert not list(Path().glob("*out*"))


def test_names_of_sizes_and_descriptions_are_kept(rng):
    text = "(float[batch, ?, size0] x) => (float[batch, twice, size0] y) { y = Concat<axis=1>(x, x) }"
    source = onnx.load(write(text))
    source.doc_string = "Says it twice."
    onnx.helper.set_model_props(source, {"licence": "MIT"})
    onnx.save(source, "model.onnx")
    model = written("model.onnx", {"x": sample(rng, 2, 3, 4)})
    ports = [*model.graph.input, *model.graph.output]
    assert [[dim.dim_param for dim in port.type.tensor_type.shape.dim] for port in ports] == [
        ["batch", "size1", "size0"],
        ["batch", "twice", "size0"],
    ]
    assert (model.doc_string, model.metadata_props) == (source.doc_string, source.metadata_props)


def test_operators_of_unknown_domains_are_kept_where_their_types_are_declared(rng):
    odd = "com.microsoft.Inverse(a)"
    source = onnx.load(
        write(
            f"(float[N, 3, 3] x) => (float[N, 3, 3] y) {{ a = Add(x, c) b = {odd} y = Tanh(b) }}", c=sample(rng, 3, 3)
        )
    )
    assert "Inverse" in nnferry("convert", "model.onnx", "out.onnx", status=3)
    source.graph.value_info.append(onnx.helper.make_tensor_value_info("b", onnx.TensorProto.FLOAT, ["N", 3, 3]))
    onnx.save(source, "model.onnx")
    model = written("model.onnx", {"x": sample(rng, 2, 3, 3)})
    assert [node.op_type for node in model.graph.node] == ["Add", "Inverse", "Tanh"]
    assert "not verified" in nnferry("convert", "written.onnx", "again.onnx")
    assert "Inverse" in nnferry("convert", "model.onnx", "out.tflite", status=3)


SPELT_OUT = """m = ReduceMean<axes=[-1]>(x)  d = Sub(x, m)  s = Mul(d, d)  v = ReduceMean<axes=[{}]>(s)
    e = Add(v, small)  r = Sqrt(e)  n = Div(d, r)  p = Mul(n, row)  y = Add(p, {})"""


@pytest.mark.parametrize(
    ("body", "operators"),
    [
        ("y = LayerNormalization(x, row, row)", "LayerNormalization"),
        (SPELT_OUT.format(-1, "row"), "LayerNormalization"),
        (SPELT_OUT.format(-1, "column"), "LayerNormalization Add"),
        (SPELT_OUT.format(-2, "row"), "ReduceMean Sub Mul ReduceMean Add Sqrt Div Mul Add"),
        ("y = InstanceNormalization(x, row, row)", "InstanceNormalization"),
        ("y = HardSigmoid(x)", "HardSigmoid"),
        ("y = GlobalAveragePool(x)", "GlobalAveragePool"),
    ],
)
def test_fused_operators_are_written(rng, body, operators):
    constants = {"row": sample(rng, 4), "column": sample(rng, 4, 1), "small": np.float32(1e-3)}
    source = write(f"(float[N, 4, 4, 4] x) => (float[?, ?, ?, ?] y) {{ {body} }}", **constants)
    model = written(source, {"x": sample(rng, 2, 4, 4, 4)})
    assert Counter(node.op_type for node in model.graph.node) == Counter(operators.split())


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_enlarging_by_whole_factors_stays_one_operator_at_open_sizes(rng, mode):
    text = f'(float[N, 2, H, W] x) => (float[N, 2, ?, ?] y) {{ y = Resize<mode="{mode}">(x, , factors) }}'
    model = written(write(text, factors=np.float32([1, 1, 2, 3])), {"x": sample(rng, 2, 2, 5, 7)})
    assert [node.op_type for node in model.graph.node] == ["Resize"]


def test_the_layer_normalisation_of_keras_is_fused(rng):
    def build(x):
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, sample(rng, 5), sample(rng, 5), 1e-3)

    feeds = {"x0": sample(rng, 2, 3, 5)}
    model = freeze(build, feeds.values())
    path = convert(model.write(), target="written.onnx")
    assert [node.op_type for node in onnx.load(path).graph.node] == ["LayerNormalization"]
    assert_close(run_onnxruntime(path, feeds), model.run(feeds))

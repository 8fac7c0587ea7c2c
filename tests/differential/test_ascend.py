"""GE graphs and .om files that are put together here, judged by ONNX Runtime and NumPy."""

import dataclasses
from pathlib import Path

import numpy as np
import onnx
import pytest
from ge_files import Graph, entries, fractal_nz, fractal_z, nc1hwc0
from harness import assert_close, convert, inspect, nnferry, run_nnferry, run_onnxruntime, sample

NCHW_TO = {"NCHW": (0, 1, 2, 3), "NHWC": (0, 2, 3, 1), "HWCN": (2, 3, 1, 0)}


def judge(operator, *inputs, **attributes):
    """One operator of ONNX's, on float32."""
    feeds = {f"x{i}": np.ascontiguousarray(value, np.float32) for i, value in enumerate(inputs)}
    ports = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in [*feeds, "y"]]
    node = onnx.helper.make_node(operator, list(feeds), ["y"], **attributes)
    graph = onnx.helper.make_graph([node], "judge", ports[:-1], ports[-1:])
    onnx.save(onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]), "j.onnx")
    return run_onnxruntime("j.onnx", feeds)["y"]


def check(path, x, wanted, *flags, tolerance=1e-5):
    """nnferry must give this, also from an .air of its own, and so must ONNX Runtime with the converted file."""
    x, wanted = np.ascontiguousarray(x), {"y": np.asarray(wanted, np.float32)}
    assert_close(run_nnferry(path, {"x": x}, *flags), wanted, tolerance)
    assert_close(run_nnferry(convert(path, *flags, target="back.air"), {"x": x}), wanted, tolerance)
    assert_close(run_onnxruntime(convert(path, *flags, target="back.onnx"), {"x": x}), wanted, tolerance)


def in_order(values, layout):
    return [values[axis] for axis in NCHW_TO[layout]]


@pytest.mark.parametrize(("layout", "filter_layout"), [("NCHW", "NCHW"), ("NHWC", "HWCN"), ("NHWC", "NHWC")])
def test_a_convolution_goes_by_the_labels_of_its_ports(rng, layout, filter_layout):
    x, w, bias = sample(rng, 2, 4, 9, 8), sample(rng, 6, 2, 3, 2), sample(rng, 6)
    wanted = judge("Conv", x, w, bias, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 2, 3], group=2)
    g, x = Graph(), x.transpose(NCHW_TO[layout])
    inputs = g.data(x, layout), g.const(w.transpose(NCHW_TO[filter_layout]), filter_layout), g.const(bias), None
    window = {"strides": in_order([1, 1, 2, 1], layout), "dilations": in_order([1, 1, 1, 2], layout)}
    y = g.add("Conv2D", *inputs, name="y", pads=[1, 2, 0, 3], groups=2, data_format="NHWC", **window)
    check(g.air(y), x, wanted.transpose(NCHW_TO[layout]))


def test_the_padding_of_the_source_framework_counts_until_there_are_pads(rng):
    x, w, g = sample(rng, 1, 2, 6, 6), sample(rng, 3, 2, 3, 3), Graph()
    inputs = g.data(x, "NCHW"), g.const(w, "NCHW")
    y = g.add("Conv2D", *inputs, name="y", strides=[1, 1, 2, 2], pads=[0] * 4, padding="SAME")
    check(g.air(y), x, judge("Conv", x, w, strides=[2, 2], auto_pad="SAME_UPPER"))


def test_a_depthwise_filter_has_its_multiplier_first(rng):
    x, w, g = sample(rng, 1, 3, 5, 5), sample(rng, 2, 3, 3, 3), Graph()
    y = g.add("DepthwiseConv2D", g.data(x, "NCHW"), g.const(w, "NCHW"), name="y", strides=[1] * 4, pads=[0] * 4)
    check(g.air(y), x, judge("Conv", x, w.swapaxes(0, 1).reshape(6, 1, 3, 3), group=3))


@pytest.mark.parametrize("kind", ["Conv2DTransposeD", "Conv2DBackpropInputD"])
def test_transposed_convolutions(rng, kind):
    x, w, g = sample(rng, 1, 4, 3, 4), sample(rng, 4, 2, 3, 3), Graph()
    wanted = judge("ConvTranspose", x, w, strides=[2, 2], pads=[1, 0, 1, 1], output_padding=[1, 0])
    inputs = [g.data(x, "NCHW"), g.const(w, "NCHW")][:: 1 if "Transpose" in kind else -1]
    y = g.add(kind, *inputs, name="y", input_size=wanted.shape, strides=[1, 1, 2, 2], pads=[1, 1, 0, 1])
    check(g.air(y), x, wanted)


CAFFE = {"window": [3, 3], "stride": [2, 2], "pad": [1] * 4}
SUCCESSOR = {"ksize": [1, 1, 3, 3], "strides": [1, 1, 2, 2], "pads": [1] * 4}


@pytest.mark.parametrize(
    ("kind", "attributes", "operator", "theirs"),
    [
        ("Pooling", CAFFE, "MaxPool", {"ceil_mode": 1}),
        ("Pooling", CAFFE | {"ceil_mode": 1, "mode": 1}, "AveragePool", {"count_include_pad": 1}),
        ("MaxPoolV3", SUCCESSOR | {"ceil_mode": True}, "MaxPool", {"ceil_mode": 1}),
        ("AvgPoolV2", SUCCESSOR, "AveragePool", {}),
        ("AvgPoolV2", SUCCESSOR | {"exclusive": False}, "AveragePool", {"count_include_pad": 1}),
    ],
)
def test_pools(rng, kind, attributes, operator, theirs):
    x, g = sample(rng, 1, 2, 8, 6), Graph()
    wanted = judge(operator, x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, **theirs)
    check(g.air(g.add(kind, g.data(x, "NCHW"), name="y", **attributes)), x, wanted)


@pytest.mark.parametrize("kind", ["BatchNorm", "BNInference"])
def test_batch_norms_order_their_inputs_differently(rng, kind):
    x, (scale, offset, mean), variance, g = sample(rng, 1, 3, 2, 2), sample(rng, 3, 3), sample(rng, 3) ** 2, Graph()
    if kind == "BatchNorm":
        vectors, attributes = (scale, offset, mean, variance), {"is_training": False, "data_format": "NCHW"}
    else:
        vectors, attributes = (2 * mean, 2 * variance, np.float32([2]), scale, offset), {}
    y = g.add(kind, g.data(x, "NCHW"), *map(g.const, vectors), name="y", epsilon=0.25, **attributes)
    check(g.air(y), x, judge("BatchNormalization", x, scale, offset, mean, variance, epsilon=0.25))


W = np.linspace(-1, 1, 120, dtype=np.float32).reshape(5, 24)


@pytest.mark.parametrize(
    ("kind", "constants", "attributes", "compute"),
    [
        ("Reshape", [np.int64([0, -1])], {}, lambda x: x.reshape(2, -1)),
        ("Reshape", [np.int32([2, 2])], {"axis": 2, "num_axes": 1}, lambda x: x.reshape(2, 3, 2, 2, 2)),
        ("FlattenV2", [], {"axis": 1, "end_axis": 2}, lambda x: x.reshape(2, 12, 2)),
        ("Unsqueeze", [], {"axes": [-1, 0]}, lambda x: x[None, ..., None]),
        ("TransposeD", [], {"perm": [1, 3, 0, 2]}, lambda x: x.transpose(1, 3, 0, 2)),
        ("SliceD", [], {"offsets": [0, 1, 1, 0], "size": [1, -1, 2, 2]}, lambda x: x[:1, 1:, 1:3]),
        ("ReduceMeanD", [], {"axes": [1, -1]}, lambda x: x.mean((1, 3))),
        ("SoftmaxV2", [], {"axes": [1]}, lambda x: judge("Softmax", x, axis=1)),
        ("HardSigmoid", [], {}, lambda x: np.clip(x / 6 + 0.5, 0, 1)),
        ("Elu", [], {"alpha": 0.5}, lambda x: judge("Elu", x, alpha=0.5)),
        ("Exp", [], {"base": -1.0, "scale": 2.0, "shift": 1.0}, lambda x: np.exp(2 * x + 1)),
        ("PRelu", [W[0, :3]], {}, lambda x: judge("PRelu", x, W[0, :3, None, None])),
        ("BiasAdd", [W[0, :3]], {"data_format": "NCHW"}, lambda x: x + W[0, :3, None, None]),
        ("Scale", [W[:3, :4], W[1:4, :4]], {}, lambda x: x * W[:3, :4, None] + W[1:4, :4, None]),
        ("Eltwise", [W[:2].reshape(2, 3, 4, 2)], {"coeff": [2.0, -1.0]}, lambda x: 2 * x - W[:2].reshape(x.shape)),
        ("FullyConnection", [W, W[:, 0]], {"num_output": 5}, lambda x: x.reshape(2, -1) @ W.T + W[:, 0]),
        (
            "LayerNorm",
            [W[0, :2], W[1, :2]],
            {"begin_norm_axis": -1, "epsilon": 0.5},
            lambda x: judge("LayerNormalization", x, W[0, :2], W[1, :2], epsilon=0.5),
        ),
    ],
)
def test_operators(rng, kind, constants, attributes, compute):
    x, g = sample(rng, 2, 3, 4, 2), Graph()
    check(g.air(g.add(kind, g.data(x, "NCHW"), *map(g.const, constants), name="y", **attributes)), x, compute(x))


def test_running_sums_are_read_and_written(rng):
    x, g = sample(rng, 2, 4), Graph()
    path = g.air(g.add("Cumsum", g.data(x), g.const(np.int32(-1)), name="y", reverse=True))
    assert_close(run_nnferry(convert(path, target="back.air"), {"x": x}), {"y": x[:, ::-1].cumsum(1)[:, ::-1]})


def test_inputs_go_by_their_index_and_edges_by_their_last_colon(rng):
    x, g = sample(rng, 4), Graph()
    first, second = g.data(x, name="a:1", index=0), g.data(x, name="b", index=1)
    parts = g.add("SplitD", g.add("Sub", first, second), name="s", outputs=2, split_dim=0, num_split=2)
    path = g.air(dataclasses.replace(parts, edge="s:1"))
    assert [port["name"] for port in inspect(path)["inputs"]] == ["a:1", "b"]
    assert_close(run_nnferry(path, {"a:1": 3 * x, "b": x}), {"s:1": 2 * x[2:]})


def test_unknown_operators_and_attributes_are_refused_together(rng):
    x, g = sample(rng, 4), Graph()
    port = g.data(x)
    message = nnferry("bench", g.air(g.add("While", port), g.add("Relu", port, slope=2.0)), status=3)
    assert "While" in message and "attribute slope" in message


def test_weights_in_a_file_of_their_own_must_lie_in_the_folder(rng):
    x = sample(rng, 4)
    for folder in ("inner", "inner/air_weight"):
        Path(folder).mkdir()
    for location in ("air_weight/w", "../w"):
        Path("inner", location).write_bytes(x.tobytes())
        g = Graph()
        weights = g.const(x, apart=True)
        g.ops[-1] += entries(10, {"location": location, "length": x.nbytes})
        path = g.air(g.add("Mul", g.data(x), weights, name="y")).rename("inner/model.air")
        if location.startswith(".."):
            assert "outside the model's folder" in nnferry("inspect", path, status=2)
        else:
            check(path, x, x * x)


def fused(steps):
    return {"_kernelname": f"te_fused_op_{steps}_fadedcab0123_0__kernel0", "_datadump_original_op_names": ["a", "b"]}


def compiled_convolution(g, x, w, bias, out_shape, extra=(), **attributes):
    """With the casts and the changes of layout that the compiler puts around it."""
    groups = x.shape[1] // w.shape[1]
    half = g.add("Cast", g.data(x, "NCHW"), out=(x.shape, "NCHW", "float16"), dst_type=1)
    tiled = g.add("TransData", half, out=nc1hwc0(x.shape), src_format="NCHW", dst_format="NC1HWC0")
    layout = "FRACTAL_Z" + (f":{groups}" if groups > 1 else "")
    weights = g.const(fractal_z(w, groups), layout, ("NCHW", w.shape), apart=True, name="w")
    inputs = tiled, weights, g.const(bias, apart=True), *[tiled for _ in extra]
    y = g.add("Conv2D", *inputs, out=nc1hwc0(out_shape), name="conv", **attributes)
    return g.add("Cast", g.add("TransData", y, out=(out_shape, "NCHW", "float16")), out=(out_shape, "NCHW"), dst_type=0)


@pytest.mark.parametrize(
    ("form", "groups", "inputs", "outputs"), [("v1", 1, 19, 17), ("narrow", 20, 1, 1), ("wide", 5, 4, 8)]
)
def test_compiled_graphs_run_on_weights_recovered_from_their_tiles(rng, form, groups, inputs, outputs):
    x, g = sample(rng, 1, groups * inputs, 5, 6), Graph(compressed=form == "wide")
    w, bias = sample(rng, groups * outputs, inputs, 3, 2, dtype="f2"), sample(rng, groups * outputs, dtype="f2")
    wanted = judge("Conv", x, w, bias, strides=[2, 1], pads=[1, 0, 1, 0], group=groups)
    window = {"strides": [1, 1, 2, 1], "pads": [1, 1, 0, 0], "groups": groups, "data_format": "NCHW"}
    g.attributes |= {"soc_version": "Ascend310", "atc_version": "1.2"}
    path = g.om(compiled_convolution(g, x, w, bias, wanted.shape, **window), form)
    check(path, x, wanted)
    assert_close(run_nnferry(path, {}, "--outputs", "w"), {"w": w}, tolerance=0)
    facts = inspect(path)
    assert facts["operators"] == {"Cast": 2, "Const": 2, "Conv2D": 1, "Data": 1, "NetOutput": 1, "TransData": 2}
    assert (facts["chip"], facts["compiler"], facts["compressed_attributes"]) == ("Ascend310", "1.2", form == "wide")
    assert [part["kind"] for part in facts["partitions"]] == ["weights", "unknown (77)", "graph", "kernels"]
    assert facts["kernels"] == [{"name": "conv", "bytes": 3}]


def test_an_edge_keeps_the_bytes_where_the_compiler_dropped_a_transpose_or_a_reshape(rng):
    x, w, g = sample(rng, 1, 3, 2, 5), sample(rng, 30, 18, dtype="f2"), Graph()
    tiled = g.add("TransData", g.data(x, "NCHW"), out=nc1hwc0(x.shape))
    channels_last = dataclasses.replace(tiled, origin=("NHWC", (1, 2, 5, 3)))
    plain = g.add("TransData", channels_last, out=((1, 2, 5, 3), "NHWC"))
    weights = g.const(fractal_nz(w), "FRACTAL_NZ", ("ND", w.shape), apart=True)
    y = g.add("MatMulV2", dataclasses.replace(plain, shape=(1, 30), layout="ND"), weights, out=((1, 18),))
    check(g.om(y), x, x.transpose(0, 2, 3, 1).reshape(1, 30) @ w.astype(np.float32))


def test_a_compiled_node_whose_attributes_contradict_its_shape_is_refused(rng):
    x, g = sample(rng, 1, 3, 4, 5), Graph()
    y = g.add("ReduceMeanD", g.data(x, "NCHW"), out=((1, 3, 1, 5),), axes=[1], keep_dims=True)
    assert "gives 1x1x4x5, but the file says 1x3x1x5" in nnferry("bench", g.om(y), status=3)


@pytest.mark.parametrize(
    ("steps", "stride", "extra", "finish"),
    [
        ("conv2d_relu", 2, 0, lambda y, x: np.maximum(y, 0)),
        ("conv2d_add_tanh", 1, 1, lambda y, x: np.tanh(y + x)),
        ("conv2d_hard_sigmoid_mul", 1, 0, lambda y, x: judge("HardSwish", y)),
    ],
)
def test_fused_nodes_are_refused_unless_they_may_be_guessed(rng, steps, stride, extra, finish):
    x, w, bias, g = sample(rng, 1, 4, 7, 7), sample(rng, 4, 4, 3, 3, dtype="f2"), sample(rng, 4, dtype="f2"), Graph()
    wanted = finish(judge("Conv", x, w, bias, strides=[stride] * 2, pads=[1] * 4), x)
    path = g.om(compiled_convolution(g, x, w, bias, wanted.shape, range(extra), **fused(steps)))
    for command in (["bench", path], ["convert", path, "out.onnx"]):
        message = nnferry(*command, status=3)
        assert 'node "conv"' in message and "--guess-fused" in message
    assert inspect(path)["fused_nodes"] == [{"node": "conv", "steps": steps}]
    check(path, x, wanted, "--guess-fused")
    guess = f'guessed: node "conv" is Conv2D (strides {stride}x{stride}, pads 1,1,1,1, no dilation)'
    assert guess in nnferry("run", path, "missing.npz", "--guess-fused", status=2)


@pytest.mark.parametrize(("steps", "extra"), [("conv2d_leaky_relu", 0), ("conv2d_mul_add", 2), ("conv2d_fix_pipe", 0)])
def test_a_fusion_that_its_name_does_not_determine_is_never_guessed(rng, steps, extra):
    x, w, bias, g = sample(rng, 1, 4, 3, 3), sample(rng, 4, 4, 1, 1, dtype="f2"), sample(rng, 4, dtype="f2"), Graph()
    path = g.om(compiled_convolution(g, x, w, bias, x.shape, range(extra), **fused(steps)))
    assert f'"{steps}" cannot be guessed' in nnferry("bench", path, "--guess-fused", status=3)


def test_kirin(rng):
    x, scales = sample(rng, 1, 3, 6, 6), np.float32([0.5, 0.25, 1, 2])
    w, dense = sample(rng, 4, 3, 3, 3, dtype=np.int8), sample(rng, 5, 4, 1, 1, dtype="f2")
    vectors = [*sample(rng, 3, 4), sample(rng, 4) ** 2]
    wanted = np.clip(judge("Conv", x, w * scales[:, None, None, None], strides=[2, 2], auto_pad="SAME_UPPER"), 0, 6)
    wanted = judge("BatchNormalization", wanted, *vectors).mean((2, 3)) @ dense[:, :, 0, 0].T
    g = Graph()
    y = g.add("Permute", g.add("CastT", g.data(x), out=(x.shape, "ND", "float16"), dst_dtype=1), order=[0, 2, 3, 1])
    quantised = {"scale_weight_value": scales.tobytes(), "offset_weight_value": bytes(16), "scale_data_value": 0.0}
    window = {"strides": [2, 2], "pad_mode": 6, "format": 1, "relu_flag": True, "relu_mode": 2}
    y = g.add("Convolution", y, g.const(w, dtype="float32"), QuantizeInfo=quantised, **window)
    y = g.add("BNInference", y, *map(g.const, vectors), format=1)
    y = g.add("Reshape", g.add("PoolingD", y, mode=1, global_pooling=True, format=1), shape=[-1, 4])
    y = g.add("MatMul", y, g.const(dense), out=((1, 5),), transpose_x2=False)
    path = g.om(y, "kirin")
    assert inspect(path)["format"] == "kirin"
    check(path, x, wanted)


def test_files_that_cannot_run_are_refused_by_name(rng):
    def relu(*form, **options):
        g = Graph()
        return g.om(g.add("Relu", g.data(sample(rng, 2)), out=((2,),)), *form, **options)

    assert "encrypted" in nnferry("inspect", relu(encrypted=True), status=3)
    assert inspect(relu("compiled kirin"))["operators"]["Relu"] == 1
    assert "compiled for a Kirin chip" in nnferry("convert", "model.om", "out.onnx", status=3)
    Path("model.om").write_bytes(relu().read_bytes()[:-1])
    assert "truncated" in nnferry("inspect", "model.om", status=2)
    Path("model.om").write_bytes(b"PICO" + bytes(300))
    assert "PICO" in nnferry("inspect", "model.om", status=3)


def test_text_dumps_are_inspected_even_with_new_types_and_fields():
    port = 'output_desc { dtype: %s shape { dim: 2 } layout: "ND" size: 64 }'
    data, cast = port % "DT_FLOAT", port % "DT_HIFLOAT8"
    ops = f' op {{ name: "x" type: "Data" {data} }} op {{ name: "y" type: "Cast" input: "x:0" stream_id: 1 {cast} }}'
    Path("dump.txt").write_text(f'name: "GE"\nversion: 1\ngraph {{{ops} }}')
    report = inspect("dump.txt")
    assert report["operators"] == {"Cast": 1, "Data": 1}
    assert [(port["dtype"], port["shape"]) for port in report["outputs"]] == [("unknown", [2])]
    assert "text dump can only be inspected" in nnferry("convert", "dump.txt", "out.onnx", status=3)

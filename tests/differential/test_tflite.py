"""TFLite files, read and written, with LiteRT as the judge."""

import zipfile

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from harness import assert_close, check_as_onnx, convert, freeze, inspect, nnferry, run_litert, run_nnferry
from tflite_cases import CASES
from tflite_models import Model, read, versions


def judge(m, kernels=(True, False)):
    """nnferry must compute what LiteRT does, and so must both of LiteRT's sets of kernels with the converted file."""
    path = m.write()
    wanted = run_litert(path, m.feeds, plain=kernels[0])
    steps = int(
        m.quantised and any(tensor.quantization for tensor in map(m.graph.tensors.__getitem__, m.graph.outputs))
    )
    assert_close(run_nnferry(path, m.feeds), wanted, steps=steps)
    check_as_onnx(path, [(m.feeds, wanted)], steps=steps)
    converted = convert(path)
    for plain in kernels:
        assert_close(run_litert(converted, m.feeds, plain), wanted, steps=steps)
    return converted


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for name, (_, kinds) in CASES.items() for kind in kinds])
def test_operator(rng, name, kind):
    for _ in range(2):
        m = Model(rng, kind)
        CASES[name][0](m)
        # The reference kernel for this one leaves out the last channel of its window.
        judge(m, [False] if name == "LOCAL_RESPONSE_NORMALIZATION" else [True, False])


TESTED_ELSEWHERE = {
    "test_detection.py": "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5",
    "test_indexing*.py": """ATAN2 BITCAST BITWISE_XOR BROADCAST_ARGS BUCKETIZE CUMSUM DYNAMIC_UPDATE_SLICE
        EMBEDDING_LOOKUP MATRIX_DIAG MATRIX_SET_DIAG MULTINOMIAL ONE_HOT RANDOM_STANDARD_NORMAL RANDOM_UNIFORM
        REVERSE_SEQUENCE RIGHT_SHIFT SCATTER_ND SPARSE_TO_DENSE TOPK_V2 UNIQUE UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN
        UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_SUM WHERE""",
    "test_recurrent_tflite.py": """BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN LSTM RNN SVDF
        UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN""",
    "test_signal.py": "COMPLEX_ABS IMAG REAL RFFT2D",
    "tables, segments": "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_LOOKUP HASHTABLE_SIZE SEGMENT_SUM",
    "test_tflite_sparse.py": "DENSIFY",
    "test_tflite_structure.py": "ASSIGN_VARIABLE CALL_ONCE IF READ_VARIABLE STABLEHLO_COMPOSITE VAR_HANDLE WHILE",
}


def test_every_operator_that_is_read_has_a_case():
    listed = {word.strip("`,") for word in nnferry("operators").split()}
    tested = {name.partition("/")[0] for name in CASES} | set(" ".join(TESTED_ELSEWHERE.values()).split())
    assert listed & set(vars(schema.BuiltinOperator)) == tested


def conv_model(rng, kind="float32", declared=None):
    m = Model(rng, kind)
    x = m.input([2, 6, 7, 3], declared=declared)
    weights = m.weights_and_bias(x, [4, 3, 3, 3], 0)
    m.op("CONV_2D", [x, *weights], "Conv2D", scale=m.scale(12), strideH=1, strideW=2)
    return m


def test_float16_weights_stay_float16(rng):
    m = Model(rng, "float16")
    x = m.input([1, 6, 7, 3])
    m.op("DEPTHWISE_CONV_2D", [x, *m.weights_and_bias(x, [1, 3, 3, 6], 3)], "DepthwiseConv2D", strideH=1, strideW=1)
    converted = convert(m.write())
    assert inspect(converted)["operators"] == {"DEQUANTIZE": 2, "DEPTHWISE_CONV_2D": 1}
    assert {t.type for t in read(converted).subgraphs[0].tensors if t.buffer} == {schema.TensorType.FLOAT16}


@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_an_activation_is_fused(rng, kind):
    m = conv_model(rng, kind)
    m.op("RELU6", m.graph.outputs, scale=m.scale_of(m.graph.outputs[0]))
    assert inspect(judge(m))["operators"] == {"CONV_2D": 1}


def test_an_activation_of_an_output_is_not_fused(rng):
    m = conv_model(rng)
    m.graph.outputs = [m.graph.outputs[0], m.op("RELU", m.graph.outputs)]
    assert inspect(judge(m))["operators"] == {"CONV_2D": 1, "RELU": 1}


def test_open_dimensions_stay_open(rng):
    converted = judge(conv_model(rng, declared=[-1, -1, -1, 3]))
    assert list(read(converted).subgraphs[0].tensors[0].shapeSignature) == [-1, -1, -1, 3]


def test_unit_axes_need_no_shape_arithmetic(rng):
    m = Model(rng)
    x = m.op("EXPAND_DIMS", [m.input([2, 1, 3], declared=[-1, 1, -1]), m.ints(-1)])
    m.op("SQUEEZE", [m.op("NEG", [x])], "Squeeze", squeezeDims=[1, 3])
    assert inspect(judge(m))["operators"] == {"EXPAND_DIMS": 1, "NEG": 1, "SQUEEZE": 1}


def test_outputs_that_are_inputs_constants_or_duplicates(rng):
    m = Model(rng)
    x = m.input([2, 3], declared=[-1, -1])
    y = m.op("NEG", [x])
    copies = [m.op("TRANSPOSE", [source, m.ints([0, 1])]) for source in (x, y, m.parameter([2, 2]))]
    m.graph.outputs = [y, *copies, x]
    assert [t["name"] for t in inspect(judge(m))["outputs"]] == [f"t{index}" for index in m.graph.outputs]


def test_a_change_of_scale_in_a_move_keeps_the_stored_values(rng):
    m = Model(rng, "uint8")
    moved = m.op("TRANSPOSE", [m.input([3, 4]), m.ints([1, 0])], scale=m.scale(9))
    m.op("DEQUANTIZE", [moved], dtype="float32")
    judge(m)


@pytest.mark.parametrize("name", ["PRELU", "SQUARED_DIFFERENCE", "MAXIMUM"])
def test_broadcasting_over_many_axes(rng, name):
    m = Model(rng)
    x = m.input([2, 3, 1, 4, 2, 3], declared=[-1, 3, 1, 4, 2, 3])
    m.op(name, [x, m.parameter([4, 2, 1])])
    assert_close(run_litert(convert(m.write()), m.feeds), run_nnferry(m.write(), m.feeds))


@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_comparing_across_scales(rng, kind):
    m = Model(rng, kind)
    m.op("LESS", [m.input([50], scale=m.scale(2)), m.input([50], scale=m.scale(5))], dtype="bool")
    judge(m)


@pytest.mark.parametrize(("name", "kind"), [("NEG", "int8"), ("PRELU", "int16"), ("SOFTMAX", "uint8")])
def test_where_litert_disregards_scales_the_operator_is_refused(rng, name, kind):
    m = Model(rng, kind)
    m.op(name, [m.input([2, 3]) for _ in range(2 if name == "PRELU" else 1)], scale=m.scale())
    assert name in nnferry("bench", m.write(), status=3)


def test_a_bias_takes_its_scale_from_the_operator(rng):
    m = conv_model(rng, "int8")
    wanted = run_litert(m.write(), m.feeds)
    m.graph.tensors[2].quantization.quantizedDimension = 3
    assert_close(run_nnferry(m.write(), m.feeds), wanted, steps=1)


def test_nameless_tensors(rng):
    m = conv_model(rng)
    for tensor in m.graph.tensors:
        tensor.name = None
    for facts in (inspect(m.write()), inspect(convert(m.write()))):
        assert [t["name"] for t in facts["inputs"] + facts["outputs"]] == ["#0", "#3"]


def test_signatures(rng):
    m, other = conv_model(rng), Model(rng)
    other.op("NEG", [other.input([3])])
    other.graph.operators[0].opcodeIndex = 1
    m.file.operatorCodes += other.file.operatorCodes
    m.file.subgraphs.append(other.graph)
    maps = [schema.TensorMapT("x", 0)], [schema.TensorMapT("minus_x", 1)]
    m.file.signatureDefs = [schema.SignatureDefT(*maps, signatureKey="negate", subgraphIndex=1)]
    assert inspect(m.write())["operators"] == {"CONV_2D": 1}
    assert "negate" in nnferry("inspect", m.write(), "--signature", "other", status=2)
    runner = Interpreter(str(convert(m.write(), "--signature", "negate"))).get_signature_runner("negate")
    assert_close(runner(x=other.feeds["t0"]), {"minus_x": -other.feeds["t0"]})


def test_a_signature_is_made_up_from_the_names(rng):
    signatures = Interpreter(str(convert(conv_model(rng).write()))).get_signature_list()
    assert signatures == {"serving_default": {"inputs": ["t0"], "outputs": ["t3"]}}


def test_metadata_and_attached_files_are_carried_over(rng):
    m = conv_model(rng)
    contents = {"author": b"somebody", "min_runtime_version": b"1.5.0", "OfflineMemoryAllocation": bytes(12)}
    m.file.metadata = [schema.MetadataT(name, m.buffer(content)) for name, content in contents.items()]
    path = m.write()
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    converted = convert(path)
    written = read(converted)
    assert {item.name: bytes(written.buffers[item.buffer].data) for item in written.metadata} == {
        b"author": b"somebody"
    }
    with zipfile.ZipFile(converted) as archive:
        assert archive.read("labels.txt") == b"cat\ndog\n"
    assert_close(run_litert(converted, m.feeds), run_litert(path, m.feeds))


def test_bytes_are_deterministic_and_weights_aligned(rng):
    path = conv_model(rng, "int8").write()
    content = convert(path).read_bytes()
    assert content == convert(path, target="again.tflite").read_bytes()
    starts = [content.index(bytes(buffer.data)) for buffer in read("again.tflite").buffers[1:]]
    assert [start % 16 for start in starts] == [0, 0]


def test_weights_behind_the_tables_are_found_by_their_offset(rng):
    m = conv_model(rng)
    wanted, weights = run_litert(m.write(), m.feeds), bytes(m.file.buffers[1].data)
    m.file.buffers[1] = schema.BufferT(offset=4096, size=len(weights))
    path = m.write()
    path.write_bytes(path.read_bytes().ljust(4096, b"\0") + weights)
    assert_close(run_litert(path, m.feeds), wanted)
    assert_close(run_nnferry(path, m.feeds), wanted)
    assert_close(run_litert(convert(path), m.feeds), wanted)
    path.write_bytes(path.read_bytes()[:-1])
    assert "cut short" in nnferry("inspect", path, status=2)


def blockwise():
    details = schema.BlockwiseQuantizationT(blockSize=3)
    return schema.QuantizationParametersT(detailsType=schema.QuantizationDetails.BlockwiseQuantization, details=details)


@pytest.mark.parametrize(
    ("field", "value", "word"),
    [
        ("externalBuffer", 1, "external"),
        ("type", schema.TensorType.INT2, "tensor type 19"),
        ("quantization", blockwise(), "blockwise"),
    ],
)
def test_unreadable_weights_are_shown_and_not_run(rng, field, value, word):
    m = conv_model(rng, "int8")
    setattr(m.graph.tensors[1], field, value)
    assert inspect(m.write())["operators"] == {"CONV_2D": 1}
    assert word in nnferry("bench", m.write(), status=3)


def test_all_unsupported_operators_are_listed(rng):
    m = Model(rng)
    x = m.input([2, 4])
    m.op("LSH_PROJECTION", [m.op("CUSTOM", [x]), m.ints(0)])
    m.file.operatorCodes[0].customCode = "Mystery"
    outputs = m.graph.outputs
    m.op("FULLY_CONNECTED", [x, m.parameter([3, 4])], "FullyConnected", quantSpec=[1])
    m.graph.outputs = outputs + m.graph.outputs
    said = nnferry("bench", m.write(), status=3)
    assert all(word in said for word in ("CUSTOM:Mystery", "LSH_PROJECTION", "FULLY_CONNECTED: its attribute number 5"))


def test_all_that_litert_has_no_kernel_for_is_refused(rng):
    m = Model(rng, "int64")
    x, deep = m.input([3]), m.input([2] * 6, "float32")
    m.graph.outputs = [m.op("POW", [x, x]), m.op("BATCH_MATMUL", [deep, deep], "BatchMatMul", dtype="float32")]
    said = nnferry("convert", m.write(), "converted.tflite", status=3)
    assert "POW does not take int64" in said
    assert "BATCH_MATMUL takes ranks up to 5" in said


@pytest.mark.parametrize("quantised", [False, True])
def test_versions_are_those_of_tensorflows_converter(rng, quantised):
    def weights(*shape):
        return rng.standard_normal(shape).astype(np.float32)

    def network(x):
        x = tf.nn.relu(tf.nn.conv2d(tf.pad(x, [[0, 0], [2, 1], [3, 0], [0, 0]]), weights(3, 3, 4, 6), 1, "VALID"))
        x = tf.raw_ops.DepthwiseConv2dNative(
            input=x, filter=weights(3, 3, 6, 1), strides=[1] * 4, padding="SAME", dilations=[1, 2, 2, 1]
        )
        x = tf.nn.conv2d_transpose(x, weights(2, 2, 4, 6), [1, 18, 18, 4], 2) + weights(4)
        x = tf.nn.max_pool2d(x, 2, 2, "SAME") * tf.sigmoid(tf.nn.avg_pool2d(x, 2, 2, "SAME"))
        x = tf.image.resize(tf.transpose(x, [0, 2, 1, 3])[:, ::2], [4, 4]) - weights(4, 1)
        x = tf.nn.space_to_depth(tf.concat([tf.tanh(x), tf.nn.leaky_relu(x) + x], 3), 2)
        return tf.nn.softmax(tf.matmul(tf.reduce_mean(x, [1, 2]), weights(32, 5)) + weights(5))

    sample = weights(1, 8, 8, 4)
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
        str(freeze(network, [sample]).write()), ["x0"], ["y0"]
    )
    if quantised:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [[sample]]
    with open("theirs.tflite", "wb") as file:
        file.write(converter.convert())
    theirs, ours = versions("theirs.tflite"), versions(convert("theirs.tflite"))
    assert len(theirs) >= 15
    assert ours == theirs

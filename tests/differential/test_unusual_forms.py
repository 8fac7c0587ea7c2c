"""Forms of operators that few exporters write. Each gives what the format's runtime gives, or is refused."""

import numpy as np
import pytest
import tensorflow as tf
from harness import (
    assert_close,
    call,
    check,
    check_as_onnx,
    check_graphdef,
    convert,
    freeze,
    nnferry,
    run_litert,
    run_nnferry,
    run_onnxruntime,
    sample,
)
from onnx_models import write
from tflite_models import Model

# As many as fill whole vectors: TensorFlow treats the rest otherwise.
OUT_OF_RANGE = np.float32([-1.5, -200.3, 255.9, 256.2, 300, 70000, -40000, 17.8] * 8)
NARROW = pytest.mark.parametrize("dtype", ["uint8", "int8", "int16"])


def check_everywhere(path, feeds, wanted):
    assert_close(run_nnferry(path, feeds), wanted)
    assert_close(run_litert(convert(path), feeds), wanted)
    assert_close(run_nnferry(convert(path, target="converted.fb"), feeds), wanted)
    check_graphdef(path, [(feeds, wanted)])
    assert check_as_onnx(path, [(feeds, wanted)])


@NARROW
def test_a_cast_saturates_in_tflite(rng, dtype):
    m = Model(rng)
    m.op("CAST", [m.input([64], values=OUT_OF_RANGE)], dtype=dtype)
    check_everywhere(m.write(), m.feeds, run_litert(m.write(), m.feeds))


def test_a_cast_to_int32_saturates_in_tflite(rng):
    m = Model(rng)
    m.op("CAST", [m.input([4], values=np.float32([3e9, -3e9, np.inf, -np.inf]))], dtype="int32")
    assert_close(run_nnferry(m.write(), m.feeds), run_litert(m.write(), m.feeds))


@NARROW
def test_a_cast_saturates_in_tensorflow(dtype):
    check(lambda x: tf.cast(x, dtype), OUT_OF_RANGE)


@pytest.mark.parametrize(("dtype", "code"), [("uint8", 2), ("int8", 3), ("int16", 5)])
def test_a_cast_wraps_around_in_onnx(dtype, code):
    path, feeds = write(f"(float[64] x) => ({dtype}[64] y) {{ y = Cast<to={code}>(x) }}"), {"x": OUT_OF_RANGE}
    check_everywhere(path, feeds, run_onnxruntime(path, feeds))


@pytest.mark.parametrize("node", ["ReduceMax<keepdims=2>(x)", "Unique<sorted=-1>(x)", "ArgMax<keepdims=3>(x)"])
def test_a_flag_that_is_neither_0_nor_1_is_refused(node):
    assert "runtimes disagree" in nnferry("bench", write(f"(float[2, 3] x) => (y) {{ y = {node} }}"), status=3)


@pytest.mark.parametrize(
    ("shape", "body"),
    [
        ([2, 1, 8], "y = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(x, cache, cache)"),
        ([2, 2, 8], "y = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(x, cache, cache)"),
        ([1, 30, 4], "y = NonMaxSuppression<center_point_box=1>(x, scores, most, overlap)"),
        ([1], "y = Range(x, five, overlap)"),
        ([2, 40], "y = STFT(x, hop, window)"),
        ([26], "y = Resize(x, , , size)"),
        ([16], "y, n = com.microsoft.EmbedLayerNormalization(ids, , table, table, table, x, window)"),
    ],
    ids=["one query", "two queries", "negative sides", "bounds in vectors", "no axis of parts", "a tie", "no segments"],
)
def test_onnx(rng, shape, body):
    constants = {"cache": sample(rng, 2, 2, 3, 4), "scores": sample(rng, 1, 2, 30), "window": sample(rng, 16)}
    constants |= {"most": np.int64([99]), "overlap": np.float32([0.1]), "five": np.float32([5]), "hop": np.array(3)}
    constants |= {"size": np.int64([53]), "ids": np.int32([[2, 1]]), "table": sample(rng, 3, 16)}
    path = write(f"(float{shape} x) => (y) {{ {body} }}", **{k: v for k, v in constants.items() if k in body})
    feeds = {"x": sample(rng, *shape)}
    assert_close(run_nnferry(path, feeds), run_onnxruntime(path, feeds))


def test_batches_of_indices_must_be_those_of_the_table():
    path = write("(float[2, 2, 2] x) => (y) { y = GatherND<batch_dims=1>(x, i) }", i=np.zeros([1, 2, 2], np.int64))
    assert "do not share 1 batch axes" in nnferry("bench", path, status=2)


@pytest.mark.parametrize(
    ("step", "masks"),
    [(1, {"shrinkAxisMask": 1, "beginMask": 1}), (-1, {"shrinkAxisMask": 1}), (1, {"newAxisMask": 2})],
    ids=str,
)
def test_masks_that_litert_reads_otherwise_are_refused(rng, step, masks):
    m = Model(rng)
    m.op("STRIDED_SLICE", [m.input([3, 4]), m.ints([1]), m.ints([2]), m.ints([step])], "StridedSlice", **masks)
    assert "disagree on its masks" in nnferry("bench", m.write(), status=3)


def check_onnx_as_tflite(text, feeds, **constants):
    path = write(text, 19, **constants)
    assert_close(run_litert(convert(path), feeds), run_onnxruntime(path, feeds))


def test_an_empty_slice_stays_empty_in_litert(rng):
    body = "{ a = Slice(x, zero, zero) y = Concat<axis=0>(a, x) }"
    check_onnx_as_tflite(f"(float[N, M] x) => (y) {body}", {"x": sample(rng, 4, 3)}, zero=np.int64([0]))


@pytest.mark.parametrize(
    "body",
    [
        "y = Loop<body=g(int64 i, bool c, float[K, 3] p) => (d, r) { d=Identity(c) r=Concat<axis=0>(p, x) }>(n, go, e)",
        "y = Loop<body=g(int64 i, bool c) => (d, r) { d = Identity(c) r = Cast<to=1>(i) }>(n, go)",
    ],
    ids=["a row", "a stacked number"],
)
def test_a_loop_that_adds_one_entry_to_nothing(rng, body):
    feeds = {"x": sample(rng, 1, 3), "n": np.array(4)}
    constants = {"e": np.zeros([0, 3], np.float32), "go": np.array(True)}
    check_onnx_as_tflite(f"(float[1, 3] x, int64 n) => (y) {{ {body} }}", feeds, **constants)


def test_int16_with_a_zero_point_is_not_written_for_litert():
    path = write("(int16[4] x) => (y) { y = DequantizeLinear(x, s, z) }", 21, s=np.array(0.5, "f"), z=np.array(3, "i2"))
    assert "int16 with a zero point" in nnferry("convert", path, "converted.tflite", status=3)


def test_seeded_inputs_keep_the_sizes_that_share_a_name():
    path = write("(float[N, N] x, float[2, N] u) => (y) { y = MatMul(u, x) }")
    assert "verified on seeded 64x64 + 2x64" in nnferry("convert", path, "converted.onnx")
    nnferry("convert", path, "converted.onnx", "--quantize", "fp16")
    assert "64x64, 2x64" in nnferry("bench", path)


def test_soft_suppression_ends_when_a_score_turns_nan():
    boxes, scores = np.float32([[0, 0, 1, 1]] * 2), np.float32([np.inf, np.inf])
    model = freeze(lambda x, s: call("NonMaxSuppressionV5", x, s, 2, 1.0, 0.0, 1e-9)[0], [boxes, scores])
    assert run_nnferry(model.write(), {"x0": boxes, "x1": scores})["y0"].tolist() == [0]


def test_places_of_float16_in_tensorflow():
    path, feeds = write("(float16[3] x) => (y) { y = NonZero(x) }"), {"x": np.float16([1, 0, -2])}
    check_graphdef(path, [(feeds, {"y": np.int64([[0, 2]])})])

"""`convert --for`, judged by TFLite Micro and by LiteRT. The old releases judge it in tests/clients/old_runtimes."""

import numpy as np
import pytest
import tensorflow as tf
from fitting import BUILDERS, MICRO, MODELS, arena_of, assert_alike, expected, fit, fixed_shapes, run_fitted
from harness import assert_close, convert, freeze, inspect, nnferry, run_litert, run_litert_repeatedly, sample
from runtimes import RuntimeFailure, run_in
from tflite_models import Model, read, versions

# The operators that are refused, in all types or in one.
NOT_ON_MICRO = """CONV_3D_TRANSPOSE POW POW/deep REDUCE_PROD ARG_MAX ARG_MIN int64 CAST/from_float:uint8
    MEAN:int32 SUM:int32 REDUCE_MAX:int32 REDUCE_MIN:int32 TRANSPOSE:int32 MIRROR_PAD:int32 SPACE_TO_DEPTH:int32
    DEPTH_TO_SPACE:int32 SPACE_TO_BATCH_ND:int32 BATCH_TO_SPACE_ND:int32 GATHER:int32 GATHER_ND:int32"""
NOT_IN_1_14 = "CONV_3D_TRANSPOSE CAST/from_float:int8 CAST:int8"


def is_listed(words, name, kind):
    return bool({name, kind, f"{name}:{kind}"} & set(words.split()))


def built(rng, name, kind="float32"):
    m = Model(rng, kind)
    BUILDERS[name](m)
    return m


@pytest.mark.parametrize(("name", "kind"), MODELS)
def test_micro_computes_the_same_in_the_stated_arena(rng, name, kind):
    m = built(rng, name, kind)
    printed = fit(m.write(), MICRO, *fixed_shapes(m))
    if printed is None:
        assert is_listed(NOT_ON_MICRO, name, kind)
    else:
        assert_alike(m, name, run_fitted(MICRO, printed, [m.feeds.values()] * 2), expected(m, name))


@pytest.mark.parametrize(("name", "kind"), [model for model in MODELS if model[1] in ("float32", "int8", "hybrid")])
def test_a_file_for_an_old_release_computes_the_same(rng, name, kind):
    m = built(rng, name, kind)
    if fit(m.write(), "tflite:1.14") is None:
        # Spelt out, a recurrent layer keeps its state in variables.
        assert is_listed(NOT_IN_1_14, name, kind) or "norm" in name or name.startswith(("lstm/int8", "svdf/int8"))
        return
    facts = inspect("fitted.tflite")
    assert facts["oldest_release"] in ("1.13", "1.14")
    assert set(facts.get("miscomputed_before", {}).values()) <= {"1.14"}
    got = [list(results.values()) for results in run_litert_repeatedly("fitted.tflite", [m.feeds] * 2)]
    assert_alike(m, name, got, expected(m, name))


def test_inspect_names_the_oldest_release_and_what_it_miscomputes(rng):
    m = Model(rng, "int8")
    x = m.input([2, 8])
    m.op("FULLY_CONNECTED", [x, *m.weights_and_bias(x, [4, 8], 0)], "FullyConnected", scale=m.scale(9))
    path = convert(m.write())
    facts = inspect(path)
    assert (facts["oldest_release"], facts["older_releases_lack"]) == ("1.14", ["FULLY_CONNECTED version 4"])
    assert facts["miscomputed_before"] == {"FULLY_CONNECTED with a scale per channel": "2.10"}
    assert "oldest_release: 1.14" in nnferry("inspect", path)
    assert "miscomputed before 2.10: a 1x1 convolution" in fit(path, "tflite:2.9.1")
    assert versions("fitted.tflite") == {"RESHAPE": 1, "CONV_2D": 3}
    assert "fitted:" not in fit(path, "tflite:2.10")


def test_inspect_minds_the_file_as_a_whole(rng):
    m = built(rng, "SIN")
    assert inspect(m.write())["oldest_release"] == "1.13"
    m.file.operatorCodes[0].deprecatedBuiltinCode = 0  # which old releases read as ADD
    assert inspect(m.write())["oldest_release"] == "2.4"
    m.op("GELU", m.graph.outputs)
    m.graph.outputs = m.graph.operators.pop().inputs
    assert inspect(m.write())["older_releases_lack"] == ["GELU"]
    m.file.operatorCodes[1].version = 99
    assert inspect(m.write())["oldest_release"] is None


def test_all_that_cannot_be_lowered_is_listed(rng, tmp_path):
    x = sample(rng, 3, 4)
    model = freeze(lambda a, i: [tf.atan2(a, a + 1), tf.bitwise.right_shift(i, i)], [x, np.int32(x)])
    refusal = nnferry("convert", model.write(), "old.tflite", "--for", "tflite:2.3", status=3)
    assert "ATAN2 needs 2.10" in refusal
    assert "RIGHT_SHIFT needs 2.13" in refusal
    assert not (tmp_path / "old.tflite").exists()


@pytest.mark.parametrize(
    ("output", "runtime", "words"),
    [
        ("a.tflite", "tflite", "such as tflite:2.3"),
        ("a.tflite", "tflite:2", "such as tflite:2.3"),
        ("a.tflite", "tflite:2.3.", "such as tflite:2.3"),
        ("a.tflite", "tflite:1.16", "but not 1.16"),
        ("a.tflite", "tflite:9.0", "all later ones"),
        ("a.onnx", "tflite:2.3", "--for is for TFLite files"),
    ],
)
def test_a_runtime_that_is_none(rng, output, runtime, words):
    assert words in nnferry("convert", built(rng, "SIN").write(), output, "--for", runtime, status=2)


def small_network(rng, shape):
    kernel, dense = sample(rng, 3, 3, 3, 8), sample(rng, 8, 5)

    def build(x):
        y = tf.nn.gelu(tf.nn.conv2d(x, kernel, 1, "SAME"))
        return tf.reduce_mean(tf.image.resize(y, [40, 40]), [1, 2]) @ dense

    x = sample(rng, 1, 24, 24, 3)
    return freeze(build, [x], [shape]), {"x0": x}


def test_micro_gets_a_batch_of_one_and_a_tight_arena(rng):
    model, feeds = small_network(rng, [None, 24, 24, 3])
    printed = fit(model.write(), MICRO)
    assert '"x0" is 1x24x24x3' in printed
    assert all(tensor.shapeSignature is None for tensor in read("fitted.tflite").subgraphs[0].tensors)
    assert_close({"y0": run_fitted(MICRO, printed, [feeds.values()])[0][0]}, model.run(feeds))
    with pytest.raises(RuntimeFailure):
        run_in(MICRO, "fitted.tflite", [feeds.values()], arena=int(0.9 * arena_of(printed)))


def test_micro_asks_for_other_open_sizes(rng):
    model, _ = small_network(rng, [1, None, None, 3])
    assert "--shape x0=" in nnferry("convert", model.write(), "a.tflite", "--for", MICRO, status=2)


def test_an_open_batch_stays_open_for_a_release(rng):
    model, _ = small_network(rng, [None, 24, 24, 3])
    fit(model.write(), "tflite:1.14")
    feeds = {"x0": sample(rng, 3, 24, 24, 3)}
    assert_close(run_litert("fitted.tflite", feeds), model.run(feeds))


def test_state_and_signatures_are_refused_with_a_remedy():
    module = tf.Module()
    module.total = tf.Variable([0.0])
    spec = [tf.TensorSpec([1], name="x")]
    add = tf.function(lambda x: {"sum": module.total.assign_add(x)}, spec)
    tf.saved_model.save(module, "saved", {"add": add, "negate": tf.function(lambda x: {"y": -x}, spec)})
    command = ["convert", "saved", "old.tflite", "--for", "tflite:2.3"]
    assert "--signature" in nnferry(*command, status=3)
    assert "--expose-state" in nnferry(*command, "--signature", "add", status=3)
    nnferry(*command, "--signature", "add", "--expose-state")

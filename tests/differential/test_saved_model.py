"""SavedModels as TensorFlow 1, TensorFlow 2 and Keras write them, judged by TensorFlow."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from harness import assert_close, convert, freeze, inspect, nnferry, run_litert, run_nnferry, sample
from tensorflow.core.protobuf import saved_model_pb2

v1 = tf.compat.v1
ROWS = tf.TensorSpec([None, 3], name="x")


def run_signature(feeds, key="serving_default"):
    model = tf.saved_model.load("saved")
    return {name: value.numpy() for name, value in model.signatures[key](**feeds).items()}


def save(work, *variables):
    module = tf.Module()
    module.held = list(variables)
    tf.saved_model.save(module, "saved", tf.function(work).get_concrete_function(ROWS))


def save_v1(build, tags=("serve",), devices=1):
    """`build` gives the output and the operation that runs when the model loads."""
    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": devices})) as session:
        x = v1.placeholder(tf.float32, [None, 3])
        y, main_op = build(x)
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder("saved")
        signatures = {"predict": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
        builder.add_meta_graph_and_variables(session, list(tags), signatures, main_op=main_op)
        builder.save()


@pytest.fixture
def feeds(rng):
    return {"x": sample(rng, 2, 3)}


@pytest.fixture
def dense(rng):
    weights = tf.Variable(sample(rng, 3, 5))
    save(lambda x: {"y": x @ weights}, weights)


def test_keras_export(rng):
    layers = tf.keras.layers
    image, word = tf.keras.Input((8, 8, 3), name="image"), tf.keras.Input((2,), dtype="int32", name="a_word")
    seen = layers.Flatten()(layers.Dropout(0.5)(layers.BatchNormalization()(layers.Conv2D(4, 3)(image))))
    read = layers.Flatten()(layers.Embedding(10, 3)(word))
    model = tf.keras.Model([image, word], {"z": layers.Dense(2)(layers.Concatenate()([seen, read])), "b": read})
    model.set_weights([np.abs(sample(rng, *weights.shape)) for weights in model.get_weights()])
    model.export("saved", verbose=False)
    facts = inspect("saved")
    assert facts["format"] == "savedmodel"
    assert [tensor["name"] for tensor in facts["inputs"] + facts["outputs"]] == ["a_word", "image", "b", "z"]
    converted = convert("saved")
    for batch in (1, 3):
        feeds = {"image": sample(rng, batch, 8, 8, 3), "a_word": np.abs(sample(rng, batch, 2, dtype=np.int32))}
        wanted = run_signature(feeds)
        assert_close(run_nnferry("saved", feeds), wanted)
        assert_close(run_litert(converted, feeds), wanted)


def test_nested_calls_many_variables_and_signatures(rng, feeds):
    module = tf.Module()
    module.table = tf.Variable(sample(rng, 4, 3))
    module.terms = [tf.Variable(sample(rng, 3)) for _ in range(40)]  # more than the index spells out in one run
    inner = tf.function(lambda x: tf.unstack(x + tf.add_n(module.terms), axis=1))
    first = tf.function(lambda x: {"y": inner(x)[2] - inner(2 * x)[0], "rows": tf.gather(module.table, [3, 1])})
    second = tf.function(lambda x: {"y": x * tf.cast(tf.shape(module.table)[0], tf.float32)})
    signatures = {"b": second.get_concrete_function(ROWS), "a": first.get_concrete_function(ROWS)}
    tf.saved_model.save(module, "saved", signatures)
    assert_close(run_nnferry("saved", feeds), run_signature(feeds, "a"))
    assert_close(run_nnferry("saved/saved_model.pb", feeds, "--signature", "b"), run_signature(feeds, "b"))
    assert "has a, b" in nnferry("inspect", "saved", "--signature", "c", status=2)


@pytest.mark.parametrize("resource", [False, True])
def test_tensorflow_1_with_two_shards(rng, feeds, resource):
    weights, bias = sample(rng, 3, 4), sample(rng, 4)

    def build(x):
        with tf.device("/cpu:0"):
            product = x @ v1.Variable(weights, use_resource=resource)
        with tf.device("/cpu:1"):
            return product + v1.Variable(bias, use_resource=resource), None

    save_v1(build, devices=2)
    assert Path("saved/variables/variables.data-00001-of-00002").exists()
    assert_close(run_nnferry("saved", feeds), {"y": feeds["x"] @ weights + bias})


@pytest.mark.usefixtures("dense")
def test_text_form(feeds):
    wanted, binary = run_signature(feeds), Path("saved/saved_model.pb")
    text = text_format.MessageToString(saved_model_pb2.SavedModel.FromString(binary.read_bytes()))
    Path("saved/saved_model.pbtxt").write_text(text)
    binary.unlink()
    assert_close(run_nnferry("saved", feeds), wanted)


def test_calls_in_a_graphdef(feeds):
    inner = tf.function(lambda x, _: (tf.tanh(x), x * x))
    outer = tf.function(lambda x: inner(inner(x, x)[1], -x))
    graph = tf.function(lambda x: tf.subtract(*outer(x))).get_concrete_function(ROWS).graph
    Path("model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    Path("model.pbtxt").write_text(text_format.MessageToString(graph.as_graph_def()))
    for path in ("model.pb", "model.pbtxt"):
        assert_close(run_nnferry(path, feeds), {"Identity": tf.subtract(*outer(feeds["x"])).numpy()})


@pytest.mark.parametrize(("calls", "status", "message"), [(1, 3, "recursion"), (2, 2, "past the limit")])
def test_a_function_that_calls_itself(calls, status, message):
    nodes = "".join(f'node_def {{ name: "n{i}" op: "f" }}' for i in range(calls))
    library = f'library {{ function {{ signature {{ name: "f" }} {nodes} }} }}'
    Path("model.pbtxt").write_text('node { name: "call" op: "f" }' + library)
    assert message in nnferry("inspect", "model.pbtxt", status=status)


def test_a_variable_without_a_checkpoint_is_refused(feeds):
    path = freeze(lambda x: x * v1.Variable(2.0), [feeds["x"]]).write()
    assert "no checkpoint holds its value" in nnferry("bench", path, status=3)


def test_all_that_is_unsupported_is_listed_from_bodies_too():
    def work(x):
        return tf.while_loop(lambda y: tf.reduce_sum(y) < 9, lambda y: [tf.math.igamma(y, y)], [x])[0], tf.math.zeta(
            x, x
        )

    save(work)
    refusal = nnferry("convert", "saved", "converted.tflite", status=3)
    assert all(name in refusal for name in ("Igamma", "Zeta"))


@pytest.mark.usefixtures("dense")
@pytest.mark.parametrize("name", ["variables.index", "variables.data-00000-of-00001"])
def test_damaged_missing_and_outside_files(name):
    path = Path("saved/variables", name)
    whole = path.read_bytes()
    for damaged in (whole[:10] + bytes([whole[10] ^ 1]) + whole[11:], whole[:20], b""):
        path.write_bytes(damaged)
        assert "damaged" in nnferry("inspect", "saved", status=2)
    for stand_in, cause in [(b"<!DOCTYPE html>", "web page"), (b"version https://git-lfs.github.com", "git lfs pull")]:
        path.write_bytes(stand_in)
        assert cause in nnferry("inspect", "saved", status=2)
    path.write_bytes(whole)
    shutil.move(path, name)
    assert name in nnferry("inspect", "saved", status=2)
    path.symlink_to(Path(name).resolve())
    assert "outside the model's folder" in nnferry("inspect", "saved", status=2)
    path.unlink()
    os.mkfifo(path)
    assert "a pipe" in nnferry("inspect", "saved", status=2)


@pytest.mark.usefixtures("dense")
def test_a_snapshot_in_a_hugging_face_cache(feeds):
    Path("repository/blobs").mkdir(parents=True)
    snapshot = Path(shutil.copytree("saved", "repository/snapshots/revision"))
    for i, path in enumerate([path for path in snapshot.rglob("*") if path.is_file()]):
        path.symlink_to(os.path.relpath(path.rename(f"repository/blobs/{i}"), path.parent))
    assert_close(run_nnferry(snapshot, feeds), run_signature(feeds))

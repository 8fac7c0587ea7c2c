"""Lookup tables, the assets that fill them, and the layers of Keras that are made of them."""

from pathlib import Path

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from harness import call, freeze, nnferry, run_litert
from text_harness import ALL, check_file, check_text, run_written, words
from tflite_models import Model

VOCABULARY = ["the", "cat", "sat", "é"]
TOKENS = words("cat", "dog", "", "é", "the", "sat")


def save(function, feed, **kept):
    module = tf.Module()
    module.kept = kept
    spec = tf.TensorSpec([None, *feed.shape[1:]], feed.dtype, "x")
    tf.saved_model.save(module, "model", tf.function(lambda x: {"y": function(x)}).get_concrete_function(spec))


def check_saved(feed, targets=ALL):
    loaded = tf.saved_model.load("model")
    wanted = {name: value.numpy() for name, value in loaded.signatures["serving_default"](x=tf.constant(feed)).items()}
    check_file("model", [({"x": feed}, wanted)], targets)


def static_table(keys, values, default):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


@pytest.mark.parametrize("values", [np.array([5, 6, 2**40, 8]), np.float32([0.5, 1, 2, 3]), words("a", "", "c", "d")])
@pytest.mark.parametrize("keys", [words(*VOCABULARY), np.array([7, -3, 2**50, 0])])
def test_static_tables(keys, values):
    table = static_table(keys, values, values[1])
    feed = TOKENS if keys.dtype.kind == "S" else np.array([0, 1, -3, -9, 2**50, 2**50 + 1, 7])
    save(table.lookup, feed, table=table)
    check_saved(feed)


def test_a_large_table_with_computed_values_and_a_repeated_entry(rng):
    keys = rng.permutation(100_000)[:70_000]

    def build(x):
        table = call("HashTableV2", key_dtype=tf.int64, value_dtype=tf.int64)
        values = tf.concat([tf.range(len(keys), dtype=tf.int64), [0]], 0)
        with tf.control_dependencies([call("InitializeTableV2", table, np.append(keys, keys[0]), values)]):
            return call("LookupTableFindV2", table, x, np.int64(-1)) + call("LookupTableSizeV2", table)

    check_text(build, rng.integers(0, 100_000, (3, 50)))


def test_a_table_in_a_loop():
    table = static_table(np.arange(5), np.array([3, 0, 4, 2, 1]), 0)
    feed = np.array([0, 1, 9])

    def hop(x):
        return tf.while_loop(lambda i, _: i < tf.size(x), lambda i, at: (i + 1, table.lookup(at)), (0, x))[1]

    save(hop, feed, table=table)
    check_saved(feed)


def test_a_graphdef_with_its_own_initialiser():
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.string, [None], "x")
        y = tf.identity(static_table(VOCABULARY, np.arange(4), -1).lookup(x), "y")
        session.run(tf.compat.v1.tables_initializer())
        wanted = {"y": session.run(y, {x: TOKENS})}
    nodes = [node for node in graph.as_graph_def().node if "Size" not in node.op]
    Path("model.pb").write_bytes(tf.compat.v1.GraphDef(node=nodes).SerializeToString())
    check_file("model.pb", [({"x": TOKENS}, wanted)])


def test_a_mutable_table_is_restored_and_may_not_change():
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    table.insert(VOCABULARY, np.arange(4))
    save(table.lookup, TOKENS, table=table)
    check_saved(TOKENS)
    save(lambda x: [table.lookup(x), table.insert(x, tf.ones_like(x, tf.int64))][0], TOKENS, table=table)
    assert "LookupTableInsertV2" in nnferry("convert", "model", "out.pb", status=3)


def file_table(content, key_index=-2, value_index=-1, value_type=tf.int64, **settings):
    Path("vocabulary.txt").write_bytes(content.encode())
    source = tf.lookup.TextFileInitializer("vocabulary.txt", tf.string, key_index, value_type, value_index, **settings)
    return tf.lookup.StaticHashTable(source, tf.cast(-1, value_type))


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("the\ncat\né\n", {}),
        ("the\r\ncat\r\né", {"value_index_offset": 2}),
        ("the\ncat\né\n", {"vocab_size": 2}),
        ("1.5,cat\n-2,,more\n", {"key_index": 1, "value_index": 0, "value_type": tf.float32, "delimiter": ","}),
    ],
)
def test_tables_from_assets(content, settings):
    table = file_table(content, **settings)
    save(table.lookup, TOKENS, table=table)
    Path("vocabulary.txt").unlink()
    check_saved(TOKENS)


def test_assets_of_tensorflow_1():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.string, [None])
        y = file_table("the\ncat\n").lookup(x)
        builder = tf.compat.v1.saved_model.Builder("model")
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": tf.compat.v1.saved_model.predict_signature_def({"x": x}, {"y": y})},
            assets_collection=tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.ASSET_FILEPATHS),
            main_op=tf.compat.v1.tables_initializer(),
        )
        builder.save()
    Path("vocabulary.txt").unlink()
    check_saved(TOKENS)


def test_assets_are_confined_to_the_folder():
    table = file_table("the\ncat\n")
    save(table.lookup, TOKENS, table=table)
    asset = Path("model/assets/vocabulary.txt")
    asset.unlink()
    assert "vocabulary.txt" in nnferry("convert", "model", "out.pb", status=2)
    asset.symlink_to(Path("vocabulary.txt").resolve())
    assert "vocabulary.txt" in nnferry("convert", "model", "out.pb", status=2)


def test_a_graphdef_opens_no_file():
    def build(x):
        table = call("HashTableV2", key_dtype=tf.string, value_dtype=tf.int64)
        fill = call("InitializeTableFromTextFileV2", table, "vocabulary.txt", key_index=-2, value_index=-1)
        with tf.control_dependencies([fill]):
            return call("LookupTableFindV2", table, x, np.int64(-1))

    Path("vocabulary.txt").write_text("cat\n")
    assert "only the assets" in nnferry("convert", freeze(build, [TOKENS]).write(), "out.pb", status=3)


SENTENCES = words("The cat, sat!", "", "é dog the  the").reshape(3, 1)


@pytest.mark.parametrize(
    ("layer", "settings", "feed", "targets"),
    [
        ("StringLookup", {"vocabulary": VOCABULARY}, TOKENS.reshape(2, 3), ALL),
        ("StringLookup", {"vocabulary": VOCABULARY, "output_mode": "multi_hot"}, TOKENS.reshape(2, 3), ALL),
        ("StringLookup", {"vocabulary": VOCABULARY, "num_oov_indices": 3, "mask_token": ""}, TOKENS, ("pb",)),
        ("StringLookup", {"vocabulary": VOCABULARY, "invert": True}, np.array([[0, 4, 9, 2]]), ALL),
        ("IntegerLookup", {"vocabulary": [12, 36, 1138]}, np.array([[12, 1138, 42]]), ALL),
        ("Hashing", {"num_bins": 7}, np.array([[1, -2, 300]]), ("pb",)),
        ("TextVectorization", {"vocabulary": VOCABULARY, "output_sequence_length": 3}, SENTENCES, ("pb",)),
        (
            "TextVectorization",
            {"vocabulary": ["the cat", "dog"], "ngrams": 2, "output_mode": "count"},
            SENTENCES,
            ("pb",),
        ),
    ],
)
def test_keras_layers(layer, settings, feed, targets):
    x = keras.Input(feed.shape[1:], dtype=tf.as_dtype(feed.dtype).name, name="x")
    keras.Model(x, getattr(keras.layers, layer)(**settings)(x)).export("model", verbose=False)
    check_saved(feed, targets)


def test_tflite_from_tensorflows_converter():
    forth, back = static_table(VOCABULARY, np.arange(4), -1), static_table(np.arange(3), ["a", "b", "c"], "?")
    save(lambda x: back.lookup(forth.lookup(x) + forth.size() - 4), TOKENS, tables=[forth, back])
    Path("model.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model("model").convert())
    feeds = {"serving_default_x:0": TOKENS}
    (wanted,) = run_litert("model.tflite", feeds).values()
    np.save("x.npy", TOKENS)
    nnferry("convert", "model.tflite", "again.tflite")
    assert [got.tolist() for got in run_litert("again.tflite", feeds).values()] == [wanted.tolist()]
    nnferry("run", "model.tflite", "x.npy", "-o", "y.npz")
    assert [got.tolist() for got in np.load("y.npz").values()] == [wanted.tolist()]


@pytest.mark.parametrize(
    ("attributes", "feed", "kind"),
    [
        ({"keys_strings": VOCABULARY, "values_floats": [1.0, 2.0, 3.0, 4.0]}, TOKENS, "FLOAT"),
        ({"keys_int64s": [4, 2], "values_strings": ["four", "two"]}, np.array([2, 3, 4]), "STRING"),
        ({"keys_strings": ["cat"], "values_int64s": [4], "default_int64": 9}, TOKENS, "INT64"),
    ],
)
def test_onnx_label_encoder(attributes, feed, kind):
    make = onnx.helper
    x = make.make_tensor_value_info("x", onnx.TensorProto.STRING if feed is TOKENS else onnx.TensorProto.INT64, ["N"])
    y = make.make_tensor_value_info("y", getattr(onnx.TensorProto, kind), ["N"])
    graph = make.make_graph(
        [make.make_node("LabelEncoder", ["x"], ["y"], domain="ai.onnx.ml", **attributes)], "g", [x], [y]
    )
    opsets = [make.make_opsetid("", 17), make.make_opsetid("ai.onnx.ml", 2)]
    onnx.save(make.make_model(graph, ir_version=8, opset_imports=opsets), path := Path("model.onnx"))
    check_file(path, [({"x": feed}, run_written(path, {"x": feed}, ["y"]))])


def test_tflite_rows_by_key_and_sorted_segments(rng):
    model = Model(rng)
    wanted = model.input([4], "int32", values=np.int32([7, 1, -2, 8]))
    model.op("HASHTABLE_LOOKUP", [wanted, model.ints([-2, 3, 7]), model.input([3, 2])], count=2)
    rows, hits = model.graph.outputs
    model.graph.tensors[hits].type = schema.TensorType.UINT8
    model.graph.outputs = [model.op("SEGMENT_SUM", [rows, model.ints([0, 0, 1, 1])]), hits]
    path = model.write()
    check_file(path, [(model.feeds, run_litert(path, model.feeds))])

"""libtensorflow, by one C suite. With `./dev test --clients`, also on TensorFlow's library and under a sanitizer."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import tensorflow as tf

ROOT = Path(__file__).resolve().parents[2]
OURS = ROOT / "build/lib"
HEADERS = ROOT / "bindings/tensorflow_c/include"
SOURCES = sorted(Path(__file__).with_name("tensorflow_c").glob("*.c"))
REAL = os.environ.get("LIBTENSORFLOW_PREFIX")
WEIGHTS = [[1.0, 2.0], [3.0, 4.0]]

with_clients = pytest.mark.skipif(not REAL, reason="runs by ./dev test --clients")


def output_of(*command, **environment):
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Served(tf.Module):
    def __init__(self, vocabulary):
        self.weights = tf.Variable(WEIGHTS)
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(vocabulary, tf.string, -2, tf.int64, -1), -1
        )

    @tf.function(input_signature=[tf.TensorSpec([None, 2])])
    def multiply(self, x):
        return x @ self.weights

    @tf.function(input_signature=[tf.TensorSpec([])])
    def scale(self, factor):
        self.weights.assign(self.weights * factor)
        return factor

    @tf.function(input_signature=[tf.TensorSpec([], tf.string)])
    def look_up(self, word):
        return tf.cast(self.table.lookup(word), tf.float32)


class Counter(tf.Module):
    def __init__(self):
        self.total = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec([])])
    def add(self, x):
        return {"y": self.total.assign_add(x)}


def old_graph():
    """A reference variable that a loop of frames counts up, and a table."""
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            total, n = v1.Variable(1.0, use_resource=False), v1.placeholder(tf.int32, [], "n")
            _, steps = v1.while_loop(lambda i, _: i < n, lambda i, s: (i + 1, s + 1), [0, 0.0])
            tf.identity(v1.assign_add(total, steps), "total")
            table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["zero", "one"], [0.0, 1.0]), -1.0)
            tf.identity(table.lookup(v1.placeholder(tf.string, [], "word")), "number")
            v1.global_variables_initializer(), v1.tables_initializer()
    finally:
        v1.enable_control_flow_v2()
    return graph.as_graph_def()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "words.txt").write_text("zero\none\ntwo\n")
    served, counter = Served(str(folder / "words.txt")), Counter()
    signatures = {"serving_default": served.multiply, "scale": served.scale, "look_up": served.look_up}
    tf.saved_model.save(served, folder / "saved", signatures)
    tf.saved_model.save(counter, folder / "counter", counter.add)
    (folder / "old.pb").write_bytes(old_graph().SerializeToString())
    with tf.Graph().as_default() as dense:
        tf.matmul(tf.compat.v1.placeholder(tf.float32, [None, 2], "x"), WEIGHTS, name="y")
    (folder / "dense.pb").write_bytes(dense.as_graph_def().SerializeToString())
    for source, target in ("dense.pb", "dense.tflite"), ("dense.pb", "dense.onnx"), ("counter", "counter.tflite"):
        output_of(ROOT / "build/bin/nnferry", "convert", folder / source, folder / target)
    orange = tf.broadcast_to(tf.constant([200, 100, 50], tf.uint8), [8, 16, 3])
    (folder / "orange.png").write_bytes(tf.io.encode_png(orange).numpy())
    (folder / "orange.jpg").write_bytes(tf.io.encode_jpeg(orange, quality=100).numpy())
    return folder


def compiled(folder, *flags):
    output_of(
        "gcc",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-D_GNU_SOURCE",
        "-g",
        *SOURCES,
        "-pthread",
        *flags,
        "-o",
        folder / "suite",
    )
    return folder / "suite"


def version_passing(suite, files, library):
    last_line = output_of(suite, files, LD_LIBRARY_PATH=str(library)).splitlines()[-1]
    return re.fullmatch(r"\d\d+ tests and 0 failures on (.*)", last_line)[1]


def test_the_suite_passes_on_what_is_installed(files, tmp_path):
    output_of("cmake", "--install", ROOT / "build", "--component", "tensorflow_c", "--prefix", tmp_path)
    [description] = tmp_path.rglob("tensorflow.pc")
    flags = output_of("pkg-config", "--cflags", "--libs", "tensorflow", PKG_CONFIG_PATH=str(description.parent)).split()
    suite = compiled(tmp_path, *flags, "-ltensorflow_framework")
    assert version_passing(suite, files, description.parents[1]).startswith("2.19.1-nnferry-")
    for name, output, wanted in ("function.pb", "twice:0", 101), ("loop.pb", "doubling:0", 192):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString((files / name).read_bytes()), name="")
            assert session.run(output, {"x:0": 3.0}) == wanted


def test_it_exports_what_the_headers_declare_and_nothing_else():
    text = "".join(path.read_text() for path in HEADERS.rglob("*.h"))
    declared = {f"{name}@@VERS_1.0" for name in re.findall(r"^TF_CAPI_EXPORT [^(]*?(\w+)\(", text, re.MULTILINE)}
    exported = output_of("nm", "-D", "--defined-only", "-j", OURS / "libtensorflow.so.2").split()
    assert set(exported) - {"VERS_1.0"} == declared
    assert len(declared) > 216


@with_clients
def test_one_binary_passes_on_both_libraries(files, tmp_path):
    real = Path(REAL)
    suite = compiled(
        tmp_path,
        f"-I{real}/include",
        f"-L{real}/lib",
        "-ltensorflow",
        "-ltensorflow_framework",
        "-Wl,--allow-shlib-undefined",
    )
    assert version_passing(suite, files, real / "lib") == "2.19.1"
    assert "nnferry" in version_passing(suite, files, OURS)


@with_clients
def test_the_suite_is_clean_under_address_sanitizer(files, tmp_path):
    library = ROOT / "build/sanitized"
    suite = compiled(tmp_path, "-fsanitize=address", f"-I{HEADERS}", f"-L{library}", "-ltensorflow")
    assert "nnferry" in version_passing(suite, files, library)

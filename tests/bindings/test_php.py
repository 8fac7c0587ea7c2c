"""The PHP extension: its .phpt files, the formats, a real PHP-FPM, and the other ways to build it."""

import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from doc_examples import copy_demo, output_of, promised
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
BINDING = ROOT / "bindings/php"
EXTENSION = ROOT / "build/php/tensorflow.so"
DIGITS = ROOT / "demo/digits.pb"
SUPPORT = f"require '{BINDING}/tests/support.inc'; use TensorFlow\\{{Graph, Model, Session, Tensor}};"


def php_config(flag):
    return output_of("php-config", flag).strip()


def php(code, *flags, extension=EXTENSION):
    return output_of("php", "-n", f"-dextension={extension}", *flags, input=f"<?php {SUPPORT} {code}")


def settle():
    """A file that has only just changed is not kept loaded."""
    time.sleep(0.05)


def save_onnx(path, weights, external=False):
    """y = x * weights."""
    ports = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, weights.shape) for name in "xy"]
    nodes = [helper.make_node("Mul", ["x", "w"], ["y"])]
    graph = helper.make_graph(nodes, "g", ports[:1], ports[1:], [numpy_helper.from_array(weights, "w")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, path, save_as_external_data=external, location="weights.bin", size_threshold=0)


@pytest.mark.parametrize("script", sorted((BINDING / "tests").glob("*.phpt")), ids=lambda path: path.stem)
def test_phpt(script, tmp_path):
    runner = Path(php_config("--extension-dir")) / "build/run-tests.php"
    flags = ["-q", "-n", "-d", f"extension={EXTENSION}", "--show-diff", "--no-color", "--set-timeout", "300"]
    places = ["--temp-source", script.parent, "--temp-target", tmp_path]
    report = output_of("php", "-n", runner, "-p", shutil.which("php"), *flags, *places, script, cwd=tmp_path)
    assert re.search(r"Tests passed +: +1 ", report), report


def test_the_argument_types_are_those_of_the_stub():
    digest = hashlib.sha1((BINDING / "stub/tensorflow.stub.php").read_bytes()).hexdigest()
    assert f"Stub hash: {digest}" in (BINDING / "stub/tensorflow_arginfo.h").read_text(), "run ./dev stub"


def test_it_would_link_with_a_thread_safe_php():
    """That one has a working folder for each thread, and declares it for C alone."""
    includes = [*php_config("--includes").split(), f"-I{ROOT}/include", f"-I{ROOT}/bindings/tensorflow_c/include"]
    code = output_of("c++", "-std=c++20", "-DZTS", *includes, "-S", "-o-", BINDING / "src/files.cpp")
    assert set(re.findall(r"\w*virtual_getcwd\w*", code)) == {"virtual_getcwd"}


def test_the_examples_in_the_docs_print_what_they_say(tmp_path):
    copy_demo(tmp_path)
    blocks = re.findall(r"^```php\n(.*?)^```", (ROOT / "docs/php.md").read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    for block in blocks:
        printed = output_of("php", "-n", f"-dextension={EXTENSION}", input=f"<?php {block}", cwd=tmp_path)
        assert printed == promised(block)


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    """The bundled model in each format, two pictures, and ONNX Runtime's results for them."""
    folder = tmp_path_factory.mktemp("digits")
    for name in ["m.onnx", "m.tflite", "m.pbtxt", "m.air", "m.fb", "savedmodel"]:
        flags = [] if "." in name else ["--to", name]
        output_of(ROOT / "build/bin/nnferry", "convert", DIGITS, folder / name, "--shape", "image=2x8x8x1", *flags)
    images = np.random.default_rng(0).random((2, 8, 8, 1), np.float32)
    (expected,) = onnxruntime.InferenceSession(folder / "m.onnx").run(None, {"image": images})
    return folder, json.dumps(images.tolist()), expected


@pytest.mark.parametrize("name", ["m.onnx", "m.tflite", "m.pbtxt", "m.air", "m.fb", "savedmodel"])
def test_model_runs_every_format(digits, name):
    folder, images, expected = digits
    printed = php(f"show((new Model('{folder / name}'))->run(['image' => {images}])['probabilities']);")
    np.testing.assert_allclose(json.loads(printed), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["m.onnx", "m.tflite"])
def test_a_graph_imports_other_formats(digits, name):
    folder, images, expected = digits
    printed = php(f"""$graph = new Graph();
        $graph->import(file_get_contents('{folder / name}'));
        show((new Session($graph))->run(['image' => {images}], ['probabilities'])[0]);""")
    np.testing.assert_allclose(json.loads(printed), expected, atol=1e-5)


def test_a_session_loads_what_tensorflow_saved(tmp_path):
    import tensorflow as tf

    module = tf.Module()
    module.factor = tf.Variable([2.0, 3.0])
    serve = tf.function(lambda x: {"y": x * module.factor}, input_signature=[tf.TensorSpec([2], name="x")])
    tf.saved_model.save(module, tmp_path, signatures=serve)
    printed = php(f"""$session = Session::fromSavedModel('{tmp_path}');
        show($session->run(['serving_default_x' => [1, 10]], ['StatefulPartitionedCall:0'])[0]);
        show($session->getGraph()->getOperation('serving_default_x')->getOutputShape());
        fails(fn () => Session::fromSavedModel('{tmp_path}', ['train']));""")
    assert printed.startswith("[2.0,30.0]\n[2]\nTensorFlow\\Exception 5:")


def test_quantised_tensors_are_their_stored_integers(tmp_path):
    import tensorflow as tf
    from ai_edge_litert.interpreter import Interpreter

    function = tf.function(lambda x: x * 3 + 1).get_concrete_function(tf.TensorSpec([1, 3], name="x"))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: [[np.float32([[-1, 0, 2]])]]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    path = tmp_path / "m.tflite"
    path.write_bytes(converter.convert())
    judge = Interpreter(str(path))
    judge.allocate_tensors()
    (port,), (result,) = judge.get_input_details(), judge.get_output_details()
    judge.set_tensor(port["index"], np.int8([[-128, 5, 127]]))
    judge.invoke()
    scale, zero_point = result["quantization"]

    printed = php(f"""$model = new Model('{path}');
        $y = current($model->run(['{port["name"]}' => [[-128, 5, 127]]]));
        show([$y->toArray(), $y->dequantize()->toArray(), current($model->outputs())['quantization']]);
        fails(fn () => $model->run(['{port["name"]}' => [[0.0, 1.0, 0.0]]]));""").splitlines()
    stored, real, quantization = json.loads(printed[0])
    np.testing.assert_allclose(stored, judge.get_tensor(result["index"]), atol=1)
    np.testing.assert_allclose(real, (np.array(stored) - zero_point) * scale, rtol=1e-6)
    assert (quantization["scales"], quantization["zero_points"]) == ([scale], [zero_point])
    assert "is of type float, which a tensor of int8 does not take" in printed[1]


def test_a_fed_tensor_is_not_copied():
    """Untouched zeros take no memory, and a copy of them would."""
    printed = php(
        """$graph = new Graph();
        describe($graph, 'Shape', 'shape', placeholder($graph, 'x'))->finish();
        show((new Session($graph))->run(['x' => new Tensor(1, [1 << 28])], ['shape'])[0]);
        echo file_get_contents('/proc/self/status');""",
        "-dmemory_limit=2G",
    )
    assert printed.startswith(f"[{1 << 28}]")
    assert int(re.search(r"VmHWM:\s*(\d+) kB", printed)[1]) < 1 << 17  # an eighth of the tensor


class Worker:
    """One process of PHP-FPM."""

    def __init__(self, folder):
        self.folder = folder
        self.socket = folder / "fpm.sock"

    def request(self, script, body=b"", **variables):
        environment = {"SCRIPT_FILENAME": str(script), "REQUEST_METHOD": "GET", **variables}
        command = [shutil.which("cgi-fcgi"), "-bind", "-connect", self.socket]
        return subprocess.run(command, input=body, env=environment, capture_output=True, check=True).stdout.decode()

    def run(self, code, **variables):
        (self.folder / "page.php").write_text(f"<?php {SUPPORT} {code}")
        return self.request(self.folder / "page.php", **variables).partition("\r\n\r\n")[2].strip()

    def status(self):
        return json.loads(self.run("show(Model::cacheStatus() + ['pid' => getmypid()]);"))

    def upload(self, script, content):
        head = b'--edge\r\nContent-Disposition: form-data; name="picture"; filename="a.png"\r\n\r\n'
        body = head + content + b"\r\n--edge--\r\n"
        kind = "multipart/form-data; boundary=edge"
        return self.request(script, body, REQUEST_METHOD="POST", CONTENT_TYPE=kind, CONTENT_LENGTH=str(len(body)))


@contextmanager
def fpm(folder, *settings):
    worker = Worker(folder)
    pool = f"[pool]\nlisten = {worker.socket}\npm = static\npm.max_children = 1\n"
    (folder / "fpm.conf").write_text(f"[global]\nerror_log = {folder}/fpm.log\n{pool}")
    name = "php-fpm" + ".".join(php_config("--version").split(".")[:2])
    program = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or "php-fpm"
    flags = ["-n", "--nodaemonize", "--allow-to-run-as-root", "-y", folder / "fpm.conf", f"-dextension={EXTENSION}"]
    with subprocess.Popen([program, *flags, *(f"-d{setting}" for setting in settings)]) as server:
        try:
            deadline = time.monotonic() + 60
            while not worker.socket.exists():
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            yield worker
        finally:
            server.terminate()
    assert "exited on signal" not in (folder / "fpm.log").read_text()


@pytest.fixture
def folder(tmp_path_factory):
    """With a short name, for the socket."""
    return tmp_path_factory.mktemp("fpm")


def test_a_worker_keeps_a_model_until_one_of_its_files_changes(folder):
    save_onnx(folder / "m.onnx", np.float32([2, 3]), external=True)
    settle()
    page = f"show((new Model('{folder}/m.onnx'))->run(['x' => [1, 10]])['y']);"
    with fpm(folder) as worker:
        assert [worker.run(page) for _ in range(3)] == ["[2.0,30.0]"] * 3
        assert (worker.status()["loads"], worker.status()["hits"]) == (1, 2)
        (folder / "weights.bin").write_bytes(np.float32([4, 5]).tobytes())
        settle()
        assert [worker.run(page) for _ in range(2)] == ["[4.0,50.0]"] * 2
        assert (worker.status()["loads"], worker.status()["models"]) == (2, 1)


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "exit;",
        "throw new Exception();",
        "$cycle = new stdClass(); $cycle->parts = [$cycle, $model];",
        # Short strings take more of PHP's heap than toArray() foresees, so PHP gives up in the middle of it.
        "ini_set('memory_limit', '10M'); echo Tensor::fromArray(array_fill(0, 1 << 18, 'ab'), 7)->toArray();",
    ],
    ids=["plain", "exit", "exception", "cycle", "out of memory"],
)
def test_neither_state_nor_memory_outlives_a_request(folder, ending):
    page = "$model = new Model(COUNTER, outputs: ['total']); $model->run(['x' => 1]);"
    page += f"show($model->run(['x' => 2])['total']); {ending}"
    with fpm(folder, "display_errors=0") as worker:
        assert worker.run(page) == "3.0"
        first = worker.status()
        assert [worker.run(page) for _ in range(3)] == ["3.0"] * 3
        assert worker.status() == {**first, "hits": 3}


def test_a_worker_stays_within_the_limit(folder):
    for name, megabytes in {"a": 2, "b": 2, "c": 2, "huge": 16}.items():
        save_onnx(folder / f"{name}.onnx", np.arange(megabytes << 18, dtype=np.float32))
    settle()
    with fpm(folder, "tensorflow.cache_limit=5M") as worker:
        worker.run(f"$models = array_map(fn ($name) => new Model(\"{folder}/$name.onnx\"), ['a', 'b', 'c']);")
        status = worker.status()
        assert status["loads"] == 3 and 1 <= status["models"] <= 2 and 2 << 20 <= status["bytes"] <= 5 << 20
        assert worker.run(f"show(array_keys((new Model('{folder}/huge.onnx'))->inputs()));") == '["x"]'
        assert worker.status() == {**status, "loads": 4}


@pytest.mark.parametrize("loaded_before", [False, True])
def test_open_basedir_covers_the_files_that_a_model_refers_to(folder, loaded_before):
    save_onnx(folder / "m.onnx", np.float32([2, 3]), external=True)
    settle()
    page = f"fails(fn () => new Model('{folder}/m.onnx'));"
    with fpm(folder) as worker:
        if loaded_before:
            assert worker.run(page) == "no exception"
        printed = worker.run(f"ini_set('open_basedir', '{folder}/m.onnx'); {page}")
        assert printed == f"TensorFlow\\Exception 7: {folder}/weights.bin: open_basedir does not allow this file"


def test_the_example_page_classifies_an_upload(folder):
    page = BINDING / "example/index.php"
    with fpm(folder) as worker:
        assert "<form" in worker.request(page)
        assert re.findall(r"<li>(\w+):", worker.upload(page, (ROOT / "demo/seven.png").read_bytes()))[0] == "seven"
        for content in [b"no picture", b"", b"x" * 3_000_000]:
            answer = worker.upload(page, content)
            assert "Status: 400" in answer and 'role="alert"' in answer and "<li>" not in answer


def test_phpize_builds_an_extension_that_needs_no_build_folder(tmp_path):
    """The steps that PIE takes, with what composer.json tells it."""
    package = json.loads((ROOT / "composer.json").read_text())
    settings = package["php-ext"]
    assert package["type"] == "php-ext"
    source = tmp_path / "source"
    for part in ["bindings", "include"]:
        shutil.copytree(ROOT / part, source / part)
    (option,) = settings["configure-options"]
    for step in [
        ["phpize"],
        ["./configure", f"--{option['name']}={ROOT}/build", "CXXFLAGS=-O0"],
        ["make", f"-j{os.cpu_count()}"],
        ["make", "install", f"INSTALL_ROOT={tmp_path}/root"],
    ]:
        output_of(*step, cwd=source / settings["build-path"])
    shutil.rmtree(source)
    (installed,) = (tmp_path / "root").rglob(f"{settings['extension-name']}.so")
    found = re.findall(r"lib(?:nnferry|tensorflow)\S* => (\S+)", output_of("ldd", installed))
    assert [Path(path).parent for path in found] == [installed.parent] * 2
    assert php("show(array_keys((new Model(DIGITS))->outputs()));", extension=installed) == '["probabilities"]\n'

    # Only the module for gRPC can tell that nobody listens on this port.
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        code = f"""$options = new TensorFlow\\SessionOptions();
            $options->setTarget('127.0.0.1:{deaf.getsockname()[1]}');
            $graph = new Graph();
            fails(fn () => (new Session($graph, $options))->run([], [literal($graph, 'c', 1)]));"""
        assert php(code, extension=installed).startswith("TensorFlow\\Exception 14:")

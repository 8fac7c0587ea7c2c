"""The PHP extension, and through it the C API, on files as people have them and on the files that a model names."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from confined_models import WAYS_OUT, WEIGHTS, cached_onnx, link, onnx_with, put, way_out
from PIL import Image
from scipy.io import wavfile
from test_php import php


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(shape, arguments):
    text = f'<ir_version: 8, opset_import: ["" : 17]> g (float[{shape}] x) => (float[{shape}] y) {{ y = Identity(x) }}'
    onnx.save(onnx.parser.parse_model(text), "Mon modèle.ONNX")
    return np.array(json.loads(php(f"show((new Model('Mon modèle.ONNX'))->readInputs({arguments})['x']);")))


def test_pictures_sounds_and_arrays():
    pixels = np.arange(35, dtype=np.uint16).reshape(5, 7) * 1001
    Image.fromarray(pixels).save("é 1.PNG")
    np.testing.assert_array_equal(read("5, 7, 1", "['é 1.PNG'], [0, 65535]")[..., 0], pixels)
    wavfile.write("x.wav", 48000, np.full((300, 2), [0.25, 0.75], np.float32))
    sound = read("n", "['x.wav'], sampleRate: 16000")
    assert len(sound) == 100 and abs(sound[50] - 0.5) < 1e-3
    np.savez_compressed("x.npz", x=pixels.astype(">f8", "F"))
    np.testing.assert_array_equal(read("1, 5, 7", "['x.npz']"), pixels[None])


def test_a_stand_in_is_named():
    put("m.tflite", b"version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in php("fails(fn () => new Model('m.tflite'));")


def test_a_failed_run_leaves_the_model_and_the_session_usable():
    text = '<ir_version: 8, opset_import: ["" : 17]> g (float[2] x, int64 i) => (float y) { y = Gather(x, i) }'
    onnx.save(onnx.parser.parse_model(text), "m.onnx")
    lines = php("""$model = new Model('m.onnx');
        $graph = new Graph();
        $graph->import(file_get_contents('m.onnx'));
        $session = new Session($graph);
        foreach ([fn ($feeds) => $model->run($feeds)['y'], fn ($feeds) => $session->run($feeds, ['y'])[0]] as $run) {
            fails(fn () => $run(['x' => [2, 3], 'i' => 2]));
            show($run(['x' => [2, 3], 'i' => 1]));
        }""").splitlines()
    assert lines[1::2] == ["3.0", "3.0"] and all(line.startswith("TensorFlow\\Exception") for line in lines[::2])


@pytest.mark.parametrize("kind", WAYS_OUT)
def test_external_data_outside_is_refused(kind):
    name, cause = way_out(kind, "inner", WEIGHTS.tobytes())
    assert cause in php(f"fails(fn () => new Model('{onnx_with(name)}'));")


@pytest.mark.parametrize("kind", ["link", "pipe"])
def test_a_session_stays_in_the_folder_of_its_saved_model(kind):
    name, cause = way_out(kind, "inner", b"")
    Path("inner", name).rename("inner/saved_model.pb")
    assert cause in php("fails(fn () => Session::fromSavedModel('inner'));")


def test_imported_bytes_have_no_folder():
    put("w", WEIGHTS.tobytes())
    model = onnx_with("w", path="model.onnx")
    printed = php(f"""$graph = new Graph();
        $graph->import(file_get_contents('{model}'));
        fails(fn () => (new Session($graph))->run(['x' => [0, 0]], ['y']));""")
    assert "loaded from a file" in printed


def test_a_graph_reads_and_writes_no_file():
    put("secret", b"secret")
    printed = php("""$graph = new Graph();
        $secret = literal($graph, 'secret', 'secret', TensorFlow\\DTYPE_STRING);
        $made = literal($graph, 'made', 'made', TensorFlow\\DTYPE_STRING);
        describe($graph, 'ReadFile', 'read', $secret)->finish();
        describe($graph, 'WriteFile', 'write', $made, $secret)->finish();
        fails(fn () => (new Session($graph))->run([], ['read']));
        fails(fn () => (new Session($graph))->run([], [], ['write']));""")
    assert "ReadFile" in printed and "WriteFile" in printed and not Path("made").exists()


def test_a_snapshot_in_a_hugging_face_cache():
    assert php(f"show((new Model('{cached_onnx()}'))->run(['x' => [10, 20]])['y']);") == "[12.0,23.0]\n"


def test_weights_behind_a_link_that_is_moved_are_read_again():
    put("inner/new", (2 * WEIGHTS).tobytes())
    link("inner/w", put("inner/old", WEIGHTS.tobytes()))
    printed = php(f"""$run = fn () => show((new Model('{onnx_with("w")}'))->run(['x' => [0, 0]])['y']);
        settle();
        $run();
        unlink('inner/w');
        symlink('new', 'inner/w');
        $run();""")
    assert printed == "[2.0,3.0]\n[4.0,6.0]\n"

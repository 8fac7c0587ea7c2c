"""Files as people have them, and the files that a model names. tests/command has the many kinds of each."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from confined_models import WAYS_OUT, WEIGHTS, cached_onnx, link, onnx_with, put, way_out
from PIL import Image
from python_models import DIGITS, onnx_bytes
from scipy.io import wavfile

import nnferry


def identity(shape):
    return nnferry.Model(onnx_bytes(f"(float[{shape}] x) => (float[{shape}] y) {{ y = Identity(x) }}"))


def test_pictures_sounds_and_arrays():
    pixels = np.arange(35, dtype=np.uint16).reshape(5, 7) * 1001
    Image.fromarray(pixels).save("é 1.PNG")
    np.testing.assert_array_equal(identity("5, 7, 1").read_inputs("é 1.PNG", range=(0, 65535))["x"][..., 0], pixels)
    wavfile.write("x.WAV", 48000, np.full((300, 2), [0.25, 0.75], np.float32))
    np.testing.assert_allclose(identity("n").read_inputs("x.WAV", sample_rate=16000)["x"][49:51], 0.5, atol=1e-3)
    array = pixels.astype(">f8", "F")
    np.savez_compressed("x.npz", x=array)
    model = identity("1, 5, 7")
    for fed in [array, model.read_inputs("x.npz")]:
        np.testing.assert_array_equal(nnferry.Session(model).run(fed)["y"], pixels[None].astype("f4"), strict=True)


def test_a_failed_run_leaves_the_session_usable():
    session = nnferry.Session(onnx_bytes("(float[2] x, int64 i) => (float y) { y = Gather(x, i) }"))
    for index, cause in [(2, "2"), (0.5, "would change")]:
        with pytest.raises(nnferry.Error, match=cause):
            session.run([WEIGHTS, np.array(index)])
        assert session.run([WEIGHTS, np.array(1)])["y"] == 3


def test_a_stand_in_is_named_in_a_file_and_in_bytes():
    page = put("m.onnx", b"<!DOCTYPE html>")
    for source in [page, page.read_bytes()]:
        with pytest.raises(nnferry.Error, match="web page"):
            nnferry.Model(source)


def test_a_page_in_capitals():
    nnferry.inspect(DIGITS, report="PAGE.HTML")
    assert "<html" in Path("PAGE.HTML").read_text()


@pytest.mark.parametrize("kind", WAYS_OUT)
def test_external_data_outside_is_refused(kind):
    name, cause = way_out(kind, "inner", WEIGHTS.tobytes())
    with pytest.raises(nnferry.Error, match=cause):
        nnferry.Model(onnx_with(name))


def test_bytes_have_no_folder():
    put("w", WEIGHTS.tobytes())
    with pytest.raises(nnferry.Unsupported, match="loaded from a file"):
        nnferry.Session(onnx_with("w", path="model.onnx").read_bytes()).run(WEIGHTS)


def linked_twice():
    for name in "ab":
        link(f"hub/{name}", put("hub/real", (WEIGHTS / 2).tobytes()))
    return onnx_with("a", "./b", path="hub/model.onnx")


@pytest.mark.parametrize("make", [cached_onnx, linked_twice])
def test_a_pickle_holds_files_that_were_links(make):
    session = nnferry.Session(make())
    shutil.rmtree("hub")
    assert pickle.loads(pickle.dumps(session)).run(np.float32([10, 20]))["y"].tolist() == [12, 23]

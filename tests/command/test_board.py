"""Checking a board against the source model: raw buffers, and comparing inputs and outputs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command_line import graph, nnferry, node, placeholder
from nbg_files import (
    AFFINE,
    BFP16,
    BOXES,
    FIXED_POINT,
    FP16,
    FP32,
    IMAGE,
    INT8,
    INT16,
    INT32,
    PUBLISHED,
    SCORES,
    UINT8,
    Port,
    nbg,
)
from PIL import Image

REALS = np.float32([-1e4, -1.3, -0.125, 0, 0.125, 0.375, 2.7, 1e4])


def model(*ports, name="model.nb", trailer=b""):
    Path(name).write_bytes(nbg(*ports) + trailer)
    return name


def quantized(dtype, scale, zero_point):
    stored = np.clip(np.rint(REALS / scale) + zero_point, np.iinfo(dtype).min, np.iinfo(dtype).max)
    return stored.astype(dtype), (stored - zero_point) * scale


def bfloat16():
    bits = REALS.view(np.uint32)
    upper = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return upper.astype(np.uint16), (upper << 16).view(np.float32)


@pytest.mark.parametrize(
    ("encoding", "stored", "reals"),
    [
        ({"format": UINT8, "kind": AFFINE, "scale": 0.25, "zero_point": 100}, *quantized(np.uint8, 0.25, 100)),
        ({"format": INT8, "kind": AFFINE, "scale": 0.25, "zero_point": -128}, *quantized(np.int8, 0.25, -128)),
        ({"format": INT8, "kind": FIXED_POINT, "position": -2, "zero_point": 9}, *quantized(np.int8, 4, 0)),
        ({"format": INT16, "kind": FIXED_POINT, "position": 9}, *quantized(np.int16, 2**-9, 0)),
        ({"format": FP16}, REALS.astype(np.float16), REALS.astype(np.float16)),
        ({"format": BFP16}, *bfloat16()),
        ({"format": FP32}, REALS, REALS),
    ],
)
def test_real_numbers_become_buffers_and_back(encoding, stored, reals):
    path = model([Port("x", (1, 2, 4), **encoding)], [Port("y", (1, 2, 4), **encoding)])
    np.save("x.npy", np.asfortranarray(REALS.reshape(2, 4).astype(np.float64)))
    nnferry("tensors", "encode", path, "x.npy", "-o", "new/folder")
    assert Path("new/folder/input_0.bin").read_bytes() == stored.tobytes()
    nnferry("tensors", "decode", path, "new/folder/input_0.bin", "-o", "y.npz")
    result = np.load("y.npz")["y"]
    assert (result.dtype, result.tolist()) == (np.float32, reals.reshape(1, 2, 4).tolist())


def test_integers_are_stored_values_and_source_names_serve_as_names():
    ports = [IMAGE, Port("input[1]", (3,), INT32)], [SCORES]
    path = model(*ports, trailer=b"tensorname:ids,0:scores,1:customer:input,1,0:output,0,1:")
    image = np.arange(60).reshape(IMAGE.shape)
    np.savez("in.npz", **{"ids": [1, 2, 3], "input[0]": image})
    nnferry("tensors", "encode", path, "in.npz", "-o", ".")
    assert np.fromfile("input_0.bin", np.int8).tolist() == list(range(60))
    assert np.fromfile("input_1.bin", np.int32).tolist() == [1, 2, 3]
    nnferry("tensors", "decode", path, "scores=input_1.bin", "-o", "out.npz")
    assert list(np.load("out.npz")) == [SCORES.name]


def test_a_picture_is_laid_out_and_scaled_only_as_told():
    pixels = np.random.default_rng(0).integers(0, 256, (5, 6, 3), np.uint8)
    Image.fromarray(pixels).save("picture.png")
    path = model([Port("x", (1, 3, 5, 6), INT8, FIXED_POINT, position=7)])
    assert "--range" in nnferry("tensors", "encode", path, "picture.png", "-o", ".", status=2)
    nnferry("tensors", "encode", path, "picture.png", "--range", "0,1", "-o", ".")
    expected = np.minimum(np.rint(pixels.transpose(2, 0, 1) / 255 * 128), 127)
    assert np.fromfile("input_0.bin", np.int8).tolist() == expected.ravel().tolist()


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros((1, 3, 4, 5)), "was given the shape 1x3x4x5"),
        (np.full(IMAGE.shape, np.nan), "has a NaN"),
        (np.full(IMAGE.shape, 200), "would change values"),
    ],
)
def test_an_array_that_does_not_fit_writes_nothing(array, words):
    np.save("x.npy", array)
    assert words in nnferry("tensors", "encode", model(), "x.npy", "-o", "out", status=2)
    assert not Path("out").exists()


def test_dumps_that_do_not_fit_are_refused():
    Path("boxes").write_bytes(bytes(48))
    Path("scores").write_bytes(bytes(12))

    def refusal(*files, output="out.npz"):
        return nnferry("tensors", "decode", model(), *files, "-o", output, status=2)

    assert "scores: it has 12 bytes" in refusal("scores", "boxes")
    assert "2 outputs, but 1 files" in refusal("boxes")
    assert 'nearest names are "uid_7_out_0"' in refusal("uid_7=boxes")
    assert "given twice" in refusal(*[f"{BOXES.name}=boxes"] * 2)
    assert "would replace" in refusal("boxes", "scores", output="scores")
    assert not Path("out.npz").exists()
    nnferry("tensors", "decode", model(), "scores", f"{BOXES.name}=boxes", "-o", "out.npz")


def test_a_shells_order_does_not_swap_outputs():
    path = model([IMAGE], [Port(f"y{i}", (1,)) for i in range(11)])
    files = [f"output_{i}.dat" for i in range(11)]
    for i, file in enumerate(files):
        Path(file).write_bytes(bytes([i]))
    assert "output_10.dat comes before" in nnferry("tensors", "decode", path, *sorted(files), "-o", "y.npz", status=2)
    nnferry("tensors", "decode", path, *files, "-o", "y.npz")
    assert [np.load("y.npz")[f"y{i}"].item() for i in range(11)] == list(range(11))


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        ([BOXES], "only one model has it"),
        ([BOXES, replace(SCORES, shape=(6, 1))], "shape 1x6 against 6x1"),
        ([BOXES, replace(SCORES, format=BFP16)], "type float16 against bfloat16"),
        ([replace(BOXES, position=8), SCORES], "against (scale 0.00390625, zero point 0)"),
        ([replace(BOXES, kind=AFFINE, scale=2**-9, zero_point=1), SCORES], "zero point 1"),
        ([replace(BOXES, kind=AFFINE, scale=2**-9 * 1.0001), SCORES], "quantisation"),
        ([replace(BOXES, kind=0), SCORES], "against none"),
    ],
)
def test_compare_names_each_difference(outputs, words):
    printed = nnferry("compare", model(), model([IMAGE], outputs, name="other.nb"), status=1)
    assert words in printed
    assert printed.count("DIFFER") == 1


def test_compare_allows_for_scales_passed_on_as_text():
    nnferry("compare", model(), model([replace(IMAGE, scale=0.2500001)], name="other.nb"))


def test_compare_cuts_the_source_alone_and_runs_nothing():
    source = graph(placeholder("x", [-1, 6]), node("y", "Neg", "x"), node("z", "Neg", "x"))
    compiled = model([Port("input[0]", (1, 6), FP32)], [Port("uid_1_out_0", (1, 6), FP32)])
    nnferry("compare", source, compiled, status=1)
    assert "agree; no results were compared" in nnferry("compare", source, compiled, "--outputs", "y")
    assert "nowhere" in nnferry("compare", source, compiled, "--outputs", "nowhere", status=2)
    np.save("x.npy", np.zeros((1, 6), np.float32))
    assert "cannot run off" in nnferry("compare", source, compiled, "x.npy", "--outputs", "y", status=3)


@pytest.mark.skipif(not PUBLISHED.is_dir(), reason="../shared/models/nbg is absent")
def test_a_published_nbg_agrees_with_its_source():
    source = PUBLISHED / "v1e_t15_blazeface_128x128_quant.tflite"
    assert nnferry("compare", source, source.with_suffix(".nb")).count("  agree\n") == 5
    nnferry("compare", source, PUBLISHED / "v16_t10000016_lenet.nb", status=1)

"""Arrays and pictures as NumPy and Pillow save them, seen through a model that returns its input."""

from pathlib import Path

import numpy as np
import pytest
from command_line import identity, nnferry, two_inputs
from PIL import Image, ImageOps

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 44, 3), np.uint8))


def result(model, *arguments, name="y"):
    nnferry("run", model, *arguments, "-o", "out.npz")
    return np.load("out.npz")[name]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "<f2", ">i8", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_every_kind_of_npy(version, dtype, order):
    array = np.arange(24).reshape(2, 3, 4)
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, array.astype(dtype, order), version)
    np.testing.assert_array_equal(result(identity([1, 2, 3, 4]), "x.npy"), array[None].astype("f4"), strict=True)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("shape", [(), (3,), (0, 2)])
@pytest.mark.parametrize(("dtype", "name"), [("f4", "DT_FLOAT"), ("i8", "DT_INT64"), ("?", "DT_BOOL")])
def test_npz_comes_back_as_it_went_in(save, shape, dtype, name):
    save("in.npz", x=np.ones(shape, dtype))
    np.testing.assert_array_equal(result(identity(None, name), "in.npz"), np.ones(shape, dtype), strict=True)


def test_files_find_their_inputs_by_name_then_by_order():
    np.save("ones.npy", [1.0, 1.0])
    np.save("lr=5.npy", [5.0, 7.0])
    np.savez("a.npz", **{"a:0": [1.0, 1.0]})
    np.savez("empty.npz")
    for files in (
        ["ones.npy", "lr=5.npy", "empty.npz"],
        ["b=lr=5.npy", "a=ones.npy"],
        ["lr=5.npy", "a=ones.npy"],
        ["lr=5.npy", "a.npz"],
    ):
        assert result(two_inputs(), *files, name="out").tolist() == [4, 6]
    assert "twice" in nnferry("run", two_inputs(), "a.npz", "a=ones.npy", status=2)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (2**40, "DT_INT32"),
        (0.5, "DT_INT32"),
        (np.nan, "DT_INT32"),
        (2.0**63, "DT_INT64"),
        (np.uint64(2**63), "DT_INT64"),
        (-1, "DT_UINT8"),
        (2, "DT_BOOL"),
        (2**24 + 1, "DT_FLOAT"),
        (1e39, "DT_FLOAT"),
        (2**63 - 1, "DT_DOUBLE"),
        (1e39j, "DT_COMPLEX64"),
        (np.float32(1e5), "DT_HALF"),
    ],
)
def test_a_cast_that_changes_values_is_refused(value, dtype):
    np.save("x.npy", [value])
    assert "would change" in nnferry("run", identity([1], dtype), "x.npy", status=2)


def test_complex_numbers_narrow_as_floats_do_and_lose_no_part():
    np.save("x.npy", [0.1 + 2j])
    wanted = np.complex64([0.1 + 2j])
    np.testing.assert_array_equal(result(identity([1], "DT_COMPLEX64"), "x.npy"), wanted, strict=True)
    assert "is float32, but the array is complex128" in nnferry("run", identity([1]), "x.npy", status=2)


def test_a_compressed_npz_of_arrays_as_they_come():
    array = np.arange(6).reshape(2, 3) / 10
    np.savez_compressed("in.npz", x=array.astype(">f8", "F"))
    np.testing.assert_array_equal(result(identity([-1, 2, 3]), "in.npz"), array[None].astype("f4"), strict=True)


@pytest.mark.parametrize("size", [(44, 30), (7, 5), (100, 61), (50, 9), (2, 2)])
def test_resizing_is_pillows_bilinear(size):
    NOISE.save("x.png")
    planes = [band.convert("F").resize(size, Image.Resampling.BILINEAR) for band in NOISE.split()]
    got = result(identity([1, size[1], size[0], 3]), "x.png", "--range", "-1,1")
    np.testing.assert_allclose(got[0], np.stack(planes, -1) / 127.5 - 1, atol=1e-5)


@pytest.mark.parametrize(
    "file", ["L.png", "LA.png", "RGBA.png", "P.png", "1.png", "RGB.bmp", "P.gif", "RGB.jpg", "L.jpg", "CMYK.jpg"]
)
def test_every_kind_of_picture_gives_its_rgb(file):
    NOISE.convert(Path(file).stem).save(file, subsampling=0)
    got = result(identity([-1, -1, -1, 3], "DT_UINT8"), file)[0].astype(int)
    np.testing.assert_allclose(got, Image.open(file).convert("RGB"), atol=3 if file.endswith("jpg") else 0)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    NOISE.save("x.jpg", exif=exif, subsampling=0)
    got = result(identity([1, -1, -1, 3], "DT_UINT8"), "x.jpg")[0].astype(int)
    np.testing.assert_allclose(got, ImageOps.exif_transpose(Image.open("x.jpg")), atol=3)


def test_scaling_as_for_pytorch():
    NOISE.save("x.png")
    got = result(identity([1, 3, 30, 44]), "x.png", "--range", "0,1", "--mean", ".5,.4,.3", "--std", ".2,.3,.4")
    want = (np.asarray(NOISE) / 255 - [0.5, 0.4, 0.3]) / [0.2, 0.3, 0.4]
    np.testing.assert_allclose(got[0], want.transpose(2, 0, 1), atol=1e-5)


def test_an_ambiguous_layout_is_asked_for():
    NOISE.crop((0, 0, 3, 3)).save("x.png")
    model = identity([1, 3, 3, 3], "DT_UINT8")
    assert "--layout" in nnferry("run", model, "x.png", status=2)
    last, first = (result(model, "x.png", "--layout", layout) for layout in ("nhwc", "nchw"))
    np.testing.assert_array_equal(last[0], np.asarray(NOISE)[:3, :3])
    np.testing.assert_array_equal(first, last.transpose(0, 3, 1, 2))


@pytest.mark.parametrize("file", ["x.png", "x.jpg", "x.bmp", "x.gif"])
def test_half_a_picture_is_refused(file):
    NOISE.save(file)
    whole = Path(file).read_bytes()
    Path(file).write_bytes(whole[: len(whole) // 2])
    assert "truncated" in nnferry("run", identity([1, 8, 8, 3], "DT_UINT8"), file, status=2)


def test_a_png_with_a_changed_byte_is_refused():
    NOISE.save("x.png", compress_level=0)
    damaged = bytearray(Path("x.png").read_bytes())
    damaged[100] ^= 1
    Path("x.png").write_bytes(damaged)
    assert "damaged" in nnferry("run", identity([1, 8, 8, 3], "DT_UINT8"), "x.png", status=2)


def test_grey_pictures_need_no_channel_axis():
    NOISE.convert("L").save("x.png")
    np.testing.assert_array_equal(result(identity([-1, 30, 44], "DT_UINT8"), "x.png")[0], NOISE.convert("L"))


@pytest.mark.parametrize("dtype", ["S", "<U", ">U"])
@pytest.mark.parametrize("order", "CF")
def test_strings(dtype, order):
    words = np.array([["", "naïve", "a\0b"], ["😀", "x", "two words"]])
    encoded = np.char.encode(words, "utf-8")
    np.save("x.npy", np.asarray(encoded if dtype == "S" else words.astype(f"{dtype}9"), order=order))
    np.testing.assert_array_equal(result(identity([2, 3], "DT_STRING"), "x.npy"), encoded, strict=True)

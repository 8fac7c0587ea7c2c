"""Files as editors, cameras and downloads leave them. See also test_input_files.py and test_sound_files.py."""

import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from command_line import DIGITS, LABELS, SEVEN, identity, nnferry
from PIL import Image, ImageOps

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 44, 4), np.uint8)
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"
PAGE = b"<html>\r\n<head><title>404 Not Found</title></head>\r\n</html>\r\n"
ENCODINGS = ["utf-8", "utf-8-sig"]


def classified(model=DIGITS, picture=SEVEN, labels=LABELS, **options):
    return nnferry("run", model, picture, "--range", "0,1", "--labels", labels, **options)


def pixels_of(file, channels=3):
    nnferry("run", identity([1, -1, -1, channels]), file, "--range", "0,255", "-o", "out.npz")
    return np.load("out.npz")["y"][0]


@pytest.mark.parametrize("subsampling", [0, 2])
def test_a_progressive_jpeg_that_is_turned(subsampling):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(PIXELS[..., :3]).save("x.jpg", progressive=True, exif=exif, subsampling=subsampling)
    np.testing.assert_allclose(pixels_of("x.jpg"), ImageOps.exif_transpose(Image.open("x.jpg")), atol=3)


def write_png_of_16_bits(values):
    """Pillow writes only grey ones."""
    height, width, channels = values.shape
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in values.astype(">u2"))),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return "x.png"


def stored_pixels_of(file, dtype, channels=3):
    nnferry("run", identity([1, -1, -1, channels], dtype), file, "-o", "out.npz")
    return np.load("out.npz")["y"][0]


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_png_of_16_bits_keeps_its_depth_where_the_input_can(channels):
    values = np.random.default_rng(0).integers(0, 1 << 16, (5, 7, channels))
    file, colours = write_png_of_16_bits(values), values[..., :3] if channels > 2 else values[..., [0, 0, 0]]
    np.testing.assert_allclose(pixels_of(file), colours / 257, rtol=1e-7)
    np.testing.assert_array_equal(stored_pixels_of(file, "DT_UINT16"), colours)
    for dtype in ["DT_UINT8", "DT_INT32"]:
        np.testing.assert_array_equal(stored_pixels_of(file, dtype), colours >> 8)
    if channels > 1:
        np.testing.assert_array_equal(colours >> 8, Image.open(file).convert("RGB"))


def test_a_png_of_16_bits_is_resized_at_its_depth():
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 300, (30, 44), np.uint16))
    picture.save("x.png")
    nnferry("run", identity([1, 9, 13, 1]), "x.png", "--range", "0,65535", "-o", "out.npz")
    wanted = picture.convert("F").resize((13, 9), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(np.load("out.npz")["y"][0, ..., 0], wanted, atol=1e-3)


def test_a_picture_of_8_bits_saved_in_16_gives_the_same():
    Image.fromarray(PIXELS).save("clean.png")
    deep = write_png_of_16_bits(PIXELS.astype(int) * 257)
    np.testing.assert_array_equal(pixels_of(deep, 4), pixels_of("clean.png", 4))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA"])
def test_colours_become_pillows_grey(mode):
    Image.fromarray(PIXELS).convert("RGB").convert(mode).save("x.png")
    colours = Image.open("x.png").convert("RGB")
    np.testing.assert_allclose(pixels_of("x.png", 1)[..., 0], colours.convert("F"), atol=1e-4)
    np.testing.assert_allclose(stored_pixels_of("x.png", "DT_UINT8", 1)[..., 0], colours.convert("F"), atol=0.5001)


def test_a_palette_with_transparency():
    Image.fromarray(PIXELS).quantize(16).save("x.png")
    np.testing.assert_allclose(pixels_of("x.png", 4), Image.open("x.png").convert("RGBA"), atol=1e-3)


@pytest.mark.parametrize("file", ["x.webp", "x.tiff"])
def test_another_kind_of_picture_gets_a_list_of_kinds(file):
    Image.fromarray(PIXELS).save(file)
    assert "PNG, JPEG" in classified(picture=file, status=2)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_labels_from_windows(encoding):
    names = ["background", *LABELS.read_text().replace("seven", "sëven").split()]
    Path("labels.txt").write_text("".join(f"{i} {name}\n" for i, name in enumerate(names)), encoding, newline="\r\n")
    assert classified(labels="labels.txt") == classified().replace("seven", "sëven")


def test_labels_that_a_tool_sorted_as_text():
    lines = [f"{i} {name}" for i, name in enumerate(LABELS.read_text().split())]
    Path("labels.txt").write_text("\n".join(sorted(lines, key=lambda line: line.split()[1])))
    assert classified(labels="labels.txt") == classified()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_text_graph_from_windows(encoding):
    nnferry("convert", DIGITS, "m.pbtxt")
    clean = classified("m.pbtxt")
    Path("m.pbtxt").write_text("# A comment\n" + Path("m.pbtxt").read_text(), encoding, newline="\r\n")
    assert classified("m.pbtxt") == clean


def test_utf_16_is_named():
    nnferry("convert", DIGITS, "m.pbtxt")
    Path("m.pbtxt").write_text(Path("m.pbtxt").read_text(), "utf-16")
    Path("labels.txt").write_text(LABELS.read_text(), "utf-16")
    assert "UTF-16" in classified("m.pbtxt", status=2)
    assert "UTF-16" in classified(labels="labels.txt", status=2)


@pytest.mark.parametrize("extension", ["TFLITE", "Onnx", "PB", "PBTXT"])
def test_capitals_spaces_and_accents(extension):
    folder = Path("Mes modèles (1)")
    folder.mkdir()
    picture, labels = shutil.copy(SEVEN, folder / "sept à 7.PNG"), shutil.copy(LABELS, folder / "étiquettes.TXT")
    model = folder / f"réseau final.{extension}"
    nnferry("convert", DIGITS, model, *(["--external-data"] if extension == "Onnx" else []))
    assert classified(model, picture, labels) == classified()
    nnferry("convert", DIGITS, f"plain.{extension.lower()}")
    assert extension == "Onnx" or model.read_bytes() == Path(f"plain.{extension.lower()}").read_bytes()


def test_capitals_in_the_names_of_samples_results_and_pages():
    Path("in").mkdir()
    shutil.copy(SEVEN, "in/SEVEN.PNG")
    nnferry("run", DIGITS, "in/SEVEN.PNG", "--range", "0,1", "-o", "OUT.NPZ")
    assert np.load("OUT.NPZ")["probabilities"].argmax() == 7
    nnferry("compare", DIGITS, "OUT.NPZ", "in/SEVEN.PNG", "--range", "0,1")
    nnferry("run", DIGITS, "in", "--range", "0,1", "-o", "OUT.JSONL")
    assert '"outputs"' in Path("OUT.JSONL").read_text()
    nnferry("convert", DIGITS, "Q.TFLITE", "--quantize", "int8", "--calibrate", "in", "--range", "0,1")
    nnferry("inspect", "Q.TFLITE", "--report", "PAGE.HTML")
    assert "<html" in Path("PAGE.HTML").read_text()


@pytest.mark.parametrize(
    ("model", "folder"), [("saved/", "."), ("saved/saved_model.pb", "."), ("saved_model.pb", "saved")]
)
def test_a_saved_model_by_its_folder_or_its_file(model, folder):
    nnferry("convert", DIGITS, "saved", "--to", "savedmodel")
    assert classified(model, cwd=folder) == classified()


@pytest.mark.parametrize(("content", "cause"), [(LFS, "git lfs pull"), (PAGE, "web page")], ids=["LFS", "HTML"])
@pytest.mark.parametrize("part", ["m.onnx", "m.onnx.data", "saved/saved_model.pb", "seven.png", "labels.txt"])
def test_a_stand_in_for_any_file_is_named(part, content, cause):
    nnferry("convert", DIGITS, "m.onnx", "--external-data")
    nnferry("convert", DIGITS, "saved", "--to", "savedmodel")
    for path in [SEVEN, LABELS]:
        shutil.copy(path, ".")
    Path(part).write_bytes(content)
    printed = classified("saved" if "saved" in part else "m.onnx", "seven.png", "labels.txt", status=2)
    assert cause in printed and Path(part).parts[0] in printed


@pytest.mark.parametrize(("content", "cause"), [(LFS, "git lfs pull"), (PAGE, "web page")], ids=["LFS", "HTML"])
@pytest.mark.parametrize("file", ["m.tflite", "m.pb", "m.pbtxt", "x.npy", "x.npz", "x.wav"])
def test_a_stand_in_is_named_whatever_its_extension(file, content, cause):
    Path(file).write_bytes(content)
    assert cause in (classified(file, status=2) if file.startswith("m") else classified(picture=file, status=2))

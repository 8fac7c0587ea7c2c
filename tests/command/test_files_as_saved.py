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


@pytest.mark.parametrize(("channels", "colour_type"), [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_a_png_of_16_bits_gives_its_high_bytes(channels, colour_type):
    values = np.random.default_rng(0).integers(0, 1 << 16, (5, 7, channels)).astype(">u2")
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 7, 5, 16, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in values)),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    colours = values[..., :3] if channels > 2 else values[..., [0, 0, 0]]
    np.testing.assert_allclose(pixels_of("x.png"), colours >> 8, atol=1e-3)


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

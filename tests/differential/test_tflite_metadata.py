"""Labels and normalisation from the entry TFLITE_METADATA."""

import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from harness import assert_close, convert, nnferry, run_litert
from PIL import Image
from tflite_models import Model

COLOUR = [200, 10, 90]
PIXELS = np.full([2, 2, 3], COLOUR, np.uint8)
MEAN, DEVIATION = [100.0, 0.5, 20.0], [50.0]
PUBLISHED = Path(__file__).parents[3] / "shared/models/tflite/mobilenet_v1_025_128_uint8.tflite"


def pack(builder, value):
    """A table is a dictionary by field number, in which an int is a byte."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [pack(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    offsets = {number: pack(builder, field) for number, field in value.items() if not isinstance(field, int)}
    builder.StartObject(8)
    for number, field in value.items():
        add = builder.PrependUOffsetTRelativeSlot if number in offsets else builder.PrependInt8Slot
        add(number, offsets.get(number, field), 0)
    return builder.EndObject()


def metadata(mean=MEAN, deviation=DEVIATION):
    picture = {0: "picture", 4: [{0: 3, 1: {}}, {0: 1, 1: {0: np.float32(mean), 1: np.float32(deviation)}}]}
    scores = {6: [{0: "notes.txt", 2: 1}, {0: "labels.txt", 2: 2}]}
    builder = flatbuffers.Builder()
    builder.Finish(pack(builder, {0: "model", 3: [{2: [picture], 3: [{}, scores]}]}), b"M001")
    return bytes(builder.Output())


def described_model(rng, content):
    """Its outputs are the negated picture, and its mean colour as three scores."""
    m = Model(rng)
    x = m.input([1, 2, 2, 3])
    m.graph.outputs = [m.op("NEG", [x]), m.op("MEAN", [x, m.ints([1, 2])], "Reducer")]
    m.file.metadata = [schema.MetadataT("TFLITE_METADATA", m.buffer(content))]
    path = m.write()
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "a\nb\nc\n")
        archive.writestr("labels.txt", "red\r\ngreen\r\nblue\r\n")
    Image.fromarray(PIXELS).save("picture.png")
    return path


def results(*arguments):
    nnferry("run", *arguments, "-o", "out.npz")
    return dict(np.load("out.npz"))


def test_a_picture_is_normalised_unless_an_option_scales_it(rng):
    path = described_model(rng, metadata())
    wanted = run_litert(path, {"t0": np.float32((PIXELS[None] - MEAN) / DEVIATION)})
    assert_close(results(path, "picture.png"), wanted)
    assert_close(results(convert(path), "picture.png"), wanted)
    assert_close(results(path, "picture.png", "--outputs", "t3"), {"t3": wanted["t3"]})
    assert_close(
        results(path, "picture.png", "--range", "0,1"), run_litert(path, {"t0": np.float32(PIXELS[None] / 255)})
    )
    np.save("array.npy", np.float32(PIXELS))
    assert results(path, "array.npy")["t3"].tolist() == [COLOUR]


def test_labels_name_the_scores_of_their_output(rng):
    path = described_model(rng, metadata())
    lines = [line.split() for line in nnferry("run", path, "picture.png").splitlines()]
    assert lines[:4] == [["t3:"], ["2.0000", "red"], ["1.4000", "blue"], ["0.1900", "green"]]
    assert lines[-1][:3] == ["t1", "float32", "1x2x2x3"]
    Path("mine.txt").write_text("rot\ngruen\nblau\n")
    assert "red" not in nnferry("run", path, "picture.png", "--labels", "mine.txt")


@pytest.mark.parametrize(
    "content",
    [metadata()[:40], b"M", metadata([1] * 4), metadata([]), metadata([np.nan]), metadata(deviation=[0])],
    ids=["cut short", "one byte", "four means", "no mean", "nan", "no deviation"],
)
def test_unusable_metadata_scales_nothing(rng, content):
    path = described_model(rng, content)
    assert "--range 0,1" in nnferry("run", path, "picture.png", status=2)
    assert results(path, "picture.png", "--range", "0,255")["t3"].tolist() == [COLOUR]


@pytest.mark.skipif(not PUBLISHED.exists(), reason="the published models are not in ../shared")
def test_the_labels_of_a_published_model():
    Image.fromarray(PIXELS).save("picture.png")
    Path("labels.txt").write_bytes(zipfile.ZipFile(PUBLISHED).read("imagenet_labels.txt"))
    assert nnferry("run", PUBLISHED, "picture.png") == nnferry(
        "run", PUBLISHED, "picture.png", "--labels", "labels.txt"
    )

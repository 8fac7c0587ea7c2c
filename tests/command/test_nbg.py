"""Inspecting Vivante's compiled networks."""

import json
import random
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from command_line import BINARY, nnferry
from nbg_files import AFFINE, BOXES, IMAGE, LAYOUTS, SCORES, nbg, patched, published, rknn


def saved(data):
    Path("model.nb").write_bytes(data)
    return "model.nb"


def report(data):
    return json.loads(nnferry("inspect", saved(data), "--json"))


def source_names(found):
    return [port.get("source_name") for port in found["inputs"] + found["outputs"]]


@pytest.mark.parametrize("version", LAYOUTS, ids=hex)
def test_every_layout(version):
    data = nbg(version=version)
    found = report(data)
    names = ["uid_7_out_0", "uid_8_out_0"] if version >= 4 else ["output[0]", "output[1]"]
    assert found["inputs"] == [
        {
            "name": "input[0]",
            "dtype": "int8",
            "shape": [1, 4, 5, 3],
            "quantization": {"scales": [0.25], "zero_points": [-128], "axis": 0},
            "bytes": 60,
        }
    ]
    boxes, scores = found["outputs"]
    assert [boxes["name"], scores["name"]] == names
    assert (boxes["quantization"]["scales"], boxes["fixed_point_position"], boxes["bytes"]) == ([2**-9], 9, 48)
    assert (scores["dtype"], scores["quantization"]) == ("float16", None)
    assert found["operators"] == {"Conv": 2, "Softmax": 1, "TensorTranspose": 1}
    assert (found["format"], found["network_name"], found["target"]) == ("nbg", "net", "0x88")
    assert (int(found["version"], 16), found["chip"]) == (0x10000 + version, "Amlogic A311D (Khadas VIM3)")
    vip_sram = 1024 if version >= 8 else None
    assert found["memory_bytes"] == {"network": len(data), "scratch_pool": 4096, "axi_sram": 512, "vip_sram": vip_sram}
    assert found["hardware_units"] == {
        "convolution_engine": {"operations": 2, "by_layer": {"Conv": 2}},
        "shader": {"operations": 2, "by_layer": {"Conv": 1, "Softmax": 1}},
        "tensor_processor": {"operations": 1, "by_layer": {"TensorTranspose": 1}},
    }
    assert found["layers"][2] == {"name": "Conv", "uid": 12 if version >= 8 else None, "operations": {"shader": 1}}


def test_facts_as_text_are_nested_cut_short_and_harmless():
    text = nnferry("inspect", saved(nbg(name="a\x1b[2J", layers=[("Conv", [2])] * 23)))
    assert "network_name: a\\x1b[2J\n" in text
    assert "hardware_units:\n  convolution_engine:\n    operations: 23\n    by_layer:\n      Conv: 23\n" in text
    assert "layers:\n  name  uid  operations\n  Conv   10  {convolution_engine 1}\n" in text
    assert "  and 3 more; --json has all\ncannot run: " in text
    assert "fixed_point_position 9, bytes 48" in text


def test_source_names_from_a_trailer():
    trailer = b"tensorname:logits:0,0:a,b,1:image,2:customer:input,0,2:output,1,0:output,0,1:"
    assert source_names(report(nbg() + trailer)) == ["image", "a,b", "logits:0"]
    assert source_names(report(nbg() + trailer[:-1])) == ["image", None, "logits:0"]
    assert source_names(report(nbg() + bytes(9))) == [None] * 3


@pytest.mark.parametrize("version", [1, 2])
def test_an_rknn_container_is_opened(version):
    ends = [("output", 1, 0), ("input", 0, 1)]
    description = {
        "version": "1.6.0",
        "mean_value": [127.5, 0],
        "nodes": [{"op": "VSI_NN_OP_NBG"}],
        "norm_tensor": [{"tensor_id": 0, "url": "scores"}, {"tensor_id": 1, "url": "image"}],
        "connection": [
            {"node_id": 0, "left": side, "left_tensor_id": i, "right_tensor": {"type": "norm_tensor", "tensor_id": k}}
            for side, i, k in ends
        ],
    }
    found = report(rknn(nbg(), description, version))
    assert source_names(found) == ["image", None, "scores"]
    assert found["rknn"] == {"version": "1.6.0", "mean_value": [127.5, 0]}


def test_names_that_repeat_are_told_apart():
    found = report(nbg(outputs=[BOXES, replace(SCORES, name=BOXES.name)]))
    assert [(port["name"], port["bytes"]) for port in found["outputs"]] == [
        ("uid_7_out_0", 48),
        ("uid_7_out_0#output[1]", 12),
    ]


@pytest.mark.parametrize("port", [replace(IMAGE, format=14), replace(IMAGE, kind=3)])
def test_an_unknown_encoding_is_shown_but_not_guessed(port):
    (found,) = report(nbg([port]))["inputs"]
    assert (found["element_format"], found["quantization_kind"]) == (port.format, port.kind)
    assert (found["dtype"], found["quantization"]) == ("unknown", None)
    assert "not known how" in nnferry("tensors", "encode", "model.nb", "-o", "out", status=3)
    assert "cannot be compared" in nnferry("compare", "model.nb", "model.nb", status=2)


@pytest.mark.parametrize("command", [["run"], ["bench"], ["convert", "out.onnx"], ["convert", "out.tflite"]])
def test_it_cannot_run_off_the_chip(command):
    assert "cannot run off that chip" in nnferry(command[0], saved(nbg()), *command[1:], status=3)
    assert [path.name for path in Path().iterdir()] == ["model.nb"]


@pytest.mark.parametrize("option", [["--shape", "input[0]=1x8x8x3"], ["--outputs", BOXES.name]])
def test_it_cannot_be_cut_or_reshaped(option):
    assert "cannot be cut or reshaped" in nnferry("inspect", saved(nbg()), *option, status=2)


BAD_FILES = {
    "cut short": (2, nbg()[:-1]),
    "more records than its tables hold": (2, patched(nbg(), 84, 2)),
    "too many axes": (2, nbg([replace(IMAGE, shape=(1,) * 5)], version=0x0A)),
    "input[0]: a scale is nan": (2, nbg([replace(IMAGE, kind=AFFINE, scale=float("nan"))])),
    "version 0x00020000 is not known": (3, patched(nbg(), 4, 0x20000)),
    "version 0x00010023 is not known": (3, nbg(version=0x23, port_bytes=124)),
    "RKNN container is cut short": (2, rknn(nbg(), {})[:-1]),
    "description at the end of the RKNN container is damaged": (2, rknn(nbg(), b'{"connection": [1]}')),
    "holds no NBG": (3, rknn(b"weights", {}, version=6)),
    "encrypted RKNN": (3, b"CYPTRKNN" + bytes(64)),
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_a_bad_file_is_named(words):
    status, data = BAD_FILES[words]
    assert words in nnferry("inspect", saved(data), status=status)


def test_random_damage_ends_in_a_result_or_a_message():
    rng, whole = random.Random(0), nbg() + b"tensorname:x,0:customer:input,0,0:"
    for _ in range(100):
        data = bytearray(whole)
        for _ in range(8):
            data[rng.randrange(len(data))] = rng.randrange(256)
        done = subprocess.run([BINARY, "inspect", saved(data), "--json"], capture_output=True, timeout=20)
        assert json.loads(done.stdout) if done.returncode == 0 else done.returncode in (2, 3) and done.stderr


@pytest.mark.parametrize(("path", "known"), published())
def test_published_files(path, known):
    found = json.loads(nnferry("inspect", path, "--json"))
    assert (found["network_name"], found["version"]) == (known["network_name"], known["version"])
    assert (found["target"], found["memory_bytes"]["scratch_pool"]) == (known["target_id"], known["pool_size"])
    assert found["operators"] == known["layer_histogram"]
    units = {"1": "shader", "2": "convolution_engine", "3": "tensor_processor", "6": "unit_6"}
    counts = {units[code]: count for code, count in known["operation_type_histogram"].items() if code in units}
    assert {unit: facts["operations"] for unit, facts in found["hardware_units"].items()} == counts
    assert sum(sum(layer["operations"].values()) for layer in found["layers"]) == sum(counts.values())
    for port, stored in zip(found["inputs"] + found["outputs"], known["inputs"] + known["outputs"], strict=True):
        assert (port["shape"], port["dtype"]) == (stored["dims"][::-1], stored["dtype"].lower().replace("fp", "float"))
        q = port["quantization"]
        by_kind = [None, (2.0 ** -stored["fixed_point_pos"], 0), (stored["scale"], stored["zero_point"])]
        assert (q and (*q["scales"], *q["zero_points"])) == by_kind[stored["quant_format"]]
        assert "trailer" not in known or f":{port['source_name']}," in known["trailer"]

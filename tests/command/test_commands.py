"""What each command does when all is well."""

import json
import resource
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from command_line import BINARY, DIGITS, LABELS, ROOT, SEVEN, graph, identity, nnferry, node, placeholder, two_inputs

PUBLISHED = ROOT.parent / "shared/models"
NAME_OF_SEVEN = LABELS.read_text().splitlines()[7]


def facts(*arguments):
    return json.loads(nnferry("inspect", *arguments, "--json"))


def ports(described, side):
    return [(port["name"], port["dtype"], port["shape"]) for port in described[side]]


def best_label(*arguments, **options):
    lines = nnferry("run", *arguments, **options).splitlines()
    assert len(lines) == 6
    return lines[1].split(maxsplit=1)[1]


def test_inspect():
    described = facts(DIGITS)
    assert described["format"] == "graphdef"
    assert ports(described, "inputs") == [("image", "float32", [None, 8, 8, 1])]
    assert ports(described, "outputs") == [("probabilities", "float32", [None, 10])]
    assert described["operators"]["Softmax"] == 1
    assert facts(DIGITS, "--shape", "image=5x8x8x1")["outputs"][0]["shape"] == [5, 10]
    assert "?x8x8x1" in nnferry("inspect", DIGITS)


def test_inspect_works_on_what_cannot_run():
    described = facts(graph(placeholder("x"), node("y", "Frobnicate", "x")))
    assert ports(described, "inputs") == [("x", "float32", None)]
    assert described["unsupported_operators"] == ["Frobnicate"]


def test_names_that_are_not_text():
    nnferry("convert", DIGITS, "d.tflite")
    Path("d.tflite").write_bytes(Path("d.tflite").read_bytes().replace(b"probabilities", b"probabiliti\xff\x1b"))
    assert facts("d.tflite")["outputs"][0]["name"] == "probabiliti\ufffd\x1b"
    assert "\x1b" not in nnferry("inspect", "d.tflite")


def test_cuts_keep_the_order_and_the_names_as_typed():
    described = facts(two_inputs(), "--inputs", "b,a:0", "--outputs", "out:0,scope/difference")
    assert [port["name"] for port in described["inputs"]] == ["b", "a:0"]
    assert [port["name"] for port in described["outputs"]] == ["out:0", "scope/difference"]


def test_a_cut_input_gets_its_type_from_the_graph():
    described = facts(two_inputs(), "--inputs", "scope/difference")
    assert ports(described, "inputs") == [("scope/difference", "float32", [2])]
    assert described["operators"] == {"Neg": 1}


def test_cuts_remove_unsupported_nodes_and_unneeded_inputs():
    inputs = placeholder("x", [2]), placeholder("labels", [2])
    model = graph(*inputs, node("a/b", "Neg", "x"), node("loss", "Frobnicate", "a/b", "labels"))
    np.save("x.npy", [1.0, 2.0])
    nnferry("run", "--outputs", "a/b:0", model, "x.npy", "-o", "out.npz")
    assert {name: array.tolist() for name, array in np.load("out.npz").items()} == {"a/b:0": [-1, -2]}


def test_run_prints_a_short_table():
    np.save("x.npy", np.arange(1000) / 4)
    assert nnferry("run", identity([1000]), "x.npy").endswith(" 1000   0 0.25 0.5 0.75 1 1.25 ...\n")


@pytest.mark.parametrize("name", [BINARY.name, "nnferry-static"])
def test_convert_then_classify(name):
    binary = BINARY.with_name(name)
    if not binary.exists():
        pytest.skip(f"{name} was not built")
    assert "\nverified on" in nnferry("convert", DIGITS, "d.tflite", "--threads", "2", binary=binary)
    assert best_label("d.tflite", SEVEN, "--range", "0,1", "--labels", LABELS, binary=binary) == NAME_OF_SEVEN


@pytest.mark.skipif(not PUBLISHED.exists(), reason="the published models are not beside the checkout")
def test_a_published_classifier_names_a_cat():
    model, images = PUBLISHED / "tflite/mobilenet_v1_075_192_uint8.tflite", PUBLISHED / "images"
    assert "cat" in best_label(model, images / "chelsea.png", "--labels", images / "imagenet_labels.txt")


def test_convert_keeps_the_interface_and_is_deterministic():
    nnferry("convert", DIGITS, "a.tflite", "--threads", "1")
    assert "not verified" in nnferry("convert", DIGITS, "b.bin", "--to", "tflite", "--no-verify")
    assert Path("a.tflite").read_bytes() == Path("b.bin").read_bytes()
    for side in ("inputs", "outputs"):
        assert facts("a.tflite")[side] == facts(DIGITS)[side]


def test_convert_may_replace_its_source():
    shutil.copy(DIGITS, "model.tflite")
    for _ in range(2):
        nnferry("convert", "model.tflite", "model.tflite")
    assert facts("model.tflite")["format"] == "tflite"
    assert nnferry("compare", DIGITS, "model.tflite").startswith("alike")


@pytest.mark.parametrize("command", [["convert", DIGITS, "out.tflite"], ["run", DIGITS, "in.npy", "-o", "out.tflite"]])
def test_a_failed_write_leaves_the_old_file(command):
    np.save("in.npy", np.zeros((9, 8, 8, 1)))
    Path("out.tflite").write_text("old")
    printed = nnferry(*command, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
    assert "cannot write out.tflite" in printed
    assert Path("out.tflite").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["in.npy", "out.tflite"]


def test_attachments_survive_only_an_uncut_conversion():
    nnferry("convert", two_inputs(), "a.tflite")
    with zipfile.ZipFile("a.tflite", "a") as archive:
        archive.writestr("labels.txt", "cat")
    assert "left out" not in nnferry("convert", "a.tflite", "b.tflite")
    assert zipfile.ZipFile("b.tflite").read("labels.txt") == b"cat"
    assert 'left out: attached file "labels.txt"' in nnferry("convert", "a.tflite", "c.tflite", "--inputs", "b,a")
    assert not zipfile.is_zipfile("c.tflite")


def test_results_that_are_all_nan_verify_nothing():
    model = graph(placeholder("x", [4]), node("a", "Exp", "x"), node("b", "Neg", "a"), node("y", "Sqrt", "b"))
    assert 'not verified: the output "y" is all NaN' in nnferry("convert", model, "out.tflite")
    assert "could not be compared" in nnferry("compare", model, "out.tflite", status=2)


def test_compare_is_status_1_for_different_results():
    relu, relu6 = (graph(placeholder("x", [1]), node("y", op, "x"), name=op) for op in ("Relu", "Relu6"))
    np.save("x.npy", [8.0])
    assert "error 2 " in nnferry("compare", relu, relu6, "x.npy", status=1)


def test_compare_pairs_inputs_by_name():
    nnferry("convert", two_inputs(), "swapped.tflite", "--inputs", "b,a")
    assert nnferry("compare", two_inputs(), "swapped.tflite").startswith("alike")


def test_bench():
    report = json.loads(nnferry("bench", DIGITS, "--runs", "5", "--json"))
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert report["first_result_ms"] > 0
    assert (report["runs"], report["input_shapes"]) == (5, ["1x8x8x1"])


def test_bench_times_new_shapes():
    model = identity([1, -1, 3])
    assert "new_shape_ms" not in json.loads(nnferry("bench", model, "--json"))
    assert json.loads(nnferry("bench", model, "--vary-axis", "1", "--json"))["new_shape_ms"] > 0
    assert "longer than 1" in nnferry("bench", model, "--vary-axis", "0", status=2)
    assert "1x64x2" in nnferry("bench", model, "--vary-axis", "2", status=2)


def test_profile():
    steps = json.loads(nnferry("bench", DIGITS, "--runs", "3", "--profile", "--json"))["steps"]
    assert steps[-1]["output"] == [1, 10]
    assert sum(step["operations"] for step in steps) > 0
    printed = nnferry("bench", DIGITS, "--runs", "3", "--profile")
    assert "GFLOP/s" in printed
    assert all(step["kernel"] in printed for step in steps)


def test_operators():
    listed = {(row["format"], row["name"]): row for row in json.loads(nnferry("operators", "--json"))}
    assert listed["tflite", "CONV_2D"]["written"]
    assert "strides" in listed["graphdef", "Conv2D"]["signature"]
    assert nnferry("operators").count("\n| `") == len(listed)

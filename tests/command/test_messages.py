"""Help, and the status and message for each mistake."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest
from command_line import DIGITS, LABELS, SEVEN, graph, nnferry, node, placeholder, two_inputs


@pytest.mark.parametrize("command", ["", "inspect", "run", "convert", "compare", "bench", "operators"])
def test_help_has_examples(command):
    assert f"Examples:\n  nnferry {command}" in nnferry(*command.split(), "--help")


def test_version():
    assert re.fullmatch(r"nnferry \d+\.\d+\.\d+\n", nnferry("--version"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Usage"),
        (["frobnicate"], "nnferry --help"),
        (["run"], "nnferry run --help"),
        (["run", DIGITS, "--frobnicate"], "--frobnicate"),
        (["run", DIGITS], 'nothing was given for the input "image"'),
        (["run", DIGITS, SEVEN], "--range 0,1"),
        (["run", DIGITS, SEVEN, "--range", "1"], "such as -1,1"),
        (["run", DIGITS, SEVEN, SEVEN, "--range", "0,1"], "too many"),
        (["run", DIGITS, f"imag={SEVEN}"], 'nearest names are "image"'),
        (["run", DIGITS, LABELS], "no .npy, .npz, WAV file or picture"),
        (["run", DIGITS, "absent.npy"], "absent.npy: No such file"),
        (["run", SEVEN, DIGITS], "name the model first"),
        (["bench", DIGITS, "--runs", "0"], "--runs"),
        (["bench", DIGITS, "--threads", "-1"], "--threads"),
        (["inspect", DIGITS, "--shape", "1x8x8x1"], "NAME=1x224x224x3"),
        (["inspect", DIGITS, "--shape", "image=1xx8"], "NAME=1x224x224x3"),
        (["inspect", DIGITS, "--shape", "probabilities=1x10"], "not an input"),
        (["inspect", DIGITS, "--outputs", "Probabilites"], 'nearest names are "probabilities"'),
        (["inspect", DIGITS, "--signature", "other"], "signature"),
        (["inspect", "absent.pb"], "absent.pb: No such file"),
        (["inspect", "."], "folder"),
        (["convert", DIGITS, "out.txt"], "--to"),
        (["convert", DIGITS, "absent/out.tflite"], "check that its folder exists"),
    ],
)
def test_bad_usage_is_status_2(arguments, message):
    assert message in nnferry(*arguments, status=2)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        (b"", 2, "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", 2, "git lfs pull"),
        (b"\n\n<!DOCTYPE html><html></html>", 2, "web page"),
        (gzip.compress(b"model", mtime=0), 2, "unpack"),
        (b"Dear reader,\n", 2, "not a model"),
        (DIGITS.read_bytes()[:-1000], 2, "truncated"),
        (b"\x08\x07\x12\x07pytorch", 2, "ONNX file is truncated"),
        (b"\x08\x01\x12\x02\x0a\x00", 2, "SavedModel"),
    ],
    ids=["empty", "lfs", "html", "gzip", "text", "truncated", "onnx", "savedmodel"],
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(content, status, message):
    Path("model.tflite").write_bytes(content)
    printed = nnferry("inspect", "model.tflite", status=status)
    assert message in printed
    assert "model.tflite" in printed


def test_sound_and_words_are_no_pictures():
    Path("sound.wav").write_bytes(b"RIFF\0\0\0\0WAVEfmt ")
    np.save("words.npy", np.array([b"word"]))
    assert "channel of samples" in nnferry("run", DIGITS, "sound.wav", status=2)
    assert "the array is string" in nnferry("run", DIGITS, "words.npy", status=2)


@pytest.mark.parametrize("command", [["run"], ["bench"], ["convert", "out.tflite"]])
@pytest.mark.parametrize("shape", [[1], None])
def test_unsupported_operators_are_listed_at_once(command, shape):
    model = graph(placeholder("x", shape), node("a", "Frobnicate", "x"), node("b", "Quux", "a"))
    printed = nnferry(command[0], model, *command[1:], status=3)
    assert all(name in printed for name in (model, "Frobnicate", "Quux"))
    assert [path.name for path in Path().iterdir()] == [model]


def test_a_wrong_shape_gets_the_remedy():
    np.save("x.npy", np.zeros((1, 9, 9, 1), np.float32))
    assert "--shape image=1x9x9x1" in nnferry("run", DIGITS, "x.npy", status=2)


def test_a_needed_placeholder_must_be_listed():
    assert "also depend on b" in nnferry("inspect", two_inputs(), "--inputs", "a", status=2)


def test_labels_of_another_model_are_refused():
    Path("labels.txt").write_text("cat\ndog\n")
    assert "2 labels" in nnferry("run", DIGITS, SEVEN, "--range", "0,1", "--labels", "labels.txt", status=2)


def test_results_never_replace_the_model():
    Path("model.pb").write_bytes(DIGITS.read_bytes())
    assert "would replace" in nnferry("run", "model.pb", SEVEN, "--range", "0,1", "-o", "./model.pb", status=2)
    assert Path("model.pb").read_bytes() == DIGITS.read_bytes()

"""The names `tflite_convert` and `toco`, with the flags of TensorFlow's converters."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from command_line import BINARY, DIGITS, graph, identity, nnferry, node, placeholder, two_inputs
from tensorflow.lite.python import tflite_convert

PROGRAMS = {"tflite_convert": "--graph_def_file", "toco": "--input_file"}
either = pytest.mark.parametrize("program", PROGRAMS)


def call(program, source, *flags, status=0):
    files = f"{PROGRAMS[program]}={source}", "--output_file", "out"
    return nnferry(*flags, *files, binary=BINARY.with_name(program), status=status)


def interface():
    facts = json.loads(nnferry("inspect", "out", "--json"))
    return [(tensor["name"], tensor["shape"]) for tensor in facts["inputs"] + facts["outputs"]]


def listed_flags(program):
    """The flags under each heading of the help, and whether they are switches."""
    sections = re.split(r"^(\S.*):\n", nnferry("--help", binary=BINARY.with_name(program)), flags=re.MULTILINE)
    return {
        heading: {flag: "BOOL" in kind for flag, kind in re.findall(r"^  (--\w+) (\S+)", body, re.MULTILINE)}
        for heading, body in zip(sections[1::2], sections[2::2], strict=True)
    }


@either
def test_it_writes_what_convert_writes(program):
    assert "verified" in call(program, DIGITS, "--inference_type=float", "--output_format", "tflite")
    nnferry("convert", DIGITS, "d.tflite")
    assert Path("out").read_bytes() == Path("d.tflite").read_bytes()


@either
def test_arrays_and_shapes(program):
    cut = "--input_arrays=b,a", "--output_arrays=scope/difference"
    call(program, two_inputs(), *cut, "--input_shapes", "-1,3:3")
    assert interface() == [("b", [None, 3]), ("a", [3]), ("scope/difference", [None, 3])]
    run = Interpreter("out").get_signature_runner()
    assert run(a=np.float32([5, 6, 7]), b=np.float32([[1, 1, 3]]))["scope/difference"].tolist() == [[4, 5, 4]]
    assert "1 shapes for 2" in call(program, two_inputs(), *cut, "--input_shapes=3", status=2)
    assert "-1 for a size" in call(program, two_inputs(), *cut, "--input_shapes=3:three", status=2)
    assert "--output_arrays" in call(program, two_inputs(), "--output_arrays=missing", status=2)


@pytest.mark.parametrize(("program", "shape"), [("tflite_convert", [2]), ("toco", [])])
def test_an_empty_shape(program, shape):
    call(program, two_inputs(), "--input_arrays=a,b", "--input_shapes=:2")
    assert interface()[0] == ("a", shape)
    call(program, identity([2]), "--input_arrays=x", "--input_shapes=")
    assert interface()[0] == ("x", shape)


def test_saved_models():
    vector = tf.TensorSpec([2], name="x")
    signatures = {
        "serving_default": tf.function(lambda x: {"y": x + 1}).get_concrete_function(vector),
        "triple": tf.function(lambda x: {"y": x * 3}).get_concrete_function(vector),
    }
    tf.saved_model.save(tf.Module(), "saved", signatures)

    def result(program, *flags, key=None):
        nnferry(*flags, "--output_file=out", binary=BINARY.with_name(program))
        return Interpreter("out").get_signature_runner(key)(x=np.float32([1, 2]))["y"].tolist()

    assert result("toco", "--savedmodel_directory=saved", "--savedmodel_tagset=serve", key="serving_default") == [2, 3]
    assert result("tflite_convert", "--saved_model_dir=saved", "--saved_model_signature_key=triple") == [3, 6]
    assert "one source" in call("tflite_convert", DIGITS, "--saved_model_dir=saved", status=2)
    assert "serve" in call("tflite_convert", DIGITS, "--saved_model_dir=saved", "--saved_model_tag_set=gpu", status=3)
    assert "no SavedModel" in call("tflite_convert", DIGITS, "--saved_model_signature_key=triple")


def test_singular_flags_of_toco():
    call("toco", identity([2]), "--input_array=x", "--input_shape=4", "--output_array=y", "--input_type=FLOAT")
    assert interface() == [("x", [4]), ("y", [4])]
    assert "give one" in call("toco", identity([2]), "--input_array=x", "--input_arrays=x", status=2)


def test_stated_formats_and_types_are_checked():
    nnferry("convert", identity([2], "DT_INT32"), "in.tflite")
    call("toco", "in.tflite", "--input_format=TFLITE", "--input_data_types=INT32")
    assert "not graphdef" in call("toco", "in.tflite", "--input_format=TENSORFLOW_GRAPHDEF", status=2)
    assert "not graphdef" in call("tflite_convert", "in.tflite", status=2)
    assert '"x" is int32' in call("toco", "in.tflite", "--input_data_types=FLOAT", status=3)
    assert "no type" in call("toco", "in.tflite", "--inference_type=REAL", status=2)
    assert "no such format" in call("toco", "in.tflite", "--output_format=ONNX", status=2)


@either
def test_quantising_is_refused_with_all_reasons(program):
    said = call(program, DIGITS, "--inference_type=INT16", "--dump_graphviz_video", status=3)
    assert "--inference_type=INT16: " in said
    assert "--dump_graphviz_video: " in said
    assert "8-bit" in call(program, identity([2], "DT_UINT8"), "--mean_values=128", status=3)
    assert not Path("out").exists()


@either
def test_compact_weights(program):
    def is_as_with(*flags):
        nnferry("convert", DIGITS, "d.tflite", *flags)
        return Path("out").read_bytes() == Path("d.tflite").read_bytes()

    call(program, DIGITS, "--post_training_quantize")
    assert is_as_with("--quantize=dynamic")
    assert "computes in floats" in call(program, DIGITS, "--quantize_weights", "--inference_type=QUANTIZED_UINT8")
    assert is_as_with("--quantize=dynamic")
    call(program, DIGITS, "--post_training_quantize", "--quantize_to_float16")
    assert is_as_with("--quantize=fp16")
    assert "only with --post_training_quantize" in call(program, DIGITS, "--quantize_to_float16")
    assert is_as_with()


def test_operator_sets():
    assert "SELECT_TF_OPS" in call("tflite_convert", DIGITS, "--target_ops=TFLITE_BUILTINS,SELECT_TF_OPS")
    assert "--target_ops" in call("tflite_convert", DIGITS, "--target_ops=TFLITE_BUILTINS_INT8", status=3)
    unknown = graph(placeholder("x", [2]), node("y", "Mystery", "x"))
    assert "Mystery" in call("tflite_convert", unknown, "--allow_custom_ops", "True", status=3)


@either
def test_no_flag_is_ignored_in_silence(program):
    flags, source = listed_flags(program), identity([2])
    assert len(flags["Flags with nothing to do"]) > 5
    assert len(flags["Flags that are refused"]) >= 2
    for flag, is_switch in flags["Flags with nothing to do"].items():
        assert f"nothing to do: {flag}: " in call(program, source, flag if is_switch else f"{flag}=")
    for flag, is_switch in flags["Flags that are refused"].items():
        assert f"{flag}: " in call(program, source, flag if is_switch else f"{flag}=1", status=3)
        if is_switch:
            assert f"nothing to do: {flag}: " in call(program, source, f"{flag}=False")
    assert "--wishful" in call(program, source, "--wishful", status=2)
    assert "maybe" in call(program, source, "--allow_custom_ops=maybe", status=2)
    assert "required" in nnferry(binary=BINARY.with_name(program), status=2)


@pytest.mark.parametrize("second_version", [False, True])
def test_every_flag_of_tensorflows_own_is_known(second_version):
    theirs = tflite_convert._get_parser(second_version)
    known = {flag for group in listed_flags("tflite_convert").values() for flag in group}
    assert set(re.findall(r"--\w+", theirs.format_usage())) - known == set()


@either
def test_drawings(program):
    folder = "--dump_graphviz" if program == "toco" else "--dump_graphviz_dir"
    call(program, two_inputs(), "--output_format=GRAPHVIZ_DOT", folder, "a/b")
    drawing = Path("out").read_text()
    assert re.findall(r'box, label="(\w+)', drawing) == ["SUB", "NEG"]
    assert re.findall(r"(\w+) -> (\w+)", drawing) == [
        ("input0", "op0"),
        ("input1", "op0"),
        ("op0", "op1"),
        ("op1", "output0"),
    ]
    assert Path("a/b/converted.dot").read_text() == drawing
    assert re.findall(r'box, label="(\w+)', Path("a/b/source.dot").read_text()) == ["Sub", "Neg"]


def test_a_name_in_a_drawing_stays_text():
    name = r"x\"]; evil [URL=\"&lt;\\N~\\"
    nnferry("convert", graph(placeholder(name, [2]), node("y", "Neg", name)), "in.tflite")
    Path("in.tflite").write_bytes(Path("in.tflite").read_bytes().replace(b"N~", b"N\n"))
    call("toco", "in.tflite", "--output_format=GRAPHVIZ_DOT")
    assert r'  input0 [label="x\"]; evil [URL=\"&amp;lt;\\N?\\"];' in Path("out").read_text().splitlines()


def test_a_drawing_does_not_replace_its_model():
    before = Path(graph(placeholder("x", [2]), node("y", "Neg", "x"), name="out")).read_text()
    call("toco", "out", "--output_format=GRAPHVIZ_DOT", status=2)
    assert Path("out").read_text() == before

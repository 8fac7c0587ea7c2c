"""A model reads no file outside its own folder, writes none and opens no connection."""

import os
import re
import stat
import zipfile
from pathlib import Path

import numpy as np
import pytest
from command_line import DIGITS, SEVEN, graph, nnferry, node, placeholder, traced
from confined_models import WAYS_OUT, WEIGHTS, cached_onnx, link, onnx_with, put, way_out
from onnx import load, save

each_way_out = pytest.mark.parametrize("kind", WAYS_OUT)


def result(model, x=(10, 20)):
    np.save("x.npy", x)
    nnferry("run", model, "x.npy", "-o", "y.npz")
    return next(iter(np.load("y.npz").values())).tolist()


def files():
    return set(Path().rglob("*"))


def operation(name, op, *inputs, **attributes):
    operands = "".join(f' input: "{operand}"' for operand in inputs)
    entries = "".join(f' attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items())
    return f'node {{ name: "{name}" op: "{op}"{operands}{entries} }}\n'


def text(name, value, shape=""):
    tensor = f'tensor {{ dtype: DT_STRING tensor_shape {{ {shape} }} string_val: "{value}" }}'
    return operation(name, "Const", dtype="type: DT_STRING", value=tensor)


def saved_model(nodes, more):
    ports = 'inputs { key: "x" value { name: "x:0" } } outputs { key: "y" value { name: "y:0" } }'
    content = f"""saved_model_schema_version: 1 meta_graphs {{ meta_info_def {{ tags: "serve" }}
        graph_def {{ {"".join(nodes)} }} signature_def {{ key: "serving_default" value {{ {ports} }} }} {more} }}"""
    return put("inner/saved_model.pbtxt", content.encode()).parent


def vocabulary_nodes(file):
    """y is the line of the file that holds x."""
    return [
        placeholder("x", [1], "DT_STRING"),
        text("file", file),
        operation("table", "HashTableV2", key_dtype="type: DT_STRING", value_dtype="type: DT_INT64"),
        operation("fill", "InitializeTableFromTextFileV2", "table", "file", key_index="i: -2", value_index="i: -1"),
        operation("none", "Const", dtype="type: DT_INT64", value="tensor { dtype: DT_INT64 int64_val: -1 }"),
        operation("y", "LookupTableFindV2", "table", "x", "none", Tin="type: DT_STRING", Tout="type: DT_INT64"),
    ]


def saved_vocabulary(*assets):
    more = 'collection_def { key: "saved_model_main_op" value { node_list { value: "fill" } } }'
    more += "".join(
        f'asset_file_def {{ tensor_info {{ name: "file{i or ""}:0" }} filename: "{name}" }}'
        for i, name in enumerate(assets)
    )
    others = [text(f"file{i}", "") for i in range(1, len(assets))]
    return saved_model(vocabulary_nodes("inner/assets/words") + others, more)


def test_external_data_may_lie_anywhere_within_the_folder():
    link("inner/linked", put("inner/below/w", WEIGHTS.tobytes()))
    model = onnx_with("below/w", "./below//w", "linked")
    assert result(model) == result(link("door", "inner") / model.name) == [16, 29]


@each_way_out
def test_external_data_outside_is_refused(kind):
    name, cause = way_out(kind, "inner", WEIGHTS.tobytes())
    printed = nnferry("inspect", onnx_with(name), status=2)
    assert cause in printed and name in printed


@pytest.mark.parametrize("name", ["../absent", "{}/absent"])
def test_a_refusal_does_not_tell_whether_the_file_exists(name, tmp_path):
    name = name.format(tmp_path)
    assert "outside the model's folder" in nnferry("inspect", onnx_with(name), status=2)


@pytest.mark.parametrize(("name", "cause"), [("", "damaged"), ("w\0.txt", "damaged"), (".", "a folder")])
def test_names_of_no_file(name, cause):
    put("inner/w", WEIGHTS.tobytes())
    assert cause in nnferry("inspect", onnx_with(name), status=2)


def test_a_device_in_the_folder_is_refused():
    model = onnx_with("w")
    try:
        os.mknod("inner/w", stat.S_IFCHR | 0o600, os.stat("/dev/zero").st_rdev)
    except PermissionError:
        pytest.skip("only root may make a device")
    assert "a pipe or a device" in nnferry("inspect", model, status=2)


def test_a_file_under_many_names_is_read_once():
    put("inner/w", WEIGHTS.tobytes())
    os.link("inner/w", "inner/hard")
    link("inner/again", "inner")
    done, calls = traced(["-e", "trace=openat"], "inspect", onnx_with("w", "hard", "again/w", "again/again/w"))
    assert done.returncode == 0 and sum(bool(re.search(r'/(w|hard)"', call)) for call in calls) == 1


@pytest.mark.parametrize("shared", [False, True])
def test_a_snapshot_in_a_hugging_face_cache_reads_its_blobs(shared):
    assert result(cached_onnx(shared)) == [12, 23]


@pytest.mark.parametrize("target", ["hub/models--other--model/blobs/e5", "hub/blobs/e5/e5f6", "token"])
def test_a_snapshot_reads_nothing_else(target):
    model = cached_onnx()
    model.with_suffix(".onnx_data").unlink()
    link(model.with_suffix(".onnx_data"), put(target, WEIGHTS.tobytes()))
    assert "outside the model's folder" in nnferry("inspect", model, status=2)


def test_a_link_in_place_of_the_blobs_opens_no_door():
    link("repository/blobs", put("secrets/secret", WEIGHTS.tobytes()).parent)
    link("repository/snapshots/f00d/w", "repository/blobs/secret")
    model = onnx_with("w", path="repository/snapshots/f00d/model.onnx")
    assert "outside the model's folder" in nnferry("inspect", model, status=2)


def test_an_asset_is_read():
    put("inner/assets/words", b"the\ncat\n")
    assert result(saved_vocabulary("words"), [b"cat"]) == [1]


@each_way_out
def test_an_asset_outside_is_refused(kind):
    name, cause = way_out(kind, "inner/assets", b"the\ncat\n")
    printed = nnferry("inspect", saved_vocabulary(name), status=2)
    # An absolute name is looked for below assets/.
    assert (cause if kind != "absolute" else "No such file") in printed and name in printed


def test_an_asset_under_many_names_meets_the_limit():
    put("inner/assets/words", b"the\ncat\n" + b"x" * 400_000)
    model, environment = saved_vocabulary("words", "./words", "././words"), os.environ | {"NNFERRY_LIMITS": "memory=1M"}
    assert "its assets are past the limit" in nnferry("inspect", model, status=2, env=environment)


def test_a_table_reads_no_file_that_is_no_listed_asset():
    put("inner/assets/words", b"the\ncat\n")
    np.save("x.npy", [b"cat"])
    for model in [saved_vocabulary(), graph(*vocabulary_nodes("inner/assets/words"))]:
        assert "only the assets" in nnferry("run", model, "x.npy", "--outputs", "y", status=3)


@pytest.mark.parametrize("kind", ["link", "pipe"])
def test_the_graph_of_a_folder_is_confined_too(kind):
    nnferry("convert", DIGITS, "saved", "--to", "savedmodel")
    name, cause = way_out(kind, "inner", Path("saved/saved_model.pb").read_bytes())
    Path("inner", name).rename("inner/saved_model.pb")
    assert cause in nnferry("inspect", "inner", status=2)


def test_what_the_caller_names_may_lie_anywhere():
    assert nnferry("run", link("a/model", DIGITS), link("b/picture", SEVEN), "--range", "0,1")


STRINGS = "list { type: DT_STRING }"
ON_FILES = {
    "ReadFile": operation("y", "ReadFile", "secret"),
    "MatchingFiles": operation("y", "MatchingFiles", "secret"),
    "RestoreV2": operation("y", "RestoreV2", "secret", "names", "names", dtypes=STRINGS),
    "ImmutableConst": operation(
        "y", "ImmutableConst", dtype="type: DT_FLOAT", shape="shape {}", memory_region_name='s: "secret"'
    ),
    "WriteFile": operation("y", "WriteFile", "made", "secret"),
    "SaveV2": operation("y", "SaveV2", "made", "names", "names", "secret", dtypes=STRINGS),
    "PrintV2": operation("y", "PrintV2", "secret", output_stream='s: "file://made"'),
}


@pytest.mark.parametrize("op", ON_FILES)
def test_tensorflows_operators_on_files_touch_none(op):
    put("secret", b"secret")
    np.save("x.npy", [1.0])
    names = text("secret", "secret"), text("made", "made"), text("names", "", "dim { size: 1 }")
    model = graph(placeholder("x", [1]), *names, ON_FILES[op], node("waits", "Identity", "x", "^y"))
    for output in ["waits"] if op in ("WriteFile", "SaveV2", "PrintV2") else ["y", "waits"]:
        done, calls = traced(["-e", "trace=%file"], "run", model, "x.npy", "--inputs", "x", "--outputs", output)
        assert done.returncode in ((3,) if output == "y" else (0, 3)), done.stderr
        assert done.returncode == 0 or op in done.stderr, done.stderr
        assert any(model in call for call in calls[1:])
        assert not [call for call in calls if re.search("secret|made", call)]


@pytest.mark.parametrize("name", ["../escaped", "below/escaped", "{}/escaped"])
def test_names_of_tensors_become_no_file_names(name, tmp_path):
    name = name.format(tmp_path)
    put("inner/w", WEIGHTS.tobytes())
    model = load(onnx_with("w"))
    model.graph.input[0].name = model.graph.node[0].input[0] = name + "_x"
    model.graph.output[0].name = model.graph.node[0].output[0] = name + "_y"
    model.graph.initializer[0].name = model.graph.node[0].input[1] = model.graph.name = name
    save(model, "inner/model.onnx")
    np.save("inner/x.npy", WEIGHTS)
    before = files()
    nnferry("run", "model.onnx", "x.npy", "-o", "y.npz", cwd="inner")
    nnferry("tensors", "encode", "model.onnx", "x.npy", "-o", "raw", cwd="inner")
    nnferry("convert", "model.onnx", "saved", "--to", "savedmodel", cwd="inner")
    made = ["y.npz", "raw", "raw/input_0.bin", "saved", "saved/saved_model.pb"]
    assert files() - before == {Path("inner", path) for path in made}
    assert np.load("inner/y.npz")[name + "_y"].tolist() == [4, 6]


def test_files_attached_to_a_tflite_model_are_never_unpacked(tmp_path):
    Path("inner").mkdir()
    nnferry("convert", DIGITS, "inner/m.tflite")
    names = ["../escaped", f"{tmp_path}/absolute", "plain"]
    with zipfile.ZipFile("inner/m.tflite", "a") as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), "content")
    before = files()
    nnferry("convert", "m.tflite", "again.tflite", cwd="inner")
    assert files() - before == {Path("inner/again.tflite")}
    assert zipfile.ZipFile("inner/again.tflite").namelist() == sorted(names)


OUTPUTS = {
    "inspect": (["inspect"], []),
    "run": (["run", "x.npy", "-o", "out/y.npz"], ["y.npz"]),
    "tflite": (["convert", "out/m.tflite"], ["m.tflite"]),
    "onnx": (["convert", "out/m.onnx", "--external-data"], ["m.onnx", "m.onnx.data"]),
    "savedmodel": (["convert", "out/m", "--to", "savedmodel"], ["m"]),
}


@pytest.mark.parametrize(("words", "made"), OUTPUTS.values(), ids=OUTPUTS)
def test_no_socket_is_made_and_only_the_output_is_written(words, made):
    remote = '{ device: "/job:worker/replica:0/task:1/device:CPU:0"'
    weights = "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 512 } } float_val: 1 float_val: 2 }"
    nodes = placeholder("x", [512]), operation("w", "Const", dtype="type: DT_FLOAT", value=weights)
    model = graph(*nodes, node("y", "Mul", "x", "w").replace("{", remote, 1))
    np.save("x.npy", np.ones(512))
    Path("out").mkdir()
    done, calls = traced(["-e", "trace=%file,%network,%process"], words[0], model, *words[1:])
    assert done.returncode == 0, done.stderr
    assert sorted(os.listdir("out")) == made

    harmless = "(new)?[fl]?stat(at|x|fs)?|f?access(at2?)?|readlink(at)?|getcwd|exit(_group)?"
    reading = r"open(at)?\((?!.*O_(WRONLY|RDWR|CREAT|TRUNC))"
    others = [call for call in calls[1:] if not re.match(rf"({harmless})\(|{reading}|clone3?\(.*CLONE_THREAD|<", call)]
    assert bool(others) == bool(made)
    # The output has no name at first, or lies in a hidden folder beside its place.
    own = rf"({re.escape(os.getcwd())}/)?out(/({'|'.join(made)}|\.nnferry-[\w-]+\.tmp(/.*)?))?|/proc/self/fd/\d+"
    for call in others:
        assert re.match(r"(open|mkdir|link|rename|unlink|rmdir)(at2?)?\(", call), call
        assert all(re.fullmatch(own, path) for path in re.findall(r'"(.*?)"', call)), call

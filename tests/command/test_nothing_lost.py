"""A full disk, a kill, or an output in the place of something that is read."""

import resource
import shutil
import signal
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
from command_line import BINARY, DIGITS, LABELS, SEVEN, nnferry, traced
from onnx import helper, numpy_helper

SIZE = 1 << 12
TARGETS = {
    "tflite": ["out.tflite"],
    "onnx": ["out.onnx"],
    "external": ["out.onnx", "--external-data"],
    "pb": ["out.pb"],
    "savedmodel": ["out", "--to", "savedmodel"],
}
# The system calls that change what is on the disk, by their names on any CPU.
CHANGES = "/^(write|fsync|mkdir|link|rename|flock|unlink|rmdir)(at|at2)?$"
each_target = pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)


def adder(first):
    """y = x + [first, first + 1, ...], with 16 KiB of weights."""
    weights = numpy_helper.from_array(np.arange(first, first + SIZE, dtype=np.float32), "w")
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [SIZE]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Add", ["x", "w"], ["y"])], "g", [x], [y], [weights])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), f"{first}.onnx")
    return f"{first}.onnx"


def first_of(model):
    """Which adder it is, and that it is whole."""
    np.save("zeros.npy", np.zeros(SIZE, np.float32))
    nnferry("run", model, "zeros.npy", "-o", "y.npz")
    y = np.load("y.npz")["y"]
    np.testing.assert_array_equal(y, y[0] + np.arange(SIZE))
    return y[0]


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@each_target
@pytest.mark.parametrize("replaces", [False, True])
def test_a_full_disk_changes_nothing(target, replaces):
    if replaces:
        nnferry("convert", adder(1), *target)
    source = adder(2)
    before = contents()
    for room in [0, SIZE, 4 * SIZE - 1]:
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
        printed = nnferry("convert", source, *target, status=2, preexec_fn=limit)
        assert f"cannot write {target[0]}" in printed and "has room" in printed
        assert contents() == before


def steps_of(*words):
    """Each call that changes the disk, as strace's `inject` names it. The folder is then put back as it was."""
    before = contents()
    done, calls = traced(["-e", f"trace={CHANGES}"], *words)
    assert done.returncode == 0, done.stderr
    after, names = contents(), [call.split("(")[0] for call in calls]
    restore(before)
    steps = [(name, names[: i + 1].count(name)) for i, name in enumerate(names) if not calls[i].startswith("write(1,")]
    assert len(steps) >= 3
    return before, after, steps


def restore(files):
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path, content in sorted(files.items()):
        path.mkdir() if content is False else path.write_bytes(content)


def visible(files):
    return {path: content for path, content in files.items() if not path.parts[0].startswith(".")}


each_way_of_writing = pytest.mark.parametrize("kind", ["tflite", "external", "savedmodel"])
each_place = pytest.mark.parametrize("place", ["new", "taken", "the source"])


def conversion(kind, place):
    target = TARGETS[kind]
    if place != "new":
        nnferry("convert", adder(1), *target)
    return "convert", *([target[0], "--outputs", "y"] if place == "the source" else [adder(2)]), *target


@each_way_of_writing
@each_place
def test_a_kill_at_any_step_leaves_the_old_model_or_the_new(kind, place):
    words = conversion(kind, place)
    before, after, steps = steps_of(*words)
    # Weights take their place just before their model does, under a name that was free.
    between = before | {path: content for path, content in after.items() if path.suffix == ".data"}
    seen = []
    for name, count in steps:
        done, _ = traced(["-e", f"trace={name}", "-e", f"inject={name}:signal=KILL:when={count}"], *words)
        assert done.returncode == -signal.SIGKILL, done.stderr
        seen.append(visible(contents()))
        assert seen[-1] in (before, between, after), (name, count)
        if seen[-1] != contents():
            nnferry(*words)
            assert contents() == visible(contents()), (name, count)
        restore(before)
    if kind == "external":
        assert 1 <= seen.count(between) <= 8
        restore(between)
        assert place == "new" or first_of("out.onnx") == 1
    restore(after)
    assert first_of(TARGETS[kind][0]) == (1 if place == "the source" else 2)


@each_way_of_writing
@each_place
def test_a_disk_that_fills_at_any_step_changes_nothing(kind, place):
    words = conversion(kind, place)
    before, _, steps = steps_of(*words)
    for name, count in steps:
        if name.startswith(("flock", "unlink", "rmdir")):
            continue
        done, _ = traced(["-e", f"trace={name}", "-e", f"inject={name}:error=ENOSPC:when={count}"], *words)
        assert done.returncode == 2 and "No space left" in done.stderr, (name, count, done.stderr)
        assert contents() == before, (name, count)


def test_a_file_system_that_cannot_rename_without_replacing():
    source = adder(2)
    done, calls = traced(["-e", "inject=renameat2:error=EINVAL:when=1"], "convert", source, *TARGETS["external"])
    assert done.returncode == 0 and any("INJECTED" in call for call in calls), done.stderr
    assert first_of("out.onnx") == 2


def test_a_file_system_that_has_no_files_without_a_name():
    folder = Path("share").resolve()
    folder.mkdir()
    for first in [1, 2]:
        options = ["-P", folder, "-e", "inject=openat:error=EOPNOTSUPP"]
        done, calls = traced(options, "convert", adder(first), folder / "out.tflite")
        assert done.returncode == 0 and any("O_TMPFILE" in call and "INJECTED" in call for call in calls), done.stderr
        assert list(folder.iterdir()) == [folder / "out.tflite"] and first_of("share/out.tflite") == first


@each_way_of_writing
def test_writers_at_once_leave_one_whole_model(kind):
    sources = [adder(first) for first in range(6)]
    commands = [[BINARY, "convert", source, *TARGETS[kind]] for source in sources]
    writers = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) for command in commands]
    errors = [writer.communicate(timeout=60)[1] for writer in writers]
    assert all(not error or b"convert again" in error for error in errors), errors
    assert not errors[int(first_of(TARGETS[kind][0]))] and contents() == visible(contents())


def test_external_data_is_not_parted_from_a_model_behind_a_link():
    Path("elsewhere").mkdir()
    nnferry("convert", adder(1), "elsewhere/real.onnx")
    Path("out.onnx").symlink_to("elsewhere/real.onnx")
    source, before = adder(2), contents()
    assert "link into another folder" in nnferry("convert", source, *TARGETS["external"], status=2)
    assert contents() == before


@each_target
def test_a_model_may_replace_itself(target):
    nnferry("convert", adder(1), *target)
    nnferry("convert", target[0], *target)
    assert first_of(target[0]) == 1


@pytest.mark.parametrize(
    "words",
    [
        ["convert", "m.onnx", "m.onnx.data", "--to", "onnx"],
        ["convert", "saved", "saved/saved_model.pb"],
        ["convert", "saved/saved_model.pb", "saved/saved_model.pb"],
        ["convert", "m.onnx", "in.npz", "in.npz", "--to", "tflite"],
        ["run", "m.onnx", "in.npz", "-o", "m.onnx.data"],
        ["run", "saved", "in.npz", "-o", "saved/saved_model.pb"],
        ["run", "m.onnx", "in.npz", "-o", "./in.npz"],
        ["run", "m.onnx", "image=seven.png", "--range", "0,1", "-o", "link"],
        ["run", "m.onnx", "in.npz", "--labels", "labels.txt", "-o", "labels.txt"],
    ],
    ids=" ".join,
)
def test_no_output_replaces_a_part_of_the_model_or_an_input(words):
    nnferry("convert", DIGITS, "m.onnx", "--external-data")
    nnferry("convert", DIGITS, "saved", "--to", "savedmodel")
    np.savez("in.npz", image=np.ones((1, 8, 8, 1)))
    for path in [SEVEN, LABELS]:
        shutil.copy(path, ".")
    Path("link").symlink_to("seven.png")
    before = contents()
    assert "would replace" in nnferry(*words, status=2)
    assert contents() == before

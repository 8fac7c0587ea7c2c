"""A full disk, a kill, or an output in the place of something that is read."""

import resource
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
from command_line import BINARY, DIGITS, LABELS, SEVEN, nnferry
from onnx import helper, numpy_helper

SIZE = 1 << 19
TARGETS = {
    "tflite": ["out.tflite"],
    "onnx": ["out.onnx"],
    "external": ["out.onnx", "--external-data"],
    "pb": ["out.pb"],
    "savedmodel": ["out", "--to", "savedmodel"],
}
each_target = pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)


def adder(first):
    """y = x + [first, first + 1, ...], with 2 MiB of weights."""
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
        assert "cannot write" in printed and "has room" in printed
        assert contents() == before


def bytes_written(process):
    return int(Path(f"/proc/{process.pid}/io").read_text().split()[3])


@each_target
def test_a_kill_leaves_the_old_model_or_the_new(target):
    nnferry("convert", adder(1), *target)
    source, seen = adder(2), []
    for goal, pause in [(1, 0), (4 * SIZE, 0), (4 * SIZE, 0.003), (4 * SIZE, 0.01), (4 * SIZE, 0.03)]:
        with subprocess.Popen([BINARY, "convert", source, *target], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and bytes_written(process) < goal:
                pass
            time.sleep(pause)
            process.kill()
        seen.append(first_of(target[0]))
    assert seen == sorted(seen) and set(seen) <= {1, 2}
    nnferry("convert", source, *target)
    assert first_of(target[0]) == 2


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

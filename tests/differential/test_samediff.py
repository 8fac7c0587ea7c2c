"""SameDiff files that are built here, judged by NumPy, and written ones, judged by TensorFlow and ONNX Runtime.

ND4J itself is the judge in tests/clients/nd4j."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness import assert_close, convert, freeze, inspect, nnferry, run_nnferry, run_onnxruntime, sample
from samediff_cases import CASES, written, written_layer
from samediff_files import PLACEHOLDER, TYPES, VARIABLE, File, array, fields

ADD, MATMUL = (21, -5176033361941572836), (21, -273014250715117663)


@pytest.mark.parametrize("case", [*CASES, "LSTM", "GRU"])
def test_through_fb_and_back_to_onnx(rng, case):
    path, samples = (written if case in CASES else written_layer)(case, rng)
    back = convert(path, target="back.onnx")
    for feeds, wanted in samples:
        assert_close(run_nnferry(path, feeds), wanted)
        assert_close(run_onnxruntime(back, feeds), wanted)


def test_what_nd4j_lacks_is_refused_by_name(rng):
    model = freeze(lambda x: tf.gather(x, [[0], [1]], batch_dims=1), [sample(rng, 2, 3)])
    assert "Gather: ND4J's has no batch axes" in nnferry("convert", model.write(), "model.fb", status=3)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_arrays(rng, order, byte_order):
    file, wanted = File(), {dtype: sample(rng, 2, 3, 4, dtype=dtype) for dtype in TYPES}
    for dtype, values in wanted.items():
        file.node(
            dtype, "identity", file.constant(f"{dtype}/stored", values, order=order, byte_order=byte_order), dtype=dtype
        )
    assert_close(run_nnferry(file.write(), {}), wanted, 0)


def test_numbers_count_for_more_than_names(rng):
    file, x, w = File(), sample(rng, 2, 3), sample(rng, 3, 3)
    file.node("product", "mmul", file.input("x", -1, 3), file.constant("w", w), code=MATMUL)
    file.node("custom", "relu", "product", more={8: np.float64([0.5])})
    file.node("legacy", "", "product", code=(10, 39), more={18: array(np.float32(-0.5))})
    file.node("sum", "tanh", "product", code=(6, 0), more={10: np.uint8([1, 1]), 11: np.int32([1])})
    wanted = {"custom": np.maximum(x @ w, 0.5), "legacy": np.maximum(x @ w, -0.5), "sum": (x @ w).sum(1, keepdims=True)}
    assert_close(run_nnferry(file.write(), {"x": x}), wanted)


def test_an_unknown_number_is_not_run_by_its_name():
    file = File()
    file.node("y", "add", file.input("x", 2), "x", code=(14, 3))
    np.savez("x.npz", x=np.float32([1, 2]))
    assert "add: its legacy form 14:3" in nnferry("run", file.write(), "x.npz", status=3)


def test_a_placeholder_with_an_array_stays_an_input():
    file = File()
    file.node("y", "add", file.constant("x", np.float32([1, 2]), PLACEHOLDER), "x", code=ADD)
    assert_close(run_nnferry(file.write(), {}), {"y": np.float32([2, 4])})
    fed, wanted = {"x": np.float32([3, 4, 5])}, {"y": np.float32([6, 8, 10])}
    assert_close(run_nnferry(file.write(), fed), wanted)
    assert_close(run_onnxruntime(convert(file.write(), target="model.onnx"), fed), wanted)


def test_constants_in_branches_wait_for_their_side():
    file = File()
    file.node("fork", "switch", file.input("p", dtype="bool"), "p", code=(119, 30), dtype="bool", outputs=2)
    for side, source, value in [("no", "fork", 1), ("yes", "fork:1", 2)]:
        file.node(side, "identity", source, dtype="bool")
        file.variables[file.constant(f"{side}/value", np.float32(value))][7] = [side]
    file.node("y", "merge", "yes/value", "no/value", code=(119, 60))
    for truth in False, True:
        assert_close(run_nnferry(file.write(), {"p": np.array(truth)}), {"y": np.array(1 + truth, np.float32)})


def test_an_assertion_fails_the_runs_that_wait_for_it():
    file = File()
    file.node("check", "Assert", file.input("p", dtype="bool"), dtype="bool")
    file.node("y", "identity", file.constant("c", np.float32(1)), more={19: ["check"]})
    assert run_nnferry(file.write(), {"p": np.array(True)}) == {"y": 1}
    np.savez("false.npz", p=np.array(False))
    assert '"check" does not hold' in nnferry("run", "model.fb", "false.npz", status=2)


def test_what_depends_on_the_order_of_nodes_is_refused():
    file = File()
    count = file.constant("count", np.float32(1), VARIABLE)
    file.node("y", "assign", count, file.node("next", "add", count, count))
    file.node("z", "merge", count, "next", code=(119, 60))
    assert 'overwrites "count"' in nnferry("run", file.write(), "--outputs", "y", status=3)
    assert "on no side of its branch" in nnferry("run", file.write(), "--outputs", "z", status=3)


def in_training(rng):
    file = File()
    file.constant("w", sample(rng, 3, 2), VARIABLE, order="F")
    file.node("h", "matmul", file.input("x", -1, 3), "w", code=MATMUL)
    file.node("y", "add", "h", file.constant("c", sample(rng, 2), byte_order="<"), code=ADD, more={19: ["h"]})
    file.node("loss", "an_operator_of_tomorrow", "y")
    for device, variable in enumerate(file.variables.values()):
        variable[5] = np.int32(device - 1)
    file.variables["c"][7] = ["h"]
    file.variables["h"] |= {8: ["y"], 9: ["c"]}
    file.more |= {6: ["y"], 7: '{"@class": "x"}', 8: [{0: "w", 1: ["M"], 2: [array(sample(rng, 3, 2))]}]}
    return file.write()


def by_name(path):
    graph = fields(Path(path).read_bytes())
    return graph | {1: {variable[1]: variable for variable in graph[1]}}


def test_from_fb_to_fb_all_is_kept(rng):
    source = in_training(rng)
    assert "an_operator_of_tomorrow" in nnferry("convert", source, "copy.fb")
    assert Path("copy.fb").read_bytes() == source.read_bytes()


def test_a_cut_file_keeps_all_fields_of_what_stays(rng):
    source = in_training(rng)
    wanted = by_name(source)
    assert {slot for variable in wanted[1].values() for slot in variable} == set(range(10))
    del wanted[1]["loss"]
    wanted[1]["x"][3] = [5, 3]
    assert by_name(convert(source, "--outputs", "y", "--shape", "x=5x3", target="cut.fb")) == wanted


def test_a_file_cut_at_a_tensor_has_a_placeholder_there(rng):
    file, h = File(), sample(rng, 2)
    file.node("y", "add", file.node("h", "add", file.input("x", 2), "x", code=ADD), "h", code=ADD)
    assert_close(run_nnferry(convert(file.write(), "--inputs", "h", target="cut.fb"), {"h": h}), {"y": 2 * h})


def test_other_targets_say_that_the_state_of_training_is_left_out(rng):
    assert "updater state" in nnferry("convert", in_training(rng), "model.onnx", "--outputs", "y")


def test_what_is_not_read_is_refused_by_name():
    Path("model.sdnb").write_bytes(b"SDNB" + bytes(60))
    with zipfile.ZipFile("model.sdz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("model.sdnb")
    for name in "model.sdnb", "model.sdz":
        assert f"SameDiff's {Path(name).suffix} container" in nnferry("inspect", name, status=3)
    file = File()
    file.constant("w", np.float32(1), VARIABLE)
    file.more.clear()
    assert "layout of 2018" in nnferry("inspect", file.write(), status=3)


def test_a_graph_without_nodes_is_called_a_failed_export():
    file = File()
    file.constant("x", np.ones(2, np.float32), PLACEHOLDER)
    assert inspect(file.write())["operators"] == {}
    assert "failed export" in nnferry("convert", "model.fb", "copy.fb", status=3)


def test_a_file_cut_short_is_called_so(rng):
    Path("half.fb").write_bytes(in_training(rng).read_bytes()[:400])
    assert "damaged or cut short" in nnferry("inspect", "half.fb", status=2)

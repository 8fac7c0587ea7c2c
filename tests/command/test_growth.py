"""Large graphs, on the small stack of a web server's thread. The sizes are such that work which grows with their square
would pass the command's timeout."""

import json
import resource
import sys
from pathlib import Path

import numpy as np
import pytest
from command_line import ROOT, nnferry, node

sys.path.append(str(ROOT))

from bench import growth_models as models  # noqa: E402


def on_small_stack(*arguments):
    return nnferry(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (512 << 10,) * 2))


def made(maker, size):
    return models.made(maker, size, Path("model.onnx"))


def result_of(model, x):
    np.save("x.npy", x)
    on_small_stack("run", model, "x.npy", "-o", "results.npz")
    (result,) = np.load("results.npz").values()
    return result


def test_a_graph_of_100000_nodes_goes_through_the_commands():
    model = made(models.layers, 100_000)
    assert sum(json.loads(on_small_stack("inspect", model, "--json"))["operators"].values()) == 100_000
    on_small_stack("convert", model, "model.tflite", "--no-verify")
    on_small_stack("compare", model, "model.tflite")
    on_small_stack("bench", model, "--runs=1")

    # The layers forget: only the last ones count.
    models.layers(draft := models.Draft(), 100_000)
    x = y = np.float32([[0.5, -1, 0.25, 1]])
    for stored in draft.graph.initializer[-100:]:
        y = (y + np.tanh(y @ np.frombuffer(stored.raw_data, np.float32).reshape(4, 4))) / 4 + x
    np.testing.assert_allclose(result_of("model.tflite", x), y, atol=1e-5)


def test_many_inputs_with_open_sizes():
    on_small_stack("convert", made(models.ports, 40_000), "copy.onnx", "--no-verify")
    assert len(json.loads(on_small_stack("bench", "copy.onnx", "--runs=100", "--json"))["input_shapes"]) == 40_000


def test_many_open_sizes_without_names_get_names_of_their_own():
    models.ports(draft := models.Draft(), 50_000)
    for port in draft.graph.input:
        port.type.tensor_type.shape.dim[0].Clear()
    on_small_stack("convert", draft.save(Path("model.onnx")), "copy.onnx", "--no-verify")
    inputs = models.onnx.load("copy.onnx").graph.input
    assert len({port.type.tensor_type.shape.dim[0].dim_param for port in inputs}) == 50_000


def test_a_loop_that_carries_many_values():
    x = np.float32([[1, 2, 3, 4]])
    np.testing.assert_array_equal(result_of(made(models.carried, 70_000), x), np.tile(3 * x, (70_000, 1)))


def test_concats_within_concats():
    np.testing.assert_array_equal(result_of(made(models.nested, 20_000), np.float32([[1]]))[:, 0], np.arange(1, 10_002))


def test_quantising_a_wide_concat():
    np.save("x.npy", np.float32([[1, -1, 0.5, 0.25]]))
    on_small_stack("convert", made(models.fan, 4000), "model.tflite", "--quantize=int8", "--calibrate=x.npy")


def test_a_stride_moves_up_a_long_chain():
    def maker(g, nodes):
        x = g.op("Conv", g.input((1, 1, 4, 4)), g.constant([[[[3]]]]))
        for _ in range(nodes):
            x = g.op("Neg", x)
        g.output(g.op("Conv", x, g.constant([[[[2]]]]), strides=[2, 2]))

    x = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    np.testing.assert_array_equal(result_of(made(maker, 10_001), x), -6 * x[..., ::2, ::2])


@pytest.mark.parametrize("pairs", [3, 5001])
def test_a_rounding_behind_a_long_chain_of_moves(pairs):
    def maker(g, _):
        grid = g.constant(0.5), g.constant(0, np.int8)
        x = g.op("DequantizeLinear", g.op("QuantizeLinear", g.input((2, 2)), *grid), *grid)
        x, swap, floor = (
            g.op("Concat", x, g.constant([[0.3, 0.8]]), axis=0),
            g.constant([1, 0], np.int64),
            g.constant(-9),
        )
        for _ in range(pairs):
            x = g.op("Max", g.op("Gather", x, swap, axis=1), floor)
        g.output(g.op("DequantizeLinear", g.op("QuantizeLinear", x, *grid), *grid))

    np.testing.assert_array_equal(result_of(made(maker, 0), np.float32([[1, 2], [3, 4]])), [[2, 1], [4, 3], [1, 0.5]])


def test_a_saved_model_that_initialises_many_variables():
    count, of_floats = 10_000, 'attr { key: "dtype" value { type: DT_FLOAT } }'
    nodes = []
    for i in range(count):
        value = f'attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT float_val: {i % 2} }} }} }}'
        nodes += [
            f'node {{ name: "v{i}" op: "VariableV2" {of_floats} attr {{ key: "shape" value {{ shape {{}} }} }} }}',
            f'node {{ name: "c{i}" op: "Const" {of_floats} {value} }}',
            node(f"set{i}", "Assign", f"v{i}", f"c{i}"),
            node(f"sum{i}", "AddV2", f"v{i}", f"sum{i - 1}" if i else "v0"),
        ]
    waits = " ".join(f'input: "^set{i}"' for i in range(count))
    Path("model").mkdir()
    Path("model/saved_model.pbtxt").write_text(f"""saved_model_schema_version: 1
        meta_graphs {{
          meta_info_def {{ tags: "serve" }}
          graph_def {{ {" ".join(nodes)} node {{ name: "start" op: "NoOp" {waits} }} }}
          collection_def {{ key: "saved_model_main_op" value {{ node_list {{ value: "start" }} }} }}
          signature_def {{
            key: "serving_default" value {{ outputs {{ key: "y" value {{ name: "sum{count - 1}:0" }} }} }}
          }}
        }}""")
    on_small_stack("run", "model", "-o", "results.npz")
    assert np.load("results.npz")["y"] == count / 2


@pytest.mark.parametrize(
    ("target", "name"), [("pb", "GraphDef"), ("savedmodel", "SavedModel"), ("fb", ".fb"), ("air", ".air")]
)
def test_weights_past_2_gib_are_refused_before_they_are_copied(target, name):
    """All its layers have the same bytes of one file, so only copies would take much memory."""
    model = models.onnx.load(models.heavy(4, Path("model.onnx")), load_external_data=False)
    draft = models.Draft()
    x = draft.input((1, models.HEAVY_WIDTH))
    for _ in range(700):
        draft.graph.initializer.append(model.graph.initializer[0])
        draft.graph.initializer[-1].name = weights = draft.name()
        x = draft.op("MatMul", x, weights)
    draft.output(x)
    refusal = nnferry(
        *["convert", draft.save(Path("model.onnx")), "large", "--to", target],
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30,) * 2),
    )
    assert name in refusal and "2 GiB" in refusal and not Path("large").exists()


def test_many_tensors_by_name():
    names = [f"t{i}" for i in range(41, 1, -1)]
    facts = json.loads(nnferry("inspect", made(models.chain, 50), "--json", "--outputs", ",".join(names)))
    assert [port["name"] for port in facts["outputs"]] == names
    assert facts["operators"] == {"Neg": 20, "Tanh": 20}


def test_large_tensors_among_many_small_gaps():
    def maker(g, count):
        x = g.input()
        pairs = [(g.op("Mul", x, g.constant(i + 2)), g.op("Sub", x, g.constant(i + 2))) for i in range(count)]
        highest = g.op("Max", *(freed for _, freed in pairs))
        wide = [g.op("Add", highest, g.constant(np.full((8 + i % 3 * 8, 1), i))) for i in range(count)]
        kept = g.op("Sum", *(kept for kept, _ in pairs))
        g.output(g.op("Concat", g.op("Neg", kept), *(g.op("ReduceMax", y, axes=[0]) for y in wide), axis=0))

    x = np.float32([[1, 2, 3, 4]])
    expected = np.concatenate([-x * np.arange(2, 502).sum(), x - 2 + np.arange(500)[:, None]])
    np.testing.assert_array_equal(result_of(made(maker, 500), x), expected)

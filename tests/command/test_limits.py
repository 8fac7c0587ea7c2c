"""Each limit refuses by name, and can be raised."""

import os

import numpy as np
import pytest
from command_line import DIGITS, SEVEN, graph, identity, nnferry, node, placeholder


def under(limits, *arguments, status=0):
    return nnferry(*arguments, status=status, env=os.environ | {"NNFERRY_LIMITS": limits})


def integers(name, values):
    listed = f"tensor_shape {{ dim {{ size: {len(values)} }} }} int_val: {values}"
    return (
        f'node {{ name: "{name}" op: "Const" attr {{ key: "dtype" value {{ type: DT_INT32 }} }}'
        f' attr {{ key: "value" value {{ tensor {{ dtype: DT_INT32 {listed} }} }} }} }}\n'
    )


def tiled(count):
    """The sum of so many copies of the input."""
    return graph(
        placeholder("x", [1]),
        integers("times", [count]),
        integers("axes", [0]),
        node("many", "Tile", "x", "times"),
        node("y", "Sum", "many", "axes"),
    )


def test_a_small_file_cannot_take_gigabytes():
    assert "8191 MiB at once, which is past the limit memory=512M" in nnferry("bench", tiled(2**31 - 1), status=2)


def test_memory_can_be_raised_and_grows_with_the_inputs():
    assert "limit memory=1M" in under("memory=1M", "bench", tiled(2**20), status=2)
    under("memory=5M", "bench", tiled(2**20), "--runs", 1)
    np.save("x.npy", np.zeros(2**20, np.float32))
    under("memory=1K", "bench", graph(placeholder("x", [2**20]), node("y", "Neg", "x")), "x.npy", "--runs", 1)


def test_rank():
    model = identity([1] * 20)
    assert "limit rank=16" in nnferry("bench", model, status=2)
    under("rank=20", "bench", model)


def test_nodes():
    assert "limit nodes=3" in under("nodes=3", "inspect", DIGITS, status=2)
    under("nodes=1K", "inspect", DIGITS)


def test_pixels():
    assert "limit pixels=10" in under("pixels=10", "run", DIGITS, SEVEN, "--range", "0,1", status=2)


def test_archives():
    np.savez_compressed("x.npz", x=np.zeros(2**16, np.float32))
    model = identity([2**16])
    assert "limit archive=64K" in under("archive=64K", "run", model, "x.npz", status=2)
    under("archive=1M", "run", model, "x.npz")


def test_folding_leaves_a_large_constant_an_operator():
    parts = integers("one", [7]), integers("times", [1000]), node("many", "Tile", "one", "times", dtype="DT_INT32")
    model = graph(placeholder("x", [1000], "DT_INT32"), *parts, node("y", "Add", "x", "many", dtype="DT_INT32"))
    assert "Tile" not in nnferry("bench", model, "--profile")
    assert "Tile" in under("folding=100", "bench", model, "--profile")


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ("ram=1G", "one of nodes, rank"),
        ("memory", "NAME=NUMBER"),
        ("memory=1.5G", "whole number"),
        ("rank=99", "to 31"),
    ],
)
def test_a_wrong_setting_is_named(limits, message):
    complaint = under(limits, "inspect", DIGITS, status=2)
    assert "NNFERRY_LIMITS" in complaint
    assert message in complaint


def test_memory_counts_all_results_together():
    copies = [node(f"y{i}", "Tile", "x", "times") for i in range(8)]
    model = graph(placeholder("x", [1]), integers("times", [2**18]), *copies)
    assert "limit memory=4M" in under("memory=4M", "bench", model, status=2)
    under("memory=20M", "bench", model, "--runs", 1)


def test_folding_cannot_double_a_constant_again_and_again():
    doubled = [
        node(f"c{i + 1}", "Pack", f"c{i}", f"c{i}", dtype="DT_INT32")[:-2] + 'attr { key: "N" value { i: 2 } } }\n'
        for i in range(15)
    ]
    model = graph(integers("c0", [7] * 1000), *doubled)
    assert "limit memory=1M" in under("memory=1M", "convert", model, "out.onnx", status=2)


def test_strings_count_as_memory():
    text = f'tensor {{ dtype: DT_STRING tensor_shape {{ dim {{ size: 1 }} }} string_val: "{"a" * 10000}" }}'
    constant = (
        'node { name: "text" op: "Const" attr { key: "dtype" value { type: DT_STRING } }'
        f' attr {{ key: "value" value {{ {text} }} }} }}\n'
    )
    model = graph(constant, integers("times", [2**20]), node("y", "Tile", "text", "times", dtype="DT_STRING"))
    assert "limit memory=512M" in nnferry("bench", model, status=2)


def test_work():
    square = placeholder("x", [1, 1]), integers("times", [4096, 4096]), node("many", "Tile", "x", "times")
    model = graph(*square, node("y", "MatMul", "many", "many"))
    assert "limit work=64G" in nnferry("bench", model, status=2)
    assert "limit work=100G" in under("work=100G", "bench", model, status=2)


def test_seeded_inputs_are_within_the_limit():
    assert "limit memory=512M" in nnferry("bench", identity([2**30]), status=2)


def test_only_inputs_that_are_given_raise_the_limit_by_much():
    parts = integers("times", [64]), node("y", "Tile", "x", "times")
    model = graph(placeholder("x", [2**16]), *parts)
    assert "limit memory=1M" in under("memory=1M", "bench", model, status=2)
    assert "limit memory=1M" in under("memory=1M", "convert", model, "out.tflite", "--quantize", "fp16", status=2)
    assert "not verified" in under("memory=1M", "convert", model, "out.tflite")
    np.save("x.npy", np.zeros(2**16, np.float32))
    under("memory=1M", "bench", model, "x.npy", "--runs", 1)


def test_the_second_model_of_a_comparison_gets_as_little():
    parts = integers("times", [64]), integers("axes", [0]), node("many", "Tile", "x", "times")
    greedy = graph(placeholder("x", [2**16]), *parts, node("y", "Sum", "many", "axes"), name="greedy.pbtxt")
    modest = graph(placeholder("x", [2**16]), integers("axes", [0]), node("y", "Sum", "x", "axes"))
    assert "limit memory=1M" in under("memory=1M", "compare", modest, greedy, status=2)


def test_the_search_of_a_comparison_is_one_job():
    def chain(last):
        steps = [node(f"x{i + 1}", "Sin", f"x{i}") for i in range(40)]
        return graph(placeholder("x0", [2**15]), *steps, node("y", last, "x40"), name=f"{last}.pbtxt")

    assert "limit memory=1M" in under("memory=1M", "compare", chain("Cos"), chain("Neg"), status=1)
    assert "limit memory" not in under("memory=64M", "compare", chain("Cos"), chain("Neg"), status=1)


def test_statistics_of_an_empty_tensor_with_a_long_axis():
    model = graph(placeholder("x", [0, 2**35]), node("y", "Neg", "x"))
    assert "limit memory=512M" in nnferry("convert", model, "out.tflite", "--quantize", "fp16", status=2)

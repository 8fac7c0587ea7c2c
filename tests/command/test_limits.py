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
    assert "8191 MiB at once, which is past the limit memory=1G" in nnferry("bench", tiled(2**31 - 1), status=2)


def test_memory_can_be_raised_and_grows_with_the_inputs():
    assert "limit memory=1M" in under("memory=1M", "bench", tiled(2**20), status=2)
    under("memory=5M", "bench", tiled(2**20), "--runs", 1)
    under("memory=1K", "bench", graph(placeholder("x", [2**20]), node("y", "Neg", "x")), "--runs", 1)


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

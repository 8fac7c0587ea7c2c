"""Calls the command as a user does, and writes small text graphs for it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("NNFERRY", ROOT / "build/bin/nnferry")).resolve()
DIGITS, SEVEN, LABELS = (ROOT / "demo" / name for name in ("digits.pb", "seven.png", "labels.txt"))


def nnferry(*arguments, status=0, binary=BINARY, **options):
    """What it printed: its errors if the status is 2 or 3."""
    command = [binary, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status >= 2 else done.stdout


def traced(options, *arguments):
    """Runs the command under strace, and gives the finished process and the lines of its system calls."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        command = ["strace", "-f", "-qq", "-e", "signal=none", "-o", log.name, *options, BINARY, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        return done, [line.split(maxsplit=1)[1] for line in log]


def placeholder(name, shape=None, dtype="DT_FLOAT"):
    sizes = "unknown_rank: true" if shape is None else " ".join(f"dim {{ size: {size} }}" for size in shape)
    return (
        f'node {{ name: "{name}" op: "Placeholder" attr {{ key: "dtype" value {{ type: {dtype} }} }}'
        f' attr {{ key: "shape" value {{ shape {{ {sizes} }} }} }} }}\n'
    )


def node(name, op, *inputs, dtype="DT_FLOAT"):
    operands = " ".join(f'input: "{operand}"' for operand in inputs)
    return f'node {{ name: "{name}" op: "{op}" {operands} attr {{ key: "T" value {{ type: {dtype} }} }} }}\n'


def graph(*nodes, name="model.pbtxt"):
    Path(name).write_text("".join(nodes))
    return name


def identity(shape, dtype="DT_FLOAT"):
    return graph(placeholder("x", shape, dtype), node("y", "Identity", "x", dtype=dtype))


def two_inputs():
    """out = -(a - b)"""
    inputs = placeholder("a", [2]), placeholder("b", [2])
    return graph(*inputs, node("scope/difference", "Sub", "a", "b"), node("out", "Neg", "scope/difference"))

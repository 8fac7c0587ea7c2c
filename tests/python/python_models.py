"""Small models, and programs in a Python of their own."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]
DIGITS, SEVEN = ROOT / "demo/digits.pb", ROOT / "demo/seven.png"
PACKAGE = ROOT / "build/python"


def python(program, *arguments, package=PACKAGE, interpreter=sys.executable):
    """What it printed."""
    environment = os.environ | {"PYTHONPATH": str(package)}
    command = [interpreter, "-c", program, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def onnx_model(text, **constants):
    """`text` is a graph in ONNX's text syntax, without its name."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 19]> model {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in constants.items())
    return model


def onnx_bytes(text, **constants):
    return onnx_model(text, **constants).SerializeToString()


def identity(onnx_type="float", shape="[a, b]"):
    return onnx_bytes(f"({onnx_type}{shape} x) => ({onnx_type}{shape} y) {{ y = Identity(x) }}")


WEIGHTS = np.random.default_rng(0).normal(size=(64, 32)).astype(np.float32)


def dense(weights=WEIGHTS):
    return onnx_model("(float[n, 64] x) => (float[n, 32] y) { y = MatMul(x, w) }", w=weights)


SUM_AND_DIFFERENCE = onnx_bytes(
    "(float[n, 2] a, float[n, 2] b) => (float[n, 2] sum, float[n, 2] difference)"
    "{ sum = Add(a, b) difference = Sub(a, b) }"
)

# Adds 1 to x, so many times.
COUNTER = onnx_bytes("""(int64 times, float x) => (float y) <bool yes = {1}, float one = {1}> {
  y = Loop(times, yes, x) <body = body (int64 i, bool go, float a) => (bool on, float b) {
    on = Identity(go) b = Add(a, one) }> }""")

# A variable starts at 0, and each run adds x to it.
_FLOAT = 'attr { key: "%s" value { type: DT_FLOAT } }'
_TYPED = _FLOAT % "dtype" + ' attr { key: "shape" value { shape {} } }'
RUNNING_SUM = f"""
node {{ name: "x" op: "Placeholder" {_TYPED} }}
node {{ name: "total" op: "VariableV2" {_TYPED} }}
node {{ name: "zero" op: "Const" {_FLOAT % "dtype"}
  attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT tensor_shape {{}} float_val: 0 }} }} }} }}
node {{ name: "total/Assign" op: "Assign" input: "total" input: "zero" {_FLOAT % "T"} }}
node {{ name: "y" op: "AssignAdd" input: "total" input: "x" {_FLOAT % "T"} }}
""".encode()

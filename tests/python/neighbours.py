"""usage: neighbours.py CHECKOUT LIBRARY...

Loads the libraries in that order, and has each one work, all of them again after each further one. Most of that work
parses protobuf messages, since that is where copies of one library meet.
"""

import ctypes
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np

ROOT = Path(sys.argv[1])
DIGITS = ROOT / "demo/digits.pb"
IMAGE = np.zeros((1, 8, 8, 1), np.float32)
if not Path("digits.onnx").exists():
    for name in ("digits.onnx", "digits.tflite"):
        assert (
            os.spawnl(
                os.P_WAIT,
                sys.executable,
                sys.executable,
                "-c",
                f"import nnferry; nnferry.convert({str(DIGITS)!r}, {name!r})",
            )
            == 0
        )


def use_nnferry():
    import nnferry

    for name in ("again.onnx", "again.pbtxt"):
        nnferry.convert(DIGITS, name)
        assert nnferry.Session(name).run(IMAGE)["probabilities"].shape == (1, 10)
    try:
        nnferry.Model(b"no model")
    except nnferry.Error:
        return
    raise AssertionError


def use_c_api(mode=ctypes.RTLD_LOCAL):
    library = ctypes.CDLL(str(ROOT / "build/lib/libtensorflow.so.2"), mode)

    def call(name, *arguments):
        getattr(library, name).restype = ctypes.c_void_p
        return ctypes.c_void_p(getattr(library, name)(*arguments))

    content = DIGITS.read_bytes()
    graph, buffer = call("TF_NewGraph"), call("TF_NewBufferFromString", content, ctypes.c_size_t(len(content)))
    call("TF_GraphImportGraphDef", graph, buffer, call("TF_NewImportGraphDefOptions"), call("TF_NewStatus"))
    assert call("TF_GraphOperationByName", graph, b"probabilities")
    assert b"nnferry" in ctypes.string_at(call("TF_Version"))


def use_onnx():
    import onnx

    onnx.checker.check_model("digits.onnx", full_check=True)


def use_onnxruntime():
    import onnxruntime

    assert onnxruntime.InferenceSession("digits.onnx").run(None, {"image": IMAGE})[0].shape == (1, 10)


def use_litert():
    from ai_edge_litert.interpreter import Interpreter

    assert Interpreter("digits.tflite").get_signature_runner()(image=IMAGE)["probabilities"].shape == (1, 10)


def use_tensorflow():
    import tensorflow as tf

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(DIGITS.read_bytes()), name="")
        assert session.run("probabilities:0", {"image:0": IMAGE}).shape == (1, 10)


def use_torch():
    import torch

    assert torch.nn.Linear(2, 3)(torch.ones(2)).shape == (3,)
    if "nnferry" in sys.modules:
        session, image = sys.modules["nnferry"].Session(DIGITS), torch.rand(1, 1, 8, 8).permute(0, 3, 2, 1)
        np.testing.assert_equal(session.run(image), session.run(image.contiguous().numpy()))


use_c_api_global = partial(use_c_api, ctypes.RTLD_GLOBAL)
use_c_api_deep = partial(use_c_api, os.RTLD_DEEPBIND)

for count, newest in enumerate(sys.argv[2:], 1):
    for name in reversed(sys.argv[2 : 2 + count]):
        globals()[f"use_{name}"]()
    print(newest)

"""Random graphs, converted from each format to each, with the real runtimes as judges at both ends.

NNFERRY_GRAPHS sets how many seeds are tried for each format.
"""

import os
from pathlib import Path

import onnx
import pytest
import tensorflow as tf
from harness import assert_close, convert, run_litert, run_nnferry, run_onnxruntime, run_tensorflow
from random_graphs import write_onnx, write_tensorflow
from tensorflow.lite.python.convert_phase import ConverterError

FORMATS = (".pb", ".tflite", ".onnx")


def run_in_own_runtime(path, feeds, outputs=("y0", "y1", "y2", "y3")):
    if path.suffix == ".pb":
        return run_tensorflow(tf.compat.v1.GraphDef.FromString(path.read_bytes()), feeds, outputs)
    return run_litert(path, feeds) if path.suffix == ".tflite" else run_onnxruntime(path, feeds)


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("seed", range(int(os.environ.get("NNFERRY_GRAPHS", "30"))))
def test_every_direction(source, seed):
    path = Path("source" + source)
    try:
        made = (write_onnx if source == ".onnx" else write_tensorflow)(seed, path)
    except ConverterError:
        pytest.skip("TensorFlow's converter fails on this graph")
    converted = [convert(path, target="converted" + target) for target in FORMATS]
    onnx.checker.check_model("converted.onnx", full_check=True)
    for feeds in made.feeds(1), made.feeds(4):
        wanted = run_in_own_runtime(path, feeds)
        for got in run_nnferry(path, feeds), *(run_in_own_runtime(written, feeds, wanted) for written in converted):
            # A placeholder that nothing reads is an output too.
            assert_close({name: got[name] for name in wanted}, wanted, 1e-4)

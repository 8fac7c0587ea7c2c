"""The harness for models with strings, which each runtime wants in arrays of another kind."""

import numpy as np
import onnx
import tensorflow as tf
from harness import (
    assert_close,
    convert,
    freeze,
    named,
    nnferry,
    run_litert,
    run_nnferry,
    run_onnxruntime,
    run_tensorflow,
)

ALL = ("pb", "onnx", "tflite")


def words(*texts):
    return np.array([text.encode() for text in texts], np.bytes_)


def comparable(results):
    def as_bytes(array):
        flat = [text.encode() if isinstance(text, str) else text for text in array.ravel().tolist()]
        return np.array(flat, object).reshape(array.shape)

    return {name: as_bytes(value) if value.dtype.kind in "OSU" else value for name, value in results.items()}


def assert_same(got, wanted):
    assert_close(comparable(got), comparable(wanted))


def run_written(path, feeds, outputs):
    if path.suffix == ".pb":
        return run_tensorflow(tf.compat.v1.GraphDef.FromString(path.read_bytes()), feeds, outputs)
    if path.suffix == ".tflite":
        return run_litert(path, feeds)
    onnx.checker.check_model(path, full_check=True)
    texts = {name: np.char.decode(value).astype(object) for name, value in feeds.items() if value.dtype.kind == "S"}
    return run_onnxruntime(path, feeds | texts)


def check_file(path, samples, targets=ALL):
    """nnferry, and each target's runtime with the converted file, must give the results that `samples` pair with
    feeds. The other targets must be refused."""
    for feeds, wanted in samples:
        assert_same(run_nnferry(path, feeds), wanted)
    for target in ALL:
        if target not in targets:
            nnferry("convert", path, f"converted.{target}", status=3)
            continue
        written = convert(path, target=f"converted.{target}")
        for feeds, wanted in samples:
            assert_same(run_written(written, feeds, wanted), wanted)


def check_text(build, *inputs, also=(), targets=ALL):
    """As `check`, with all sizes of the inputs open."""
    model = freeze(build, inputs, [[None] * np.ndim(value) for value in inputs])
    check_file(model.write(), [(feeds, model.run(feeds)) for feeds in map(named, [inputs, *also])], targets)

"""Quantises models with the command, and measures the results in LiteRT and ONNX Runtime."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import BuiltinOperator, ModelT, TensorType
from harness import freeze, inspect, named, nnferry, run_litert_repeatedly, run_onnxruntime, sample

OPERATORS = {code: name for name, code in vars(BuiltinOperator).items() if isinstance(code, int)}
PRODUCTS = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 0, "TRANSPOSE_CONV": 0}
KEEP_THE_SCALE = {
    *("AVERAGE_POOL_2D", "MAX_POOL_2D", "CONCATENATION", "RESHAPE", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
    *("PAD", "PADV2", "MIRROR_PAD", "GATHER", "TRANSPOSE", "SLICE", "STRIDED_SLICE", "MAXIMUM", "MINIMUM"),
    *("SPACE_TO_DEPTH", "DEPTH_TO_SPACE", "REDUCE_MAX"),
}
FIXED_GRIDS = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}


def save_samples(samples, folder="samples"):
    Path(folder).mkdir(exist_ok=True)
    for i, feeds in enumerate(samples):
        np.savez(Path(folder, f"{i:04}.npz"), **feeds)
    return folder


def relative_error(got, wanted):
    """Of lists of arrays."""
    got, wanted = (np.concatenate([array.ravel() for array in arrays]).astype(np.float64) for arrays in (got, wanted))
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def reported_errors(printed):
    table = printed.split("relative error on")[1].split("\n", 1)[1]
    return {
        name: float(error) for name, error in re.findall(r"^  (\S+) +([\d.e-]+)(?:  and .*)?$", table, re.MULTILINE)
    }


def run_all(path, samples, plain=False):
    """With the kernels and rewrites that users get, or else with the reference ones."""
    if Path(path).suffix == ".tflite":
        return list(run_litert_repeatedly(path, samples, plain))
    onnx.checker.check_model(path, full_check=True)
    if plain:
        return [run_onnxruntime(path, feeds) for feeds in samples]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Without VNNI its faster kernels saturate on full-range weights.
    options.add_session_config_entry("session.x64quantprecision", "1")
    # By default it would round the input of each dense layer to 8 bits.
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    session = onnxruntime.InferenceSession(path, options)
    names = [port.name for port in session.get_outputs()]
    return [dict(zip(names, session.run(None, feeds), strict=True)) for feeds in samples]


def operators(path):
    return Counter(inspect(path)["operators"])


def float_tensors(path):
    return [t["name"] for t in Interpreter(str(path)).get_tensor_details() if t["dtype"] == np.float32]


def check_specification(path):
    """What TFLite's quantisation specification asks of int8 and int16x8 operators."""
    model = ModelT.InitFromPackedBuf(Path(path).read_bytes(), 0)
    tensors = model.subgraphs[0].tensors

    def grid(index):
        return list(tensors[index].quantization.scale), list(tensors[index].quantization.zeroPoint)

    for operator in model.subgraphs[0].operators:
        code = model.operatorCodes[operator.opcodeIndex]
        name, result = OPERATORS[max(code.builtinCode, code.deprecatedBuiltinCode)], operator.outputs[0]
        stored = tensors[result].type
        if stored not in (TensorType.INT8, TensorType.INT16):
            continue
        (scale,), (zero,) = grid(result)
        assert scale > 0
        assert -128 <= zero <= 127 if stored == TensorType.INT8 else zero == 0
        if name in FIXED_GRIDS:
            assert (scale, zero) == (FIXED_GRIDS[name] if stored == TensorType.INT8 else (2**-15, 0))
        if name in KEEP_THE_SCALE:
            assert all(grid(i) == grid(result) for i in operator.inputs if tensors[i].type == stored), name
        if name in PRODUCTS:
            x, w, bias = [operator.inputs[i] for i in ((2, 1, 3) if name == "TRANSPOSE_CONV" else (0, 1, 2))]
            scales, zeros = grid(w)
            assert tensors[w].type == TensorType.INT8
            assert len(scales) == tensors[w].shape[PRODUCTS[name]]
            assert not any(zeros)
            assert model.buffers[tensors[w].buffer].data.view(np.int8).min() >= -127
            assert tensors[bias].type == (TensorType.INT32 if stored == TensorType.INT8 else TensorType.INT64)
            np.testing.assert_allclose(grid(bias)[0], np.multiply(scales, grid(x)[0]), rtol=1e-6)


class Case:
    """A float model, samples to calibrate on, and its results on others."""

    def __init__(self, path, draw, exact, count=48, tests=12):
        self.path, self.calibration, self.tests = path, [draw() for _ in range(count)], [draw() for _ in range(tests)]
        self.wanted = [exact(feeds) for feeds in self.tests]
        save_samples(self.calibration)

    @staticmethod
    def of(build, draw, shapes=None, **counts):
        """`draw` gives a list of inputs."""
        model = freeze(build, draw(), shapes)
        return Case(model.write(), lambda: named(draw()), model.run, **counts)

    @staticmethod
    def normal(rng, build, *shapes):
        return Case.of(build, lambda: [sample(rng, *shape) for shape in shapes])

    def quantize(self, kind="int8", *flags, target="q.tflite", status=0):
        return nnferry(
            "convert", self.path, target, "--quantize", kind, "--calibrate", "samples", *flags, status=status
        )

    def error(self, path="q.tflite", plain=False, part=np.s_[...]):
        """The greatest among the outputs."""
        got = run_all(path, self.tests, plain)
        return max(
            relative_error([one[name][part] for one in got], [one[name][part] for one in self.wanted])
            for name in self.wanted[0]
        )

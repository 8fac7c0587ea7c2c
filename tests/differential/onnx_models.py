"""Small ONNX models, written in ONNX's text syntax, with ONNX Runtime as their judge."""

from pathlib import Path

import onnx
import onnxruntime
from onnx import numpy_helper


def write(text, opset=17, **constants):
    """`text` is a graph without its name. `constants` become initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "com.microsoft": 1]> model {text}')
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    onnx.save(model, "model.onnx")
    return Path("model.onnx")


def run_onnxruntime(path, feeds):
    """Node by node as written, without ONNX Runtime's own rewrites."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(path), options)
    return dict(zip([port.name for port in session.get_outputs()], session.run(None, feeds), strict=True))

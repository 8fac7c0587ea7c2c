"""Small ONNX models, written in ONNX's text syntax."""

from pathlib import Path

import onnx
from onnx import numpy_helper


def write(text, opset=17, **constants):
    """`text` is a graph without its name. `constants` become initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "com.microsoft": 1]> model {text}')
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    onnx.save(model, "model.onnx")
    return Path("model.onnx")

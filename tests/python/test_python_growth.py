"""Work in the Python package that must not grow with the square of a model's outputs."""

import numpy as np
from python_models import onnx_bytes

import nnferry.onnx


def test_each_output_that_is_asked_for_is_compared_with_few_names():
    comparisons = []

    class Name(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            comparisons.append(other)
            return str.__eq__(self, other)

    names = [f"y{i}" for i in range(300)]
    outputs, nodes = ", ".join(f"float[1] {name}" for name in names), " ".join(f"{name} = Neg(x)" for name in names)
    session = nnferry.onnx.InferenceSession(onnx_bytes(f"(float[1] x) => ({outputs}) {{ {nodes} }}"))
    assert session.run(list(map(Name, names)), {"x": np.float32([2])}) == [-2] * len(names)
    assert len(comparisons) < 10 * len(names)

"""Operators that nnferry cannot compute, in a conversion from TFLite to TFLite."""

import numpy as np
from harness import assert_close, convert, inspect, nnferry, run_litert
from tflite_models import Model, read


def custom(m, name, inputs, **result):
    output = m.op("CUSTOM", inputs, **result)
    m.file.operatorCodes[-1].customCode, m.file.operatorCodes[-1].version = name, 3
    m.graph.operators[-1].customOptions = [1, 0, 255]
    return output


def test_a_custom_operator_is_kept_and_the_rest_simplified(rng):
    m = Model(rng)
    x = m.op("TRANSPOSE", [m.op("TRANSPOSE", [m.input([2, 3]), m.ints([1, 0])], shape=[3, 2]), m.ints([1, 0])])
    state = m.tensor([4])
    m.graph.tensors[state].isVariable = True
    bias = m.constant(np.int32([5, 6]), ([0.25], [0]))
    y = custom(m, "Mystery", [-1, x, bias, state], shape=[-1, 7], dtype="int8", scale=([0.5], [3]))
    m.op("RELU", [m.op("ADD", [m.op("DEQUANTIZE", [y]), m.parameter([7])], "Add")])
    assert "not verified: nnferry cannot compute CUSTOM:Mystery" in nnferry("convert", m.write(), "converted.tflite")
    assert inspect("converted.tflite")["operators"] == {"CUSTOM:Mystery": 1, "DEQUANTIZE": 1, "ADD": 1}
    written = read("converted.tflite")
    kept, tensors = written.subgraphs[0].operators[0], written.subgraphs[0].tensors
    assert (list(kept.customOptions), written.operatorCodes[kept.opcodeIndex].version) == ([1, 0, 255], 3)
    assert kept.inputs[0] == -1
    bias, state, y = (tensors[i] for i in [*kept.inputs[2:], *kept.outputs])
    assert (list(bias.quantization.scale), state.isVariable, state.buffer) == ([0.25], True, 0)
    assert (list(y.shapeSignature), list(y.quantization.scale), list(y.quantization.zeroPoint)) == ([-1, 7], [0.5], [3])
    assert "CUSTOM:Mystery" in nnferry("convert", m.write(), "converted.onnx", status=3)


def test_builtin_operators_keep_their_options(rng):
    m = Model(rng)
    hashes = m.op("LSH_PROJECTION", [m.parameter([3, 2]), m.input([4, 2], "int32")], "LSHProjection", type=2, shape=[6])
    m.graph.tensors[hashes].type = m.graph.tensors[1].type
    m.op("MUL", [m.input([3]), m.parameter([3])], "Mul", fusedActivationFunction=4, shape=[3])
    m.graph.outputs = [hashes, *m.graph.outputs]
    assert_close(run_litert(convert(m.write()), m.feeds), run_litert(m.write(), m.feeds))
    assert read("converted.tflite").subgraphs[0].operators[1].builtinOptions.fusedActivationFunction == 4


def test_nothing_is_concluded_from_a_shape_that_is_not_stated(rng):
    m = Model(rng)
    m.op("SHAPE", [m.op("TANH", [custom(m, "Mystery", [m.input([2])])])], "Shape", outType=2, dtype="int32")
    assert inspect(convert(m.write()))["operators"] == {"CUSTOM:Mystery": 1, "TANH": 1, "SHAPE": 1}


def test_declared_sizes_do_not_outlive_a_new_input_size(rng):
    m = Model(rng)
    m.op("TANH", [custom(m, "Mystery", [m.input([2, 3])], shape=[2, 3])], shape=[2, 3])
    assert inspect(convert(m.write(), "--shape", "t0=2x5"))["outputs"][0]["shape"] == [None, None]


def test_flex_operators_and_effects_are_refused(rng):
    m = Model(rng)
    y = custom(m, "FlexErf", [m.input([2])], shape=[2])
    custom(m, "Log", [0])
    m.graph.operators[-1].outputs, m.graph.outputs = [], [y]
    said = nnferry("convert", m.write(), "converted.tflite", status=3)
    assert "CUSTOM:FlexErf" in said
    assert "CUSTOM:Log" in said

"""Plants one fault in a TFLite or ONNX file, at the operator with a given index."""

from pathlib import Path

import flatbuffers
import numpy as np
import onnx
from onnx import numpy_helper
from tflite_models import OPERATOR_NAMES, read, schema

LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
DTYPES = {schema.TensorType.FLOAT32: np.float32, schema.TensorType.INT8: np.int8, schema.TensorType.UINT8: np.uint8}


def spoil(weights, rng):
    """One weight goes as far away as its type allows, or several times past the largest."""
    flat = weights.reshape(-1)
    place = rng.integers(flat.size)
    if weights.dtype.kind == "f":
        flat[place] = 4 * np.abs(flat).max()
    else:
        limits = np.iinfo(weights.dtype)
        flat[place] = limits.max if flat[place] < (limits.min + limits.max) / 2 else limits.min + 1
    return weights


class Tflite:
    def __init__(self, path):
        self.file = read(path)
        self.graph = self.file.subgraphs[0]

    def places(self, names=LAYERS):
        codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in self.file.operatorCodes]
        return [i for i, op in enumerate(self.graph.operators) if OPERATOR_NAMES[codes[op.opcodeIndex]] in names]

    def padded(self):
        """The convolutions that would shift or shrink with the other padding."""
        window = lambda i: self.graph.tensors[self.graph.operators[i].inputs[1]].shape[1]  # noqa: E731
        return [i for i in self.places(LAYERS[:2]) if window(i) > 1]

    def wrong_weight(self, place, rng):
        tensor = self.graph.tensors[self.graph.operators[place].inputs[1]]
        buffer = self.file.buffers[tensor.buffer]
        buffer.data = spoil(np.frombuffer(bytes(buffer.data), DTYPES[tensor.type]).copy(), rng).view(np.uint8)

    def wrong_padding(self, place, _):
        self.graph.operators[place].builtinOptions.padding ^= 1

    def wrong_weight_scale(self, place, _):
        """Of the weights and the bias alike, so that the file stays valid."""
        for operand in self.graph.operators[place].inputs[1:]:
            if operand >= 0:
                self.graph.tensors[operand].quantization.scale = self.graph.tensors[operand].quantization.scale * 1.5

    def wrong_result_scale(self, place, _):
        quantization = self.graph.tensors[self.graph.operators[place].outputs[0]].quantization
        quantization.scale = quantization.scale / 3

    def write(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), b"TFL3")
        Path("planted.tflite").write_bytes(builder.Output())
        return "planted.tflite"


class Onnx:
    def __init__(self, path):
        self.file = onnx.load(path)
        self.graph = self.file.graph

    def places(self, names=("Conv", "Gemm", "MatMul")):
        return [i for i, node in enumerate(self.graph.node) if node.op_type in names]

    def padded(self):
        return [i for i in self.places(["Conv"]) if self.stored(self.graph.node[i].input[1])[0].dims[2] > 1]

    def stored(self, name):
        """The initializer that a tensor is or is dequantised from, and the node that dequantises it."""
        node = next((node for node in self.graph.node if name in node.output), None)
        return next(t for t in self.graph.initializer if t.name == (node.input[0] if node else name)), node

    def change(self, node, operand, how):
        """Gives the node a changed copy, since others may share the original."""
        changed = how(numpy_helper.to_array(self.stored(node.input[operand])[0]).copy())
        node.input[operand] += "_planted"
        if all(tensor.name != node.input[operand] for tensor in self.graph.initializer):
            self.graph.initializer.append(numpy_helper.from_array(np.asarray(changed), node.input[operand]))

    def wrong_weight(self, place, rng):
        tensor, _ = self.stored(self.graph.node[place].input[1])
        tensor.CopyFrom(numpy_helper.from_array(spoil(numpy_helper.to_array(tensor).copy(), rng), tensor.name))

    def wrong_padding(self, place, _):
        """As much padding as before, on the wrong side: the usual mistake between TensorFlow and ONNX."""
        node = self.graph.node[place]
        given = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        top, left, bottom, right = given.pop("pads", [0] * 4)
        assert given.pop("auto_pad", b"NOTSET") == b"NOTSET"
        assert top + bottom > 0
        pads = [top + bottom, left + right, 0, 0] if bottom else [0, 0, top, left + right]
        del node.attribute[:]
        node.attribute.extend(onnx.helper.make_attribute(*item) for item in {**given, "pads": pads}.items())

    def wrong_weight_scale(self, place, _):
        self.change(self.stored(self.graph.node[place].input[1])[1], 1, lambda scale: scale * np.float32(1.5))

    def wrong_result_scale(self, place, _):
        """Of a QuantizeLinear and of those that undo it."""
        quantize = self.graph.node[place]
        for node in [quantize, *(node for node in self.graph.node if quantize.output[0] in node.input[:1])]:
            self.change(node, 1, lambda scale: scale / np.float32(3))

    def write(self):
        onnx.save(self.file, "planted.onnx")
        return "planted.onnx"


def opened(path):
    return (Tflite if str(path).endswith(".tflite") else Onnx)(path)


def plant(path, fault, place, rng):
    model = opened(path)
    getattr(model, fault)(place, rng)
    return model.write()

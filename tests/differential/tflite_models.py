"""Builds TFLite files tensor by tensor with LiteRT's own schema classes, so that no converter has a say in them."""

from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if isinstance(code, int)}

# The type of the activations for each kind of model. The last three differ from float32 and int8 in their weights.
KINDS = {kind: kind for kind in ("float32", "int8", "uint8", "int16", "int32", "int64", "bool")}
KINDS |= {"float16": "float32", "hybrid": "float32", "int4": "int8"}


def read(path):
    return schema.ModelT.InitFromPackedBuf(Path(path).read_bytes(), 0)


def versions(path):
    """The highest version of each operator in a file."""
    codes = sorted(read(path).operatorCodes, key=lambda code: code.version)
    return {OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]: code.version for code in codes}


class Model:
    """Tensors are their indices. Quantised ones get a random scale unless they are given one."""

    def __init__(self, rng, kind="float32"):
        self.rng, self.kind, self.dtype = rng, kind, KINDS[kind]
        self.quantised = self.dtype in ("int8", "uint8", "int16")
        self.feeds = {}
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.file = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])

    def size(self, low=1, high=5):
        return int(self.rng.integers(low, high + 1))

    def sizes(self, rank, low=1, high=5):
        return [self.size(low, high) for _ in range(rank)]

    def flag(self):
        return bool(self.rng.integers(2))

    def scale(self, reach=2.0, positive=False):
        """A scale and a zero point for numbers up to about `reach`."""
        if not self.quantised:
            return None
        reach *= self.rng.uniform(0.8, 1.25)
        if self.dtype == "int16":
            return [reach / 32768], [0]
        zero = -128 if positive else self.size(-20, 20)
        return [reach / (255 if positive else 128)], [zero + (128 if self.dtype == "uint8" else 0)]

    def fixed(self, scale, zero):
        """The int8 scale that a kernel demands of its result, for the model's type."""
        by_type = {"int8": (scale, zero), "uint8": (scale, zero + 128), "int16": (2.0**-15, 0)}
        return tuple([part] for part in by_type[self.dtype]) if self.quantised else None

    def scale_of(self, tensor):
        stored = self.graph.tensors[tensor].quantization
        return stored and (stored.scale, stored.zeroPoint)

    def tensor(self, shape, dtype=None, scale=None, axis=0, data=None):
        tensor = schema.TensorT(name=f"t{len(self.graph.tensors)}", shape=[max(size, 1) for size in shape])
        tensor.type = getattr(schema.TensorType, (dtype or self.dtype).upper())
        if -1 in shape:
            tensor.shapeSignature = list(shape)
        if scale:
            tensor.quantization = schema.QuantizationParametersT(
                scale=np.float32(scale[0]), zeroPoint=np.int64(scale[1]), quantizedDimension=axis
            )
        if data is not None:
            tensor.shape, tensor.buffer = list(shape), self.buffer(data.tobytes())
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def buffer(self, content):
        self.file.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
        return len(self.file.buffers) - 1

    def values(self, shape, dtype, scale=None, positive=False):
        if dtype == "float32":
            return np.asarray(self.rng.uniform(0.2 if positive else -2, 2, shape), dtype)
        if scale:
            limits = np.iinfo(dtype)
            low = scale[1][0] + limits.max // 8 if positive else limits.min + 1
            return np.asarray(self.rng.integers(low, limits.max, shape, endpoint=True), dtype)
        low, high = (0, 2) if dtype == "bool" else (1 if positive else -5, 6)
        return np.asarray(self.rng.integers(low, high, shape), dtype)

    def input(self, shape, dtype=None, scale=None, positive=False, values=None, declared=None):
        scale = scale or (None if dtype else self.scale(positive=positive))
        index = self.tensor(declared or shape, dtype, scale)
        self.graph.inputs.append(index)
        values = self.values(shape, dtype or self.dtype, scale, positive) if values is None else values
        if self.kind == "hybrid":
            # LiteRT rounds the input of int8 weights to 256 levels across its range. These numbers are such levels.
            values = (self.rng.integers(-128, 128, shape) / 64).astype(np.float32)
            values.reshape(-1, shape[-1] if shape[-1] > 1 else shape[-2])[:, :2] = -2, 127 / 64
        self.feeds[f"t{index}"] = values
        return index

    def constant(self, values, scale=None, axis=0):
        return self.tensor(values.shape, values.dtype.name, scale, axis, values)

    def ints(self, values):
        return self.constant(np.asarray(values, np.int32))

    def parameter(self, shape, scale=None):
        """A random constant of the activations' type, or a float16 one behind DEQUANTIZE."""
        scale = scale or self.scale()
        values = self.values(shape, self.dtype, scale)
        if self.kind == "float16":
            return self.op("DEQUANTIZE", [self.constant(values.astype(np.float16))], shape=shape)
        return self.constant(values, scale)

    def weights_and_bias(self, x, shape, axis):
        """Weights with a scale per output channel, where the kind has such."""
        channels = shape[axis]
        if self.dtype == "uint8":
            weights = self.parameter(shape)
        elif self.quantised or self.kind == "hybrid":
            most = 7 if self.kind == "int4" else 127
            values = self.rng.integers(-most, most + 1, shape).astype(np.int8)
            if self.kind == "int4":
                nibbles = np.append(values.ravel(), [0] * (values.size % 2)).astype(np.uint8) & 15
                values = nibbles[::2] | nibbles[1::2] << 4
            scale = self.rng.uniform(1, 2, channels) / most, [0] * channels
            weights = self.tensor(shape, "int4" if self.kind == "int4" else "int8", scale, axis, values)
        else:
            weights = self.parameter(shape)
        if not self.quantised:
            return weights, self.parameter([channels])
        scales = self.scale_of(x)[0] * self.scale_of(weights)[0]
        sums = (self.rng.uniform(-1, 1, channels) / scales).astype("int64" if self.dtype == "int16" else "int32")
        return weights, self.constant(sums, (scales, [0] * len(scales)))

    def op(self, name, inputs, options=None, *, scale=None, dtype=None, count=1, shape=(), **fields):
        """Adds an operator. Its results replace the model's outputs; LiteRT works out their shapes itself."""
        code = getattr(schema.BuiltinOperator, name)
        version = 2 if name == "BROADCAST_TO" else 1
        stored = schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code, version=version)
        self.graph.outputs = [self.tensor(shape, dtype, scale) for _ in range(count)]
        operator = schema.OperatorT(len(self.file.operatorCodes), list(inputs), self.graph.outputs)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.file.operatorCodes.append(stored)
        self.graph.operators.append(operator)
        return self.graph.outputs[0]

    def write(self, name="model.tflite"):
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), b"TFL3")
        Path(name).write_bytes(builder.Output())
        return Path(name)

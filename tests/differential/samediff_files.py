"""Builds and takes apart .fb files, slot by slot, with none of nnferry's code."""

import struct
from pathlib import Path

import flatbuffers
import numpy as np

VARIABLE, CONSTANT, ARRAY, PLACEHOLDER = range(4)
TYPES = {"bool": 1, "float16": 3, "float32": 5, "float64": 6, "int16": 8, "int32": 9, "int64": 10}
TYPES |= {"uint8": 11, "uint32": 13}


def _put(out, value):
    """A table is a dict by slot, a vector of numbers an array, and a number one of NumPy's scalars."""
    if isinstance(value, str):
        return out.CreateString(value)
    if isinstance(value, np.ndarray):
        return out.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [_put(out, item) for item in value]
        out.StartVector(4, len(items), 4)
        for item in reversed(items):
            out.PrependUOffsetTRelative(item)
        return out.EndVector()
    offsets = {slot: _put(out, field) for slot, field in value.items() if not isinstance(field, np.generic)}
    out.StartObject(max(value) + 1)
    for slot, field in value.items():
        if slot in offsets:
            out.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        else:
            getattr(out, f"Prepend{field.dtype.name.title()}Slot")(slot, field.item(), 0)
    return out.EndObject()


def array(values, order="C", byte_order=">"):
    values = np.asarray(values, order=order)
    strides = [stride // values.itemsize for stride in values.strides]
    data = values.astype(values.dtype.newbyteorder(byte_order)).tobytes(order)
    info = np.int64([values.ndim, *values.shape, *strides, 0, 1, ord(order.lower())])
    return {
        0: info,
        1: np.frombuffer(data, np.int8),
        2: np.int8(TYPES[values.dtype.name]),
        3: np.int8(byte_order == ">"),
    }


class File:
    def __init__(self):
        self.variables, self.nodes, self.more = {}, [], {5: []}

    def variable(self, name, kind, dtype="float32", more=None, pair=None):
        first, second = pair or (len(self.variables) + 1, 0)
        self.variables[name] = {0: {0: np.int32(first), 1: np.int32(second)}, 1: name}
        self.variables[name] |= {2: np.int8(TYPES[dtype]), 6: np.int8(kind), **(more or {})}
        return name

    def input(self, name, *shape, dtype="float32"):
        return self.variable(name, PLACEHOLDER, dtype, {3: np.int64(shape)})

    def constant(self, name, values, kind=CONSTANT, **layout):
        return self.variable(name, kind, np.asarray(values).dtype.name, {4: array(values, **layout)})

    def node(self, name, op, *inputs, code=(21, 0), dtype="float32", outputs=1, more=None):
        """Its further outputs are NAME:1 and so on. Inputs may come later in the file."""
        number = len(self.variables) + 1
        names = [self.variable(f"{name}:{k}" if k else name, ARRAY, dtype, pair=(number, k)) for k in range(outputs)]
        fields = {0: np.int32(number), 1: name, 2: np.int8(code[0]), 3: np.int64(code[1]), 6: inputs, 16: op}
        self.nodes.append(fields | {7: np.zeros(outputs, np.int32), 15: names} | (more or {}))
        return name

    def write(self, name="model.fb"):
        nodes = [node | {6: [self.variables[source][0] for source in node[6]]} for node in reversed(self.nodes)]
        out = flatbuffers.Builder()
        out.Finish(_put(out, {1: list(self.variables.values()), 2: nodes, **self.more}))
        Path(name).write_bytes(out.Output())
        return Path(name)


PAIR, ARRAY_SLOTS, NAMES = {0: "i", 1: "i"}, {0: ["q"], 1: ["b"], 2: "b", 3: "b"}, [str]
VARIABLE_SLOTS = {0: PAIR, 1: str, 2: "b", 3: ["q"], 4: ARRAY_SLOTS, 5: "i", 6: "b", 7: NAMES, 8: NAMES, 9: NAMES}
GRAPH_SLOTS = {1: [VARIABLE_SLOTS], 6: NAMES, 7: str, 8: [{0: str, 1: NAMES, 2: [ARRAY_SLOTS]}]}


def fields(data, kind=GRAPH_SLOTS, at=0):
    """The variables and the state of training."""

    def number(code, place):
        return struct.unpack_from("<" + code, data, place)[0]

    if isinstance(kind, str):
        return number(kind, at)
    at += number("I", at)
    if kind is str:
        return data[at + 4 :][: number("I", at)].decode()
    if isinstance(kind, list):
        size = struct.calcsize(kind[0]) if isinstance(kind[0], str) else 4
        return [fields(data, kind[0], at + 4 + size * i) for i in range(number("I", at))]
    slots = at - number("i", at)
    places = {slot: number("H", slots + 4 + 2 * slot) for slot in kind if 4 + 2 * slot < number("H", slots)}
    return {slot: fields(data, kind[slot], at + place) for slot, place in places.items() if place}

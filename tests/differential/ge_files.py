"""Writes GE graphs and .om containers byte by byte, without nnferry's schema."""

import math
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TYPES = {"float32": 1, "float16": 2, "int8": 3, "uint8": 4, "int32": 7, "int64": 8, "bool": 11}


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, list | tuple):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


class Encoded(bytes):
    """The value of an attribute, encoded already."""


def value_of(value):
    kinds = {str: 2, int: 3, float: 4, bool: 5, bytes: 7}
    if isinstance(value, Encoded):
        return bytes(value)
    if isinstance(value, dict):
        return field(10, entries(2, value))
    if isinstance(value, list | tuple):
        return field(1, b"".join(field(kinds[type(item)], item) for item in value))
    return field(kinds[type(value)], value)


def entries(number, attributes):
    return field(number, [field(1, key) + field(2, value_of(value)) for key, value in attributes.items()])


@dataclass
class Port:
    """An output of a node, as the one that reads it sees it. `origin` is the layout and shape before tiling."""

    edge: str
    shape: tuple = ()
    layout: str = "ND"
    dtype: str = "float32"
    origin: tuple | None = None

    def descriptor(self):
        origin = {"origin_format": self.origin[0], "origin_shape": list(self.origin[1])} if self.origin else {}
        sizes = field(3, field(1, [int(size) for size in self.shape]))
        return field(2, TYPES[self.dtype]) + sizes + field(4, self.layout) + entries(5, origin)


class Graph:
    """`compressed` replaces the names of attributes, and their texts, by numbers."""

    def __init__(self, compressed=False):
        self.ops, self.weights, self.attributes = [], b"", {}
        self.names, self.texts = ({f"unused{i}": False for i in range(130)}, []) if compressed else (None, None)

    def compress(self, key, value):
        self.names.setdefault(key, isinstance(value, str))
        index = list(self.names).index(key)
        if isinstance(value, str):
            self.texts.append(value)
            value = len(self.texts) - 1
        return bytes([0, index % 127 + 1, index // 127 + 1]), value

    def add(self, kind, *inputs, out=(), name=None, outputs=1, **attributes):
        """`out` are the fields of the result's Port."""
        name = name or f"{kind}_{len(self.ops)}"
        result = Port(f"{name}:0", *out)
        if self.names:
            attributes = dict(self.compress(*item) for item in attributes.items())
        op = field(1, name) + field(2, kind) + field(5, [port.edge if port else "" for port in inputs])
        op += field(33, [port.descriptor() if port else b"" for port in inputs])
        self.ops.append(op + field(34, [result.descriptor()] * outputs) + entries(10, attributes))
        return result

    def data(self, array, layout="ND", name="x", **attributes):
        return self.add("Data", out=(array.shape, layout, array.dtype.name), name=name, **attributes)

    def const(self, array, layout="ND", origin=None, apart=False, dtype=None, name=None):
        """`apart` puts the bytes into the weights partition. `dtype` is the type that the file claims."""
        out = array.shape, layout, dtype or array.dtype.name, origin
        descriptor = Port("", *out).descriptor()
        if apart:
            tensor = field(1, descriptor + field(11, array.nbytes) + field(18, len(self.weights)))
            self.weights += array.tobytes() + bytes(-array.nbytes % 512)
        else:
            tensor = field(1, descriptor) + field(2, array.tobytes())
        return self.add("Const", out=out, name=name, value=Encoded(field(12, tensor)))

    def encode(self, outputs):
        if self.names:
            self.attributes |= {"om_compress_version": 1, "attr_name_enum": list(self.names)}
            self.attributes |= {"attr_value_enum": self.texts, "attrs_use_string_value": list(self.names.values())}
        graph = field(1, "graph") + field(5, [port.edge for port in outputs]) + field(6, self.ops[::-1])
        return field(7, graph) + entries(11, self.attributes)

    def air(self, *outputs):
        Path("model.air").write_bytes(self.encode(outputs))
        return Path("model.air")

    def om(self, output, form="wide", encrypted=False):
        """The forms are "v1", "narrow" and "wide" for Ascend, and "kirin" and "compiled kirin"."""
        self.add("NetOutput", output, outputs=0)
        self.attributes["attr_model_out_nodes_name"] = ["source:0:y"]
        kernel = struct.pack("<III", 0x5D776EFD, 4, 3) + b"convELF"
        parts = [(1, self.weights), (77, b"?"), (0, self.encode([])), (3, kernel)]
        head, entry = ("<I4x", "<I4xQQ") if form == "wide" else ("<I", "<III")
        table, data = struct.pack(head, len(parts)), b""
        for kind, content in parts:
            table += struct.pack(entry, kind, len(data), len(content))
            data += content
        header, is_new = bytearray(256), form in ("narrow", "wide")
        struct.pack_into("<4sII", header, 0, b"IMOD", 256, 0x20000000 if is_new else 0x10000000)
        struct.pack_into("<I", header, 184 if form == "wide" else 76, len(table + data))
        header[80], header[82] = encrypted, {"kirin": 3, "compiled kirin": 4}.get(form, 0)
        platform = (b"3.51.z.0", 0) if "kirin" in form else (b"1.11.z.0", 1)
        struct.pack_into("<20sB", header, 160 if is_new else 156, *platform)
        Path("model.om").write_bytes(header + table + data)
        return Path("model.om")


def blocks(size):
    return -(-size // 16)


def fractal_z(weights, groups=1):
    """The tiles of a filter [outputs, inputs per group, height, width], element by element."""
    outputs, ci, height, width = weights.shape
    co = outputs // groups
    run = min(groups, math.lcm(math.lcm(ci, 16) // ci, math.lcm(co, 16) // co))
    rows = blocks(run * ci) * height * width
    tiles = np.zeros((-(-groups // run) * rows, blocks(run * co), 16, 16), weights.dtype)
    for (o, i, h, w), value in np.ndenumerate(weights):
        group = o // co
        row, column = group % run * co + o % co, group % run * ci + i
        tiles[group // run * rows + (column // 16 * height + h) * width + w, row // 16, row % 16, column % 16] = value
    return tiles


def fractal_nz(matrix):
    tiles = np.zeros((blocks(matrix.shape[1]), blocks(matrix.shape[0]), 16, 16), matrix.dtype)
    for (m, n), value in np.ndenumerate(matrix):
        tiles[n // 16, m // 16, m % 16, n % 16] = value
    return tiles


def nc1hwc0(shape):
    """The fields of a Port for a channels-first tensor on the device."""
    return (shape[0], blocks(shape[1]), *shape[2:], 16), "NC1HWC0", "float16", ("NCHW", shape)

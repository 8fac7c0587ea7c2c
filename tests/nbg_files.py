"""Writes NBG files of every layout, and finds the published ones."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path

import pytest

PUBLISHED = Path(__file__).resolve().parents[2] / "shared/models/nbg"
FP32, FP16, UINT8, INT8, INT16, BFP16, INT32 = 0, 1, 2, 3, 5, 7, 8
FIXED_POINT, AFFINE = 1, 2
SHADER, NN, TP = 1, 2, 3

# Where the list of sections starts, its entries, and the bytes of a port, a layer and an operation.
LAYOUTS = {
    0x02: (112, 12, 44, 72, 24),
    0x03: (368, 12, 44, 72, 24),
    0x04: (368, 12, 108, 72, 24),
    0x07: (368, 12, 108, 72, 24),
    0x08: (376, 12, 108, 76, 24),
    0x0A: (376, 12, 108, 76, 24),
    0x0B: (376, 12, 116, 76, 24),
    0x0C: (376, 15, 116, 76, 24),
    0x0E: (376, 16, 116, 76, 24),
    0x0F: (376, 17, 116, 76, 24),
    0x14: (376, 18, 116, 76, 28),
    0x16: (376, 18, 116, 76, 28),
    0x1E: (376, 27, 116, 76, 32),
    0x20: (376, 34, 116, 76, 32),
    0x23: (376, 34, 116, 76, 36),  # not a real one: it stands for those to come
}


@dataclass
class Port:
    name: str
    shape: tuple  # outermost first
    format: int = UINT8
    kind: int = 0
    position: int = -71  # junk, as in real files
    scale: float = 1.0000008
    zero_point: int = 0

    def record(self, size):
        slots = 6 if size >= 116 else 4
        sizes = [*reversed(self.shape), *[1] * slots][:slots]
        numbers = self.format, 0, self.kind, self.position, self.scale, self.zero_point
        record = struct.pack(f"<{slots + 4}Iifi64s", len(self.shape), *sizes, *numbers, self.name.encode())
        return record[:size].ljust(size, b"\0")


IMAGE = Port("input[0]", (1, 4, 5, 3), INT8, AFFINE, scale=0.25, zero_point=-128)
BOXES = Port("uid_7_out_0", (1, 6, 4), INT16, FIXED_POINT, position=9)
SCORES = Port("uid_8_out_0", (1, 6), FP16)
LAYERS = [("Conv", [NN, NN]), ("TensorTranspose", [TP]), ("Conv", [SHADER]), ("Softmax", [SHADER])]


def nbg(inputs=(IMAGE,), outputs=(BOXES, SCORES), *, version=0x0E, name="net", layers=LAYERS, port_bytes=None):
    start, entries, port_size, layer_size, operation_size = LAYOUTS[version]
    operations = [(0xFFFF, 0xFFFF), *[(unit, i) for i, (_, units) in enumerate(layers) for unit in units]]
    operations += [(0xFFFE, 0xFFFF)] * (version <= 0x0E)
    sections = [
        *[b"".join(port.record(port_bytes or port_size) for port in ports) for ports in (inputs, outputs)],
        # Ids and counts of operations are wrong, as in real files.
        b"".join(
            struct.pack("<64s3I", kernel.encode(), 99, 0, 10 + i)[:layer_size] for i, (kernel, _) in enumerate(layers)
        ),
        b"".join(struct.pack("<3I", unit, 0, layer).ljust(operation_size, b"\0") for unit, layer in operations),
        *[b""] * (entries - 5),
        b"\xaa" * 64,
    ]
    counts = len(layers), len(operations), len(inputs), len(outputs)
    header = struct.pack("<4s2I64s4I", b"VPMN", 0x10000 + version, 0x88, name.encode(), *counts)
    header += bytes(256 * (version >= 3)) + struct.pack("<7I", 4096, 64, 1, 2, 512, 3, 1024)
    header, offset = header[:start], start + 8 * entries
    for section in sections:
        header += struct.pack("<2I", offset if section else 0xFFFFFFFF, len(section))
        offset += len(section)
    return header + b"".join(sections)


def patched(data, offset, word):
    return data[:offset] + struct.pack("<I", word) + data[offset + 4 :]


def rknn(model, description, version=1):
    text = description if isinstance(description, bytes) else json.dumps(description).encode()
    header = struct.pack("<8s2Q", b"RKNN", version, len(model)) + bytes(40 * (version > 1))
    return header + model + struct.pack("<Q", len(text)) + text


def published():
    """Parameters for a test: each real file, and what is known to be in it."""
    if not PUBLISHED.is_dir():
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="../shared/models/nbg is absent"))]
    known = json.loads((PUBLISHED / "expected.json").read_text())
    return [pytest.param(PUBLISHED / name, facts, id=name) for name, facts in known.items() if isinstance(facts, dict)]

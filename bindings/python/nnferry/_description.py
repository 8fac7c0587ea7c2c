"""What `inspect` returns, and how a notebook shows it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def _shape(port: dict[str, Any]) -> str:
    if port["shape"] is None:
        return "unknown rank"
    return "x".join("?" if size is None else str(size) for size in port["shape"]) or "scalar"


def _quantization(port: dict[str, Any]) -> str:
    match port["quantization"]:
        case {"scales": [scale], "zero_points": [zero_point]}:
            return f"scale {scale:.7g}, zero point {zero_point}"
        case {"scales": scales, "axis": axis}:
            return f"{len(scales)} scales along axis {axis}"
    return ""


def _table(caption: str, headings: list[str], rows: Iterable[list[object]]) -> str:
    from html import escape  # slow to import

    def element(tag: str, content: object) -> str:
        text = str(content).encode(errors="replace").decode()
        return f'<{tag} style="text-align: left">{escape(text)}</{tag}>'

    head = "".join(element("th", heading) for heading in headings)
    body = "".join(f"<tr>{''.join(element('td', cell) for cell in row)}</tr>" for row in rows)
    return f"<table>{element('caption', caption)}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


class Description(dict[str, Any]):
    """What `nnferry inspect --json` prints."""

    def summary(self) -> str:
        inputs, outputs = (
            ", ".join(f"{port['name']!r} {port['dtype']} {_shape(port)}" for port in self[ports])
            for ports in ("inputs", "outputs")
        )
        return f"{self['format']}: {inputs} -> {outputs}"

    def _repr_html_(self) -> str:
        ports: list[list[object]] = [
            [role, port["name"], port["dtype"], _shape(port), _quantization(port)]
            for role in ("input", "output")
            for port in self[f"{role}s"]
        ]
        missing = [] if self["obstacle"] else self["unsupported_operators"]
        operators = ([name, count, "not supported" * (name in missing)] for name, count in self["operators"].items())
        caption = f"{self['format']} model" + (f"; cannot run: {self['obstacle']}" if self["obstacle"] else "")
        return _table(caption, ["", "name", "type", "shape", "quantisation"], ports) + _table(
            f"{sum(self['operators'].values())} operators", ["operator", "count", ""], operators
        )

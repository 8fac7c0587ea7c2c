"""Shows, converts, checks and runs neural networks on the CPU.

`nnferry.tflite` and `nnferry.onnx` stand in for those formats' own runtimes, and `nnferry.ray` serves Ray Data.
"""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from nnferry import _library  # noqa: F401

# isort: split
from nnferry._core import Error, Mismatch, Unsupported
from nnferry._core import version as __version__
from nnferry._jobs import AccuracyLost, compare, convert, inspect
from nnferry._model import Model
from nnferry._session import Session

__all__ = [
    "AccuracyLost",
    "Error",
    "Mismatch",
    "Model",
    "Session",
    "Unsupported",
    "__version__",
    "compare",
    "convert",
    "inspect",
]

if TYPE_CHECKING:
    from nnferry import onnx as onnx
    from nnferry import ray as ray
    from nnferry import tflite as tflite
else:

    def __getattr__(name: str) -> ModuleType:
        if name not in ("onnx", "ray", "tflite"):
            raise AttributeError(f"module 'nnferry' has no attribute {name!r}")
        return import_module(f"nnferry.{name}")

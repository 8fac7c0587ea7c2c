import pathlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any

from nnferry._options import Array, Path

version: str

class Error(Exception): ...
class Unsupported(Error): ...
class Mismatch(Error): ...

class Layout(Enum):
    from_shape = 0
    nhwc = 1
    nchw = 2

class Rounding(Enum):
    nearest = 0
    reference = 1

class Precision(Enum):
    float32 = 0
    bf16 = 1

class LoadOptions:
    def __init__(
        self,
        inputs: Sequence[str],
        outputs: Sequence[str],
        shapes: Mapping[str, Sequence[int]],
        signature: str,
        expose_state: bool,
        guess_fused: bool,
        /,
    ) -> None: ...

class PictureOptions:
    def __init__(
        self, range: Sequence[float] | None, mean: Sequence[float], std: Sequence[float], layout: Layout, /
    ) -> None: ...

class ConvertOptions:
    def __init__(
        self, format: str, verify: bool, threads: int, opset: int | None, external_data: bool, runtime: str
    ) -> None: ...

class QuantizeOptions:
    def __init__(self, kind: str, io_type: str, max_error: float | None, threads: int) -> None: ...

class Buffer:
    def __bytes__(self) -> bytes: ...

class Model:
    @staticmethod
    def load(path: Path, options: LoadOptions, /) -> tuple[Model, list[tuple[pathlib.Path, Buffer]]]: ...
    @staticmethod
    def from_bytes(file: bytes, options: LoadOptions, /) -> Model: ...
    def describe(self) -> dict[str, Any]: ...
    def input_names(self) -> list[str]: ...
    def size_names(self, port: str, /) -> list[str]: ...
    def guesses(self) -> list[str]: ...
    def read_inputs(self, files: Sequence[Path], pictures: PictureOptions, sample_rate: int, /) -> list[Array]: ...

class Session:
    def __init__(
        self, model: Model, threads: int, max_loop_seconds: float, rounding: Rounding, precision: Precision, /
    ) -> None: ...
    def run(self, inputs: Mapping[str, Any] | Sequence[Any] | Array) -> dict[str, Array]:
        """Runs the model on a dict of arrays by input name, a list in the model's order, or its only input.

        Returns new arrays by output name, in the model's own types: quantised ones are integers.
        """
    def _state(self) -> dict[str, tuple[int, Array]]: ...
    def _restore(self, state: dict[str, tuple[int, Array]], /) -> None: ...

class Samples:
    @staticmethod
    def in_files(path: Path, model: Model, pictures: PictureOptions, sample_rate: int, /) -> Samples: ...

def describe_tflite_tensors(file: bytes, /) -> dict[str, Any]: ...
def describe_onnx_header(file: bytes, /) -> dict[str, Any]: ...
def convert(
    model: Model,
    output: Path,
    options: ConvertOptions,
    layout: Layout,
    quantize: QuantizeOptions | None,
    samples: Callable[[Model], Samples | Iterator[object]] | None,
    inputs: Callable[[Model], object] | None,
    report: Path | None,
) -> tuple[dict[str, Any] | str, Any]: ...
def compare(
    first: Model,
    second: Model | dict[str, Any],
    inputs: Callable[[Model], object] | None,
    threads: int,
    outputs_only: bool,
    rounding: Rounding,
    report: Path | None,
) -> tuple[dict[str, Any], bool]: ...
def read_npz(path: Path, /) -> dict[str, Array]: ...
def write_report(page: Path, model: Model, /) -> None: ...

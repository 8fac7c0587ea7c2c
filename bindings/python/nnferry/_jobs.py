"""The commands `inspect`, `convert` and `compare`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, Unpack

from nnferry import _core, _options
from nnferry._description import Description
from nnferry._model import Source, opened
from nnferry._options import FileOptions, LoadOptions, Options, Path


class AccuracyLost(_core.Mismatch):
    """Quantising leaves an output with more error than is allowed. `report` has the error of each output and layer."""

    report: dict[str, Any]


def _arrays(model: _core.Model, data: object, options: FileOptions) -> object:
    """Reads `data` if it is a file or a list of files. Anything else is left as Session.run takes it."""
    files: Any = data if isinstance(data, list | tuple) else [data]
    if not files or not all(isinstance(file, str | os.PathLike) for file in files):
        return data
    return model.read_inputs(files, *_options.for_files(options))


def _samples(
    model: _core.Model, calibrate: Path | Iterable[object], options: FileOptions
) -> _core.Samples | Iterator[object]:
    if isinstance(calibrate, str | os.PathLike):
        return _core.Samples.in_files(calibrate, model, *_options.for_files(options))
    if isinstance(calibrate, Mapping):
        raise TypeError("calibrate takes an iterable of samples; a dict of arrays is one sample")
    return (_arrays(model, sample, options) for sample in calibrate)


def inspect(model: Source, **options: Unpack[LoadOptions]) -> Description:
    """The dict that `nnferry inspect --json` prints. A notebook shows it as tables."""
    return Description(opened(model, options)._native.describe())


def convert(
    model: Source,
    output: Path,
    data: object = None,
    *,
    to: str | None = None,
    verify: bool = True,
    opset: int | None = None,
    external_data: bool = False,
    runtime: str | None = None,
    quantize: Literal["fp16", "dynamic", "int8", "int16x8"] | None = None,
    calibrate: Path | Iterable[object] | None = None,
    io_type: Literal["float32", "int8", "uint8", "int16"] | None = None,
    max_error: float | None = None,
    threads: int | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Writes the model in the format of the output's extension, whole or not at all, and says what was done.

    The written file is run beside the source, on `data` or on seeded inputs. If they differ, it raises Mismatch.
    `calibrate` is a folder, or any iterable whose items are like `data`. It is read once.
    """
    loading, files = _options.split(options)
    source = opened(model, loading)._native
    if layout := files.get("layout"):
        source = source.with_layout(_options.choice(_core.Layout, "layout", layout))
    data = _arrays(source, data, files)
    result, errors = source, None
    if quantize:
        if calibrate is None and data is not None and quantize in ("fp16", "dynamic"):
            calibrate = [data]  # to measure the error on
        samples = None if calibrate is None else _samples(source, calibrate, files)
        outcome, errors = _core.quantize(source, quantize, samples, io_type or "float32", max_error, threads or 0)
        if isinstance(outcome, str):
            lost = AccuracyLost(outcome)
            lost.report = errors.describe()
            raise lost
        result = outcome
    elif any(option is not None for option in (calibrate, io_type, max_error)):
        raise _core.Error("calibrate, io_type and max_error need quantize, such as quantize='int8'")
    check = _core.CompareOptions(result, source, data, threads or 0)
    done = _core.convert(
        result, output, _core.ConvertOptions(to or "", verify, check, opset, external_data, runtime or "")
    )
    return done | {"quantization": errors and errors.describe()}


def compare(
    first: Source, second: Source, data: object = None, *, threads: int | None = None, **options: Unpack[Options]
) -> dict[str, Any]:
    """Runs two models on `data` or on seeded inputs. The verdict is under "differs"."""
    loading, files = _options.split(options)
    a, b = (opened(model, loading)._native for model in (first, second))
    found = _core.compare(a, b, _core.CompareOptions(a, a, _arrays(a, data, files), threads or 0))
    if found["not_verified"] and not found["differs"]:
        raise _core.Error(f"the models could not be compared: {found['not_verified']}")
    return found

"""The commands `inspect`, `convert` and `compare`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Literal, Unpack

from nnferry import _core, _options
from nnferry._description import Description
from nnferry._model import Model, Source, opened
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


def _compared_side(source: Source, options: LoadOptions) -> Model:
    """A compiled model is taken whole: the options say how its source was cut for it."""
    try:
        return opened(source, options)
    except _core.Error:
        if not (whole := opened(source, {}))._description["obstacle"]:
            raise
        return whole


def inspect(model: Source, *, report: Path | None = None, **options: Unpack[LoadOptions]) -> Description:
    """The dict that `nnferry inspect --json` prints. A notebook shows it as tables."""
    native = opened(model, options)._native
    if report is not None:
        _core.write_report(report, native)
    return Description(native.describe())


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
    report: Path | None = None,
    threads: int | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Writes the model in the format of the output's extension, whole or not at all, and says what was done.

    The written file is run beside the source, on `data` or on seeded inputs. If they differ, it raises Mismatch.
    `calibrate` is a folder, or any iterable whose items are like `data`. It is read once.
    """
    loading, files = _options.split(options)
    if not quantize and any(option is not None for option in (calibrate, io_type, max_error)):
        raise _core.Error("calibrate, io_type and max_error need quantize, such as quantize='int8'")
    done, errors = _core.convert(
        opened(model, loading)._native,
        output,
        _core.ConvertOptions(to or "", verify, threads or 0, opset, external_data, runtime or ""),
        _options.choice(_core.Layout, "layout", files.get("layout") or "from_shape"),
        _core.QuantizeOptions(quantize, io_type or "float32", max_error, threads or 0) if quantize else None,
        None if calibrate is None else partial(_samples, calibrate=calibrate, options=files),
        None if data is None else partial(_arrays, data=data, options=files),
        report,
    )
    if isinstance(done, str):
        lost = AccuracyLost(done)
        lost.report = errors
        raise lost
    return done | {"quantization": errors}


def compare(
    first: Source,
    second: Source | Mapping[str, Any],
    data: object = None,
    *,
    outputs_only: bool = False,
    rounding: Literal["nearest", "reference"] = "nearest",
    report: Path | None = None,
    threads: int | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """The dict that `nnferry compare --json` prints: the verdict under "differs", and where the two sides part.

    They run on `data` or on seeded inputs. `second` may be tensors that a device has recorded, as a dict or an .npz.
    """
    loading, files = _options.split(options)
    if isinstance(first, Mapping):
        raise TypeError("the model comes first, and the recording second")
    if isinstance(second, str | os.PathLike) and os.fspath(second).lower().endswith(".npz"):
        second = _core.read_npz(second)
    found, were_run = _core.compare(
        _compared_side(first, loading)._native,
        dict(second) if isinstance(second, Mapping) else _compared_side(second, loading)._native,
        None if data is None else partial(_arrays, data=data, options=files),
        threads or 0,
        outputs_only,
        _options.choice(_core.Rounding, "rounding", rounding),
        report,
    )
    if were_run and found["not_verified"] and not found["differs"]:
        raise _core.Error(f"the models could not be compared: {found['not_verified']}")
    return found

"""The commands `inspect`, `convert` and `compare`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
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


def _check_report(page: Path | None) -> None:
    """Before the work, and so that a slip cannot put the page in place of a model."""
    if page is not None and os.path.splitext(page)[1] not in (".html", ".htm"):
        raise _core.Error(f"report={os.fspath(page)!r}: give a name that ends in .html")
    if page is not None and not os.path.isdir(os.path.dirname(page) or "."):
        raise _core.Error(f"report={os.fspath(page)!r}: there is no such folder")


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
    _check_report(report)
    native = opened(model, options)._native
    if report:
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
    _check_report(report)
    source = original = opened(model, loading)._native
    if layout := files.get("layout"):
        source = source.with_layout(_options.choice(_core.Layout, "layout", layout))
    data = _arrays(source, data, files)
    result, errors = source, None
    if quantize:
        if (to or os.path.splitext(output)[1][1:]).lower() not in ("tflite", "onnx"):
            raise _core.Error(f"{os.fspath(output)}: quantize writes TFLite and ONNX; name the file .tflite or .onnx")
        if calibrate is None and data is not None and quantize in ("fp16", "dynamic"):
            calibrate = [data]  # to measure the error on
        samples = None if calibrate is None else _samples(source, calibrate, files)
        outcome, errors = _core.quantize(source, quantize, samples, io_type or "float32", max_error, threads or 0)
        if isinstance(outcome, str):
            if report:
                _core.write_report(report, original, None, errors)
            lost = AccuracyLost(outcome)
            lost.report = errors.describe()
            raise lost
        result = outcome
    elif any(option is not None for option in (calibrate, io_type, max_error)):
        raise _core.Error("calibrate, io_type and max_error need quantize, such as quantize='int8'")
    tracing = _core.Tracing.always if report and not quantize else _core.Tracing.if_different
    check = _core.CompareOptions(result, source, data, threads or 0, tracing, _core.Rounding.nearest)
    writing = _core.ConvertOptions(to or "", verify, check, opset, external_data, runtime or "")
    done, comparison = _core.convert(result, output, writing)
    if report and errors:
        _core.write_report(report, original, Model(output)._native, errors)
    elif report:
        _core.write_report(report, original, Model(output)._native, comparison)
    return done | {"quantization": errors and errors.describe()}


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
    _check_report(report)
    if isinstance(first, Mapping):
        raise TypeError("the model comes first, and the recording second")
    if isinstance(second, str | os.PathLike) and os.fspath(second).lower().endswith(".npz"):
        second = _core.read_npz(second)
    sides = [_compared_side(side, loading) for side in (first, second) if not isinstance(side, Mapping)]
    a, b = sides[0]._native, sides[-1]._native
    if len(sides) == 2 and data is None and any(side._description["obstacle"] for side in sides):
        found = _core.compare_interfaces(a, b)
        if report:
            _core.write_report(report, a, b, _core.Comparison(found["not_verified"]))
        return found
    tracing = _core.Tracing.never if outputs_only else _core.Tracing.always
    mode = _options.choice(_core.Rounding, "rounding", rounding)
    how = _core.CompareOptions(a, a, _arrays(a, data, files), threads or 0, tracing, mode)
    comparison = _core.compare(a, dict(second) if isinstance(second, Mapping) else b, how)
    if report and len(sides) == 2:
        _core.write_report(report, a, b, comparison)
    elif report:
        _core.write_report(report, a, comparison)
    found = comparison.describe()
    if found["not_verified"] and not found["differs"]:
        raise _core.Error(f"the models could not be compared: {found['not_verified']}")
    return found

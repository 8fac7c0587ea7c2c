"""The command line's options as keyword arguments, and what they become for the library."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar, cast

from nnferry import _core

if TYPE_CHECKING:
    from numpy.typing import NDArray

Path: TypeAlias = str | os.PathLike[str]
Array: TypeAlias = "NDArray[Any]"
Choice = TypeVar("Choice", bound=Enum)


class LoadOptions(TypedDict, total=False):
    inputs: str | Sequence[str]
    outputs: str | Sequence[str]
    shapes: Mapping[str, Sequence[int | None]]
    signature: str
    expose_state: bool
    guess_fused: bool


class FileOptions(TypedDict, total=False):
    """How pictures and sound become inputs."""

    range: tuple[float, float]
    mean: float | Sequence[float]
    std: float | Sequence[float]
    layout: Literal["nhwc", "nchw"]
    sample_rate: int


class Options(LoadOptions, FileOptions, total=False):
    pass


def expect_known(options: Iterable[str], kind: type) -> None:
    if unknown := [name for name in options if name not in kind.__annotations__]:
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")


def split(options: Options) -> tuple[LoadOptions, FileOptions]:
    expect_known(options, Options)
    parts: list[Any] = [
        {name: value for name, value in options.items() if name in kind.__annotations__}
        for kind in (LoadOptions, FileOptions)
    ]
    return parts[0], parts[1]


def choice(kind: type[Choice], option: str, name: str) -> Choice:
    if name not in kind.__members__:
        raise _core.Error(f"{option}={name!r}: choose from {', '.join(kind.__members__)}")
    return kind[name]


def copied(options: LoadOptions) -> LoadOptions:
    """In plain lists that the caller cannot change afterwards."""
    expect_known(options, LoadOptions)
    own: Any = dict(options)
    for ports in ("inputs", "outputs"):
        if names := own.get(ports):
            own[ports] = [names] if isinstance(names, str) else list(names)
    if shapes := options.get("shapes"):
        own["shapes"] = {name: list(shape) for name, shape in shapes.items()}
    return cast(LoadOptions, own)


def for_loading(options: LoadOptions) -> _core.LoadOptions:
    shapes = options.get("shapes") or {}
    return _core.LoadOptions(
        options.get("inputs") or [],
        options.get("outputs") or [],
        {name: [-1 if size is None else size for size in shape] for name, shape in shapes.items()},
        options.get("signature") or "",
        options.get("expose_state", False),
        options.get("guess_fused", False),
    )


def for_files(options: FileOptions) -> tuple[_core.PictureOptions, int]:
    """With the sample rate."""
    expect_known(options, FileOptions)

    def numbers(given: Any) -> list[float]:
        return [] if given is None else [float(given)] if isinstance(given, Real) else list(map(float, given))

    layout = choice(_core.Layout, "layout", options.get("layout") or "from_shape")
    pictures = _core.PictureOptions(
        options.get("range"), numbers(options.get("mean")), numbers(options.get("std")), layout
    )
    return pictures, options.get("sample_rate") or 0

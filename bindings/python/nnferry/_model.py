from __future__ import annotations

import os
import warnings
from functools import cached_property
from typing import Any, TypeAlias, Unpack

from nnferry import _core, _options
from nnferry._description import Description
from nnferry._options import Array, FileOptions, LoadOptions, Path

Source: TypeAlias = "Path | bytes | bytearray | memoryview | Model"


class Model:
    """A model from a file, a SavedModel's folder or bytes. It is immutable, and its files may change afterwards.

    The options cut and reshape it as the command's do. Given a Model, they take the place of those that it has.
    """

    def __init__(self, source: Source, **options: Unpack[LoadOptions]) -> None:
        options = _options.copied(options)
        if isinstance(source, Model):
            self.__setstate__((source._entry, source._files, source._options | options))
        elif isinstance(source, bytes | bytearray | memoryview):
            self.__setstate__(("model", {"model": bytes(source)}, options))
        else:
            self._load(os.fspath(source), options)
        for guess in self._native.guesses():
            warnings.warn(f"guessed: {guess}", stacklevel=2)

    def _load(self, path: str, options: LoadOptions) -> None:
        self._options = options
        self._native, read = _core.Model.load(path, _options.for_loading(options))
        # What to open, and the bytes of every file, by their names within the model's folder.
        self._files: dict[str, bytes | _core.Buffer] = {}
        if os.path.isdir(path):
            folder, self._entry = path, "."
        else:
            folder, self._entry = os.path.split(path)
            self._files[self._entry] = read.pop(0)[1]
        self._files |= {os.path.relpath(file, os.path.realpath(folder)): content for file, content in read}

    def __getstate__(self) -> tuple[str, dict[str, bytes], LoadOptions]:
        return self._entry, {name: bytes(content) for name, content in self._files.items()}, self._options

    def __setstate__(self, state: tuple[str, dict[str, Any], LoadOptions]) -> None:
        self._entry, self._files, self._options = state
        if list(self._files) == [self._entry]:
            self._native = _core.Model.from_bytes(self._content(), _options.for_loading(self._options))
            return
        from tempfile import TemporaryDirectory  # slow to import

        with TemporaryDirectory(prefix="nnferry-") as folder:
            for name, content in self._files.items():
                os.makedirs(os.path.dirname(os.path.join(folder, name)), exist_ok=True)
                with open(os.path.join(folder, name), "wb") as file:
                    file.write(bytes(content))
            self._load(os.path.join(folder, self._entry), self._options)

    def _content(self) -> bytes:
        return bytes(self._files[self._entry])

    @cached_property
    def _description(self) -> Description:
        return Description(self._native.describe())

    @property
    def format(self) -> str:
        """Such as "tflite" or "graphdef"."""
        return str(self._description["format"])

    @property
    def inputs(self) -> list[dict[str, Any]]:
        """The "name", "dtype", "shape" and "quantization" of each, as `inspect` has them."""
        return list(self._native.describe()["inputs"])

    @property
    def outputs(self) -> list[dict[str, Any]]:
        return list(self._native.describe()["outputs"])

    def read_inputs(self, *files: Path, **options: Unpack[FileOptions]) -> dict[str, Array]:
        """Arrays by input name, from an .npz or from "[NAME=]FILE" with a .npy, a picture or a WAV file."""
        arrays = self._native.read_inputs(files, *_options.for_files(options))
        return dict(zip(self._native.input_names(), arrays, strict=True))

    def __repr__(self) -> str:
        return f"<nnferry.Model {self._description.summary()}>"

    def _repr_html_(self) -> str:
        return self._description._repr_html_()


def opened(source: Source, options: LoadOptions) -> Model:
    return source if isinstance(source, Model) and not options else Model(source, **options)

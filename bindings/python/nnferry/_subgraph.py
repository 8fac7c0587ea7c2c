"""One subgraph of a TFLite file as TFLite's interpreter shows it: tensors by index, which are set, run and read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from nnferry import Error, Model, Session
from nnferry._options import Array

_STAND_INS: dict[str, Any] = {"string": np.bytes_, "int4": np.int8, "bfloat16": np.float32}


@contextmanager
def raising(kind: type[Exception]) -> Iterator[None]:
    """Programs that were written for TFLite catch Python's own exceptions."""
    try:
        yield
    except Error as error:
        raise kind(str(error)) from error


def _numpy_type(name: str) -> Any:
    return _STAND_INS.get(name) or (np.dtype(name).type if name in np.sctypeDict else np.object_)


class Subgraph:
    def __init__(self, model: Model, stored: dict[str, Any], threads: int, rounding: Any) -> None:
        self.tensors: list[dict[str, Any]] = stored["tensors"]
        self.inputs: list[int] = stored["inputs"]
        self.outputs: list[int] = stored["outputs"]
        self.is_allocated = False
        self._model, self._threads, self._rounding = model, threads, rounding
        self._names = dict(zip(self.inputs, model._native.input_names(), strict=True))
        self._output_names = [port["name"] for port in model.outputs]
        self._output_places = {index: place for place, index in enumerate(self.outputs)}
        self._shapes = {index: tuple(self.tensors[index]["shape"]) for index in self.inputs}
        self._session: Session | None = None
        self._forced: dict[str, tuple[int, ...]] = {}
        self._values: dict[int, Array] = {}
        self._has_run = False

    def details(self, index: int) -> dict[str, Any]:
        tensor = self._tensor(index)
        shape = self._shape(index)
        scales, zero_points = tensor["scales"], tensor["zero_points"]
        return {
            "name": tensor["name"],
            "index": index,
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(tensor["shape_signature"] or shape, np.int32),
            "dtype": _numpy_type(tensor["dtype"]),
            "quantization": (scales[0], zero_points[0]) if len(scales) == len(zero_points) == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(scales, np.float32),
                "zero_points": np.array(zero_points if scales else [], np.int32),
                "quantized_dimension": tensor["axis"] if scales else 0,
            },
            "sparsity_parameters": {},
        }

    def resize(self, index: int, shape: Sequence[int], strict: bool) -> None:
        sizes = tuple(map(int, shape))
        self._expect_input(index)
        if min(sizes, default=0) < 0:
            raise ValueError(f"tensor {index} cannot have the shape {sizes}")
        if strict and not self._allows(index, sizes):
            raise RuntimeError(f"with strict=True, only the open sizes of tensor {index} can change")
        if sizes != self._shapes[index]:
            self._shapes[index] = sizes
            self.is_allocated = False
            vars(self).pop("_inferred_outputs", None)

    def allocate(self, keeps_state: bool) -> None:
        """TFLite clears variable tensors here, such as the cells of an LSTM, but not resource variables."""
        if self.is_allocated:
            return
        forced = {self._names[index]: shape for index, shape in self._shapes.items() if not self._allows(index, shape)}
        with raising(RuntimeError):
            state = self._session._state() if self._session and keeps_state else {}
            if self._session is None or forced != self._forced:
                self._session, self._forced = self._start(forced), forced
            self._session._restore(state)
        self._values = {index: self._zeros(index) for index in self.inputs}
        self.is_allocated, self._has_run = True, False

    def set(self, index: int, value: Any) -> None:
        self._expect_input(index)
        target, array = self.view(index), np.asarray(value)
        name = self.tensors[index]["dtype"]
        if not (array.dtype.kind in "SUO" if name == "string" else array.dtype.type == target.dtype.type):
            raise ValueError(f"tensor {index} is {name}, but the value is {array.dtype}")
        if array.shape != target.shape:
            raise ValueError(f"tensor {index} has the shape {target.shape}, but the value has {array.shape}")
        target[...] = array

    def view(self, index: int) -> Array:
        self._tensor(index)
        if not self.is_allocated:
            raise ValueError(f"tensor {index} has no memory yet; call allocate_tensors()")
        if index not in self._values:
            self._values[index] = self._zeros(index) if index in self._output_places else self._inner(index)
        return self._values[index]

    def copy(self, index: int) -> Array:
        return self.view(index).copy()

    def invoke(self) -> None:
        if self._session is None or not self.is_allocated:
            raise RuntimeError("call allocate_tensors() before invoke()")
        inputs = {index: self._values[index] for index in self.inputs}
        try:
            results = self._session.run(list(inputs.values()))
        except Error as error:
            raise RuntimeError(str(error)) from error
        self._values = {index: results[name] for index, name in zip(self.outputs, self._output_names, strict=True)}
        self._values |= inputs
        self._has_run = True

    def reset(self) -> None:
        if self._session is not None:
            self._session.reset()

    def _tensor(self, index: int) -> dict[str, Any]:
        if not 0 <= index < len(self.tensors):
            raise ValueError(f"there is no tensor {index}: the subgraph has {len(self.tensors)}")
        return self.tensors[index]

    def _expect_input(self, index: int) -> None:
        if index not in self._names:
            raise ValueError(f"tensor {index} is no input; those are {self.inputs}")

    def _allows(self, index: int, shape: tuple[int, ...]) -> bool:
        declared = self.tensors[index]["shape_signature"] or self.tensors[index]["shape"]
        return len(declared) == len(shape) and all(a in (-1, b) for a, b in zip(declared, shape, strict=True))

    def _start(self, shapes: dict[str, tuple[int, ...]], **cut: Any) -> Session:
        model = Model(self._model, shapes=shapes, **cut) if shapes or cut else self._model
        return Session(model, self._threads, rounding=self._rounding)

    @cached_property
    def _inferred_outputs(self) -> list[dict[str, Any]]:
        """At the sizes that the inputs have now."""
        shapes = {self._names[index]: shape for index, shape in self._shapes.items()}
        is_as_declared = all(tuple(port["shape"] or ()) == shapes[port["name"]] for port in self._model.inputs)
        return (self._model if is_as_declared else Model(self._model, shapes=shapes)).outputs

    def _shape(self, index: int) -> Sequence[int]:
        """Of a tensor inside the graph, it is that in the file."""
        stored: list[int] = self.tensors[index]["shape"]
        if index in self._shapes:
            return self._shapes[index]
        if index not in self._output_places or not self.is_allocated:
            return stored
        if index in self._values:
            return self._values[index].shape
        inferred = self._inferred_outputs[self._output_places[index]]["shape"]
        return stored if inferred is None or None in inferred else inferred

    def _zeros(self, index: int) -> Array:
        name, shape = self.tensors[index]["dtype"], self._shape(index)
        return np.full(shape, b"", object) if name == "string" else np.zeros(shape, _numpy_type(name))

    def _inner(self, index: int) -> Array:
        """The engine keeps no tensor from inside the graph, so the graph is cut there and run again."""
        name = self.tensors[index]["name"] or f"#{index}"
        if sum(tensor["name"] == name for tensor in self.tensors) > 1:
            raise ValueError(f"tensor {index} cannot be read, since others have its name, {name!r}")
        with raising(ValueError):
            part = self._start(self._forced, inputs=list(self._names.values()), outputs=[name])
            result = part.run([self._values[input] for input in self.inputs])[name]
            if self._has_run and part._state():
                raise ValueError(f"tensor {index} cannot be read, since it depends on the state before the last run")
        return result

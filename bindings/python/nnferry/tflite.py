"""`from nnferry import tflite` takes the place of `import tflite_runtime.interpreter as tflite`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, NoReturn

import numpy as np

from nnferry import Model, _core
from nnferry._options import Array, Path
from nnferry._subgraph import Subgraph, raising

__all__ = ["Interpreter", "OpResolverType", "SignatureRunner", "load_delegate"]


class OpResolverType(Enum):
    """BUILTIN_REF rounds as TFLite's reference kernels do. The others are all the same here."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: str, options: dict[str, str] | None = None) -> NoReturn:
    raise ValueError(f"cannot load the delegate {library}: nnferry runs on the CPU only")


class Interpreter:
    """Runs a TFLite file through the methods of `tflite_runtime.interpreter.Interpreter`."""

    def __init__(
        self,
        model_path: Path | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
    ) -> None:
        source = model_path or model_content
        if not source or (model_path and model_content):
            raise ValueError("give either model_path or model_content")
        if experimental_delegates:
            raise ValueError("nnferry runs on the CPU only, and takes no delegates")
        if num_threads is not None and (not isinstance(num_threads, int) or num_threads < 1):
            raise ValueError(f"num_threads is {num_threads!r}; give a whole number from 1 on")
        with raising(ValueError):
            self._model = Model(source)
            if self._model.format != "tflite":
                raise ValueError(f"the model is {self._model.format}, not TFLite; nnferry.Session runs any format")
            file = _core.describe_tflite_tensors(self._model._content())
        self._stored: list[dict[str, Any]] = file["subgraphs"]
        self._signatures = {signature["key"]: signature for signature in file["signatures"]}
        self._has_variables = any(t["dtype"] == "resource" for graph in self._stored for t in graph["tensors"])
        self._threads = num_threads or 1
        is_reference = experimental_op_resolver_type == OpResolverType.BUILTIN_REF
        self._rounding = "reference" if is_reference else "nearest"
        self._subgraphs = {0: Subgraph(self._model, self._stored[0], self._threads, self._rounding)}
        self._main = self._subgraphs[0]
        self._last_run: Subgraph | None = None

    def allocate_tensors(self) -> None:
        self._main.allocate(self._has_variables)

    def get_input_details(self) -> list[dict[str, Any]]:
        return [self._main.details(index) for index in self._main.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._main.details(index) for index in self._main.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        subgraph = self._subgraph(subgraph_index)
        return [subgraph.details(index) for index in range(len(subgraph.tensors))]

    def resize_tensor_input(self, input_index: int, tensor_size: Sequence[int], strict: bool = False) -> None:
        """Takes effect at the next `allocate_tensors`."""
        self._main.resize(input_index, tensor_size, strict)

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        """Copies the value, which must have the type and shape of that input."""
        self._main.set(tensor_index, value)

    def invoke(self) -> None:
        self._invoke(self._main)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        """A copy of the tensor."""
        return self._subgraph(subgraph_index).copy(tensor_index)

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor itself, to fill or read in place. Call it anew after each `invoke`."""
        return lambda: self._main.view(tensor_index)

    def reset_all_variables(self) -> None:
        """Clears variable tensors, such as the cells of an LSTM. As in TFLite, resource variables keep their values."""
        if not self._has_variables:
            self._main.reset()
        elif any(tensor["is_variable"] for tensor in self._main.tensors):
            raise RuntimeError("a model with resource variables too cannot have its variable tensors alone cleared")

    def num_subgraphs(self) -> int:
        return len(self._stored)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {ports: sorted(name for name, _ in signature[ports]) for ports in ("inputs", "outputs")}
            for key, signature in self._signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        if signature_key is None and len(self._signatures) == 1:
            (signature_key,) = self._signatures
        if signature_key is None or signature_key not in self._signatures:
            raise ValueError(f"signature_key is {signature_key!r}, but the model has {list(self._signatures)}")
        return SignatureRunner(self, signature_key)

    def _subgraph(self, index: int) -> Subgraph:
        if index not in self._subgraphs:
            keys = [key for key, signature in self._signatures.items() if signature["subgraph"] == index]
            if not keys:
                raise ValueError(f"subgraph {index} is that of no signature, and cannot be reached from outside")
            with raising(ValueError):
                model = Model(self._model, signature=keys[0])
                self._subgraphs[index] = Subgraph(model, self._stored[index], self._threads, self._rounding)
        return self._subgraphs[index]

    def _invoke(self, subgraph: Subgraph) -> None:
        if self._has_variables and self._last_run not in (None, subgraph):
            raise RuntimeError("signatures cannot share variables here; an interpreter of this model runs only one")
        subgraph.invoke()
        self._last_run = subgraph


class SignatureRunner:
    """Runs one signature on arrays by keyword, and resizes its inputs to fit them."""

    def __init__(self, interpreter: Interpreter, signature_key: str) -> None:
        signature = interpreter._signatures[signature_key]
        self._interpreter = interpreter
        self._subgraph = interpreter._subgraph(signature["subgraph"])
        self._inputs: dict[str, int] = dict(sorted(signature["inputs"]))
        self._outputs: dict[str, int] = dict(sorted(signature["outputs"]))

    def __call__(self, /, **inputs: Any) -> dict[str, Array]:
        if inputs.keys() != self._inputs.keys():
            raise ValueError(f"the signature takes {list(self._inputs)}, but was given {list(inputs)}")
        for name, index in self._inputs.items():
            self._subgraph.resize(index, np.shape(inputs[name]), strict=False)
        self._subgraph.allocate(self._interpreter._has_variables)
        for name, index in self._inputs.items():
            self._subgraph.set(index, inputs[name])
        self._interpreter._invoke(self._subgraph)
        return {name: self._subgraph.copy(index) for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return {name: self._subgraph.details(index) for name, index in self._inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return {name: self._subgraph.details(index) for name, index in self._outputs.items()}

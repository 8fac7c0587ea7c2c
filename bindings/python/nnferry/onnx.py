"""`import nnferry.onnx as ort` takes the place of `import onnxruntime as ort`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from threading import Thread
from typing import Any

import numpy as np

from nnferry import Error, Model, Session, Unsupported, _core
from nnferry import __version__ as __version__
from nnferry._options import Array, Path

_CPU = "CPUExecutionProvider"
_ONNX_WORDS = {"float32": "float", "float64": "double"}


def get_available_providers() -> list[str]:
    return [_CPU]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """nnferry logs nothing."""


def _type_name(dtype: str) -> str:
    return f"tensor({_ONNX_WORDS.get(dtype, dtype)})"


def _dtype_of(array: Array) -> str:
    return "string" if array.dtype.kind in "OSUT" else array.dtype.name


def _expect_cpu(device_type: str) -> None:
    if device_type != "cpu":
        raise Unsupported(f"the device is {device_type!r}, but nnferry runs on the CPU only")


class GraphOptimizationLevel(Enum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(Enum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True)
class SessionOptions:
    """Only `intra_op_num_threads` has an effect. The others tune ONNX Runtime, and change no result."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


@dataclass(slots=True)
class RunOptions:
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class OrtValue:
    """An array on the CPU."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0) -> OrtValue:
        _expect_cpu(device_type)
        return cls(numpy_obj)

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        return cls.ortvalue_from_numpy(np.zeros(shape, element_type), device_type)

    def numpy(self) -> Array:
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return _type_name(_dtype_of(self._array))

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return True

    def update_inplace(self, data: Array) -> None:
        if (data.dtype, data.shape) != (self._array.dtype, self._array.shape):
            raise Error(f"{data.dtype} {data.shape} cannot replace {self._array.dtype} {self._array.shape}")
        self._array[...] = data


class IOBinding:
    """Inputs and outputs that stay from run to run. They are arrays, never bare pointers."""

    def __init__(self, session: InferenceSession) -> None:
        self._inputs: dict[str, OrtValue] = {}
        self._targets: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = OrtValue(arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_output(self, name: str, device_type: str = "cpu", device_id: int = 0) -> None:
        _expect_cpu(device_type)
        self._targets[name] = None

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._targets[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [result.numpy().copy() for result in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs = {}

    def clear_binding_outputs(self) -> None:
        self._targets, self._results = {}, []

    def synchronize_inputs(self) -> None:
        """The CPU has nothing to wait for."""

    synchronize_outputs = synchronize_inputs


class InferenceSession:
    """Runs an ONNX file through the methods of `onnxruntime.InferenceSession`."""

    def __init__(
        self,
        path_or_bytes: Path | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, dict[Any, Any]]] | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        self.set_providers(providers)
        self._options = sess_options or SessionOptions()
        model = Model(path_or_bytes)
        if model.format != "onnx":
            raise Error(f"the model is {model.format}, not ONNX; nnferry.Session runs any format")
        self._session = Session(model, self._options.intra_op_num_threads)
        self._inputs = {port["name"]: port for port in model.inputs}
        self._outputs = model.outputs
        self._output_names = [port["name"] for port in self._outputs]
        self._known_outputs = set(self._output_names)

    def get_inputs(self) -> list[NodeArg]:
        return [self._argument(port) for port in self._inputs.values()]

    def get_outputs(self) -> list[NodeArg]:
        return [self._argument(port) for port in self._outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: every initializer is a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        header = _core.describe_onnx_header(self._session.model._content())
        return ModelMetadata(
            producer_name=header["producer_name"],
            graph_name=header["graph_name"],
            domain=header["domain"],
            description=header["doc_string"],
            graph_description=header["graph_doc_string"],
            version=np.iinfo(np.int64).max if header["model_version"] is None else header["model_version"],
            custom_metadata_map=header["metadata_props"],
        )

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [_CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_CPU: {}}

    def set_providers(
        self,
        providers: Sequence[str | tuple[str, dict[Any, Any]]] | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        """As in ONNX Runtime, one that is not available gives a warning, and the CPU takes its place."""
        for provider in providers or ():
            if (name := provider if isinstance(provider, str) else provider[0]) != _CPU:
                warnings.warn(f"{name} is not available: nnferry runs on the CPU only", stacklevel=2)

    def disable_fallback(self) -> None:
        """There is no other provider to fall back on."""

    enable_fallback = disable_fallback

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Array]:
        """The named outputs in that order, or with None all of them."""
        if missing := [name for name in self._inputs if name not in input_feed]:
            raise ValueError(f"the inputs {missing} are missing from the feed, which has {list(input_feed)}")
        if unknown := [name for name in output_names or () if name not in self._known_outputs]:
            raise Error(f"there are no outputs {unknown}; the model has {self._output_names}")
        results = self._session.run({name: self._checked(name, value) for name, value in input_feed.items()})
        return [_with_str(results[name]) for name in output_names or self._output_names]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread runs the model, and calls `callback` with the results, `user_data` and any error's text."""

        def work(feed: dict[str, Any]) -> None:
            try:
                results, failure = self.run(output_names, feed), ""
            except (Error, ValueError) as error:
                results, failure = [], str(error)
            callback(results, user_data, failure)

        Thread(target=work, args=(dict(input_feed),)).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(result) for result in self.run(output_names, input_dict_ort_values)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not iobinding._targets:
            raise Error("no output is bound; call bind_output")
        results = self.run_with_ort_values(list(iobinding._targets), iobinding._inputs)
        for place, target in enumerate(iobinding._targets.values()):
            if target is not None:
                target.update_inplace(results[place].numpy())
                results[place] = target
        iobinding._results = results

    def _argument(self, port: dict[str, Any]) -> NodeArg:
        names = dict(enumerate(self._session.model._native.size_names(port["name"])))
        shape = [names.get(axis) or None if size is None else size for axis, size in enumerate(port["shape"] or [])]
        return NodeArg(port["name"], _type_name(port["dtype"]), shape)

    def _checked(self, name: str, value: Any) -> Any:
        """ONNX Runtime casts no array and adds no axis, which Session.run would."""
        if (port := self._inputs.get(name)) is None:
            raise Error(f"there is no input {name!r}; the model has {list(self._inputs)}")
        value = value.numpy() if isinstance(value, OrtValue) else value
        if isinstance(value, np.ndarray) and _dtype_of(value) != port["dtype"]:
            raise Error(f"the input {name!r} is {port['dtype']}, but the array is {value.dtype}")
        if port["shape"] is not None and np.ndim(value) != len(port["shape"]):
            raise Error(f"the input {name!r} has rank {len(port['shape'])}, but the array has {np.ndim(value)}")
        return value


def _with_str(array: Array) -> Array:
    """ONNX's strings are text."""
    if array.dtype.kind != "O":
        return array
    return np.array([text.decode() for text in array.flat], object).reshape(array.shape)

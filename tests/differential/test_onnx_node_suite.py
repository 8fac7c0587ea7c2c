"""ONNX's own node tests: each case gives the stated results or is refused by name."""

import os
import subprocess
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from harness import COMMAND
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

LEAST_SHARE = 0.8
# Operands that hold axes, sizes and the like, which models have as constants: the position of the first.
CONSTANT_FROM = {"ConstantOfShape": 0, "Range": 0, "DFT": 1, "MaxUnpool": 2} | dict.fromkeys(
    [
        "Col2Im",
        "CumProd",
        "CumSum",
        "Dropout",
        "Expand",
        "Pad",
        "Reshape",
        "Resize",
        "Slice",
        "Split",
        "Squeeze",
        "Tile",
        "Unsqueeze",
        "Upsample",
    ],
    1,
)
# Strings, and types of less than 8 bits or 8-bit floats, are left aside.
COUNTED_TYPES = {
    getattr(TensorProto, name)
    for name in [
        "BOOL",
        "INT8",
        "INT16",
        "INT32",
        "INT64",
        "UINT8",
        "UINT16",
        "UINT32",
        "UINT64",
        "FLOAT16",
        "BFLOAT16",
        "FLOAT",
        "DOUBLE",
    ]
} | {TensorProto.COMPLEX64, TensorProto.COMPLEX128}
BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)


def array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def ports(model):
    return [*model.graph.input, *model.graph.output]


def nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes(attribute.g)


def is_counted(case):
    """Whether it is of the default domain, and not about training, sequences, optionals or the types left aside."""
    return (
        "training" not in case.name
        and all(port.type.tensor_type.elem_type in COUNTED_TYPES for port in ports(case.model))
        and not any(
            node.domain or "Sequence" in node.op_type.replace("ReverseSequence", "") or "Optional" in node.op_type
            for node in nodes(case.model.graph)
        )
    )


def carry_bfloat16_as_float32(model, feeds):
    """NumPy's files lack the type, so exact casts at the model's edge stand in for it."""
    graph = model.graph
    for port in ports(model):
        if port.type.tensor_type.elem_type != TensorProto.BFLOAT16 or port.name in [t.name for t in graph.initializer]:
            continue
        inner, port.name, port.type.tensor_type.elem_type = port.name, f"{port.name} as float32", TensorProto.FLOAT
        if inner in feeds:
            feeds[port.name] = feeds.pop(inner).astype(np.float32)
            graph.node.insert(0, onnx.helper.make_node("Cast", [port.name], [inner], to=TensorProto.BFLOAT16))
        else:
            graph.node.append(onnx.helper.make_node("Cast", [inner], [port.name], to=TensorProto.FLOAT))


def assert_equal_enough(got, want, case):
    if want.dtype.kind == "O":
        return np.testing.assert_array_equal(got, np.char.encode(want.astype(str)))
    eps = 2.0**-7 if want.dtype == BFLOAT16 else np.finfo(want.dtype).eps if want.dtype.kind == "f" else None
    want = want.astype(np.float32) if want.dtype == BFLOAT16 else want
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if "bernoulli" in case.name:  # the stated results are one draw of NumPy's
        return np.testing.assert_array_equal(np.isin(got, [0, 1]), True)
    if eps is None:
        return np.testing.assert_array_equal(got, want)
    # The suite's own bound is for its own order of summation. Allow a few roundings of the largest value.
    noise = 4 * eps * float(np.abs(want[np.isfinite(want)]).max(initial=0))
    return np.testing.assert_allclose(got, want, rtol=case.rtol, atol=case.atol + noise)


def outcome(case, folder):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    inputs, wanted = case.data_sets[0]
    if not all(port.type.HasField("tensor_type") for port in ports(model)):
        inputs, wanted = [], None
    elif not {port.type.tensor_type.elem_type for port in ports(model)} <= COUNTED_TYPES | {TensorProto.STRING}:
        return "NumPy's files lack its type"
    feeds = {port.name: array(value) for port, value in zip(model.graph.input, inputs, strict=False)}
    for node in model.graph.node:
        first = 1 if node.op_type.startswith("Reduce") else CONSTANT_FROM.get(node.op_type, len(node.input))
        for name in node.input[first:]:
            if name in feeds:
                model.graph.initializer.append(numpy_helper.from_array(feeds.pop(name), name))
    carry_bfloat16_as_float32(model, feeds)
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "in.npz", **{k: np.char.encode(v.astype(str)) if v.dtype == "O" else v for k, v in feeds.items()})
    command = [COMMAND, "run", "model.onnx", *["in.npz"][: len(feeds)], "-o", "out.npz", "--threads", "1"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode == 3:
        return f"refused: {done.stderr}"
    try:
        assert done.returncode == 0, done.stderr
        with np.load(folder / "out.npz") as outputs:
            for port, want in zip(model.graph.output, wanted, strict=True):
                assert_equal_enough(outputs[port.name], array(want), case)
    except AssertionError as error:
        return "wrong: " + " ".join(str(error).split())[:300]
    return "passed"


def test_no_case_is_wrong_and_most_pass():
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(outcome, cases, [Path(str(i)) for i in range(len(cases))]))
    wrong = [f"{case.name}: {result}" for case, result in zip(cases, outcomes, strict=True) if "wrong" in result[:5]]
    counted = Counter(result.split(":")[0] for case, result in zip(cases, outcomes, strict=True) if is_counted(case))
    print(f"of {counted.total()} cases that count: {dict(counted)}")
    assert not wrong, "\n".join(wrong)
    assert counted["passed"] >= LEAST_SHARE * counted.total()

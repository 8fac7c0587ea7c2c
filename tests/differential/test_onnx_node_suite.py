"""ONNX's own node tests: each case gives the stated results or is refused by name."""

import subprocess
import warnings

import numpy as np
import onnx
from harness import COMMAND
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

LEAST_PASSING = 1180
# Operands that hold axes, sizes and the like, which models have as constants: the position of the first.
CONSTANT_FROM = (
    {"ConstantOfShape": 0, "Range": 0}
    | dict.fromkeys(
        ["Dropout", "Expand", "Pad", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Tile", "Unsqueeze", "Upsample"],
        1,
    )
    | dict.fromkeys(["Col2Im", "CumProd", "CumSum"], 1)
)


def array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def outcome(case):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    inputs, wanted = case.data_sets[0]
    feeds = dict(zip([port.name for port in model.graph.input], inputs, strict=True))
    ports = [*model.graph.input, *model.graph.output]
    if not all(port.type.HasField("tensor_type") for port in ports):
        feeds, wanted = {}, []
    elif any(array(value).dtype.isbuiltin != 1 or array(value).dtype.kind == "O" for value in [*inputs, *wanted]):
        return "NumPy's files lack its type"
    for node in model.graph.node:
        first = 1 if node.op_type.startswith("Reduce") else CONSTANT_FROM.get(node.op_type, len(node.input))
        for name in node.input[first:]:
            if name in feeds:
                model.graph.initializer.append(numpy_helper.from_array(array(feeds.pop(name)), name))
    onnx.save(model, "model.onnx")
    np.savez("inputs.npz", **{name: array(value) for name, value in feeds.items()})
    command = [COMMAND, "run", "model.onnx", *["inputs.npz"][: len(feeds)], "-o", "outputs.npz"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode == 3:
        return "refused"
    assert done.returncode == 0, done.stderr
    with np.load("outputs.npz") as outputs:
        for port, want in zip(model.graph.output, map(array, wanted), strict=True):
            got = outputs[port.name]
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            if "bernoulli" in case.name:  # the stated results are one draw of NumPy's
                assert np.isin(got, [0, 1]).all()
            elif want.dtype.kind == "f":
                # The suite's own bound is for its own order of summation. Allow a few roundings of the largest value.
                noise = 4 * np.finfo(want.dtype).eps * float(np.abs(want[np.isfinite(want)]).max(initial=0))
                np.testing.assert_allclose(got, want, rtol=case.rtol, atol=case.atol + noise)
            else:
                np.testing.assert_array_equal(got, want)
    return "passed"


def test_no_case_is_wrong():
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    passed, wrong = 0, {}
    for case in cases:
        try:
            passed += outcome(case) == "passed"
        except AssertionError as error:
            wrong[case.name] = " ".join(str(error).split())[:300]
    print(f"{passed} of {len(cases)} passed")
    assert not wrong, "\n".join(f"{name}: {why}" for name, why in wrong.items())
    assert passed >= LEAST_PASSING

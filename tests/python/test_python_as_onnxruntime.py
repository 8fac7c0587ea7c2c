"""Each test runs on ONNX Runtime and on nnferry.onnx."""

from importlib import import_module
from pathlib import Path
from queue import Queue

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from python_models import SUM_AND_DIFFERENCE, WEIGHTS, dense, identity, onnx_bytes

A, B = np.float32([[5, 7], [1, 1]]), np.float32([[1, 2], [3, 4]])


@pytest.fixture(params=["onnxruntime", "nnferry.onnx"])
def ort(request):
    return import_module(request.param)


def test_options_and_providers(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    onnx.save(dense(), "m.onnx", save_as_external_data=True)
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = ort.InferenceSession(Path("m.onnx"), options, ["CUDAExecutionProvider", "CPUExecutionProvider"])
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_provider_options() == {"CPUExecutionProvider": {}}
    assert "CPUExecutionProvider" in ort.get_available_providers()
    assert session.get_session_options().intra_op_num_threads == 1
    assert session.get_overridable_initializers() == []
    assert_allclose(session.run(None, {"x": np.eye(64, dtype=np.float32)}, ort.RunOptions())[0], WEIGHTS)


def test_inputs_and_outputs_are_described(ort):
    session = ort.InferenceSession(
        onnx_bytes("(double[n, ?, 3] x, int64 k) => (double[n, ?, 3] y, int64 j) { y = Neg(x) j = Abs(k) }")
    )
    assert [(port.name, port.type, port.shape) for port in session.get_inputs() + session.get_outputs()] == [
        ("x", "tensor(double)", ["n", None, 3]),
        ("k", "tensor(int64)", []),
        ("y", "tensor(double)", ["n", None, 3]),
        ("j", "tensor(int64)", []),
    ]


@pytest.mark.parametrize(("version", "reported"), [(7, 7), (None, 2**63 - 1)])
def test_metadata(ort, version, reported):
    model = dense()
    model.producer_name, model.domain, model.doc_string, model.graph.doc_string = "maker", "org.x", "About", "Inside"
    if version:
        model.model_version = version
    onnx.helper.set_model_props(model, {"names": "['cat']"})
    meta = ort.InferenceSession(model.SerializeToString()).get_modelmeta()
    assert (meta.producer_name, meta.domain, meta.version) == ("maker", "org.x", reported)
    assert (meta.description, meta.graph_name, meta.graph_description) == ("About", "model", "Inside")
    assert meta.custom_metadata_map == {"names": "['cat']"}


def test_outputs_come_in_the_order_asked_for(ort):
    session = ort.InferenceSession(SUM_AND_DIFFERENCE)
    for names, wanted in [(None, [A + B, A - B]), ([], [A + B, A - B]), (["difference", "sum"], [A - B, A + B])]:
        assert_array_equal(session.run(names, {"b": B, "a": A}), wanted, strict=True)
    assert_array_equal(session.run(["difference"], {"a": A.T, "b": B.tolist()}), [A.T - B], strict=True)


def test_strings_are_str(ort):
    (texts,) = ort.InferenceSession(identity("string")).run(None, {"x": np.array([["é", "bc"]])})
    assert (texts.dtype, texts.tolist()) == (object, [["é", "bc"]])


@pytest.mark.parametrize(
    ("names", "feed", "word"),
    [
        (None, {"a": A}, "'b'"),
        (None, {"a": A, "b": B, "extra": B}, "extra"),
        (None, {"a": A, "b": B.astype(np.float64)}, "float"),
        (None, {"a": A[0], "b": B[0]}, "rank"),
        (None, {"a": A[:, :1], "b": B}, "a"),
        (["product"], {"a": A, "b": B}, "product"),
    ],
)
def test_bad_feeds_raise(ort, names, feed, word):
    session = ort.InferenceSession(SUM_AND_DIFFERENCE)
    with pytest.raises(ValueError if len(feed) == 1 else Exception, match=word):
        session.run(names, feed)


def test_values_and_bindings(ort):
    session = ort.InferenceSession(SUM_AND_DIFFERENCE)
    a, b = ort.OrtValue.ortvalue_from_numpy(A.copy()), ort.OrtValue.ortvalue_from_numpy(B)
    (total,) = session.run_with_ort_values(["sum"], {"a": a, "b": b})
    assert (total.shape(), total.data_type(), total.device_name()) == ([2, 2], "tensor(float)", "cpu")
    assert_array_equal(total.numpy(), A + B)

    binding, target = session.io_binding(), ort.OrtValue.ortvalue_from_shape_and_type([2, 2], np.float32)
    binding.bind_ortvalue_input("a", a)
    binding.bind_cpu_input("b", B)
    binding.bind_output("difference")
    binding.bind_ortvalue_output("sum", target)
    a.update_inplace(2 * A)
    session.run_with_iobinding(binding)
    assert_array_equal(binding.copy_outputs_to_cpu(), [2 * A - B, 2 * A + B])
    assert_array_equal(target.numpy(), 2 * A + B)


def test_run_async_calls_back(ort):
    options, calls = ort.SessionOptions(), Queue()
    options.intra_op_num_threads = 2
    session = ort.InferenceSession(SUM_AND_DIFFERENCE, options)
    session.run_async(["sum"], {"a": A, "b": B}, lambda *call: calls.put(call), "mine")
    results, user_data, failure = calls.get(timeout=60)
    assert_array_equal(results, [A + B])
    assert (user_data, failure) == ("mine", "")

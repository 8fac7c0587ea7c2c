"""Arrays on their way in and out of a session, and models on their way through pickle."""

import copy
import gc
import pickle
import shutil
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import MappingProxyType

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from python_models import (
    COUNTER,
    DIGITS,
    RUNNING_SUM,
    SEVEN,
    SUM_AND_DIFFERENCE,
    WEIGHTS,
    dense,
    identity,
    onnx_bytes,
)

import nnferry

GRID = np.arange(24, dtype=np.float32).reshape(4, 6)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    "source", [DIGITS, str(DIGITS), DIGITS.read_bytes(), memoryview(DIGITS.read_bytes())], ids=type
)
def test_a_path_or_bytes_recognise_the_seven(source):
    session = nnferry.Session(source)
    assert session.run(session.model.read_inputs(SEVEN, range=(0, 1)))["probabilities"].argmax() == 7


def test_inputs_go_by_name_or_in_order():
    session = nnferry.Session(SUM_AND_DIFFERENCE)
    a, b = np.float32([[5, 7]]), np.float32([[1, 2]])
    for inputs in ({"b": b, "a": a}, MappingProxyType({"b": b, "a": a}), [a, b], ([5, 7], [1.0, 2.0])):
        results = session.run(inputs)
        assert [(name, array.tolist()) for name, array in results.items()] == [
            ("sum", [[6, 9]]),
            ("difference", [[4, 5]]),
        ]


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"a": [1, 2]}, 'nothing was given for the input "b"'),
        ({"a": [1, 2], "c": [1, 2]}, 'no input is named "c"'),
        ({"a": [1, 2], "b": [1, 2, 3]}, "was given the shape 3"),
        ({"a": [1, 2], "b": ["x", "y"]}, "the array is string"),
        ({"a": [1, 2], "b": None}, 'the input "b": expected numbers'),
        ({"a": [1, 2], "b": np.zeros(2, "datetime64[s]")}, "is no tensor"),
        ({"a": [1, 2], "b": [1, 2**24 + 1]}, "would change values"),
        ([[1, 2]] * 3, "more were given"),
    ],
)
def test_bad_inputs_are_named(inputs, words):
    with pytest.raises(nnferry.Error, match=words):
        nnferry.Session(SUM_AND_DIFFERENCE).run(inputs)


ONNX_TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16"


@pytest.mark.parametrize("name", [*ONNX_TYPES.split(), "float", "double"])
def test_each_type_comes_back(name):
    given = GRID.astype(np.float32 if name == "float" else name)
    assert_array_equal(nnferry.Session(identity(name)).run(given)["y"], given, strict=True)


def test_bfloat16_comes_back_as_float32():
    assert_array_equal(
        nnferry.Session(identity("bfloat16")).run(GRID.astype(ml_dtypes.bfloat16))["y"], GRID, strict=True
    )


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ([b"a\0", b""], [b"a\0", b""]),
        (np.array([b"a", b"bc"]), [b"a", b"bc"]),
        (np.array(["é", "x", "bc"])[::2], ["é".encode(), b"bc"]),
        (np.array(["é", "bc"], np.dtypes.StringDType()), ["é".encode(), b"bc"]),
        (np.array([b"\xff", "b"], object), [b"\xff", b"b"]),
    ],
)
def test_strings_come_back_as_bytes(given, wanted):
    assert nnferry.Session(identity("string", "[n]")).run({"x": given})["y"].tolist() == wanted


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack])
@pytest.mark.parametrize(
    "array", [GRID.T, GRID[::-1, ::-2], GRID[1:3], np.broadcast_to(GRID[0], (3, 6)), GRID[:0], np.asfortranarray(GRID)]
)
def test_strides_are_followed(array, wrap):
    assert_array_equal(nnferry.Session(identity()).run({"x": wrap(array)})["y"], array, strict=True)


def test_foreign_byte_order_and_misalignment_are_undone():
    misaligned = np.frombuffer(b"\0" + GRID.tobytes(), np.float32, offset=1).reshape(GRID.shape)
    for array in (GRID.astype(">f4"), misaligned):
        assert_array_equal(nnferry.Session(identity()).run(array)["y"], GRID, strict=True)


def test_the_input_list_is_not_misread_as_one_array():
    with pytest.raises(nnferry.Error, match="a list has one array for each input"):
        nnferry.Session(identity()).run([[1.0, 2.0], [3.0, 4.0]])


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack])
def test_only_an_input_that_is_not_contiguous_is_copied(wrap):
    """NumPy reports its allocations to tracemalloc."""
    session = nnferry.Session(identity())
    large = np.ones((1000, 1000), np.float32)
    large.flags.writeable = False

    def peak(array):
        tracemalloc.start()
        session.run({"x": wrap(array)})
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(large) < large.nbytes / 10
    assert peak(large.T) >= large.nbytes


def test_results_are_the_callers_own():
    session = nnferry.Session(identity())
    given = GRID.copy()
    references = sys.getrefcount(given)
    first = session.run(given)["y"]
    first[0] += 100
    assert_array_equal(given, GRID)
    second = session.run(given)["y"]
    assert sys.getrefcount(given) == references
    given[...] = 0
    del session
    gc.collect()
    assert_array_equal(second, GRID)
    assert_array_equal(first[0], GRID[0] + 100)


def test_the_options_cut_and_reshape():
    graph = onnx_bytes("(float[2] x) => (float[2] z) { middle = Neg(x) y = Abs(middle) z = Add(y, y) }")
    session = nnferry.Session(graph, inputs="middle", outputs=["y"], shapes={"middle": [None]})
    assert {name: array.tolist() for name, array in session.run({"middle": [-1, 2, -3]}).items()} == {"y": [1, 2, 3]}
    with pytest.raises(TypeError, match="'output'"):
        nnferry.Session(graph, output="y")


def test_errors_are_exceptions_that_pickle():
    with pytest.raises(nnferry.Error, match="absent.onnx"):
        nnferry.Session("absent.onnx")
    with pytest.raises(nnferry.Error, match="looped for over"):
        nnferry.Session(COUNTER, max_loop_seconds=0.01).run([2**60, 0.0])
    with pytest.raises(nnferry.Unsupported, match="Mystery") as caught:
        nnferry.Session(onnx_bytes("(float[2] x) => (float[2] y) { y = Mystery(x) }"))
    assert type(pickle.loads(pickle.dumps(caught.value))) is nnferry.Unsupported


def test_names_need_not_be_utf8():
    session = nnferry.Session(
        onnx_bytes("(float QQ) => (float RR) { RR = Neg(QQ) }").replace(b"QQ", b"\xff1").replace(b"RR", b"\xfe2")
    )
    assert session.run({session.model.inputs[0]["name"]: 2.0}) == {"\udcfe2": -2}
    session._repr_html_().encode()
    with pytest.raises(nnferry.Error, match="xff1"):
        session.run({})


def test_threads_share_a_session():
    session = nnferry.Session(dense().SerializeToString())
    batches = [np.random.default_rng(n).normal(size=(1 + n % 13, 64)).astype(np.float32) for n in range(300)]
    with ThreadPoolExecutor(4) as pool:
        for batch, results in zip(batches, pool.map(session.run, batches), strict=True):
            assert_allclose(results["y"], batch @ WEIGHTS, atol=1e-4)


def test_state_lasts_until_reset_and_travels_in_a_pickle():
    session = nnferry.Session(RUNNING_SUM, outputs="y")
    assert [session.run(2.0)["y"] for _ in range(2)] == [2, 4]
    for other in (pickle.loads(pickle.dumps(session)), copy.copy(session), session):
        assert other.run(1.0)["y"] == 5
    session.reset()
    assert session.run(1.0)["y"] == 1


@pytest.mark.parametrize("name", ["model.onnx", "external.onnx", "saved"])
def test_a_pickle_needs_no_file(name):
    Path("files/weights").mkdir(parents=True)
    onnx.save(dense(), "files/model.onnx")
    onnx.save(dense(), "files/external.onnx", save_as_external_data=True, location="weights/all.bin")
    nnferry.convert("files/model.onnx", "files/saved", to="savedmodel")
    session = nnferry.Session(f"files/{name}", threads=1, shapes={"x": [2, 64]})
    shutil.rmtree("files")
    for _ in range(2):
        session = pickle.loads(pickle.dumps(session))
    assert session.model.inputs[0]["shape"] == [2, 64]
    assert_allclose(session.run(np.eye(2, 64))["y"], WEIGHTS[:2])


def test_a_notebook_shows_a_table_in_which_names_stay_text():
    model = nnferry.Model(onnx_bytes("(float[n, 3] QQQ) => (float[n, 3] y) { y = Neg(QQQ) }").replace(b"QQQ", b"<b>"))
    page = model._repr_html_()
    assert page.startswith("<table>") and "<b>" not in page
    assert all(f">{cell}</td>" in page for cell in ("&lt;b&gt;", "?x3", "float32", "Neg"))
    assert page == nnferry.inspect(model)._repr_html_() == nnferry.Session(model)._repr_html_()

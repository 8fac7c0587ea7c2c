"""nnferry.ray.Predictor on batches as Ray hands them over. tests/clients/python runs it on a cluster."""

import numpy as np
import pytest
from numpy.testing import assert_equal
from python_models import RUNNING_SUM, SUM_AND_DIFFERENCE, onnx_bytes

import nnferry
from nnferry.ray import Predictor

ROWS = np.float32([[1, 2], [0, 4], [5, 6]])


@pytest.mark.parametrize("rows", [ROWS, ROWS[:, None]], ids=["bare", "with the batch axis"])
def test_outputs_take_the_place_of_the_input_columns(rows):
    predictor = Predictor(SUM_AND_DIFFERENCE, columns={"a": "twice"})
    results = predictor({"b": rows, "id": np.arange(3), "twice": 2 * rows})
    assert {name: column.shape for name, column in results.items()} == {
        "id": (3,),
        "sum": rows.shape,
        "difference": rows.shape,
    }
    assert_equal(results, {"id": np.arange(3), "sum": 3 * rows, "difference": rows})


def test_no_state_passes_from_row_to_row():
    assert_equal(Predictor(RUNNING_SUM, outputs="y")({"x": np.float32([1, 2, 3])}), {"y": [1, 2, 3]})


def test_a_result_with_one_entry_keeps_its_axis():
    model = onnx_bytes("(float[n, 2] x) => (int64[k, 2] y) { found = NonZero(x) y = Transpose(found) }")
    assert [row.shape for row in Predictor(model)({"x": ROWS})["y"]] == [(2, 2), (1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("columns", "batch", "words"),
    [
        ({}, {"a": ROWS}, r"no columns \['b'\]"),
        ({}, {"a": ROWS, "b": ROWS, "sum": ROWS}, "would replace"),
        ({"c": "a"}, {}, "has the inputs"),
    ],
)
def test_columns_that_do_not_fit_are_named(columns, batch, words):
    with pytest.raises(nnferry.Error, match=words):
        Predictor(SUM_AND_DIFFERENCE, columns)(batch)

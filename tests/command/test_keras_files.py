"""A Keras file gets the line of Python that exports it."""

from pathlib import Path

import keras
import numpy as np
import pytest
from command_line import BINARY, nnferry


@pytest.mark.parametrize("name", ["model.keras", "model.h5", 'my "best" \\ model.keras'])
def test_the_line_works(name):
    model = keras.Sequential([keras.Input([3], name="x"), keras.layers.Dense(2)])
    model.compile(loss="mse")
    model.save(name)
    said = nnferry("convert", name, "out.tflite", status=3)
    line = said.splitlines()[-1].strip()
    assert line in nnferry("--keras_model_file", name, binary=BINARY.with_name("tflite_convert"), status=3)
    exec(line, {})

    x = np.float32([[1, 2, 3]])
    np.save("x.npy", x)
    nnferry("run", f"{Path(name).stem}_saved_model", "x.npy", "-o", "y.npz")
    np.testing.assert_allclose(*np.load("y.npz").values(), model(x), atol=1e-5)

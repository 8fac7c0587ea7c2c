"""Settings and fixtures for the tests that TensorFlow and LiteRT judge."""

import os
import zlib

import numpy as np
import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture
def rng(request):
    """Seeded by the test's name and parameters. NNFERRY_SEED draws other cases."""
    return np.random.default_rng([zlib.crc32(request.node.name.encode()), int(os.environ.get("NNFERRY_SEED", "0"))])


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """The harness writes its files to the current folder."""
    monkeypatch.chdir(tmp_path)

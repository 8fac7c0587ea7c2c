import shutil
from functools import partial

from doc_examples import copy_demo, output_of
from packaged import DIST, as_root, expect_conversion_and_run


def test_it_is_stripped_and_small():
    assert ", stripped" in output_of("file", DIST / "nnferry")
    assert (DIST / "nnferry").stat().st_size < 15_000_000


def test_it_needs_no_other_file():
    shutil.copy(DIST / "nnferry", ".")
    copy_demo()
    expect_conversion_and_run(partial(as_root, "chroot", ".", "/nnferry"))

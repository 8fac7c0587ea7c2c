"""Properties of the built files."""

import subprocess
from pathlib import Path

import pytest

BUILD = Path(__file__).resolve().parents[2] / "build"


@pytest.mark.parametrize("folder", sorted(BUILD.glob("CMakeFiles/kernels_*.dir")), ids=lambda folder: folder.stem)
def test_kernels_share_no_code_between_instruction_sets(folder):
    """The linker keeps one copy of a shared function, which might be the one that needs AVX-512."""
    namespace = f"nnferry::kernels::{folder.stem.removeprefix('kernels_')}::"
    command = ["nm", "--demangle", "--defined-only", "--extern-only", *folder.rglob("*.o")]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    functions = [line for line in lines if " T " in line or " W " in line]
    assert functions
    assert [line for line in functions if namespace not in line] == []

import os
import subprocess
import sys
from pathlib import Path

import pytest
from doc_examples import ROOT, copy_demo, output_of, python_examples
from packaged import DIST, expect_conversion_and_run


def wheel():
    (found,) = DIST.glob("nnferry-*-manylinux*.whl")
    return found


def installed_in_a_new_environment(requirement):
    output_of(sys.executable, "-m", "venv", "env")
    output_of("env/bin/pip", "install", requirement)
    copy_demo()
    code, promised = python_examples(with_ray=False)
    assert output_of("env/bin/python", "-c", code).splitlines() == promised
    expect_conversion_and_run(lambda *arguments: output_of("env/bin/nnferry", *arguments))
    (package,) = Path("env").resolve().glob("lib/*/site-packages/nnferry")
    assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
    return package


def test_the_wheel_is_small_and_needs_only_the_c_and_cpp_runtimes():
    assert wheel().stat().st_size < 10e6
    package = installed_in_a_new_environment(wheel())
    assert list(package.parent.glob("nnferry-*.dist-info/licenses/libprotobuf*"))
    for program in (package / "bin/nnferry", *package.glob("_core*.so"), *package.glob("lib/*")):
        found = [line.split() for line in output_of("ldd", program).splitlines() if "=>" in line]
        outside = {name.split(".")[0] for name, _, path, *_ in found if not path.startswith(str(package.parent))}
        assert outside <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}


@pytest.mark.parametrize(
    "order", ["tensorflow onnxruntime c_api_deep nnferry", "nnferry c_api tensorflow", "c_api_global nnferry onnx"]
)
def test_the_wheel_works_beside_other_libraries(order):
    output_of(sys.executable, "-m", "pip", "install", "--no-deps", "--target=site", wheel())
    command = [sys.executable, ROOT / "tests/python/neighbours.py", ROOT, *order.split()]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": "site"}, check=True)


def test_pip_builds_it_from_the_last_commit():
    installed_in_a_new_environment(f"git+file://{ROOT}")

"""The Debian packages, in a root that has only what they say they depend on."""

import platform
import re
import shutil
from functools import partial
from pathlib import Path

import pytest
from doc_examples import build_cmake_example, build_with_pkg_config, copy_demo, example, output_of, promised
from packaged import DIST, as_root, debian_package, expect_conversion_and_run

OUR_NAMES = re.compile("nnferry|tensorflow|nbg_parser|tflite_convert|toco$")


def unpack(*names):
    """Gives the prefix."""
    for name in names:
        output_of("dpkg-deb", "--extract", debian_package(name), "unpacked")
    return Path("unpacked/usr").resolve()


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "root"
    copy_demo(folder / "work")
    shutil.copytree(DIST, folder / "work/dist")
    yield folder
    as_root("rm", "-rf", "--one-file-system", folder)


def test_each_works_with_what_it_depends_on_and_leaves_nothing(root):
    as_root("debootstrap", "--variant=minbase", platform.freedesktop_os_release()["VERSION_CODENAME"], root)
    settings = ["PATH=/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND=noninteractive"]
    inside = partial(as_root, "chroot", root, "/usr/bin/env", "-i", "--chdir=/work", *settings)

    def install(name, *others):
        inside("apt-get", "install", "-y", "--no-install-recommends", f"./dist/{debian_package(name).name}", *others)

    inside("apt-get", "update")
    install("nnferry")
    expect_conversion_and_run(partial(inside, "nnferry"))

    install("nnferry-old-converters")
    inside("tflite_convert", "--graph_def_file=demo/digits.pb", "--output_file=old.tflite")
    assert (root / "work/old.tflite").read_bytes()[4:8] == b"TFL3"

    install("nnferry-tensorflow-c")
    program, expected = build_with_pkg_config("tensorflow-c.md", "c", unpack("nnferry", "nnferry-tensorflow-c"))
    shutil.copy(program, root / "work")
    assert inside("./example").strip() == expected
    assert not list(root.glob("usr/lib/**/libgrpc*"))

    install("nnferry-grpc")
    assert "not found" not in inside("ldd", "/usr/lib/libnnferry_grpc.so")

    install("php-nnferry", "php-cli")
    code = example("php.md", "php")
    assert inside("php", input=f"<?php {code}") == promised(code)
    inside("apt-get", "install", "-y", "--no-install-recommends", "php-cgi")
    assert "tensorflow" in inside("php-cgi", "-m").split()

    inside("apt-get", "purge", "-y", "nnferry")
    left = [path for path in inside("find", "/etc", "/usr").splitlines() if OUR_NAMES.search(Path(path).name)]
    assert left == []
    assert inside("php", "-r", "echo 'quiet';") == "quiet"


def test_a_cmake_project_converts_and_runs():
    program, expected = build_cmake_example(unpack("nnferry"))
    copy_demo()
    assert output_of(program).strip() == expected


def test_the_main_package_takes_no_name_of_tensorflows():
    prefix = unpack("nnferry")
    names = [path.name for path in prefix.rglob("*") if not path.is_relative_to(prefix / "include/nnferry")]
    assert "libnnferry.so" in names
    assert [name for name in names if re.search("tensorflow|tflite|toco", name)] == []

"""`cmake --install`, and the docs' examples on what it installs."""

import subprocess
from pathlib import Path

from command_line import BINARY, DIGITS, nnferry
from doc_examples import build_cmake_example, build_with_pkg_config, copy_demo, output_of

OLD_NAMES = {"tflite_convert", "toco"}


def install(*flags):
    prefix = Path("prefix").resolve()
    output_of("cmake", "--install", BINARY.parents[1], "--prefix", prefix, *flags)
    return prefix


def test_the_old_names_come_only_when_asked_for():
    folder = install() / "bin"
    assert not OLD_NAMES & {path.name for path in folder.iterdir()}
    libraries = subprocess.run(["ldd", folder / "nnferry"], capture_output=True, text=True, check=True).stdout
    assert f"=> {folder}" in libraries
    assert "image" in nnferry("inspect", DIGITS, binary=folder / "nnferry")

    install("--component", "old_converters")
    assert OLD_NAMES.issubset(path.name for path in folder.iterdir())
    assert "verified" in nnferry(f"--input_file={DIGITS}", "--output_file=out", binary=folder / "toco")


def expect_example(program, promised):
    copy_demo()
    assert output_of(program).strip() == promised


def test_the_cpp_example_builds_with_cmake():
    expect_example(*build_cmake_example(install()))


def test_the_cpp_example_builds_with_pkg_config():
    expect_example(*build_with_pkg_config("library.md", "cpp", install()))


def test_the_c_example_builds_with_pkg_config():
    expect_example(*build_with_pkg_config("tensorflow-c.md", "c", install("--component", "tensorflow_c")))


def test_the_man_page_and_completion_are_where_they_are_looked_for():
    share = install() / "share"
    assert output_of("man", "-M", share / "man", "-w", "nnferry").strip() == f"{share}/man/man1/nnferry.1"
    for kind, path in {
        "man": "man/man1/nnferry.1",
        "bash": "bash-completion/completions/nnferry",
        "zsh": "zsh/site-functions/_nnferry",
        "fish": "fish/vendor_completions.d/nnferry.fish",
    }.items():
        assert (share / path).read_text() == nnferry("generate", kind)

"""`cmake --install`."""

import subprocess
from pathlib import Path

from command_line import BINARY, DIGITS, nnferry

OLD_NAMES = {"tflite_convert", "toco"}
PROJECT = """cmake_minimum_required(VERSION 3.22)
project(user CXX)
find_package(nnferry REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user nnferry::nnferry)
"""
PROGRAM = """#include <nnferry/nnferry.h>
int main(int, char** words) { return nnferry::Model::load(words[1]).inputs().size() == 1 ? 0 : 1; }
"""


def cmake(*arguments):
    subprocess.run(["cmake", *arguments], check=True, capture_output=True)


def install(*flags):
    prefix = Path("prefix").resolve()
    cmake("--install", BINARY.parents[1], "--prefix", prefix, *flags)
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


def test_a_project_finds_the_library():
    Path("CMakeLists.txt").write_text(PROJECT)
    Path("user.cpp").write_text(PROGRAM)
    cmake("-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={install()}")
    cmake("--build", "build")
    subprocess.run(["build/user", DIGITS], check=True)

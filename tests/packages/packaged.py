import os
import re

from doc_examples import ROOT, output_of

DIST = ROOT / "dist"


def as_root(*command, **options):
    return output_of(*([] if os.geteuid() == 0 else ["sudo"]), *command, **options)


def debian_package(name):
    (found,) = DIST.glob(f"{name}_*.deb")
    return found


def expect_conversion_and_run(nnferry):
    """`nnferry` calls the command in a folder that has demo/."""
    assert re.search(r"(?<!not )verified", nnferry("convert", "demo/digits.pb", "digits.onnx"))
    printed = nnferry("run", "digits.onnx", "demo/seven.png", "--range", "0,1", "--labels", "demo/labels.txt")
    assert re.findall(r"\d\.\d+ +(\w+)", printed)[0] == "seven"

"""The benchmarks run other people's programs on users' models."""

import sys
from pathlib import Path

from command_line import ROOT


def test_a_converter_that_overwrites_its_input_gets_a_copy(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from bench.command import Job
    from bench.converters import remembered

    def vandal(job, output):
        return [sys.executable, "-c", "import sys; open(sys.argv[1], 'w').write('x'); open('ran', 'w')", job.path]

    Path("model.onnx").write_text("original")
    job = Job(str(Path("model.onnx").absolute()), "onnx", {}, {}, {}, [], False)
    assert remembered(vandal, job, Path("kept/model.tflite").absolute()).verdict == "fails"
    assert Path("kept/ran").exists()
    assert Path("model.onnx").read_text() == "original"

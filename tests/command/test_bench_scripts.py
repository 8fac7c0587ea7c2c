"""The benchmarks run other people's programs on users' models."""

import os
import re
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from command_line import DIGITS, ROOT, graph, node, placeholder
from PIL import Image

sys.path.append(str(ROOT))

from bench import corpus, interfaces, precision  # noqa: E402
from bench.avx2 import write_product  # noqa: E402
from bench.command import Failure, Job  # noqa: E402
from bench.contest import OURS, Contest, Rules  # noqa: E402
from bench.converters import remembered  # noqa: E402
from bench.peers import made_up_inputs  # noqa: E402
from bench.report import Score, summary  # noqa: E402
from bench.worker import Workers  # noqa: E402

needs_peers = pytest.mark.skipif(
    not all(map(find_spec, ["MNN", "matplotlib", "openvino"])), reason="requirements/bench.txt is not installed"
)


def bench(*arguments, statuses=(0,)):
    command = [sys.executable, "-P", "-m", "bench", "--rounds=1", "--keep=kept", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert done.returncode in statuses, done.stdout + done.stderr
    return done.stdout + done.stderr


def row(report, model):
    return re.search(rf"^\| `{model}` \| (.*) \|$", report, re.MULTILINE)[1].split(" | ")


@pytest.fixture
def product():
    write_product(Path("product.onnx"), 256, 256, 256)
    return Path("product.onnx")


def test_a_converter_that_overwrites_its_input_gets_a_copy():
    def vandal(job, output):
        return [sys.executable, "-c", "import sys; open(sys.argv[1], 'w').write('x'); open('ran', 'w')", job.path]

    Path("model.onnx").write_text("original")
    job = Job(str(Path("model.onnx").absolute()), "onnx", {}, {}, {}, [], False)
    assert remembered(vandal, job, Path("kept/model.tflite").absolute()).verdict == "fails"
    assert Path("kept/ran").exists()
    assert Path("model.onnx").read_text() == "original"


def test_a_folder_without_an_index_gives_files_and_whole_saved_models():
    for name in "a.onnx", "b/saved_model.pb", "b/keras_metadata.pb", "c/d.tflite", "c/notes.txt":
        Path("models", name).parent.mkdir(parents=True, exist_ok=True)
        Path("models", name).touch()
    assert [entry.path.name for entry in corpus.find([Path("models")])] == ["a.onnx", "b", "d.tflite"]
    assert [entry.path.name for entry in corpus.find([Path("models")], ["onnx", "lite"])] == ["a.onnx", "d.tflite"]
    with pytest.raises(Failure, match="no model has resnet in its name"):
        corpus.find([Path("models")], ["resnet"])


def test_an_index_gives_shapes_and_cut_points():
    graph(placeholder("x"), node("a", "Neg", "x"), node("b", "Abs", "a"), node("c", "Neg", "b"))
    rows = ["file\tinputs\toutputs\tpeer", "model.pbtxt\ta:float32:2x3\tb\tok", "other.pb\t\t\tcrashes"]
    Path("index.tsv").write_text("\n".join(rows))
    (entry,) = corpus.find([Path()])
    assert entry.job().flags() == ["--shape=a=2x3", "--inputs=a", "--outputs=b"]
    Path("index.tsv").write_text("file\tnote\nmodel.pbtxt\tnone")
    with pytest.raises(Failure, match="expected the columns"):
        corpus.find([Path()])


def test_inputs_are_stored_ones_then_the_picture_then_noise():
    Image.new("RGB", (5, 7), (255, 0, 0)).save("red.png")
    np.savez("model.inputs.npz", stored=[7.0])
    shapes = {"last": [2, 32, 40, 3], "first": [1, 3, 32, 40], "sound": [1, 49, 10, 1], "stored": [1]}
    dtypes = dict.fromkeys(shapes, "float32") | {"last": "int8"}
    inputs = made_up_inputs(Job("model", "onnx", shapes, {}, dtypes, [], False), Path("red.png"))
    assert {name: list(array.shape) for name, array in inputs.items()} == shapes
    assert (inputs["last"] == [127, -128, -128]).all()
    assert (inputs["first"].transpose(0, 2, 3, 1) == [1, -1, -1]).all()
    assert len(np.unique(inputs["sound"])) > 400
    assert inputs["stored"] == [7]


def test_a_worker_stays_is_stopped_between_calls_and_is_replaced_after_a_crash():
    with Workers() as workers:
        pid = workers["peer"].call(os.getpid)
        assert "(stopped)" in Path(f"/proc/{pid}/status").read_text()
        with pytest.raises(Failure, match="non-negative"):
            workers["peer"].call(time.sleep, -1)
        assert workers["peer"].call(os.getpid) == pid
        with pytest.raises(Failure, match="crashed"):
            workers["peer"].call(os._exit, 1)
        successor = workers["peer"].call(os.getpid)
    assert successor != pid
    assert not Path(f"/proc/{successor}").exists()


def test_a_wrong_result_is_not_timed(product, monkeypatch):
    add_ours = Contest.add_ours

    def off_by_a_thousandth(*arguments):
        side = add_ours(*arguments)
        side.results[0] *= 1.001
        return side

    with Workers() as workers:
        contest = Contest(Job.of(product), Rules(rounds=2), workers, Path())
        contest.take_turns()
        assert {name: len(side.turns_ms) for name, side in contest.sides.items()} == {OURS: 2, "ONNX Runtime": 2}
        monkeypatch.setattr(Contest, "add_ours", off_by_a_thousandth)
        with pytest.raises(Failure, match="results differ from ONNX Runtime's"):
            Contest(Job.of(product), Rules(), workers, Path())


def test_short_runs_leave_the_mean_but_may_be_the_worst():
    def score(name, peer_ms, speedup):
        return Score.of(Job(name, "onnx", {}, {}, {}, [], False), peer_ms, speedup)

    lines = summary({"Warm": [score("a", 1, 2), score("b", 0.1, 8), score("c", 0.09, 0.5)], "None": []})
    assert lines[0] == "Warm: geometric mean 4.00x over 2 models; of all 3, 1 below 1x, and the worst 0.50x (`c`)."
    assert len(lines) == 2


def test_an_error_is_that_of_the_worst_output_in_any_order():
    wanted = [np.array([1.0, -4.0]), np.array([100.0]), np.array([3])]
    assert precision.relative_error([np.array([101.0]), np.array([2.0, -4.0])], wanted) == 0.25


@pytest.mark.parametrize(
    ("times", "alike"), [([1, 6, 2], True), ([1, 2, 7], False), ([1040, 1000], True), ([1060, 1000], False)]
)
def test_interfaces_are_alike_within_5_percent_or_5_microseconds(times, alike):
    assert interfaces.are_alike(times) == alike


@needs_peers
def test_a_race_goes_past_a_bad_file_keeps_conversions_and_draws_a_chart(product):
    Path("models").mkdir()
    shutil.copy(product, "models/<a> $b$.onnx")
    Path("models/bad.onnx").write_text("no model")
    report = bench("models", "--chart=chart.svg", statuses=(1,))
    _, peer_ms, ours_ms, speedup, _, _, mnn_ms, _ = row(report, re.escape("<a> $b$.onnx"))
    assert float(speedup[:-1]) == pytest.approx(float(peer_ms) / float(ours_ms), rel=0.02, abs=0.01)
    assert float(mnn_ms) > 0
    assert "`bad.onnx` was not measured" in report
    assert {"<a> $b$.onnx", speedup} <= set(ElementTree.parse("chart.svg").getroot().itertext())
    assert Path("models/<a> $b$.onnx").read_bytes() == product.read_bytes()
    assert sorted(file.stat().st_size > 0 for file in Path("kept/mnn").iterdir()) == [False, True]


@needs_peers
def test_bf16_shows_both_errors(product):
    _, _, our_error, _, their_error, _ = row(bench(product, "--precision=bf16"), product.name)
    assert 0 < float(our_error) < 0.02
    assert 0 < float(their_error) < 0.02


@needs_peers
@pytest.mark.skipif(" avx2 " not in Path("/proc/cpuinfo").read_text(), reason="the CPU lacks AVX2")
def test_a_capped_race_times_no_peer_that_cannot_be_capped(product):
    report = bench(product, "--isa=avx2")
    assert row(report, product.name)[0] == "OpenVINO"
    assert re.search(r"1024x1024x1024 on one core: nnferry [\d.]+ GFLOP/s \(\d+%\)", report)


@pytest.mark.skipif(not (ROOT / "build/php/tensorflow.so").exists(), reason="the PHP extension is not built")
def test_interfaces_run_a_graphdef_and_an_onnx_file(product):
    report = bench(DIGITS, product, "--interfaces", statuses=(0, 1))  # A busy machine misses the target.
    assert all(float(cell) > 0 for model in (DIGITS, product) for cell in row(report, model.name)[:3])


def test_memory_counts_the_weights_on_both_sides():
    write_product(Path("wide.onnx"), 1, 2048, 2048)
    added, growth, allowed, ours, _ = row(bench("wide.onnx", "--memory", statuses=(0, 1)), "wide.onnx")
    assert float(added) > 16 and float(ours) > 16 and float(growth) == 0
    assert float(allowed) == pytest.approx(float(added) + 10, rel=0.02)

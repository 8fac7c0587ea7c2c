"""`nnferry run MODEL FOLDER -o results.jsonl`."""

import fcntl
import json
import os
import pty
import resource
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command_line import BINARY, DIGITS, LABELS, ROOT, SEVEN, graph, identity, nnferry, node, placeholder, two_inputs

RESULTS = Path("results.jsonl")


def samples(count, size=2, folder="in"):
    Path(folder).mkdir()
    for i in range(count):
        np.save(f"{folder}/{i:05}.npy", np.full(size, i, np.float32))


def negation(size=2):
    return graph(placeholder("x", [size]), node("y", "Neg", "x"))


def run(model, *flags, folder="in", **options):
    return nnferry("run", model, folder, "-o", RESULTS, *flags, **options)


def rows():
    return [json.loads(line, parse_constant=pytest.fail) for line in RESULTS.read_bytes().splitlines()]


def firsts():
    return [(row["file"], row["outputs"]["y"][0]) for row in rows()]


def negated(count):
    return [(f"{i:05}.npy", -i) for i in range(count)]


def test_rows_come_in_order_whatever_the_threads():
    samples(300)
    assert "300 ran, 0 done before, 0 failed" in run(negation(), "--threads", 7)
    assert firsts() == negated(300)
    written = RESULTS.read_bytes()
    RESULTS.unlink()
    run(negation(), "--threads", 1)
    assert RESULTS.read_bytes() == written


def test_a_row_has_what_a_single_run_gives():
    Path("in/below/.cache").mkdir(parents=True)
    Path("in/below/circle").symlink_to("..")
    for name in ["below/sëven 7.PNG", "below/.cache/a.png", ".DS_Store"]:
        shutil.copy(SEVEN, f"in/{name}")
    for own in [DIGITS, LABELS]:
        shutil.copy(own, "in")
    nnferry("run", DIGITS, SEVEN, "--range", "0,1", "-o", "one.npz")
    for _ in range(2):
        nnferry("run", "in/digits.pb", "in/", "--range", "0,1", "--labels", "in/labels.txt", "-o", f"in/{RESULTS}")
    os.chdir("in")
    (row,) = rows()
    assert row["file"] == "below/sëven 7.PNG"
    np.testing.assert_array_equal(np.float32(row["outputs"]["probabilities"]), np.load("../one.npz")["probabilities"])
    assert row["classes"]["probabilities"][0][0] == {"label": "seven", "score": row["outputs"]["probabilities"][0][7]}


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("DT_FLOAT", np.float32([[np.nan, np.inf, -np.inf], [1e-30, 1 / 3, 3e38]])),
        ("DT_DOUBLE", np.float64([1 / 3, -2.2250738585072014e-308])),
        ("DT_HALF", np.float16([0.1, 65504])),
        ("DT_INT64", np.int64([-(2**63), 2**63 - 1])),
        ("DT_UINT64", np.uint64([2**64 - 1])),
        ("DT_INT8", np.array(-128, np.int8)),
        ("DT_BOOL", np.array([[True], [False]])),
    ],
)
def test_numbers_come_back_exactly(dtype, values):
    Path("in").mkdir()
    np.save("in/a.npy", values)
    run(identity(values.shape, dtype))
    np.testing.assert_array_equal(np.array(rows()[0]["outputs"]["y"], values.dtype), values, strict=True)


def test_names_and_strings_may_be_any_bytes():
    names = [b'a","outputs":', b"caf\xe8", b"caf\xe9", "café".encode(), b"line\nbreak\\", b"x=y"]
    Path("in").mkdir()
    for name in names:
        Path("in", os.fsdecode(name)).write_bytes(name + b"\0\xff")
    run(identity([], "DT_STRING"))
    assert f"0 ran, {len(names)} done before" in run("model.pbtxt")
    assert [os.fsencode(row["file"]) for row in rows()] == sorted(names)
    assert all(os.fsencode(row["outputs"]["y"]) == os.fsencode(row["file"]) + b"\0\xff" for row in rows())


def test_several_inputs_come_from_archives():
    Path("in").mkdir()
    np.savez("in/a.npz", a=[1, 2], b=[5, 5])
    run(two_inputs())
    assert rows()[0]["outputs"] == {"out": [4, 3]}


def test_each_file_starts_from_the_first_state():
    Path("in").mkdir()
    for i in range(50):
        np.save(f"in/{i:02}.npy", np.float32(i))
    run(ROOT / "bindings/php/tests/counter.pbtxt", "--outputs", "total", "--threads", 3)
    assert [row["outputs"]["total"] for row in rows()] == list(range(50))


def test_a_bad_file_is_reported_passed_and_tried_again():
    samples(5)
    Path("in/00001.npy").write_text("nothing")
    np.save("in/00002.npy", np.zeros(3))
    Path("in/dangling").symlink_to("nowhere")
    os.mkfifo("in/pipe")
    for _ in range(2):
        printed = run(negation(), status=2)
        assert "3 of 6 files failed" in printed and "failed: in/00001.npy" in printed
        assert sorted(row["file"] for row in rows() if "error" in row) == ["00001.npy", "00002.npy", "dangling"]
        assert len(rows()) == 6
    Path("in/dangling").unlink()
    for i in (1, 2):
        np.save(f"in/{i:05}.npy", np.full(2, i))
    assert "2 ran, 3 done before, 0 failed" in run(negation())
    assert sorted(firsts()) == negated(5)


def test_an_option_that_was_missing_can_be_added():
    Path("in").mkdir()
    shutil.copy(SEVEN, "in")
    assert "--range" in run(DIGITS, status=2)
    run(DIGITS, "--range", "0,1")
    assert ["outputs" in row for row in rows()] == [True]


def test_it_resumes_from_any_byte():
    samples(2)
    run(negation())
    whole = RESULTS.read_bytes()
    for size in range(0, len(whole) + 1):
        RESULTS.write_bytes(whole[:size])
        assert f"{whole[:size].count(10)} done before" in run("model.pbtxt")
        assert RESULTS.read_bytes() == whole


def test_it_resumes_after_a_loss_of_power():
    samples(9)
    run(negation())
    whole = RESULTS.read_bytes()
    RESULTS.write_bytes(whole[:170] + bytes(200) + whole[370:] + bytes(50))
    run("model.pbtxt")
    assert sorted(firsts()) == negated(9)


def test_it_resumes_after_kills():
    samples(400, 20_000)
    kills = 0
    for goal in [1 << 16, 1 << 21, 1 << 22]:
        with subprocess.Popen([BINARY, "run", negation(20_000), "in", "-o", RESULTS]) as process:
            while process.poll() is None and not (RESULTS.exists() and RESULTS.stat().st_size > goal):
                time.sleep(0.001)
            process.kill()
        kills += process.returncode < 0
    assert kills
    run("model.pbtxt")
    assert firsts() == negated(400)


def test_it_resumes_after_a_full_disk():
    samples(40)
    printed = run(negation(), status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "cannot write results.jsonl" in printed
    run("model.pbtxt")
    assert firsts() == negated(40)


def test_a_changed_file_runs_again_and_a_deleted_one_keeps_its_row():
    samples(3)
    run(negation())
    np.save("in/00000.npy", np.float32([7, 7]))
    os.utime("in/00000.npy", (1, 1))
    Path("in/00001.npy").unlink()
    assert "1 ran, 1 done before" in run("model.pbtxt")
    assert firsts() == [("00001.npy", -1), ("00002.npy", -2), ("00000.npy", -7)]


def test_results_of_another_job_are_never_mixed_in():
    samples(3)
    run(negation())
    RESULTS.write_bytes(before := RESULTS.read_bytes()[:-9])
    shutil.copytree("in", "other")
    for flags in [["--outputs", "x"], ["--range", "0,1"], ["--labels", LABELS], ["--shape", "x=?"]]:
        assert "of another model" in run("model.pbtxt", *flags, status=2)
    assert "of another model" in run("model.pbtxt", folder="other", status=2)
    assert "of another model" in run(identity([2]), status=2)
    assert RESULTS.read_bytes() == before
    shutil.move(negation(), "renamed.pbtxt")
    assert "2 done before" in run("renamed.pbtxt", "--threads", 1, folder=Path("in").resolve())


def test_weights_in_a_second_file_are_part_of_the_job():
    Path("in").mkdir()
    shutil.copy(SEVEN, "in")
    nnferry("convert", DIGITS, "m.onnx", "--external-data")
    run("m.onnx", "--range", "0,1")
    Path("m.onnx.data").write_bytes(bytes(Path("m.onnx.data").stat().st_size))
    assert "of another model" in run("m.onnx", "--range", "0,1", status=2)


@pytest.mark.parametrize("content", [b'{"file":"a"}\n', b'{"stamp":"mine","file":1}', b"\0\1", b"\n"])
def test_a_file_of_something_else_is_left_alone(content):
    samples(1)
    RESULTS.write_bytes(content)
    assert "another name" in run(negation(), status=2)
    assert RESULTS.read_bytes() == content


def test_two_runs_do_not_share_a_file():
    samples(1)
    with RESULTS.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another run is writing it" in run(negation(), status=2)


def test_bad_usage():
    samples(1)
    Path("empty").mkdir()
    for words in [["in"], ["in", "-o", "a.npz"], ["in", "in/00000.npy", "-o", RESULTS]]:
        assert "MODEL FOLDER -o results.jsonl" in nnferry("run", negation(), *words, status=2)
    assert "no files" in run("model.pbtxt", folder="empty", status=2)
    for folder in ["absent", "in/00000.npy"]:
        assert f"cannot read the folder {folder}" in run("model.pbtxt", folder=folder, status=2)
    assert not RESULTS.exists()


def test_a_terminal_shows_a_bar():
    samples(3)
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, "run", negation(), "in", "-o", RESULTS], stderr=theirs, check=True)
    shown = os.read(ours, 4096)
    assert shown.startswith(b"\rrunning [") and b"0/3" in shown and shown.endswith(b"\r\x1b[K")


def test_memory_does_not_grow_with_the_results():
    def peak_kilobytes(count):
        samples(count, 20_000, folder=str(count))
        command = [BINARY, "run", negation(20_000), str(count), "-o", f"{count}.jsonl", "--threads", "2"]
        return int(subprocess.run(["time", "-f%M", *command], capture_output=True, check=True).stderr)

    assert peak_kilobytes(600) < peak_kilobytes(60) + 8000  # the further rows are 54 MB

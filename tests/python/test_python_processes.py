"""The package among signals, threads, forks and other libraries, each case in a process of its own."""

import ast
import ctypes.util
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from doc_examples import copy_demo, python_examples
from python_models import COUNTER, DIGITS, PACKAGE, ROOT, RUNNING_SUM, dense, python

import nnferry

START = """
import itertools, os, signal, sys, threading, time
import numpy as np
import nnferry
counter = nnferry.Session("counter.onnx", max_loop_seconds=100)
ENDLESS = [2**60, 0.0]
"""


@pytest.fixture(autouse=True)
def models(in_an_empty_folder):
    Path("counter.onnx").write_bytes(COUNTER)
    Path("sum.pbtxt").write_bytes(RUNNING_SUM)
    onnx.save(dense(), "dense.onnx")


@pytest.mark.parametrize(
    "job",
    [
        "counter.run(ENDLESS)",
        "nnferry.compare('counter.onnx', 'counter.onnx', ENDLESS)",
        "nnferry.convert('counter.onnx', 'out.onnx', ENDLESS)",
        "nnferry.convert('dense.onnx', 'out.onnx', quantize='int8', calibrate=itertools.repeat(np.ones(64)))",
    ],
)
def test_ctrl_c_ends_a_long_job(job):
    """The signal comes from another Python thread, which can only run if the GIL is released."""
    program = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {job}
except KeyboardInterrupt as interrupt:
    print(interrupt.__context__, counter.run([3, 0.0])["y"])
"""
    assert python(START + program) == "None 3.0\n"
    assert not Path("out.onnx").exists()


def test_a_session_with_workers_survives_fork():
    program = """
session = nnferry.Session("dense.onnx", threads=2)
x = np.random.rand(4096, 64)
wanted = session.run(x)["y"]
if os.fork() == 0:
    signal.alarm(60)
    sys.exit(0 if np.array_equal(session.run(x)["y"], wanted) else 1)
print(os.wait()[1], np.array_equal(session.run(x)["y"], wanted))
"""
    assert python(START + program) == "0 True\n"


def test_forking_while_other_threads_run_neither_hangs_nor_hides_lost_state():
    program = """
planner, total = nnferry.Session("dense.onnx"), nnferry.Session("sum.pbtxt", outputs="y")
total.run(100.0)
def plan():
    while True:
        for rows in range(1, 20):
            planner.run(np.ones((rows, 64), np.float32))
def add():
    while True:
        total.run(0.0)
for work in (plan, add):
    threading.Thread(target=work, daemon=True).start()
for _ in range(20):
    if os.fork() == 0:
        signal.alarm(60)
        assert planner.run(np.ones((30, 64)))["y"].shape == (30, 32)
        try:
            assert total.run(1.0)["y"] == 101
        except nnferry.Error as error:
            assert "call reset()" in str(error)
            total.reset()
            assert total.run(1.0)["y"] == 1
        os._exit(0)
    assert os.wait()[1] == 0
"""
    python(START + program)


def test_python_exits_cleanly_while_daemon_threads_run():
    program = """
def work(times):
    while True:
        counter.run([times, 0.0])
for times in (1, 2**60):
    threading.Thread(target=work, args=[times], daemon=True).start()
time.sleep(0.1)
"""
    python(START + program)


@pytest.mark.parametrize(
    "order",
    [
        "nnferry c_api onnx onnxruntime litert tensorflow",
        "tensorflow litert onnxruntime onnx nnferry c_api",
        "c_api_global nnferry onnx onnxruntime",
    ],
)
def test_it_works_beside_other_libraries(order):
    script = Path(__file__).with_name("neighbours.py").read_text()
    assert python(script, ROOT, *order.split()).split() == order.split()


def test_it_shares_an_allocator_that_is_preloaded(monkeypatch):
    assert ctypes.util.find_library("tcmalloc_minimal")
    monkeypatch.setenv("LD_PRELOAD", ctypes.util.find_library("tcmalloc_minimal"))
    code, promised = python_examples(with_ray=False)
    copy_demo()
    assert python(code).splitlines() == promised


def test_the_command_is_in_the_package_and_needs_no_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "nnferry", "inspect"]
    done = subprocess.run([*command, DIGITS], env={"PYTHONPATH": PACKAGE}, capture_output=True, text=True)
    assert done.stdout.startswith("format: graphdef") and "numpy" not in done.stderr
    assert subprocess.run([*command, "absent"], env={"PYTHONPATH": PACKAGE}, capture_output=True).returncode == 2


def test_the_stub_declares_what_the_module_has():
    def declared(scope):
        named = [getattr(node, "target", None) or getattr(node, "targets", [node])[0] for node in scope.body]
        return {getattr(node, "name", None) or getattr(node, "id", None): node for node in named}

    def public(names):
        return {name for name in names if name and not name.startswith("_")}

    stub = declared(ast.parse((PACKAGE / "nnferry/_core.pyi").read_text()))
    assert public(stub) == public(vars(nnferry._core))
    for name, node in stub.items():
        if isinstance(node, ast.ClassDef):
            real = getattr(nnferry._core, name)
            assert public(declared(node)) == public(getattr(real, "__members__", vars(real))), name

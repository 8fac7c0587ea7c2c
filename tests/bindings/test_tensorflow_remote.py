"""libtensorflow as the client of two real TensorFlow servers on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WITHOUT_PROXIES = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
SERVER = """
import sys, tensorflow as tf
server = tf.distribute.Server({"worker": sys.argv[2:]}, task_index=int(sys.argv[1]))
print("ready", flush=True)
sys.stdin.read()
"""


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture
def cluster():
    ports = free_ports(2)
    with ExitStack() as stack:
        servers, variables = [], {}
        for task, port in enumerate(ports):
            command = [sys.executable, "-P", "-c", SERVER, str(task), *(f"127.0.0.1:{each}" for each in ports)]
            server = subprocess.Popen(command, env=WITHOUT_PROXIES, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            servers.append(stack.enter_context(server))
            stack.callback(server.kill)
            variables |= {f"PORT{task}": str(port), f"PID{task}": str(server.pid)}
        assert [server.stdout.readline() for server in servers] == [b"ready\n"] * 2
        yield variables


def test_the_remote_suite_passes_on_what_is_installed(cluster, tmp_path):
    install = ["cmake", "--install", ROOT / "build", "--component", "tensorflow_c", "--prefix", tmp_path]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    [library] = tmp_path.rglob("libtensorflow.so")
    sources = [HERE / "tensorflow_remote.c", HERE / "tensorflow_c/suite.c"]
    flags = ["-Wall", "-Wextra", "-Werror", "-pthread", f"-I{tmp_path}/include", f"-Wl,-rpath,{library.parent}"]
    subprocess.run(["gcc", *flags, *sources, library, "-o", tmp_path / "suite"], check=True)
    done = subprocess.run(
        [tmp_path / "suite", tmp_path], env=WITHOUT_PROXIES | cluster, stdout=subprocess.PIPE, text=True, timeout=180
    )
    assert done.returncode == 0, done.stdout
    assert "9 tests and 0 failures" in done.stdout

"""A process that keeps one runtime imported from model to model, and is stopped whenever it is not asked."""

import os
import signal
from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from bench.command import Failure

PATIENCE_SECONDS = 300
T = TypeVar("T")


def serve(connection: Connection) -> None:
    # The system hangs up on a stopped process group whose parent dies, so even a killed race leaves nothing behind.
    os.setpgid(0, 0)
    for stream in 1, 2:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    while True:
        function, arguments = connection.recv()
        try:
            connection.send(function(*arguments))
        except Exception as error:  # each runtime has errors of its own
            connection.send(Failure(" ".join(str(error).split())[-160:] or type(error).__name__))


class Worker:
    """Runtimes' idle threads spin, which would slow whoever is timed next. Those of a stopped process cannot."""

    def __init__(self) -> None:
        context = get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs,))
        self.process.start()
        theirs.close()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        assert self.process.pid
        os.kill(self.process.pid, signal.SIGCONT)
        try:
            self.connection.send((function, arguments))
            if not self.connection.poll(PATIENCE_SECONDS):
                self.close()
                raise Failure(f"no answer in {PATIENCE_SECONDS} seconds")
            answer = self.connection.recv()
        except (EOFError, ConnectionError):
            self.close()
            raise Failure("it crashed") from None
        os.kill(self.process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if isinstance(answer, Failure):
            raise answer
        return cast(T, answer)

    def close(self) -> None:
        self.process.kill()
        self.process.join()


class Workers:
    """One for each name, started on demand and replaced after a crash."""

    def __init__(self) -> None:
        self.by_name: dict[str, Worker] = {}

    def __getitem__(self, name: str) -> Worker:
        if name not in self.by_name or not self.by_name[name].process.is_alive():
            self.by_name[name] = Worker()
        return self.by_name[name]

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.by_name.values():
            worker.close()

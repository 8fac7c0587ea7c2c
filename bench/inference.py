"""Races `nnferry bench` against the runtimes that open the same file."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.command import NNFERRY, Failure, Job, output_of
from bench.report import figure, print_table

PEERS = {".tflite": ["LiteRT", "OpenVINO"], ".pb": ["TensorFlow", "OpenVINO"], ".onnx": ["ONNX Runtime", "OpenVINO"]}
OURS = "nnferry"
TURN_MS = 500


class Timing(NamedTuple):
    median_ms: float
    first_result_ms: float


def take_turn(runtime: str, job: Job, threads: int, runs: int) -> Timing:
    """Each turn is a new process, so nobody's idle threads spin while another runtime is timed."""
    if runtime == OURS:
        command = [NNFERRY, "bench", job.path, *job.shape_flags(), f"--threads={threads}", f"--runs={runs}", "--json"]
    else:
        command = [sys.executable, "-P", "-m", "bench.peers", runtime, json.dumps(asdict(job)), str(threads), str(runs)]
    result = json.loads(output_of(*command))
    return Timing(result["median_ms"], result["first_result_ms"])


def time_all(model: Path, threads: int, rounds: int, notes: list[str]) -> dict[str, Timing]:
    """The median over the rounds for each runtime. A peer that cannot run the model is left out, with a note."""
    job = Job.of(model)
    runs = min(max(round(TURN_MS / take_turn(OURS, job, threads, 3).median_ms), 10), 2000)
    turns: dict[str, list[Timing]] = {runtime: [] for runtime in [OURS, *PEERS[model.suffix]]}
    for number in range(rounds):
        for runtime in list(reversed(turns) if number % 2 else turns):
            try:
                turns[runtime].append(take_turn(runtime, job, threads, runs))
            except Failure as failure:
                if runtime == OURS:
                    raise
                notes.append(f"{runtime} could not run `{model.name}`: {failure}")
                del turns[runtime]
    return {runtime: Timing(*map(median, zip(*timings, strict=True))) for runtime, timings in turns.items()}


def race(models: list[Path], threads: int, rounds: int) -> bool:
    notes = [
        f"Threads: {threads}. Medians of {rounds} alternating rounds, each runtime in a process of its own.",
        "The first result counts from opening the file, without Python's imports; the peers' is the quickest of them.",
    ]

    def measure(model: Path) -> tuple[list[str], float]:
        peers = time_all(model, threads, rounds, notes)
        ours = peers.pop(OURS)
        if not peers:
            raise Failure("no peer runs it")
        fastest = min(peers, key=lambda peer: peers[peer].median_ms)
        speedup = peers[fastest].median_ms / ours.median_ms
        first_result = min(timing.first_result_ms for timing in peers.values())
        warm = [fastest, figure(peers[fastest].median_ms), figure(ours.median_ms), f"{speedup:.2f}x"]
        return [*warm, figure(first_result), figure(ours.first_result_ms)], speedup

    headings = ["Fastest peer", "Peer, ms", "nnferry, ms", "Speed-up", "First result: peers, ms", "nnferry, ms"]
    return print_table(headings, models, measure, notes)

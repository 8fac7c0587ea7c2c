"""The peak memory of a whole `nnferry bench` process, against what the model adds to its format's own runtime.

As a program, it prints the bytes that a model adds to that runtime: python -m bench.memory JOB_AS_JSON
"""

import json
import math
import re
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench.command import NNFERRY, Job, output_of, uncache_our_libraries
from bench.corpus import Entry
from bench.peers import OWN_RUNTIME, made_up_inputs
from bench.report import Table, figure

MEBIBYTE = 1 << 20
ALLOWANCE = 10 * MEBIBYTE
RUNS = 2


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def added_to_own_runtime(job: Job) -> int:
    """Counts from where the runtime is imported and the inputs are made."""
    load = OWN_RUNTIME[job.format](job, made_up_inputs(job), 1)
    Path("/proc/self/clear_refs").write_text("5")  # lowers the peak to what is in use now
    before = peak_bytes()
    infer = load()
    for _ in range(RUNS):
        infer()
    return peak_bytes() - before


def winograd_growth(step: Any) -> int:
    """Its weights are four times the model's, which take two operations for each pixel."""
    if not step["kernel"].startswith("winograd"):
        return 0
    weights: int = step["operations"] // (2 * math.prod(step["output"][:-1]))
    return 3 * 4 * weights


def our_peak_and_growth(job: Job) -> tuple[int, int]:
    flags = [*job.flags(), "--threads=1", f"--runs={RUNS}", "--profile", "--json"]
    with TemporaryDirectory() as folder:
        inputs = Path(folder, "inputs.npz")
        np.savez(inputs, allow_pickle=False, **made_up_inputs(job))
        report = json.loads(output_of(NNFERRY, "bench", job.path, inputs, *flags))
    return report["peak_memory_bytes"], sum(map(winograd_growth, report.get("steps", [])))


def race(entries: list[Entry]) -> bool:
    """True if every model was measured, and is within the target."""
    table = Table(["Added to its runtime, MiB", "Winograd, MiB", "Allowed, MiB", "nnferry, MiB", "Target"])
    within = 0
    uncache_our_libraries()
    for entry in entries:
        with table.attempt(entry.path.name):
            job = entry.job()
            ours, growth = our_peak_and_growth(job)
            # In a new process, which has no freed memory to use again.
            added = int(output_of(sys.executable, "-P", "-m", "bench.memory", json.dumps(asdict(job))))
            allowed = added + growth + ALLOWANCE
            within += ours <= allowed
            sizes = [figure(size / MEBIBYTE) for size in (added, growth, allowed, ours)]
            table.add(entry.path.name, [*sizes, "met" if ours <= allowed else "missed"])
    table.notes += [
        f"Peak resident memory over {RUNS} runs on one thread. nnferry's is that of its whole process, libraries and"
        " inputs included. The runtime's is what it has beyond its imports and the inputs.",
        f"Allowed are that, what Winograd adds to the weights, and {ALLOWANCE // MEBIBYTE} MiB.",
    ]
    return table.close([f"{within} of {len(entries)} models are within the target."]) and within == len(entries)


if __name__ == "__main__":
    print(added_to_own_runtime(Job(**json.loads(sys.argv[1]))))

"""The Markdown that a race prints."""

import os
import re
from collections.abc import Callable
from importlib.metadata import distributions
from pathlib import Path
from statistics import geometric_mean

from bench.command import NNFERRY, Failure, output_of

PEER_PACKAGES = {"ai-edge-litert", "onnxruntime", "openvino", "tf2onnx", "tensorflow", "tensorflow-cpu"}


def figure(value: float) -> str:
    """Three significant digits, and never an exponent for large values."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |", flush=True)


def setting() -> str:
    cpu = re.findall(r"^Model name:\s*(.*)", output_of("env", "LC_ALL=C", "lscpu"), re.MULTILINE)
    peers = sorted(f"{d.name} {d.version}" for d in distributions() if d.name.replace("_", "-") in PEER_PACKAGES)
    versions = ", ".join([output_of(NNFERRY, "--version").strip(), *peers])
    return f"{', '.join(cpu)}, {len(os.sched_getaffinity(0))} CPUs; {versions}."


def print_table(
    headings: list[str], models: list[Path], measure: Callable[[Path], tuple[list[str], float]], notes: list[str]
) -> bool:
    """`measure` gives a model's cells and its speed-up, and may add to `notes`. True if every model was measured."""
    print_row(["Model", *headings])
    print_row(["---"] * (len(headings) + 1))
    speedups = []
    for model in models:
        try:
            cells, speedup = measure(model)
        except Failure as failure:
            notes.append(f"`{model.name}` was not measured: {failure}")
            continue
        print_row([f"`{model.name}`", *cells])
        speedups.append(speedup)

    print()
    if speedups:
        print(f"Geometric mean over {len(speedups)} of {len(models)} models: {geometric_mean(speedups):.2f}x.\n")
    for note in [setting(), *notes]:
        print(f"- {note}")
    return len(speedups) == len(models)

import argparse
import subprocess
import sys
from pathlib import Path

from bench import (
    avx2,
    c_api,
    chart,
    conversion,
    converters,
    corpus,
    growth,
    inference,
    interfaces,
    memory,
    precision,
    python,
    quantization,
)
from bench.command import ROOT, Failure
from bench.contest import Rules


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def standard_networks() -> Path:
    folder = ROOT / "build/bench"
    # In a process of its own, so that no TensorFlow is left in this one while the clock runs.
    subprocess.run([sys.executable, "-P", "-m", "bench.networks", folder], check=True)
    return folder


def race_runtimes(entries: list[corpus.Entry], rules: Rules, options: argparse.Namespace) -> bool:
    mnn_cache = (options.keep or ROOT / "build") / "mnn"
    if options.precision:
        title, (scores, complete) = "OpenVINO, both in bf16", precision.race(entries, rules)
    elif options.isa:
        title, (scores, complete) = "capped OpenVINO or TensorFlow, with AVX2", avx2.race(entries, rules, mnn_cache)
    else:
        title, (scores, complete) = "the fastest peer", inference.race(entries, rules, mnn_cache)
    if options.chart and scores:
        threads = "one thread" if rules.threads == 1 else f"{rules.threads} threads"
        chart.draw(scores, f"nnferry's speed-up over {title}, on {threads}", options.chart)
    return complete


def main() -> None:
    parser = argparse.ArgumentParser(
        "./dev bench", description="Race nnferry against other runtimes or converters, and print Markdown tables."
    )
    parser.add_argument(
        "models",
        nargs="*",
        type=Path,
        help="model files, SavedModels, or folders of them (default: standard Keras networks)",
    )
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--precision", choices=["bf16"], help="race OpenVINO in bfloat16, and show the errors")
    job.add_argument("--isa", choices=["avx2"], help="cap the instruction set of nnferry, OpenVINO and TensorFlow")
    job.add_argument("--convert", action="store_true", help="time conversion of .pb files against tflite_convert")
    job.add_argument(
        "--converters", action="store_true", help="judge conversions beside onnx2tf, tf2onnx and tflite_convert"
    )
    job.add_argument("--interfaces", action="store_true", help="time the same run from C++, the C API and PHP")
    job.add_argument("--python", action="store_true", help="time the Python package: its import, runs and threads")
    job.add_argument("--memory", action="store_true", help="measure peak memory beside each format's own runtime")
    job.add_argument("--quantize", action="store_true", help="race int8 quantisation of .pb files against TensorFlow's")
    job.add_argument("--c-api", action="store_true", help="race libtensorflow against TensorFlow's own")
    job.add_argument(
        "--growth", action="store_true", help="measure each command and binding at one and ten times a size"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the other converters' files and times there, and reuse them"
    )
    parser.add_argument("--rounds", type=positive, default=3, help="turns that each side takes (default: 3)")
    parser.add_argument("--only", action="append", default=[], metavar="TEXT", help="models with this in their name")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="a photograph for the inputs that take one")
    parser.add_argument("--threads", type=positive, help="threads for every runtime (default: 1)")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the speed-ups over other runtimes")
    options = parser.parse_intermixed_args()
    if (options.threads or options.chart) and (
        options.convert
        or options.converters
        or options.interfaces
        or options.python
        or options.c_api
        or options.quantize
        or options.memory
        or options.growth
    ):
        parser.error("--threads and --chart are for races against other runtimes")
    if options.picture and not options.picture.is_file():
        parser.error(f"--picture: {options.picture} is no file")
    if options.chart and not (options.chart.suffix in (".svg", ".png") and options.chart.parent.is_dir()):
        parser.error("--chart: expected a .svg or .png file in a folder that exists")

    if options.growth:
        if options.models:
            parser.error("--growth makes its own models")
        sys.exit(0 if growth.measure_all(options.only) else 1)

    rules = Rules(options.threads or 1, options.rounds, options.picture)
    try:
        entries = corpus.find(options.models or [standard_networks()], options.only)
        if options.converters:
            converters.race([entry.job() for entry in entries], options.keep)
            complete = True
        elif options.c_api:
            complete = c_api.race(entries, options.rounds)
        elif options.memory:
            complete = memory.race(entries)
        elif options.interfaces:
            complete = interfaces.race(entries, rules)
        elif options.python:
            complete = python.race(entries, rules)
        elif options.quantize:
            complete = quantization.race(
                [entry.path for entry in entries if entry.path.suffix == ".pb"], options.rounds
            )
        elif options.convert:
            complete = conversion.race([entry.path for entry in entries if entry.path.suffix == ".pb"], options.rounds)
        else:
            complete = race_runtimes(entries, rules, options)
    except Failure as failure:
        sys.exit(str(failure))
    sys.exit(0 if complete else 1)


if __name__ == "__main__":
    main()

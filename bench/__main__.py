import argparse
import subprocess
import sys
from pathlib import Path

from bench import c_api, conversion, converters, inference, php
from bench.command import ROOT, Failure, Job


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def standard_networks() -> Path:
    folder = ROOT / "build/bench"
    # In a process of its own, so that no TensorFlow is left in this one while the clock runs.
    subprocess.run([sys.executable, "-P", "-m", "bench.networks", folder], check=True)
    return folder


def find_models(paths: list[Path], suffixes: list[str]) -> list[Path]:
    models = []
    for path in paths:
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        found = [file for file in files if file.suffix in suffixes and file.is_file()]
        if not found:
            raise Failure(f"{path}: expected a {' or '.join(suffixes)} file, or a folder that holds some")
        models += found
    return models


def jobs_in(path: Path) -> list[Job]:
    """A folder may list its models, with their inputs and outputs, in an index.tsv."""
    if (path / "index.tsv").exists():
        return Job.listed_in(path / "index.tsv")
    return [Job.of(model) for model in find_models([path], list(inference.PEERS))]


def main() -> None:
    parser = argparse.ArgumentParser(
        "./dev bench", description="Race nnferry against other runtimes or converters, and print Markdown tables."
    )
    parser.add_argument(
        "models",
        nargs="*",
        type=Path,
        help=".tflite, .onnx and .pb files, or folders (default: standard Keras networks)",
    )
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--threads", type=positive, help="threads for every runtime (default: 1)")
    job.add_argument("--convert", action="store_true", help="time conversion of .pb files against tflite_convert")
    job.add_argument(
        "--converters", action="store_true", help="judge conversions beside onnx2tf, tf2onnx and tflite_convert"
    )
    job.add_argument("--php", action="store_true", help="time a run from PHP beside the same run from C++")
    job.add_argument("--c-api", action="store_true", help="race libtensorflow against TensorFlow's own")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the other converters' files and times there, and reuse them"
    )
    parser.add_argument("--rounds", type=positive, default=3, help="turns that each side takes (default: 3)")
    options = parser.parse_intermixed_args()

    paths = options.models or [standard_networks()]
    try:
        if options.converters:
            converters.race([job for path in paths for job in jobs_in(path)], options.keep)
            complete = True
        elif options.c_api:
            complete = c_api.race(paths, options.rounds)
        elif options.php:
            complete = php.race(find_models(paths, list(inference.PEERS)), options.rounds)
        elif options.convert:
            complete = conversion.race(find_models(paths, [".pb"]), options.rounds)
        else:
            complete = inference.race(find_models(paths, list(inference.PEERS)), options.threads or 1, options.rounds)
    except Failure as failure:
        sys.exit(str(failure))
    sys.exit(0 if complete else 1)


if __name__ == "__main__":
    main()

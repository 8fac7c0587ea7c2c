"""seeds.py FROM TO: sorts the small files that the tests left in FROM into a folder per fuzz target."""

import hashlib
import subprocess
import sys
from pathlib import Path

COMMAND = Path(__file__).resolve().parents[2] / "build/bin/nnferry"
LARGEST = 16 << 10
SEPARATOR = b"<next file>"
SUFFIXES = {
    "tflite": ".tflite",
    "onnx": ".onnx",
    "graphdef": ".pb .pbtxt",
    "samediff": ".fb .sdz .sdnb",
    "ascend": ".air .om",
    "nbg": ".nb .nbg .rknn",
    "data": ".npy .npz .png .jpg .jpeg .bmp .wav .txt",
}
TARGETS = {suffix: target for target, suffixes in SUFFIXES.items() for suffix in suffixes.split()}


def seed(path):
    """Its target, and its bytes as that target takes them."""
    if path.stem != "saved_model":
        return TARGETS.get(path.suffix), path.read_bytes()
    patterns = [path.name, "variables/*.index", "variables/*-of-00001", "assets/vocabulary.txt"]
    files = [next(path.parent.glob(pattern), None) for pattern in patterns]
    return "saved_model", SEPARATOR.join(file.read_bytes() if file and file.is_file() else b"" for file in files)


def main(source, seeds):
    # The tests write few files of these formats.
    for model in list(source.rglob("*.onnx")):
        for suffix in (".fb", ".air"):
            subprocess.run([COMMAND, "convert", model, f"{model}{suffix}", "--no-verify"], capture_output=True)
    for path in source.rglob("*"):
        if not path.is_file() or not 0 < path.stat().st_size <= LARGEST:
            continue
        target, content = seed(path)
        if target and len(content) <= LARGEST:
            (seeds / target).mkdir(parents=True, exist_ok=True)
            (seeds / target / hashlib.sha1(content).hexdigest()).write_bytes(content)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

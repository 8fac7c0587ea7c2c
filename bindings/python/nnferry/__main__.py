"""The `nnferry` command, which is a program of its own inside the package."""

import os
import signal
import sys


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "nnferry"), ["nnferry", *sys.argv[1:]])


if __name__ == "__main__":
    main()

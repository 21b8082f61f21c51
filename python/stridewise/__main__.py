"""The `stridewise` command: the C program, which lies in the package so that it finds NVIDIA's wheels."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("stridewise"), ["stridewise", *sys.argv[1:]])


if __name__ == "__main__":
    main()

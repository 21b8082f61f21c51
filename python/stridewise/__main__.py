"""The `stridewise` command. `audit` runs here, and the rest in the C program, which lies in the package so that it
finds NVIDIA's wheels."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    words = sys.argv[1:]
    if [word for word in words if word != "--json"][:1] == ["audit"]:
        from .audit import command

        signal.signal(signal.SIGINT, signal.SIG_DFL)
        words.remove("audit")
        sys.exit(command.main(words))
    os.execv(Path(__file__).with_name("stridewise"), ["stridewise", *words])


if __name__ == "__main__":
    main()

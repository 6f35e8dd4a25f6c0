"""The `topoplan` command: this process becomes the compiled program."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "topoplan", ["topoplan", *sys.argv[1:]])


if __name__ == "__main__":
    main()

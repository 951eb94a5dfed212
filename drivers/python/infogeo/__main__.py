"""The `infogeo` command, which is the program that the package carries."""

import os
import signal
import sys


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "infogeo"), ["infogeo", *sys.argv[1:]])


if __name__ == "__main__":
    main()

"""Starts the wheel's programs. It is outside the package, which takes long to import."""

import os
import signal
import sys


def main() -> None:
    name = os.path.basename(sys.argv[0])
    # Python ignores these, which the program and its children would inherit.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    folder = os.path.join(os.path.dirname(__file__), "yoke", "_native", "bin")
    os.execv(os.path.join(folder, name), [name, *sys.argv[1:]])

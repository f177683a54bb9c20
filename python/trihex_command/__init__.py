"""The `trihex` command's tree, and the launcher that pip puts on PATH.

This is apart from the package `trihex`, which cannot be imported without torch.
"""

import os
import signal
import sys

PROGRAM = os.path.join(os.path.dirname(__file__), "tree", "bin", "trihex")


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, sys.argv)

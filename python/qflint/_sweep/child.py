"""Runs the qflint command, and exits if standard input closes, as when the sweep is killed."""

import os
import sys
import threading

from qflint.__main__ import main


def _end_with_the_sweep() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_sweep, daemon=True).start()
    sys.exit(main())

"""The qflint command, which ends when its input does: that is, when the sweep has been killed."""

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

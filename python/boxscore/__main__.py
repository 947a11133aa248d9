"""The `boxscore` command as a process of its own."""

import gc
import os
import sys


def run() -> int:
    # On a small dataset, searching the objects of imported modules for cycles, while importing them
    # and again at exit, takes longer than the scoring.
    gc.set_threshold(200_000)
    # From numpy's import on, OpenBLAS's idle threads spin for 2^28 cycles, on CPUs that we need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "22")
    from boxscore.cli import main

    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(run())

"""The entry point of the `boxscore` command and of `python -m boxscore`."""

import os
import sys


def run() -> int:
    """Run the command in a process of its own, and return its exit status."""
    # After numpy is imported, OpenBLAS's idle threads spin for 2^28 cycles on the CPUs that the
    # command needs. This shortens that to 2^22, and so must come before the import below. A
    # program started by `boxscore run` would inherit it, and keeps its own settings instead.
    if sys.argv[1:2] != ["run"]:
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "22")
    from boxscore.cli import main

    return main()


if __name__ == "__main__":
    sys.exit(run())

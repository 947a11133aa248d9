"""Standard output and error, which may be closed, full, or a pipe that nobody reads."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import TextIO

from boxscore._utils.tables import printable


@contextmanager
def standard_streams() -> Iterator[None]:
    """Make printing safe for a command. What it prints to a closed stream is discarded."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python sets a stream that was closed at start-up to None.
    with (
        open(os.devnull, "w", errors="ignore") as null,
        redirect_stdout(sys.stdout or null),
        redirect_stderr(sys.stderr or null),
    ):
        try:
            yield
        finally:
            _flush_or_discard(sys.stdout)
            _flush_or_discard(sys.stderr)


def print_message(kind: str, message: object) -> None:
    """Print a warning or an error. If standard error is broken, the command still goes on."""
    with suppress(OSError):
        print(f"boxscore: {kind}: {printable(str(message))}", file=sys.stderr)


def _flush_or_discard(stream: TextIO) -> None:
    """Empty a stream's buffer, so that Python's own flush at exit cannot fail on it."""
    try:
        stream.flush()
    except OSError:
        with open(os.devnull, "wb") as null:
            os.dup2(null.fileno(), stream.fileno())

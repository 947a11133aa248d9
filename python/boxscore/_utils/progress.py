"""Showing the progress of long work on a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

QUIET_SECONDS = 1.0
"""Work that ends sooner shows nothing."""
REDRAW_SECONDS = 0.2


def with_progress(items: Iterable[T], total: int, unit: str, *, show: bool) -> Iterator[T]:
    """Yield `items`, and count them on one line of standard error if that is a terminal.

    `total` is 0 where the number of items is not known. The line is erased at the end.
    """
    terminal = sys.stderr
    if not (show and terminal is not None and terminal.isatty()):
        yield from items
        return
    start = time.monotonic()
    next_redraw = start + QUIET_SECONDS
    line = ""
    try:
        for done, item in enumerate(items, 1):
            yield item
            now = time.monotonic()
            if now >= next_redraw:
                line = _describe(done, total, unit, now - start).ljust(len(line))
                print(f"\r{line}", end="", file=terminal, flush=True)
                next_redraw = now + REDRAW_SECONDS
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=terminal, flush=True)


def _describe(done: int, total: int, unit: str, seconds: float) -> str:
    if total == 0:
        return f"{unit} {done:,}, after {seconds:.0f} s"
    seconds_left = seconds / done * (total - done)
    return f"{unit} {done:,} of {total:,} ({done / total:.0%}), about {seconds_left:.0f} s left"

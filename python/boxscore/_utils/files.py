"""Listing files, working through many of them, and writing one whole."""

import os
import stat
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO, TypeAlias, TypeVar

from boxscore import _core
from boxscore._utils.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")
U = TypeVar("U")

TASK_SECONDS = 0.004
"""Quick items go to a thread in groups of about this much work, since a hand-over is slow."""

NOT_UTF8 = (
    "is not UTF-8 text. If the file is UTF-16, in another encoding or compressed, save it as plain "
    "UTF-8"
)


def suffix_of(path: PathLike) -> str:
    """Return the extension of a path, with its dot and in lower case."""
    return os.path.splitext(path)[1].lower()


def read_bytes(path: PathLike, *, max_bytes: int | None = None) -> bytes:
    """Read a whole file or pipe, and raise InputError if it is longer than `max_bytes`."""
    content = bytearray()
    with open(path, "rb", buffering=0) as stream:
        while block := stream.read(1 << 16):
            content += block
            if max_bytes is not None and len(content) > max_bytes:
                raise InputError(f"{path}: is larger than the limit of {max_bytes >> 20} MiB")
    return bytes(content)


def read_utf8(path: PathLike, *, max_bytes: int | None = None) -> str:
    """Read a UTF-8 text file, with or without a byte order mark."""
    try:
        return read_bytes(path, max_bytes=max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line}: {NOT_UTF8}") from None


def list_files(folder: PathLike, suffixes: Collection[str], *, nested: bool = False) -> list[Path]:
    """Return, sorted, the files with one of `suffixes` in any case. Hidden ones are left out."""
    return [Path(folder, name) for name in list_names(folder, suffixes, nested=nested)]


def list_names(folder: PathLike, suffixes: Collection[str], *, nested: bool = False) -> list[str]:
    """As `list_files`, but as text from `folder` on, with slashes: a `Path` is slow to make."""
    found, endings = [], tuple(suffixes)
    for entry in sorted(os.scandir(folder), key=attrgetter("name")):
        if (name := entry.name)[0] == "." or name == "__MACOSX":
            continue
        if entry.is_dir():
            inner = list_names(entry.path, suffixes, nested=True) if nested else []
            found += [f"{name}/{inner_name}" for inner_name in inner]
        elif name.lower().endswith(endings):
            found.append(name)
    return found


def map_in_threads(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Yield `function(item)` in order, working only a little ahead of the consumer."""
    from concurrent.futures import Future, ThreadPoolExecutor  # slow to import

    def work(group: list[T]) -> tuple[list[U], float]:
        start = time.perf_counter()
        return [*map(function, group)], time.perf_counter() - start

    threads, rest, size = _core.num_threads(), iter(items), 1
    pool = ThreadPoolExecutor(threads)
    ahead: deque[Future[tuple[list[U], float]]] = deque()
    try:
        while group := [*islice(rest, size)]:
            ahead.append(pool.submit(work, group))
            if len(ahead) > 2 * threads:
                results, seconds = ahead.popleft().result()
                size = min(8, 1 + int(len(results) * TASK_SECONDS / (seconds + 1e-9)))
                yield from results
        while ahead:
            yield from ahead.popleft().result()[0]
    finally:
        pool.shutdown(cancel_futures=True)


def is_stream(path: PathLike) -> bool:
    """Whether this is a pipe, a device or an open descriptor, none of which can be replaced."""
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or _descriptor(path) is not None


def _descriptor(path: PathLike) -> int | None:
    folder, name = os.path.split(path)
    if folder in ("/dev/fd", "/proc/self/fd") and name.isdecimal():
        return int(name)
    return {"stdout": 1, "stderr": 2}.get(name) if folder == "/dev" else None


@contextmanager
def write_whole(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only once it is complete."""
    if is_stream(path) or os.path.isdir(path):
        descriptor = _descriptor(path)  # Opening it anew would empty a file that the shell gave.
        with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".boxscore-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def with_progress(items: Iterable[T], total: int, unit: str, *, show: bool) -> Iterable[T]:
    """Pass `items` on, with a bar on a terminal once the work proves long, if tqdm is installed."""
    if not (show and find_spec("tqdm")):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, delay=1, leave=False, disable=None)

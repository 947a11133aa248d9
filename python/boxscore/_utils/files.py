"""Reading, listing and writing files, and working through many of them."""

import io
import os
import stat
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, BinaryIO, TypeAlias, TypeVar

from boxscore import _core
from boxscore._utils.errors import InputError
from boxscore._utils.file_kinds import describe_kind

if TYPE_CHECKING:  # Importing pathlib takes as long as scoring a few hundred images.
    from pathlib import Path

PathLike: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")
U = TypeVar("U")

TASK_SECONDS = 0.004
"""Handing work to a thread is slow, so quick items go in groups that take about this long."""
MAX_GROUP_SIZE = 8

HEAD_BYTES = 1 << 13
MAX_COMPRESSION = 100
"""A file may unpack to this many times its size, or to ALWAYS_UNPACKED_BYTES if that is more."""
ALWAYS_UNPACKED_BYTES = 64 << 20

NOT_UTF8 = (
    "is not UTF-8 text. If the file is UTF-16, in another encoding or compressed, save it as plain "
    "UTF-8"
)


def suffix_of(path: PathLike) -> str:
    """Return the extension of a path, with its dot and in lower case."""
    return os.path.splitext(path)[1].lower()


def is_gzip(path: PathLike) -> bool:
    """Return whether the name of a file says that it is compressed."""
    return suffix_of(path) == ".gz"


def content_suffix(path: PathLike) -> str:
    """Return the extension of what a file holds, which is ".json" for `truth.json.gz`."""
    return suffix_of(os.path.splitext(path)[0] if is_gzip(path) else path)


def read_bytes(path: PathLike, *, max_bytes: int | None = None) -> bytes:
    """Read a whole file or pipe, and unpack it if its name ends in `.gz`.

    Raises:
        InputError: If the content is longer than `max_bytes`, or cannot be unpacked.
    """
    with open(path, "rb", buffering=0) as stream:
        if max_bytes is None and not is_gzip(path):
            return stream.readall()
        blocks = _unpack(stream, path) if is_gzip(path) else _blocks(stream)
        content = io.BytesIO()
        for block in blocks:
            content.write(block)
            if max_bytes is not None and content.tell() > max_bytes:
                raise InputError(f"{path}: is larger than the limit of {max_bytes >> 20} MiB")
    return content.getvalue()


def read_head(path: PathLike) -> bytes:
    """Read enough of a file's content to tell its kind. A pipe is left unread."""
    if is_stream(path) and not os.path.isfile(path):
        return b""
    with open(path, "rb", buffering=0) as stream:
        blocks = _unpack(stream, path) if is_gzip(path) else _blocks(stream, HEAD_BYTES)
        return next(blocks, b"")[:HEAD_BYTES]


def _blocks(stream: io.RawIOBase | io.BufferedIOBase, size: int = 1 << 16) -> Iterator[bytes]:
    while block := stream.read(size):
        yield block


def _unpack(stream: io.FileIO, path: PathLike) -> Iterator[bytes]:
    """Yield the content of a gzip file, in blocks."""
    import gzip  # Most runs never need these.
    import zlib

    limit = max(ALWAYS_UNPACKED_BYTES, MAX_COMPRESSION * os.fstat(stream.fileno()).st_size)
    try:
        with gzip.open(stream) as unpacked:
            for block in _blocks(unpacked):
                if unpacked.tell() > limit:
                    raise InputError(
                        f"{path}: unpacks to more than the limit of {MAX_COMPRESSION} times its "
                        f"size and {ALWAYS_UNPACKED_BYTES >> 20} MiB. Unpack it first"
                    )
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be unpacked as gzip: {error}") from None


def read_utf8(path: PathLike, *, max_bytes: int | None = None) -> str:
    """Read a UTF-8 text file, with or without a byte order mark."""
    return decode_utf8(read_bytes(path, max_bytes=max_bytes), path)


def decode_utf8(content: bytes, path: PathLike) -> str:
    """Decode the content of a text file, or raise InputError that says what it seems to be."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = describe_kind(content[:HEAD_BYTES]) or f"line {line}: {NOT_UTF8}"
        raise InputError(f"{path}: {cause}") from None
    if "\0" in text:
        raise InputError(f"{path}: {describe_kind(content[:HEAD_BYTES]) or NOT_UTF8}")
    return text


def read_path_list(path: PathLike) -> list[str]:
    """Read the lines of a list of files, with slashes. Like file names, they need not be UTF-8.

    A comment, which begins with `# `, is given as an empty line.
    """
    text = read_bytes(path).decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise InputError(f"{path}: {NOT_UTF8}")
    lines = [line.strip().replace("\\", "/") for line in text.splitlines()]
    return ["" if line.partition(" ")[0] == "#" else line for line in lines]


def list_files(
    folder: PathLike, suffixes: Collection[str], *, nested: bool = False
) -> list["Path"]:
    """Return the paths of the files that `list_names` lists."""
    from pathlib import Path

    return [Path(folder, name) for name in list_names(folder, suffixes, nested=nested)]


def list_names(folder: PathLike, suffixes: Collection[str], *, nested: bool = False) -> list[str]:
    """List the files of a folder in sorted order, leaving out hidden ones.

    Args:
        folder: The folder.
        suffixes: The extensions to list, in lower case. Files may have them in any case.
        nested: Whether to list subfolders too.

    Returns:
        Paths relative to `folder`, with slashes. They are text, since a `Path` is slow to make.
    """
    endings = tuple(suffixes)

    def walk(current: PathLike, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
        real_path = os.path.realpath(current)
        if real_path in ancestors:  # a link back up would list every file again and again
            return
        for entry in sorted(os.scandir(current), key=attrgetter("name")):
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if not entry.is_dir():
                if entry.name.lower().endswith(endings):
                    yield prefix + entry.name
            elif nested:
                yield from walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real_path})

    return list(walk(folder, "", frozenset()))


def map_in_threads(
    function: Callable[[T], U], items: Iterable[T], max_threads: int | None = None
) -> Generator[U, None, None]:
    """Yield `function(item)` in order, working only a little ahead of the consumer."""
    from concurrent.futures import Future, ThreadPoolExecutor  # slow to import

    def run_group(group: list[T]) -> tuple[list[U], float]:
        start = time.perf_counter()
        results = [function(item) for item in group]
        return results, time.perf_counter() - start

    threads = min(_core.num_threads(), max_threads or _core.num_threads())
    remaining = iter(items)
    group_size = 1
    pool = ThreadPoolExecutor(threads, initializer=_core.allow_all_usable_cpus)
    pending: deque[Future[tuple[list[U], float]]] = deque()
    try:
        while group := list(islice(remaining, group_size)):
            pending.append(pool.submit(run_group, group))
            if len(pending) > 2 * threads:
                results, seconds = pending.popleft().result()
                seconds_per_item = max(seconds / len(results), 1e-9)
                group_size = min(MAX_GROUP_SIZE, 1 + int(TASK_SECONDS / seconds_per_item))
                yield from results
        while pending:
            results, _ = pending.popleft().result()
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)


def is_stream(path: PathLike) -> bool:
    """Return whether a path is a pipe, a device or an open descriptor, and not a file."""
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or _descriptor(path) is not None


def _descriptor(path: PathLike) -> int | None:
    """Return the descriptor that a path such as /dev/stdout or /dev/fd/3 stands for."""
    folder, name = os.path.split(path)
    if folder in ("/dev/fd", "/proc/self/fd") and name.isdecimal():
        return int(name)
    return {"stdout": 1, "stderr": 2}.get(name) if folder == "/dev" else None


@contextmanager
def write_whole(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only once it is complete."""
    from pathlib import Path

    if is_stream(path) or os.path.isdir(path):
        descriptor = _descriptor(path)  # reopening it would truncate a file that the shell opened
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

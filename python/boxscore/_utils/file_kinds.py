"""Telling what a file that cannot be read seems to be, from its first bytes."""

import re

_AS_CSV = "Save the table as CSV"
_UNPACK = "Unpack it, and give the file or folder in it"

_KINDS = (
    (
        rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\x00{4}",
        "an image",
        "Give a file of labels or predictions. For label maps, there is `boxscore miou`",
    ),
    (rb"PK\x03\x04.*(\[Content_Types\]|xl/|docProps/|opendocument)", "a spreadsheet", _AS_CSV),
    (rb"\xd0\xcf\x11\xe0", "a spreadsheet", _AS_CSV),
    (rb"PAR1|ARROW1", "a Parquet or Arrow table", f"{_AS_CSV}, or pass it as a data frame"),
    (
        rb"PK\x03\x04.{26}result\.json",
        "a result that boxscore saved",
        "Open it with load_result, or give it to `boxscore compare`",
    ),
    (
        rb"\x93NUMPY|PK\x03\x04.{26}[^\x00]*\.npy",
        "saved by numpy",
        "Load the arrays in Python, and pass them",
    ),
    (
        rb"\x80[\x02-\x05]|PK\x03\x04.{26}[^\x00]*data\.pkl",
        "a pickle or a PyTorch checkpoint, which is never opened",
        "Save the predictions as JSON or CSV",
    ),
    (rb"\x1f\x8b", "compressed with gzip", "Unpack it, or end its name in .gz"),
    (
        rb"PK\x03\x04|.{257}ustar|BZh.1AY|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd",
        "an archive",
        _UNPACK,
    ),
    (rb"..\x00{6}....\x0a", "a TFRecord", "Give the labels that it was made from"),
    (rb"%PDF-", "a PDF document", "Give a file of labels or predictions"),
    (
        rb"version https://git-lfs",
        "a Git LFS pointer, and not the file itself",
        "Fetch the file with `git lfs pull`",
    ),
    (rb"(?i)\s*<(!doctype html|html)", "a web page", "Download the file itself"),
)
"""A pattern for the start of a file, what the file then is, and what to do with it."""


def describe_kind(head: bytes) -> str | None:
    """Say what a file that begins with these bytes is and what to do, if it is of a known kind."""
    for pattern, kind, advice in _KINDS:
        if re.match(pattern, head, re.DOTALL):
            return f"seems to be {kind}. {advice}"
    return None

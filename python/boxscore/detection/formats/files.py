"""Finding label files, and reading the small text files beside them."""

import os
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path

from boxscore._core import folders
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, list_names
from boxscore.detection.data.columns import Id, Ids

NAMES_FILES = ("classes.txt", "classes.names", "obj.names", "_darknet.labels", "labels.txt")
"""Where labelling tools leave the names of the classes, among the label files."""

_NOTES = ("readme.txt", "readme.dataset.txt", "readme.roboflow.txt", "license.txt", "licence.txt")

NOT_UTF8 = (
    "is not UTF-8 text. If the file is UTF-16, in another encoding or compressed, save it as plain "
    "UTF-8"
)

composed = partial(unicodedata.normalize, "NFC")
"""A name with each accent joined to its letter. macOS spells them apart in file names."""


def option(name: str) -> str:
    """An option as both Python and the command line spell it, for messages."""
    return f"the option {name} (--{name.replace('_', '-')})"


def recode(ids: Ids, values: Iterable[Id]) -> Ids:
    """Put `values` in the place of `ids.values`. Those that are equal become one."""
    codes: dict[Id, int] = {}
    return Ids(ids.look_up([codes.setdefault(value, len(codes)) for value in values]), [*codes])


def is_number(word: str) -> bool:
    """Python reads `1_22` as 122, but here it is a name, as of a road sign."""
    try:
        float(word)
    except ValueError:
        return False
    return "_" not in word


def suffix_of(path: PathLike) -> str:
    return os.path.splitext(path)[1].lower()


def label_files(path: PathLike, suffix: str, *, nested: bool = False) -> dict[str, str]:
    """The files of a folder by stem, without notes and lists of names; or else the one file."""
    if not os.path.isdir(path):
        os.stat(path)
        return {composed(Path(path).stem): os.fspath(path)}
    names = list_names(path, [suffix], nested=nested)
    if suffix == ".txt":
        names = [name for name in names if not is_stray(path, name)]
    return by_stem(path, names)


def is_stray(folder: PathLike, name: str) -> bool:
    """Whether a file is notes or names. `license.txt` may also be the labels of `license.jpg`."""
    base = name.rpartition("/")[2].lower()
    if base not in NAMES_FILES and base not in _NOTES:
        return False
    lines = (
        folders.read_file(os.path.join(folder, name), None).decode(errors="replace").splitlines()
    )
    return not any(
        sum(map(is_number, words)) > max(3, len(words) / 2) for words in map(str.split, lines)
    )


def by_stem(folder: PathLike, names: Iterable[str]) -> dict[str, str]:
    """The paths of the files `names` in `folder`, by those names without their extensions."""
    found: dict[str, str] = {}
    prefix = os.path.join(folder, "")
    for name in names:
        stem, path = composed(name.rpartition(".")[0]), prefix + name
        if found.setdefault(stem, path) != path:
            raise InputError(f"{path} and {found[stem]} have one stem, by which images pair")
    return found


def require_files(files: Mapping[str, str], path: PathLike, kind: str) -> None:
    if not files:
        raise InputError(f"{path}: the folder holds no {kind}")


def subfolder(path: PathLike, names: Collection[str]) -> Path | None:
    """The folder in `path` that has one of `names`, in any case."""
    if not os.path.isdir(path):
        return None
    found = sorted(Path(path, name) for name in os.listdir(path) if name.lower() in names)
    return next((folder for folder in found if folder.is_dir()), None)


def decoded(content: bytes) -> str | None:
    """None if it is not UTF-8 text. UTF-16 without a byte order mark is told by its zeros."""
    try:
        return None if 0 in content else content.decode()
    except UnicodeDecodeError:
        return None


def read_utf8(path: PathLike, most_bytes: int | None = None) -> str:
    content = folders.read_file(os.fspath(path), most_bytes)
    if (text := decoded(content)) is None:
        number = [*map(decoded, content.splitlines())].index(None) + 1
        raise InputError(f"{path}: line {number}: {NOT_UTF8}")
    return text.removeprefix("\ufeff")

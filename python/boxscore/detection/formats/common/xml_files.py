"""Reading XML files that may come from anyone."""

import math
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from boxscore._utils.errors import InputError
from boxscore._utils.file_kinds import describe_kind
from boxscore._utils.files import HEAD_BYTES, PathLike, read_bytes
from boxscore.detection.formats.common.files import to_float
from boxscore.detection.formats.common.lines import describe_bad_number

MAX_XML_BYTES = 64 << 20

_READERS = {
    "annotation": "This seems to be Pascal VOC: use read_voc (--format voc)",
    "annotations": "This seems to be CVAT's XML: give that one file, or use read_cvat",
}


def read_xml(path: PathLike, root_tag: str) -> ElementTree.Element:
    """Parse a file, whose root element must have this tag."""
    content = read_bytes(path, max_bytes=MAX_XML_BYTES)
    # Entities can make a small file expand without limit. Without its zeros, UTF-16 reads as ASCII.
    if b"<!ENTITY" in content.replace(b"\0", b""):
        raise InputError(f"{path}: declares an XML entity, and those are never expanded")
    # XML forbids blank lines before its declaration, but files have them.
    document = content.lstrip()
    try:
        root = ElementTree.fromstring(document)
    except ElementTree.ParseError as error:
        if kind := describe_kind(content[:HEAD_BYTES]):
            raise InputError(f"{path}: {kind}") from None
        line, column = error.position
        line += content.count(b"\n", 0, len(content) - len(document))
        cause = f"{ErrorString(error.code)}: line {line}, column {column}"
        raise InputError(f"{path}: cannot be read as XML in UTF-8: {cause}") from None
    except (LookupError, ValueError) as error:  # it declares an encoding that expat cannot read
        raise InputError(f"{path}: cannot be read as XML in UTF-8: {error}") from None
    if root.tag.startswith("{"):  # a default namespace, which would be part of every tag
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    if root.tag != root_tag:
        advice = _READERS.get(root.tag, "The XML formats that are read are Pascal VOC and CVAT")
        raise InputError(
            f"{path}: the root element must be <{root_tag}>, got <{root.tag}>. {advice}"
        )
    return root


def child_text(parent: ElementTree.Element | None, tag: str) -> str:
    """Return the text of a child, which is empty if there is no such child or parent."""
    return "" if parent is None else parent.findtext(tag, "").strip()


def finite_number(text: str, name: str) -> float:
    """Convert text to a finite number. `name` says in a message where the text stood."""
    number = to_float(text)
    if not math.isfinite(number):
        raise InputError(f"{name}: {describe_bad_number(text)}")
    return number

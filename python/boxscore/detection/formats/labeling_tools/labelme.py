"""LabelMe: a JSON file for each image."""

import json
from typing import Any

import numpy as np

from boxscore._utils.class_names import Names
from boxscore._utils.errors import InputError, warn
from boxscore._utils.files import PathLike, read_utf8
from boxscore.detection.data.dataset import Dataset, image_columns
from boxscore.detection.formats.common.files import check_one_split, label_files, require_files
from boxscore.detection.formats.common.images import (
    find_images,
    known_length,
    name_with_extension,
    with_backgrounds,
    with_nearby_backgrounds,
)
from boxscore.detection.formats.common.names import as_categories, read_names
from boxscore.detection.formats.labeling_tools.drawings import object_columns
from boxscore.detection.formats.labeling_tools.labelme_shapes import read_shape

_NOT_OBJECTS = ("__ignore__", "_background_")
"""The labels that LabelMe reserves for pixels without a class, and for holes."""


def read_labelme(
    path: PathLike, *, names: Names | None = None, image_folder: PathLike | None = None
) -> Dataset:
    """Read the JSON files of LabelMe, or of a tool that writes its format.

    Args:
        path: A folder of such files, or one of them. Files in subfolders count.
        names: The list of classes, which also gives them numbers.
        image_folder: The images; by default those in `path`. One without a file has no objects.

    Returns:
        The rectangles, polygons, circles and masks. The id of an image is the stem of its file.

    Raises:
        InputError: If there are no such files, or if one is malformed.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> shape = {"label": "pear", "points": [[2, 2], [5, 6]], "shape_type": "rectangle"}
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "a.json").write_text(json.dumps({"shapes": [shape]}))
    ...     len(read_labelme(folder))
    1
    """
    files: dict[str, str] = {}
    sizes, file_names, shapes, others = [], [], [], []
    for stem, file in label_files(path, ".json").items():
        document = _read_document(file)
        if document is None:
            others.append(file)
            continue
        size = [known_length(document.get(key)) for key in ("imageWidth", "imageHeight")]
        for position, shape in enumerate(document["shapes"], 1):
            try:
                shapes.append(read_shape(shape, stem, size, len(files), position))
            except InputError as error:
                raise InputError(f"{file}: shape {position}: {error}") from None
        files[stem] = file
        sizes.append(size)
        file_names.append(name_with_extension(stem, str(document.get("imagePath"))))
    require_files(files, path, "JSON files with a list of shapes")
    check_one_split(files, path)
    if others:
        warn(f"{others[0]} and any other files like it were not read, because they have no shapes")

    class_names = read_names(names)
    images = image_columns(path, list(files), np.array(sizes), file_names)
    if image_folder is None:
        images = with_nearby_backgrounds(images, path)
    else:
        images = with_backgrounds(images, find_images(image_folder))
    shapes = [shape for shape in shapes if shape.label not in _NOT_OBJECTS]
    objects = object_columns(path, list(files.values()), shapes, class_names)
    return Dataset(objects, images, as_categories(class_names), "labelme")


def _read_document(file: str) -> dict[str, Any] | None:
    """Parse a file. Return None if it is JSON of another kind."""
    text = read_utf8(file)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: is not valid JSON: {error}") from None
    if not isinstance(document, dict) or "shapes" not in document:
        return None
    if not isinstance(document["shapes"], list):
        raise InputError(f"{file}: shapes must be a list")
    return document

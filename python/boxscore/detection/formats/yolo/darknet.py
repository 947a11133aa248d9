"""The `result.json` that Darknet's `detector test -out` writes."""

import json
import os
import re
from typing import Any

import numpy as np

from boxscore._utils.class_names import Names
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, read_utf8
from boxscore.detection.data.dataset import Dataset, image_columns
from boxscore.detection.formats.coco.fields import read_records, result_fields
from boxscore.detection.formats.common.images import Size, complete_sizes
from boxscore.detection.formats.common.lines import FileOrigin
from boxscore.detection.formats.common.names import as_categories, read_names

_FILE_NAME = re.compile(r'"filename"\s*:\s*"[^"]*"')
_BACKSLASH = re.compile(r"\\[\\/]|\\(?!u[0-9a-f]{4})")
_BOX_KEYS = ("center_x", "center_y", "width", "height")


def read_darknet(
    path: PathLike,
    *,
    names: Names | None = None,
    image_folder: PathLike | None = None,
    image_size: Size | None = None,
) -> Dataset:
    """Read Darknet's `result.json`. For Darknet's datasets, there is `read_yolo`.

    Args:
        path: The file.
        names: The names of the classes, in place of those in the file.
        image_folder: The images, for sizes that the ground truth does not give.
        image_size: The width and height of every image, in place of those in their headers.

    Returns:
        The detections. `evaluate` turns their coordinates into pixels.

    Raises:
        InputError: If the file is not valid JSON, or if a frame or an object is malformed.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = (file := Path(folder, "result.json")).write_text('[{"frame_id": 1, "objects": []}]')
    ...     len(read_darknet(file))
    0
    """
    path = os.fspath(path)
    records, positions, own_names = [], [], {}
    for position, frame in enumerate(_read_frames(path), 1):
        try:
            image = frame.get("filename") or frame["frame_id"]
            for found in frame["objects"]:
                records.append(_record(found, image))
                positions.append(position)
                if isinstance(found.get("name"), str):
                    own_names[int(found["class_id"])] = found["name"].strip()
        except KeyError as error:
            raise InputError(f"{path}: frame {position}: {error.args[0]} is missing") from None
        except (AttributeError, TypeError, ValueError, OverflowError):
            cause = f"expected objects with a class_id, and numbers for {', '.join(_BOX_KEYS)}"
            raise InputError(f"{path}: frame {position}: {cause}") from None

    origin = FileOrigin(path, "frame", [path], np.zeros(len(records), int), np.array(positions))
    annotations = read_records(records, result_fields(["bbox"]), origin)
    ids = annotations.ids("image_id").values
    sizes = complete_sizes(np.zeros((len(ids), 2)), ids, image_folder, image_size)
    categories = as_categories(read_names(names) or own_names)
    images = image_columns(path, ids, sizes)
    return Dataset(
        annotations, images, categories, "darknet", normalized=True, omits_categories=True
    )


def _read_frames(path: str) -> list[Any]:
    # Darknet writes a Windows path as it is, although a backslash begins an escape in JSON.
    text = _FILE_NAME.sub(lambda match: _BACKSLASH.sub("/", match[0]), read_utf8(path))
    try:
        frames = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid JSON: {error}") from None
    if not isinstance(frames, list):
        raise InputError(f"{path}: expected a list of frames, each with its objects")
    return frames


def _record(found: dict[str, Any], image: object) -> dict[str, Any]:
    center_x, center_y, width, height = (found["relative_coordinates"][key] for key in _BOX_KEYS)
    return {
        "image_id": image,
        "category_id": found["class_id"],
        "bbox": [center_x - width / 2, center_y - height / 2, width, height],
        "score": found["confidence"],
    }

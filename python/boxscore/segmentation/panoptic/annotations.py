"""Read the JSON files of the COCO panoptic format, and the PNG files that they list."""

import json
import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore.segmentation.inputs import MapPair, check_same_shape
from boxscore.segmentation.panoptic.id_maps import read_id_map
from boxscore.segmentation.panoptic.records import (
    Categories,
    Segments,
    enumerate_records,
    read_segments,
    record_error,
)
from boxscore.segmentation.scored_images import raise_changed_maps


class Image(NamedTuple):
    """The two maps of an image, and their segments."""

    maps: MapPair
    truth: Segments
    predictions: Segments


class PanopticFiles(NamedTuple):
    """The JSON files of the truth and the predictions, and their folders of PNG files."""

    truth_json: str
    truth_folder: str
    pred_json: str
    pred_folder: str
    given_paths: Sequence[str]
    """Those four as the caller wrote them, which is how a saved result holds them."""

    @classmethod
    def locate(cls, paths: Iterable[PathLike]) -> "PanopticFiles":
        """Make the four paths absolute, so that they outlast a change of the working directory."""
        given_paths = [os.fspath(path) for path in paths]
        return cls._make([*map(os.path.realpath, given_paths), given_paths])

    def read_again(self, image_ids: Iterable[Hashable], categories: Categories) -> Iterator[Image]:
        """Read the maps and the segments of some images that were scored."""
        truth, predictions = (
            read_annotations(read_json(path), path, folder, categories, is_truth=is_truth)
            for path, folder, is_truth in (
                (self.truth_json, self.truth_folder, True),
                (self.pred_json, self.pred_folder, False),
            )
        )
        for image_id in image_ids:
            if image_id not in truth or image_id not in predictions:
                raise_changed_maps(self.truth_json, self.pred_json)
            true, predicted = truth[image_id], predictions[image_id]
            yield Image(read_map_pair(true, predicted), true.segments, predicted.segments)


class Annotation(NamedTuple):
    """The map and the segments of one image."""

    path: str
    file_name: str
    segments: Segments


def folder_of(json_path: PathLike, folder: PathLike | None) -> str:
    """Return the folder of a JSON file's maps, which by default has its name."""
    return os.fspath(Path(json_path).with_suffix("") if folder is None else Path(folder))


def read_map_pair(truth: Annotation, pred: Annotation) -> MapPair:
    """Read the two maps of an image."""
    true_ids = read_id_map(truth.path, truth.segments)
    pred_ids = read_id_map(pred.path, pred.segments)
    check_same_shape(pred_ids, true_ids, pred.path, truth.path)
    return MapPair(pred_ids, true_ids, pred.path, truth.path)


def read_json(path: PathLike) -> dict[str, object]:
    """Read a file that must have `annotations`."""
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder. Give the JSON file that lists its images' segments")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(document, dict) or "annotations" not in document:
        raise InputError(f"{path} must hold a COCO panoptic object, with 'annotations'")
    return document


def read_annotations(
    document: dict[str, object],
    path: PathLike,
    folder: str,
    categories: Categories,
    *,
    is_truth: bool,
) -> dict[Hashable, Annotation]:
    """Return the image file and the segments of each image, by image id."""
    if not os.path.isdir(folder):
        raise InputError(
            f"{folder} is not a folder; say where the PNG files of {path} are "
            "(--truth-folder, --pred-folder)"
        )
    annotations: dict[Hashable, Annotation] = {}
    source = f"{path}: annotations"
    for index, record in enumerate_records(document["annotations"], source):
        try:
            image_id = record["image_id"]
            if not isinstance(image_id, int | float | str):
                raise InputError(f"image_id must be a number or a string, got {image_id!r}")
            if image_id in annotations:
                raise InputError(f"image_id {image_id!r} is used twice")
            records = record["segments_info"]
            segments = read_segments(records, categories, "segments_info", is_truth=is_truth)
            file_name = record["file_name"]
            annotations[image_id] = Annotation(_path_in(folder, file_name), file_name, segments)
        except (KeyError, InputError) as error:
            raise record_error(error, source, index) from None
    return annotations


def _path_in(folder: str, file_name: object) -> str:
    """Join a file name from a record to its folder, which it must not lead out of."""
    if isinstance(file_name, str) and _is_possible_name(file_name):
        relative = PurePath(file_name)
        if not relative.anchor and ".." not in relative.parts:
            return os.path.join(folder, relative)
    raise InputError(f"file_name must name a file inside the folder, got {file_name!r}")


def _is_possible_name(file_name: str) -> bool:
    try:
        encoded = os.fsencode(file_name)
    except UnicodeEncodeError:
        return False
    return len(encoded) > 0 and b"\0" not in encoded

"""Panoptic quality from COCO panoptic JSON files and their folders of PNG files."""

import json
import os
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from boxscore._utils.errors import InputError, warn
from boxscore._utils.files import PathLike, map_in_threads, with_progress
from boxscore.segmentation.label_files import read_id_map
from boxscore.segmentation.maps import check_shapes
from boxscore.segmentation.panoptic_matching import ImageMatches, match_segments
from boxscore.segmentation.panoptic_records import (
    Category,
    Segment,
    each_record,
    located,
    read_categories,
    read_segments,
)
from boxscore.segmentation.panoptic_result import PanopticResult, summarise


class _Annotation(NamedTuple):
    path: str
    segments: dict[int, Segment]


def panoptic_quality_from_files(
    truth_json: PathLike,
    pred_json: PathLike,
    *,
    truth_folder: PathLike | None = None,
    pred_folder: PathLike | None = None,
    progress: bool = False,
) -> PanopticResult:
    """Score predictions in the COCO panoptic format, as `panoptic_quality` does arrays.

    Args:
        truth_json, pred_json: Files with `annotations`; the truth's has `categories` too. Every
            image of the truth needs a prediction.
        truth_folder, pred_folder: Where the PNG files are; by default, the path of the JSON file
            without its extension.
        progress: Show a progress bar on a terminal.
    """
    document = _read_json(truth_json)
    if "categories" not in document:
        raise InputError(f"{truth_json} has no 'categories'; the ground truth comes first")
    categories = read_categories(document["categories"], f"{truth_json}: categories")
    truth = _annotations(document, truth_json, truth_folder, categories)
    predictions = _read_json(pred_json)
    _check_same_ids(predictions.get("categories"), categories, pred_json)
    predicted = _annotations(predictions, pred_json, pred_folder, categories)

    if missing := [image for image in truth if image not in predicted]:
        has_twin = str(missing[0]) in map(str, predicted)
        hint = "; text and numbers are different ids" if has_twin else ""
        raise InputError(
            f"{pred_json} has no prediction for {len(missing)} of {len(truth)} images, "
            f"first for image_id {missing[0]!r}{hint}"
        )
    if extra := [image for image in predicted if image not in truth]:
        warn(
            f"{pred_json}: left out {len(extra)} images without truth, first image_id {extra[0]!r}"
        )

    def match(image: object) -> ImageMatches:
        guess, true = predicted[image], truth[image]
        ids = read_id_map(guess.path, guess.segments), read_id_map(true.path, true.segments)
        names = guess.path, true.path
        check_shapes(*ids, *names)
        maps = (*ids, 1, *names)
        return match_segments(maps, guess.segments, true.segments, use_threads=False)

    matched = map_in_threads(match, truth)
    return summarise(with_progress(matched, len(truth), "image", show=progress), categories)


def _read_json(path: PathLike) -> dict[str, Any]:
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder. Give the JSON file that lists its images' segments")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(document, dict) or "annotations" not in document:
        raise InputError(f"{path} must hold a COCO panoptic object, with 'annotations'")
    return document


def _check_same_ids(listed: object, categories: Mapping[int, Category], path: PathLike) -> None:
    """Predictions need no categories, but those that they list must not contradict the truth's."""
    names = {category.name for category in categories.values()}
    for record in listed if isinstance(listed, list) else ():
        if not isinstance(record, dict) or not isinstance(number := record.get("id"), int):
            continue
        name = str(record.get("name"))
        if name in names and (number not in categories or categories[number].name != name):
            raise InputError(
                f"{path}: gives the category {name!r} the id {number}, which the truth does not. "
                "Number both sides alike"
            )


def _annotations(
    document: Mapping[str, Any],
    path: PathLike,
    folder: PathLike | None,
    categories: Mapping[int, Category],
) -> dict[object, _Annotation]:
    images = Path(path).with_suffix("") if folder is None else Path(folder)
    if not images.is_dir():
        raise InputError(
            f"{images} is not a folder; say where the PNG files of {path} are "
            "(--truth-folder, --pred-folder)"
        )
    annotations: dict[object, _Annotation] = {}
    where = f"{path}: annotations"
    for index, record in each_record(document["annotations"], where):
        try:
            image = record["image_id"]
            if not isinstance(image, int | float | str):
                raise InputError(f"image_id must be a number or a string, got {image!r}")
            if image in annotations:
                raise InputError(f"image_id {image!r} is used twice")
            segments = read_segments(record["segments_info"], categories, "segments_info")
            file = os.path.join(images, _inner_path(record["file_name"]))
            annotations[image] = _Annotation(file, segments)
        except (KeyError, InputError) as error:
            raise located(error, where, index) from None
    return annotations


def _inner_path(name: object) -> PurePath:
    if isinstance(name, str) and name and "\0" not in name:
        path = PurePath(name)
        if not path.anchor and ".." not in path.parts:
            return path
    raise InputError(f"file_name must name a file inside the folder, got {name!r}")

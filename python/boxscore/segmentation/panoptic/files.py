"""Panoptic quality from COCO panoptic JSON files and their folders of PNG files."""

import json
import os
from collections.abc import Hashable
from pathlib import Path, PurePath
from typing import NamedTuple

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore._utils.progress import with_progress
from boxscore.segmentation.inputs import MapPair, check_same_shape
from boxscore.segmentation.label_files import map_image_pairs
from boxscore.segmentation.panoptic import checks
from boxscore.segmentation.panoptic.evaluation import MatchedImage, build_result, match_image
from boxscore.segmentation.panoptic.id_maps import read_id_map
from boxscore.segmentation.panoptic.records import (
    Categories,
    Segments,
    enumerate_records,
    read_categories,
    read_segments,
    record_error,
)
from boxscore.segmentation.panoptic.result import PanopticResult
from boxscore.segmentation.scored_images import ScoredImages


class _Annotation(NamedTuple):
    path: str
    segments: Segments


class _AnnotationPair(NamedTuple):
    truth: _Annotation
    pred: _Annotation


def panoptic_quality_from_files(
    truth_json: PathLike,
    pred_json: PathLike,
    *,
    truth_folder: PathLike | None = None,
    pred_folder: PathLike | None = None,
    progress: bool = False,
    strict: bool = True,
) -> PanopticResult:
    """Score predictions in the COCO panoptic format, as `panoptic_quality` does arrays.

    Args:
        truth_json: A file with `annotations` and `categories`.
        pred_json: A file with `annotations` for every image of the truth.
        truth_folder, pred_folder: Where the PNG files are; by default, the path of the JSON file
            without its extension.
        progress: Show a progress bar on a terminal.
        strict: Whether predictions that clearly number the categories otherwise are an error. If
            not, as in a training job, they give a warning.

    Returns:
        The same result as `panoptic_quality`, with the images in the order of the true annotations.

    Raises:
        InputError: If a file cannot be read, an image has no prediction, or `panoptic_quality`
            would reject the content. The message names the file.

    >>> import tempfile
    >>> from PIL import Image
    >>> segments = [{"id": 5, "category_id": 17}]
    >>> content = {
    ...     "annotations": [{"image_id": 1, "file_name": "1.png", "segments_info": segments}],
    ...     "categories": [{"id": 17, "name": "cat", "isthing": 1}],
    ... }
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Path(folder, "val").mkdir()
    ...     Image.new("RGB", (4, 4), color=(5, 0, 0)).save(f"{folder}/val/1.png")
    ...     _ = Path(folder, "val.json").write_text(json.dumps(content))
    ...     float(panoptic_quality_from_files(f"{folder}/val.json", f"{folder}/val.json"))
    1.0
    """
    document = _read_json(truth_json)
    if "categories" not in document:
        raise InputError(f"{truth_json} has no 'categories'; the ground truth comes first")
    categories = read_categories(document["categories"], f"{truth_json}: categories")
    truth = _read_annotations(document, truth_json, truth_folder, categories, is_truth=True)
    images = _scored_images(list(truth), document.get("images"))

    document = _read_json(pred_json)
    checks.check_same_categories(document.get("categories"), categories, pred_json)
    predictions = _read_annotations(document, pred_json, pred_folder, categories, is_truth=False)
    checks.check_same_images(truth, predictions, pred_json)

    pairs = [_AnnotationPair(truth[image_id], predictions[image_id]) for image_id in truth]
    paths = [annotation.path for pair in pairs for annotation in pair]
    matched = map_image_pairs(_match_files, pairs, paths)
    shown = with_progress(matched, len(pairs), "image", show=progress)
    return build_result(list(shown), categories, images, strict=strict)


def _scored_images(image_ids: list[Hashable], records: object) -> ScoredImages:
    """Look up each image in the truth's `images`, which only serve to group them for intervals."""
    by_id = {}
    for record in records if isinstance(records, list) else ():
        if isinstance(record, dict) and isinstance(record.get("id"), Hashable):
            by_id[record.get("id")] = record
    return ScoredImages(image_ids, [by_id.get(image_id, {}) for image_id in image_ids])


def _match_files(pair: _AnnotationPair) -> MatchedImage:
    truth, pred = pair
    true_ids = read_id_map(truth.path, truth.segments)
    pred_ids = read_id_map(pred.path, pred.segments)
    check_same_shape(pred_ids, true_ids, pred.path, truth.path)
    maps = MapPair(pred_ids, true_ids, pred.path, truth.path)
    return match_image(maps, truth.segments, pred.segments, use_threads=False)


def _read_json(path: PathLike) -> dict[str, object]:
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder. Give the JSON file that lists its images' segments")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(document, dict) or "annotations" not in document:
        raise InputError(f"{path} must hold a COCO panoptic object, with 'annotations'")
    return document


def _read_annotations(
    document: dict[str, object],
    path: PathLike,
    folder: PathLike | None,
    categories: Categories,
    *,
    is_truth: bool,
) -> dict[Hashable, _Annotation]:
    """Return the image file and the segments of each image, by image id."""
    folder = Path(path).with_suffix("") if folder is None else Path(folder)
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder; say where the PNG files of {path} are "
            "(--truth-folder, --pred-folder)"
        )
    annotations: dict[Hashable, _Annotation] = {}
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
            annotations[image_id] = _Annotation(_path_in(folder, record["file_name"]), segments)
        except (KeyError, InputError) as error:
            raise record_error(error, source, index) from None
    return annotations


def _path_in(folder: Path, file_name: object) -> str:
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

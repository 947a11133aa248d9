"""Panoptic quality from COCO panoptic JSON files and their folders of PNG files."""

from collections.abc import Hashable
from functools import partial

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore._utils.progress import with_progress
from boxscore.segmentation.boundaries import choose_dilation_ratio
from boxscore.segmentation.label_files import map_image_pairs
from boxscore.segmentation.panoptic import checks
from boxscore.segmentation.panoptic.annotations import (
    Annotation,
    PanopticFiles,
    folder_of,
    read_annotations,
    read_json,
    read_map_pair,
)
from boxscore.segmentation.panoptic.evaluation import count_matches
from boxscore.segmentation.panoptic.images import MatchedImage, match_image
from boxscore.segmentation.panoptic.records import read_categories
from boxscore.segmentation.panoptic.result import PanopticResult
from boxscore.segmentation.scored_images import ScoredImages


def panoptic_quality_from_files(
    truth_json: PathLike,
    pred_json: PathLike,
    *,
    truth_folder: PathLike | None = None,
    pred_folder: PathLike | None = None,
    boundary: bool = False,
    dilation_ratio: float | None = None,
    progress: bool = False,
    strict: bool = True,
) -> PanopticResult:
    """Score predictions in the COCO panoptic format, as `panoptic_quality` does arrays.

    Args:
        truth_json: A file with `annotations` and `categories`.
        pred_json: A file with `annotations` for every image of the truth.
        truth_folder, pred_folder: Where the PNG files are; by default, the path of the JSON file
            without its extension.
        boundary, dilation_ratio: As for `panoptic_quality`.
        progress: Show a progress bar on a terminal.
        strict: Whether predictions that clearly number the categories otherwise are an error. If
            not, as in a training job, they give a warning.

    Returns:
        The same result as `panoptic_quality`, with the images in the order of the true annotations.

    Raises:
        InputError: If a file cannot be read, an image has no prediction, or `panoptic_quality`
            would reject the content. The message names the file.

    >>> import json, tempfile
    >>> from pathlib import Path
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
    dilation_ratio = choose_dilation_ratio(boundary, dilation_ratio)
    document = read_json(truth_json)
    if "categories" not in document:
        raise InputError(f"{truth_json} has no 'categories'; the ground truth comes first")
    categories = read_categories(document["categories"], f"{truth_json}: categories")
    truth_folder = folder_of(truth_json, truth_folder)
    truth = read_annotations(document, truth_json, truth_folder, categories, is_truth=True)
    image_records = document.get("images")

    document = read_json(pred_json)
    checks.check_same_categories(document.get("categories"), categories, pred_json)
    pred_folder = folder_of(pred_json, pred_folder)
    predictions = read_annotations(document, pred_json, pred_folder, categories, is_truth=False)
    checks.check_same_images(truth, predictions, pred_json)

    pairs = [(truth[image_id], predictions[image_id]) for image_id in truth]
    paths = [annotation.path for pair in pairs for annotation in pair]
    matching = map_image_pairs(partial(_match_files, dilation_ratio=dilation_ratio), pairs, paths)
    matched = with_progress(matching, len(pairs), "image", show=progress)
    counts, shapes = count_matches(matched, categories, strict=strict)

    images = _scored_images(truth, shapes, image_records)
    files = PanopticFiles.locate([truth_json, truth_folder, pred_json, pred_folder])
    return PanopticResult(counts, categories, images, dilation_ratio, files)


def _match_files(pair: tuple[Annotation, Annotation], dilation_ratio: float | None) -> MatchedImage:
    truth, pred = pair
    maps = read_map_pair(truth, pred)
    return match_image(maps, truth.segments, pred.segments, dilation_ratio, use_threads=False)


def _scored_images(
    truth: dict[Hashable, Annotation], shapes: list[tuple[int, ...]], listed: object
) -> ScoredImages:
    """Give each image its record in the truth's `images`, and fill in the gaps from its map."""
    by_id = {}
    for record in listed if isinstance(listed, list) else ():
        if isinstance(record, dict) and isinstance(record.get("id"), Hashable):
            by_id[record.get("id")] = record
    records = []
    for (image_id, annotation), (height, width) in zip(truth.items(), shapes, strict=True):
        of_map = {"file_name": annotation.file_name, "width": width, "height": height}
        records.append(of_map | by_id.get(image_id, {}))
    return ScoredImages(list(truth), records)

"""What a saved result of panoptic quality holds. It is a stored format; see docs/panoptic.md."""

import numpy as np

from boxscore._utils.errors import InputError
from boxscore._utils.result_files import Contents, SavedResult
from boxscore.segmentation.boundaries import choose_dilation_ratio
from boxscore.segmentation.panoptic.annotations import PanopticFiles
from boxscore.segmentation.panoptic.metrics import SegmentCounts
from boxscore.segmentation.panoptic.records import Categories, read_categories
from boxscore.segmentation.scored_images import ScoredImages

_PATHS = ("truth_json", "truth_folder", "pred_json", "pred_folder")


def write_contents(
    counts: SegmentCounts, categories: Categories, images: ScoredImages, files: PanopticFiles | None
) -> Contents:
    """Lay out the parts of a result. Its options are in `protocol`, which is stored anyway."""
    records = [
        {"id": category_id, "name": category.name, "isthing": category.is_thing}
        for category_id, category in categories.items()
    ]
    paths = dict(zip(_PATHS, files.given_paths, strict=True)) if files else {}
    return Contents({"categories": records, **images.fields_to_save(), **paths}, counts._asdict())


def read_contents(
    saved: SavedResult,
) -> tuple[SegmentCounts, Categories, ScoredImages, float | None, PanopticFiles | None]:
    """Read and check the parts of a result, with its `dilation_ratio`."""
    categories = read_categories(saved.field("categories", list), "categories")
    images = ScoredImages.from_saved(saved)
    counts = _read_counts(saved, len(categories), len(images.ids))
    stored_ratio = saved.field("protocol", dict).get("dilation_ratio")
    dilation_ratio = choose_dilation_ratio(stored_ratio is not None, stored_ratio)
    files = None
    if saved.field("truth_json", str, None) is not None:
        files = PanopticFiles.locate(saved.field(name, str) for name in _PATHS)
    return counts, categories, images, dilation_ratio, files


def _read_counts(saved: SavedResult, categories: int, images: int) -> SegmentCounts:
    image = saved.array("image", np.int64, within=range(images))
    ranges = {
        "category": range(categories),
        "tp": range(2),
        "fp": range(2),
        "fn": range(2),
        "confused_with": range(-1, categories),
        "true_area": range(2**53),
    }
    columns = {
        name: saved.array(name, np.int64, image.shape, within=values)
        for name, values in ranges.items()
    }
    counts = SegmentCounts(image, **columns, iou=saved.array("iou", np.float64, image.shape))
    has_one_status = counts.tp + counts.fp + counts.fn == 1
    if not np.all(has_one_status & np.isfinite(counts.iou) & ((counts.iou > 0) == counts.tp)):
        raise InputError("its counts contradict each other")
    return counts

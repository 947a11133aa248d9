"""The slips that `evaluate` catches in files, as they show in batches.

Only the certain one is refused: an early epoch's predictions may look like anything.
"""

from boxscore._utils.errors import warn
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.data.alignment.classes import numbering_doubt
from boxscore.detection.data.alignment.units import check_pixels, check_scale, may_be_corners
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.protocols import Protocol

_FEWEST_BOXES = 50
"""Without the images' sizes, fewer can look like corners by chance."""


def check_boxes(truth: Dataset, found: Dataset, protocol: Protocol, box_format: str) -> None:
    check_pixels(truth, found, "Multiply them by each image's width and height")
    check_scale(truth, found, protocol)
    for side in () if box_format == "xyxy" else (truth, found):
        if (column := side.annotations.columns.get("bbox")) is None:
            continue
        boxes = column.values.reshape(-1, 4)
        # The first few almost always settle it, which spares converting the rest.
        parts = boxes[:_FEWEST_BOXES], boxes
        given = (p if box_format == "xywh" else convert_boxes(p, "xywh", box_format) for p in parts)
        if all(may_be_corners(part, _FEWEST_BOXES) for part in given):
            warn(f"{side.source}: box_format is {box_format!r}, but all boxes look like corners")


def check_labels(truth: Dataset, found: Dataset, average_precision: float) -> None:
    """Another numbering leaves next to no hits, so a fair score spares the search for one."""
    is_poor = average_precision < 0.05 and len(found) > 0
    if is_poor and (doubt := numbering_doubt(truth, found)):
        warn(doubt)

"""The usual headings in a table of boxes, and which of a table's columns each stands for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from boxscore._utils.csv_files import find_heading, plain_heading

IMAGE_IDS = ("image_id", "img_id", "patient_id", "frame_id")
FILE_NAMES = (
    *("file_name", "image_name", "image_path", "image_file", "image_filename", "img_name"),
    *("img_path", "file_path", "fname", "image", "img", "file", "path", "frame"),
)
OTHER_IMAGE_NAMES = ("name", "id")
"""These stand for the image only if no other column does."""
CLASS_NUMBERS = ("category_id", "class_id", "label_id", "cls_id", "class_index", "class_idx")
CLASS_NAMES = ("class_name", "label_name", "category_name")
CLASSES = ("class", "label", "category", "cls", "classes", "labels", "name")
"""These may hold either numbers or names."""
PREDICTED_CLASSES = (
    *("pred_class", "pred_classes", "pred_label", "pred_labels", "predicted_class"),
    *("predicted_label", "detection_class", "detection_classes"),
)
"""Beside one of these, another column of classes may hold the true class or the same one."""
SCORES = (
    *("score", "confidence", "conf", "scores", "confidence_score", "probability", "prob"),
    *("pred_score", "pred_scores", "detection_score", "detection_scores"),
)
IMAGE_SIZES = (("image_width", "image_height"), ("img_width", "img_height"), ("width", "height"))
FLAGS = {
    "iscrowd": ("iscrowd", "IsGroupOf", "crowd"),
    "difficult": ("difficult",),
    "ignore": ("ignore",),
}
KAGGLE_BOXES = "PredictionString"
ANGLES = ("angle", "rotation", "theta")
NOT_CLASSES = ("", "Unnamed: 0", "index", "id", "source", "split", "fold", "target", "area")
"""Columns that a table of one class may have besides."""

_SIZES = ("w h", "width height")
_LAYOUTS = {
    "quadrilateral": ("x1 y1 x2 y2 x3 y3 x4 y4", "x0 y0 x1 y1 x2 y2 x3 y3"),
    "xyxy": (
        *("xmin ymin xmax ymax", "minx miny maxx maxy", "x1 y1 x2 y2", "x0 y0 x1 y1"),
        *("left top right bottom", "xtl ytl xbr ybr"),
    ),
    "xywh": [
        f"{corner} {size}"
        for corner in ("x y", "xmin ymin", "left top", "x1 y1")
        for size in _SIZES
    ],
    "cxcywh": [
        f"{center} {size}"
        for center in ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre")
        for size in _SIZES
    ],
    "list": ("bbox", "box"),
}
_BOX_PREFIXES = ("bbox", "box", "roi")

USUAL_HEADINGS = (
    *(*IMAGE_IDS, *FILE_NAMES, *CLASS_NUMBERS, *CLASS_NAMES, *CLASSES, *SCORES, KAGGLE_BOXES),
    *(name for layouts in _LAYOUTS.values() for layout in layouts for name in layout.split()),
)


class BoxColumns(NamedTuple):
    """The columns that hold a table's boxes."""

    headings: Sequence[str]
    layout: str
    """A box format, "quadrilateral", or "list" for one column with four numbers in each cell."""

    @property
    def is_explicit(self) -> bool:
        """Whether the headings say what the numbers are, as a bare `x` or `bbox` does not."""
        return _coordinate_name(self.headings[0]) not in ("x", *_LAYOUTS["list"])


def find_box_columns(headings: Iterable[str]) -> BoxColumns | None:
    """Return the columns of the boxes, or None if the headings have no full set of them."""
    # Where a table has both, `bbox_width` is the box's and `width` the image's.
    by_name = {_coordinate_name(heading): heading for heading in sorted(headings, key=len)}
    for layout, spellings in _LAYOUTS.items():
        for names in map(str.split, spellings):
            if all(name in by_name for name in names):
                return BoxColumns([by_name[name] for name in names], layout)
    return None


def find_size_columns(headings: Sequence[str]) -> list[str]:
    """Return the columns of the image's width and height, among those that are not the box's."""
    for names in IMAGE_SIZES:
        width, height = (find_heading(headings, [name]) for name in names)
        if width and height:
            return [width, height]
    return []


def _coordinate_name(heading: str) -> str:
    name = plain_heading(heading)
    prefix = next(filter(name.startswith, _BOX_PREFIXES), "")
    return name.removeprefix(prefix) or name


def take_heading(unread: list[str], *names: str) -> str | None:
    """Remove the heading for the first of `names` that has one from `unread`, and return it."""
    if heading := find_heading(unread, names):
        unread.remove(heading)
    return heading

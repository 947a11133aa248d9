"""Cards that show the truth, the prediction and the errors of a segmented image side by side."""

import colorsys
import posixpath
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._core.segmentation import look_up_ids
from boxscore._utils.arrays import Array
from boxscore._utils.errors import import_extra
from boxscore.report.pictures.cards import Card, Label, Picture, Row, source_name
from boxscore.report.pictures.photos import PhotoFolder, image_url, names_with_suffixes
from boxscore.segmentation import MeanIoUResult, PanopticResult
from boxscore.segmentation.boundaries import as_plane
from boxscore.segmentation.scored_images import NO_CLASS, ScoredMaps

MAX_SIDE = 720
OPACITY = 0.6
"""How much of a photo the colors cover."""
MAX_NAMES = 10
"""The most classes that are named on one map."""
MIN_NAMED_SHARE = 0.01
"""A class that covers less of a map is not named on it."""

_GOLDEN_RATIO = 0.618034
_RIGHT, _IGNORED, _WHITE = (228, 231, 235), (34, 38, 44), (255, 255, 255)
_ORANGE, _CYAN, _PURPLE = (255, 122, 26), (34, 211, 238), (168, 85, 247)
_CITYSCAPES_PHOTO = "_leftImg8bit"

Color = tuple[int, int, int]


class _Canvas(NamedTuple):
    """One image at the size at which it is drawn."""

    rows: Array
    columns: Array
    """With `rows`, the pixels of the maps that are kept."""
    photo: Array | None

    def shrink(self, pixels: Array) -> Array:
        return as_plane(pixels, "a map in the report")[np.ix_(self.rows, self.columns)]

    def paint(
        self, colors: Array, is_covered: Array, caption: str, labels: Sequence[Label] = ()
    ) -> Picture:
        """Make a picture of RGB colors. Over a photo, only the flagged pixels are colored."""
        if self.photo is not None:
            blend = OPACITY * colors + (1 - OPACITY) * self.photo
            colors = np.where(is_covered[..., None], blend, self.photo)
        image = import_extra("PIL.Image", "report").fromarray(colors.astype(np.uint8))
        url = image_url(image, "PNG" if self.photo is None else "JPEG")
        return Picture(url, [0, 0, *image.size], labels=labels, caption=caption)


class MapPainter:
    """Draws the images of a segmentation, over their photos if there are any."""

    def __init__(
        self, results: Sequence[MeanIoUResult | PanopticResult], photos: PhotoFolder | None
    ) -> None:
        """`results` is one result, or the two of a comparison, which may infer more classes."""
        self._result = max(results, key=lambda result: len(result.per_class))
        self._photos = photos
        self._names = [row["name"] for row in self._result.per_class]
        self._palette = np.array([*map(_class_color, range(len(self._names))), _IGNORED], np.uint8)
        for result in reversed(results):
            for index, color in _given_colors(result).items():
                self._palette[index] = color

    def errors_card(self, row: Row, maps: ScoredMaps | None, heading: str, detail: str) -> Card:
        """Show one model's errors in the image of a row of `image_table`."""
        card = Card(heading, detail, source_name(row["image_id"], row["file_name"]), [], [])
        if maps is None:
            return card
        canvas = self._canvas(row, maps)
        is_missed, is_false = canvas.shrink(maps.is_missed), canvas.shrink(maps.is_false)
        if maps.true_segments is None:
            kinds = {"wrong class": (_ORANGE, is_missed | is_false)}
        else:
            kinds = {
                "missed segment": (_CYAN, is_missed & ~is_false),
                "false segment": (_ORANGE, is_false & ~is_missed),
                "both": (_PURPLE, is_missed & is_false),
            }
        pictures = [
            self._classes(canvas, maps.truth, maps.true_segments, "Truth"),
            self._classes(canvas, maps.pred, maps.pred_segments, "Prediction"),
            _highlight(canvas, maps, kinds, "Errors"),
        ]
        return card._replace(pictures=pictures, classes=self._confused(maps), legend=_legend(kinds))

    def change_card(
        self, row: Row, a: ScoredMaps | None, b: ScoredMaps | None, heading: str, detail: str
    ) -> Card:
        """Show where only one of two models is wrong."""
        card = Card(heading, detail, source_name(row["image_id"], row["file_name"]), [], [])
        if a is None or b is None:
            return card
        canvas = self._canvas(row, a)
        a_is_wrong, b_is_wrong = (canvas.shrink(maps.is_missed | maps.is_false) for maps in (a, b))
        kinds = {
            "only B is wrong": (_ORANGE, b_is_wrong & ~a_is_wrong),
            "only A is wrong": (_CYAN, a_is_wrong & ~b_is_wrong),
            "both are wrong": (_PURPLE, a_is_wrong & b_is_wrong),
        }
        pictures = [
            self._classes(canvas, a.truth, a.true_segments, "Truth"),
            self._classes(canvas, a.pred, a.pred_segments, "A"),
            self._classes(canvas, b.pred, b.pred_segments, "B"),
            _highlight(canvas, a, kinds, "Errors"),
        ]
        classes = list(dict.fromkeys([*self._confused(a), *self._confused(b)]))
        return card._replace(pictures=pictures, classes=classes, legend=_legend(kinds))

    def _canvas(self, row: Row, maps: ScoredMaps) -> _Canvas:
        height, width = as_plane(maps.truth, "a map in the report").shape
        scale = min(1, MAX_SIDE / max(height, width))
        rows, columns = (_sample(length, scale) for length in (height, width))
        if self._photos is not None:
            photo = self._photos.open(self._photo_names(row), np.array([width, height], float))
            if photo is not None:
                resized = photo.pixels.resize((len(columns), len(rows)), reducing_gap=3)
                return _Canvas(rows, columns, np.asarray(resized))
        return _Canvas(rows, columns, None)

    def _photo_names(self, row: Row) -> list[str]:
        """List the names of an image's photo: it has the stem of the label file, or the id."""
        if row["file_name"] is None:
            return names_with_suffixes(row["image_id"])
        stem = posixpath.splitext(row["file_name"].replace("\\", "/"))[0]
        if isinstance(self._result, MeanIoUResult) and self._result._files is not None:
            stem = stem.removesuffix(self._result._files.truth.suffix)
        return [*names_with_suffixes(stem), *names_with_suffixes(stem + _CITYSCAPES_PHOTO)]

    def _classes(
        self, canvas: _Canvas, classes: Array, segments: Array | None, caption: str
    ) -> Picture:
        """Color a map by class, with white lines between its segments."""
        classes = canvas.shrink(classes)
        colors = self._palette[classes]
        if segments is not None:
            colors[_is_edge(canvas.shrink(segments))] = _WHITE
        labels = [
            Label(self._names[k], *_deepest_point(classes == k), "region")
            for k in _largest_classes(classes, MIN_NAMED_SHARE * classes.size)
        ]
        return canvas.paint(colors, classes != NO_CLASS, caption, labels)

    def _confused(self, maps: ScoredMaps) -> list[str]:
        """Name the classes that have the most wrong pixels in an image."""
        wrong = np.concatenate([maps.truth[maps.is_missed], maps.pred[maps.is_false]])
        return [self._names[k] for k in _largest_classes(wrong, 1)]


def _highlight(
    canvas: _Canvas, maps: ScoredMaps, kinds: Mapping[str, tuple[Color, Array]], caption: str
) -> Picture:
    """Color the pixels of each kind of error."""
    is_ignored = canvas.shrink(maps.truth) == NO_CLASS
    colors = np.where(is_ignored[..., None], _IGNORED, _RIGHT)
    for color, is_kind in kinds.values():
        colors[is_kind] = color
    is_wrong = np.any([is_kind for _, is_kind in kinds.values()], axis=0)
    if canvas.photo is not None:  # On a gray photo, any color is an error.
        canvas = canvas._replace(photo=canvas.photo.mean(axis=2, keepdims=True))
    return canvas.paint(colors, is_wrong, caption)


def _legend(kinds: Mapping[str, tuple[Color, Any]]) -> list[tuple[str, str]]:
    return [(name, f"#{bytes(color).hex()}") for name, (color, _) in kinds.items()]


def _given_colors(result: MeanIoUResult | PanopticResult) -> dict[int, Color]:
    """Return the color of each class in the color masks that were scored, if there were any."""
    if not isinstance(result, MeanIoUResult) or result._files is None:
        return {}
    files, rules = result._files, result._rules
    colors = {}
    for folder, table in (files.pred, rules.pred_table), (files.truth, rules.target_table):
        if folder.colors is not None:
            classes = look_up_ids(folder.colors.values, table.as_id_table(), rules.num_classes)
            for color_id, index in zip(folder.colors.ids.tolist(), classes.tolist(), strict=True):
                if index < rules.num_classes:
                    red, green, blue = color_id.to_bytes(3, "little")
                    colors[index] = red, green, blue
    return colors


def _class_color(index: int) -> Color:
    """Choose a color that differs clearly from those of the neighboring indices."""
    hue = (0.58 + index * _GOLDEN_RATIO) % 1
    saturation, value = (0.55, 0.8, 0.4)[index % 3], (0.9, 0.7)[index // 3 % 2]
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, saturation, value))
    return red, green, blue


def _sample(length: int, scale: float) -> Array:
    """Return the positions along one side that are nearest to the pixels of a smaller copy."""
    count = max(1, round(length * scale))
    return ((np.arange(count) + 0.5) * length / count).astype(int)


def _largest_classes(classes: Array, min_pixels: float) -> list[int]:
    pixels = np.bincount(classes[classes != NO_CLASS])
    largest = np.argsort(-pixels, kind="stable")[:MAX_NAMES]
    return largest[pixels[largest] >= min_pixels].tolist()


def _is_edge(segments: Array) -> Array:
    is_edge = np.zeros(segments.shape, bool)
    is_edge[1:] |= segments[1:] != segments[:-1]
    is_edge[:, 1:] |= segments[:, 1:] != segments[:, :-1]
    return is_edge


def _deepest_point(region: Array) -> tuple[float, float]:
    """Find a point far inside a region, in fractions of the width and height, by eroding it."""
    step = max(region.shape) // 100 + 1
    cells = region[::step, ::step]
    if not cells.any():
        cells = region
    while True:
        padded = np.pad(cells, 1)
        eroded = cells & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
        if not eroded.any():
            break
        cells = eroded
    points = np.argwhere(cells)
    y, x = (points[len(points) // 2] + 0.5) / cells.shape
    return x, y

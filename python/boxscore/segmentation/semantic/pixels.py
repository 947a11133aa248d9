"""Turn the pixels of a label file into labels: its numbers, or what its colors stand for."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, NoReturn, TypeAlias

import numpy as np

from boxscore._core.segmentation import look_up_ids
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore.segmentation.id_tables import IdTable, color_ids
from boxscore.segmentation.inputs import MapPair, as_map_pair
from boxscore.segmentation.label_files import LabelImage, read_label_image
from boxscore.segmentation.semantic.checks.image_files import (
    check_gray_palette,
    check_low_depth_labels,
    check_not_color,
)
from boxscore.segmentation.semantic.checks.maps import check_not_one_hot
from boxscore.segmentation.semantic.labels import USUAL_IGNORE_INDEX, LabelRules, LabelTable

if TYPE_CHECKING:
    from boxscore.segmentation.semantic.color_files import LabelColor

PixelValues: TypeAlias = Literal["auto", "stored", "displayed"]
PIXEL_VALUES = ("auto", "stored", "displayed")

_UNLISTED = np.iinfo(np.int32).min


class ReadPair(NamedTuple):
    """The labels of an image, and the content of each file that is not a color mask."""

    maps: MapPair
    truth: LabelImage | None
    pred: LabelImage | None


class LabelFolder(NamedTuple):
    """The files that hold the truth or the predictions, and how they are read."""

    folder: str
    given_folder: str
    """As the caller wrote it. A saved result holds this, since `folder` may be made absolute."""
    names: Sequence[str]
    """For each image, the path of its file within the folder."""
    suffix: str
    """What ends each name before its extension, and is no part of the image's name."""
    pixel_values: PixelValues
    colors: IdTable | None = None
    """The label of each color, if the files are color masks."""

    @classmethod
    def recognize(
        cls,
        folder: PathLike,
        names: Sequence[str],
        suffix: str,
        pixel_values: PixelValues,
        colors: Sequence["LabelColor"],
    ) -> "LabelFolder":
        """Find out whether the files are masks in these colors, or hold labels."""
        files = cls(os.fspath(folder), os.fspath(folder), names, suffix, pixel_values)
        paths = map(files.path, range(len(names)))
        if not colors or not _are_color_masks(paths, pixel_values, colors):
            return files
        ids = color_ids(np.array([color.rgb for color in colors])).tolist()
        labels = [color.label for color in colors]
        return files._replace(colors=IdTable.from_dict(dict(zip(ids, labels, strict=True))))

    def path(self, index: int) -> str:
        return os.path.join(self.folder, self.names[index])

    def read(self, index: int, table: LabelTable) -> tuple[Array, LabelImage | None]:
        """Return the labels of a file and, unless they come from its colors, the image."""
        image = read_label_image(self.path(index))
        if self.colors is not None:
            return _labels_of_colors(image, self.colors), None
        image = image.as_gray_if_equal()
        check_not_color(image)
        if self.pixel_values == "auto":
            check_gray_palette(image, table)
            check_low_depth_labels(image, table)
        elif self.pixel_values == "displayed" and (grays := image.displayed_grays()) is not None:
            return grays[image.values], image
        return image.values, image


class Folders(NamedTuple):
    """The files of all images."""

    truth: LabelFolder
    pred: LabelFolder

    def take(self, indices: Sequence[int]) -> "Folders":
        """Return the files of the images with these indices."""
        return Folders._make(f._replace(names=[f.names[i] for i in indices]) for f in self)

    def absolute(self) -> "Folders":
        """Return the same files in a form that outlasts a change of the working directory."""
        return Folders._make(f._replace(folder=os.path.realpath(f.folder)) for f in self)

    def settings(self) -> dict[str, object]:
        """Return the options for reading the files that are not at their defaults."""
        settings: dict[str, object] = {}
        if self.truth.pixel_values != "auto":
            settings["pixel_values"] = self.truth.pixel_values
        if table := self.truth.colors or self.pred.colors:
            colors = [f"#{color.to_bytes(3, 'little').hex()}" for color in table.ids.tolist()]
            settings["colors"] = dict(zip(colors, table.values.tolist(), strict=True))
        return settings

    def read(self, index: int, rules: LabelRules) -> ReadPair:
        """Read the two files of an image."""
        true_labels, true_image = self.truth.read(index, rules.target_table)
        pred_labels, pred_image = self.pred.read(index, rules.pred_table)
        maps = as_map_pair(pred_labels, true_labels, self.pred.path(index), self.truth.path(index))
        if maps.target.ndim > 2:  # The number of classes may not be known yet.
            for channels in {len(maps.target), maps.target.shape[-1]}:
                check_not_one_hot(maps, channels)
        return ReadPair(maps, true_image, pred_image)


def _are_color_masks(
    paths: Iterable[str], pixel_values: PixelValues, colors: Sequence["LabelColor"]
) -> bool:
    """Read files until one tells. A black image could be the label 0 or the color (0, 0, 0)."""
    labels = {0, *(color.label for color in colors)}
    gray_colors = {color.rgb[0] for color in colors if len(set(color.rgb)) == 1}
    is_stored_in_color = False
    for path in paths:
        stored = read_label_image(path)
        is_stored_in_color |= stored.is_color
        image = stored.as_gray_if_equal()
        if image.is_color:
            return True
        if stored.is_color and not image.values.any():
            continue
        if image.displayed_colors() is None:
            return False
        if pixel_values == "stored" and not stored.is_color:
            return False
        if (grays := image.displayed_grays()) is None:
            return True
        levels = set(grays[image.used_values()].tolist())
        if not levels <= gray_colors:
            return False
        if not levels <= labels:
            return True
    return is_stored_in_color


def _labels_of_colors(image: LabelImage, table: IdTable) -> Array:
    if image.is_color:
        labels = look_up_ids(image.color_pixels(), table, _UNLISTED)
    elif (colors := image.displayed_colors()) is not None:
        label_of_value = look_up_ids(color_ids(colors), table, _UNLISTED)
        # VOC's palette gives its void a color, which lists of its classes leave out.
        if len(image.palette) == 256 and label_of_value[USUAL_IGNORE_INDEX] == _UNLISTED:
            label_of_value[USUAL_IGNORE_INDEX] = USUAL_IGNORE_INDEX
        by_value = IdTable(np.arange(len(colors), dtype=np.int64), label_of_value)
        labels = look_up_ids(np.ascontiguousarray(image.values), by_value, _UNLISTED)
    else:
        raise InputError(f"{image.path} has no colors, but other files of its folder do")
    if labels.min() == _UNLISTED:
        _raise_unlisted_color(image, labels == _UNLISTED)
    return labels


def _raise_unlisted_color(image: LabelImage, is_unlisted: Array) -> NoReturn:
    row, column = np.unravel_index(is_unlisted.argmax(), is_unlisted.shape)
    sample = image.color_samples()[row, column]
    colors = image.displayed_colors()
    rgb = tuple((sample[:3] if colors is None else colors[sample[0]]).tolist())
    advice = "Add it, with the label 255 if it marks no class"
    if image.is_color:
        advice += ". Resizing a mask blends its colors, unless it takes the nearest pixel"
    else:
        advice += (
            ". If the stored numbers are the labels, pass pixel_values='stored' "
            "(--pixel-values stored)"
        )
    raise InputError(
        f"{image.path}: {np.count_nonzero(is_unlisted):,} pixels have a color that is not in "
        f"colors (--colors), first {rgb} at row {row}, column {column}. {advice}"
    )

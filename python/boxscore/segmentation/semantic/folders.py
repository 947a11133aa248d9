"""Mean IoU from two folders of label images."""

import os
import posixpath
from collections.abc import Collection, Sequence
from contextlib import closing
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.files import PathLike, list_names
from boxscore._utils.progress import with_progress
from boxscore.segmentation.inputs import as_map_pair
from boxscore.segmentation.label_files import LabelImage, map_image_pairs, read_label_image
from boxscore.segmentation.scored_images import ScoredImages
from boxscore.segmentation.semantic import checks
from boxscore.segmentation.semantic.counts import BatchCounts, PixelCounts
from boxscore.segmentation.semantic.evaluation import count_pixels
from boxscore.segmentation.semantic.labels import (
    USUAL_IGNORE_INDEX,
    IgnoreIndex,
    LabelRules,
    LabelTable,
    Remap,
)
from boxscore.segmentation.semantic.result import MeanIoUResult

LABEL_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")

PixelValues: TypeAlias = Literal["auto", "stored", "displayed"]
PIXEL_VALUES = ("auto", "stored", "displayed")


class _File(NamedTuple):
    path: str
    name: str
    """The path within the folder, with forward slashes."""


class _FilePair(NamedTuple):
    truth: str
    pred: str
    name: str
    """The path of the true file within its folder."""


class _CountedPair(NamedTuple):
    counts: BatchCounts
    truth_depth: int | None
    pred_depth: int | None


def mean_iou_from_folders(
    truth_folder: PathLike,
    pred_folder: PathLike,
    *,
    num_classes: int | None = None,
    ignore_index: IgnoreIndex = "auto",
    exclude: Collection[int] = (),
    reduce_zero_label: bool = False,
    remap_target: Remap | None = None,
    remap_pred: Remap | None = None,
    class_names: Sequence[str] | None = None,
    truth_suffix: str = "",
    pred_suffix: str = "",
    pixel_values: PixelValues = "auto",
    progress: bool = False,
) -> MeanIoUResult:
    """Score the label images of two folders and their subfolders, paired by name.

    Args:
        truth_folder: PNG, TIFF or BMP files, whose gray levels or palette indices are the labels.
        pred_folder: A file of the same name and size for each of them.
        num_classes: By default the number of `class_names`. Without those, the classes run up to
            the largest label found, which must be below 255.
        ignore_index, exclude, reduce_zero_label, remap_target, remap_pred, class_names: As for
            `mean_iou`.
        truth_suffix, pred_suffix: Read only the files whose names end so, before the extension,
            and pair them without that ending.
        pixel_values: How to read gray images of 1, 2 or 4 bits and gray palettes. "stored" takes
            the numbers in the file, and "displayed" the 8-bit gray levels that a viewer shows.
            "auto" is "stored", but raises an error where the files are ambiguous.
        progress: Show a progress bar on a terminal.

    Returns:
        The same result as `mean_iou`, with the images in the order of the true files' paths.

    Raises:
        InputError: If a file has no partner, cannot be read, or holds labels that `mean_iou` would
            reject. The message names the file.

    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("L", (4, 4), color=1).save(f"{folder}/street.png")
    ...     float(mean_iou_from_folders(folder, folder, num_classes=3))
    1.0
    """
    check_choice(pixel_values, "pixel_values", PIXEL_VALUES)
    make_rules = partial(
        LabelRules,
        ignore_index=ignore_index,
        exclude=exclude,
        reduce_zero_label=reduce_zero_label,
        remap_target=remap_target,
        remap_pred=remap_pred,
        class_names=class_names,
    )
    if num_classes is None and class_names is not None:
        num_classes = len(class_names)
    most_classes = USUAL_IGNORE_INDEX - bool(reduce_zero_label)
    rules = make_rules(most_classes if num_classes is None else num_classes)

    pairs = _pair_files(truth_folder, truth_suffix, pred_folder, pred_suffix)
    counts = _count_folders(pairs, rules, pixel_values, progress)
    if num_classes is None:
        rules = make_rules(_largest_class(counts, rules) + 1)
        counts = counts.copy(rules.num_classes)
    checks.check_folder_counts(counts, rules, classes_given=num_classes is not None)

    result = MeanIoUResult(counts, rules, _scored_images(pairs))
    if pixel_values != "auto":
        result.protocol["pixel_values"] = pixel_values
    return result


def _count_folders(
    pairs: list[_FilePair], rules: LabelRules, pixel_values: PixelValues, progress: bool
) -> PixelCounts:
    count_pair = partial(_count_pair, rules=rules, pixel_values=pixel_values)
    paths = [path for pair in pairs for path in (pair.truth, pair.pred)]
    table_bytes = 12 * rules.num_classes**2  # The core's 32-bit table, and its 64-bit sums.
    counted_pairs = map_image_pairs(count_pair, pairs, paths, scratch_bytes=table_bytes)
    counted_pairs_shown = with_progress(counted_pairs, len(pairs), "image", show=progress)

    counts = PixelCounts(rules.num_classes)
    truth_depths, pred_depths = checks.DepthCheck(), checks.DepthCheck()
    with closing(counted_pairs):  # An error here must stop the threads too.
        for counted, pair in zip(counted_pairs_shown, pairs, strict=True):
            if pixel_values == "auto":
                truth_depths.add(pair.truth, counted.truth_depth)
                pred_depths.add(pair.pred, counted.pred_depth)
            counts.add_batch(counted.counts)
    return counts


def _count_pair(pair: _FilePair, rules: LabelRules, pixel_values: PixelValues) -> _CountedPair:
    truth = read_label_image(pair.truth)
    pred = read_label_image(pair.pred)
    true_labels = _labels_of(truth, rules.target_table, pixel_values)
    pred_labels = _labels_of(pred, rules.pred_table, pixel_values)
    maps = as_map_pair(pred_labels, true_labels, pair.pred, pair.truth)
    counts = count_pixels(maps, rules, use_threads=False)
    if pixel_values != "displayed" or pred.displayed_grays() is None:
        checks.check_same_palette_order(truth, pred, counts, rules)
    return _CountedPair(counts, checks.gray_depth(truth), checks.gray_depth(pred))


def _labels_of(image: LabelImage, table: LabelTable, pixel_values: PixelValues) -> Array:
    checks.check_not_color(image)
    if pixel_values == "auto":
        checks.check_gray_palette(image, table)
        checks.check_low_depth_labels(image, table)
    elif pixel_values == "displayed" and (grays := image.displayed_grays()) is not None:
        return grays[image.values]
    return image.values


def _largest_class(counts: PixelCounts, rules: LabelRules) -> int:
    """Return the largest class that the maps hold or that an option names."""
    in_maps = int(counts.by_image().class_id.max(initial=0))
    remapped = [*rules.remap_target.values(), *rules.remap_pred.values()]
    return max([in_maps, *rules.exclude, *(new for new in remapped if new is not None)])


def _scored_images(pairs: list[_FilePair]) -> ScoredImages:
    names = [pair.name for pair in pairs]
    return ScoredImages(names, [{"folder": posixpath.dirname(name)} for name in names])


def _pair_files(
    truth_folder: PathLike, truth_suffix: str, pred_folder: PathLike, pred_suffix: str
) -> list[_FilePair]:
    """Pair files by name alone or, if a name is used twice, by their paths within the folders."""
    truth = _list_label_files(truth_folder, truth_suffix)
    pred = _list_label_files(pred_folder, pred_suffix)
    truth_by_name = {posixpath.basename(key): file for key, file in truth.items()}
    pred_by_name = {posixpath.basename(key): file for key, file in pred.items()}
    if len(truth_by_name) == len(truth) and len(pred_by_name) == len(pred):
        truth, pred = truth_by_name, pred_by_name
    _check_partners(truth, pred, pred_folder)
    _check_partners(pred, truth, truth_folder)
    return [_FilePair(file.path, pred[key].path, file.name) for key, file in truth.items()]


def _check_partners(files: dict[str, _File], partners: dict[str, _File], folder: PathLike) -> None:
    unpaired = [file.path for key, file in files.items() if key not in partners]
    if unpaired:
        others = f", nor have {len(unpaired) - 1} more files" if len(unpaired) > 1 else ""
        raise InputError(f"{unpaired[0]} has no partner of its name in {folder}{others}")


def _list_label_files(folder: PathLike, suffix: str) -> dict[str, _File]:
    """Return the label files by their path within `folder`, without extension or `suffix`."""
    files: dict[str, _File] = {}
    for name in list_names(folder, LABEL_SUFFIXES, nested=True):
        stem = name.rpartition(".")[0]
        if not stem.endswith(suffix):
            continue
        key = stem.removesuffix(suffix)
        path = os.path.join(folder, name)
        if key in files:
            raise InputError(f"{path} and {files[key].path} have the same name")
        files[key] = _File(path, name)
    if not files:
        patterns = ", ".join(f"*{suffix}{extension}" for extension in LABEL_SUFFIXES)
        raise InputError(f"{folder} holds no label images ({patterns})")
    return files

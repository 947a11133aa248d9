"""Mean IoU from two folders of label images."""

import posixpath
from collections.abc import Collection, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from boxscore._utils.errors import check_choice
from boxscore._utils.files import PathLike
from boxscore._utils.progress import with_progress
from boxscore.segmentation.boundaries import choose_dilation_ratio
from boxscore.segmentation.label_files import map_image_pairs
from boxscore.segmentation.scored_images import ScoredImages
from boxscore.segmentation.semantic.checks.counts import check_color_order, check_folder_counts
from boxscore.segmentation.semantic.checks.image_files import (
    DepthCheck,
    check_same_palette_order,
    gray_depth,
)
from boxscore.segmentation.semantic.color_files import Colors, LabelColor, read_colors
from boxscore.segmentation.semantic.counting import count_pixels
from boxscore.segmentation.semantic.counts import BatchCounts, PixelCounts
from boxscore.segmentation.semantic.labels import (
    USUAL_IGNORE_INDEX,
    IgnoreIndex,
    LabelRules,
    Remap,
    names_by_class,
)
from boxscore.segmentation.semantic.pairing import pair_files
from boxscore.segmentation.semantic.pixels import PIXEL_VALUES, Folders, LabelFolder, PixelValues
from boxscore.segmentation.semantic.result import MeanIoUResult


class _CountedPair(NamedTuple):
    counts: BatchCounts
    height: int
    width: int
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
    boundary: bool = False,
    dilation_ratio: float | None = None,
    colors: Colors | None = None,
    truth_suffix: str = "",
    pred_suffix: str = "",
    pixel_values: PixelValues = "auto",
    progress: bool = False,
) -> MeanIoUResult:
    """Score the label images of two folders and their subfolders, paired by name.

    Args:
        truth_folder: PNG, TIFF, BMP or .npy files, whose gray levels or palette indices are the
            labels.
        pred_folder: A file of the same name and size for each of them.
        num_classes: By default the number of `class_names`, or the classes of `colors`. Without
            those, the classes run up to the largest label found, which must be below 255.
        ignore_index, exclude, reduce_zero_label, remap_target, remap_pred, class_names: As for
            `mean_iou`.
        boundary, dilation_ratio: As for `mean_iou`.
        colors: For color masks in either folder, which label each color is. It is a file such as
            `labelmap.txt` or `class_dict.csv`, a list of (R, G, B) in the order of the labels, or a
            dict of colors by label or by class name. Its names are the default `class_names`.
            Colors with names but no labels are numbered as `class_names` lists them.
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
        dilation_ratio=choose_dilation_ratio(boundary, dilation_ratio),
    )
    # After a remapping, the position of a class's name no longer says what its label is.
    label_names = None if reduce_zero_label or remap_target else class_names
    label_colors = [] if colors is None else read_colors(colors, label_names)
    if class_names is None and label_colors:
        names = _names_by_label(label_colors)
        by_class = names_by_class(names, ignore_index, reduce_zero_label, remap_target)
        classes = max(by_class, default=0) + 1 if num_classes is None else num_classes
        class_names = [by_class.get(i) or str(i) for i in range(make_rules(classes).num_classes)]
    if num_classes is None and class_names is not None:
        num_classes = len(class_names)
    most_classes = USUAL_IGNORE_INDEX - bool(reduce_zero_label)
    rules = make_rules(
        most_classes if num_classes is None else num_classes, class_names=class_names
    )

    true_names, pred_names = pair_files(truth_folder, truth_suffix, pred_folder, pred_suffix)
    truth = LabelFolder.recognize(
        truth_folder, true_names, truth_suffix, pixel_values, label_colors
    )
    pred = LabelFolder.recognize(pred_folder, pred_names, pred_suffix, pixel_values, label_colors)
    folders = Folders(truth, pred)
    counts, records = _count_folders(folders, rules, progress)
    if num_classes is None:
        rules = make_rules(_largest_class(counts, rules) + 1)
        counts = counts.copy(rules.num_classes)
    check_folder_counts(counts, rules, classes_given=num_classes is not None)
    if (truth.colors is None) != (pred.colors is None):
        check_color_order(counts, rules)
    return MeanIoUResult(counts, rules, ScoredImages(true_names, records), folders.absolute())


def _names_by_label(colors: Sequence[LabelColor]) -> dict[int, str]:
    """Name each label after the first of its colors."""
    names: dict[int, str] = {}
    for color in colors:
        names.setdefault(color.label, color.name or "")
    return names


def _count_folders(
    folders: Folders, rules: LabelRules, progress: bool
) -> tuple[PixelCounts, list[dict[str, object]]]:
    """Count the pixels of all images, and make a record of each."""
    truth, pred = folders
    images = range(len(truth.names))
    count_pair = partial(_count_pair, folders, rules)
    paths = [folder.path(image) for image in images for folder in folders]
    table_bytes = 12 * rules.num_classes**2  # The core's 32-bit table, and its 64-bit sums.
    counted_pairs = map_image_pairs(count_pair, images, paths, scratch_bytes=table_bytes)
    counted_pairs_shown = with_progress(counted_pairs, len(images), "image", show=progress)

    counts = PixelCounts(rules.num_classes, has_bands=rules.has_bands)
    records: list[dict[str, object]] = []
    truth_depths, pred_depths = DepthCheck(), DepthCheck()
    with closing(counted_pairs):  # An error here must stop the threads too.
        for image, counted in enumerate(counted_pairs_shown):
            if truth.pixel_values == "auto":
                truth_depths.add(truth.path(image), counted.truth_depth)
                pred_depths.add(pred.path(image), counted.pred_depth)
            counts.add_batch(counted.counts)
            name = truth.names[image]
            size = {"width": counted.width, "height": counted.height}
            records.append({"file_name": name, "folder": posixpath.dirname(name), **size})
    return counts, records


def _count_pair(folders: Folders, rules: LabelRules, image: int) -> _CountedPair:
    maps, truth, pred = folders.read(image, rules)
    counts = count_pixels(maps, rules, use_threads=False)
    is_displayed = folders.pred.pixel_values == "displayed"
    if truth and pred and not (is_displayed and pred.displayed_grays() is not None):
        check_same_palette_order(truth, pred, counts, rules)
    depths = [gray_depth(each) if each else None for each in (truth, pred)]
    return _CountedPair(counts, *maps.target.shape[-2:], *depths)


def _largest_class(counts: PixelCounts, rules: LabelRules) -> int:
    """Return the largest class that the maps hold or that an option names."""
    in_maps = int(counts.by_image().class_id.max(initial=0))
    remapped = [*rules.remap_target.values(), *rules.remap_pred.values()]
    return max([in_maps, *rules.exclude, *(new for new in remapped if new is not None)])

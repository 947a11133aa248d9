"""What a saved result of mean IoU holds. It is a stored format; see docs/segmentation.md."""

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.result_files import Contents, SavedResult
from boxscore.segmentation.boundaries import choose_dilation_ratio
from boxscore.segmentation.id_tables import IdTable
from boxscore.segmentation.scored_images import ScoredImages
from boxscore.segmentation.semantic.counts import ImageCounts, PixelCounts
from boxscore.segmentation.semantic.labels import LabelRules
from boxscore.segmentation.semantic.metrics import ClassPixels
from boxscore.segmentation.semantic.pixels import PIXEL_VALUES, Folders, LabelFolder

_PIXELS = range(2**53)


def write_contents(
    counts: PixelCounts, rules: LabelRules, images: ScoredImages, folders: Folders | None
) -> Contents:
    """Lay out the parts of a result. Its options are in `protocol`, which is stored anyway."""
    fields = {"class_names": rules.class_names, **images.fields_to_save()}
    columns = counts.by_image()._asdict()
    arrays = {name: column for name, column in columns.items() if column is not None}
    arrays["image_pixels"] = np.array(counts.image_pixels, np.int64)
    if counts.has_confusion:
        arrays["confusion_cells"] = np.flatnonzero(counts.confusion)
        arrays["confusion_pixels"] = counts.confusion.ravel()[arrays["confusion_cells"]]
    for side, files in folders._asdict().items() if folders else ():
        fields |= {f"{side}_folder": files.given_folder, f"{side}_files": files.names}
        fields[f"{side}_suffix"] = files.suffix
        if files.colors is not None:
            arrays |= {f"{side}_colors": files.colors.ids, f"{side}_labels": files.colors.values}
    return Contents(fields, arrays)


def read_contents(
    saved: SavedResult,
) -> tuple[PixelCounts, LabelRules, ScoredImages, Folders | None]:
    """Read and check the parts of a result."""
    rules = _read_rules(saved)
    images = ScoredImages.from_saved(saved)
    counts = _read_counts(saved, rules, len(images.ids))
    if saved.field("truth_folder", str, None) is None:
        return counts, rules, images, None
    folders = Folders._make(_read_folder(saved, side, len(images.ids)) for side in Folders._fields)
    return counts, rules, images, folders.absolute()


def _read_rules(saved: SavedResult) -> LabelRules:
    protocol = saved.field("protocol", dict)
    dilation_ratio = protocol.get("dilation_ratio")
    return LabelRules(
        protocol.get("num_classes"),
        ignore_index=protocol.get("ignore_index"),
        exclude=protocol.get("exclude"),
        reduce_zero_label=protocol.get("reduce_zero_label"),
        remap_target=_with_whole_keys(protocol.get("remap_target")),
        remap_pred=_with_whole_keys(protocol.get("remap_pred")),
        class_names=saved.list_of("class_names", str, None),
        dilation_ratio=choose_dilation_ratio(dilation_ratio is not None, dilation_ratio),
    )


def _with_whole_keys(remap: dict[str, int | None]) -> dict[int, int | None]:
    try:
        return {int(old): new for old, new in remap.items()}
    except (AttributeError, ValueError):
        raise InputError("a remapping must be an object whose keys are labels") from None


def _read_counts(saved: SavedResult, rules: LabelRules, images: int) -> PixelCounts:
    classes = rules.num_classes
    image = saved.array("image", np.int64, within=range(images))
    class_id = saved.array("class_id", np.int64, image.shape, within=range(classes))
    names = ImageCounts._fields[2:] if rules.has_bands else ImageCounts._fields[2:-2]
    columns = [saved.array(name, np.int64, image.shape, within=_PIXELS) for name in names]
    by_image = ImageCounts(image, class_id, *columns)
    image_pixels = saved.array("image_pixels", np.int64, (images,), within=_PIXELS)
    confusion = _read_confusion(saved, classes) if saved.has_array("confusion_cells") else None

    is_possible = np.all(by_image.intersection <= np.minimum(by_image.truth, by_image.predicted))
    if confusion is not None:
        totals = by_image.sum_by_class(classes), ClassPixels.from_confusion(confusion)
        is_possible &= np.array_equal(totals[0][:3], totals[1][:3])
    if not is_possible:
        raise InputError("its counts contradict each other")
    return PixelCounts.from_images(classes, by_image, image_pixels.tolist(), confusion)


def _read_confusion(saved: SavedResult, classes: int) -> Array:
    confusion = np.zeros((classes, classes + 1), np.int64)
    cells = saved.array("confusion_cells", np.int64, within=range(confusion.size))
    confusion.flat[cells] = saved.array("confusion_pixels", np.int64, cells.shape, within=_PIXELS)
    return confusion


def _read_folder(saved: SavedResult, side: str, images: int) -> LabelFolder:
    names = saved.list_of(f"{side}_files", str)
    if len(names) != images:
        raise InputError(f"{side}_files must name a file for each image")
    pixel_values = saved.field("protocol", dict).get("pixel_values", "auto")
    check_choice(pixel_values, "pixel_values", PIXEL_VALUES)
    folder, suffix = saved.field(f"{side}_folder", str), saved.field(f"{side}_suffix", str)
    files = LabelFolder(folder, folder, names, suffix, pixel_values)
    if not saved.has_array(f"{side}_colors"):
        return files
    colors = saved.array(f"{side}_colors", np.int64, within=range(2**24))
    labels = saved.array(f"{side}_labels", np.int32, colors.shape)
    return files._replace(colors=IdTable(colors, labels))

"""Mean IoU from two folders of label images."""

import os
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from boxscore._core.segmentation import PixelCounts
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, list_names, map_in_threads, with_progress
from boxscore.segmentation.label_files import read_class_map
from boxscore.segmentation.labels import USUAL_IGNORE_INDEX, IgnoreIndex, LabelRules, Remap
from boxscore.segmentation.maps import as_batch
from boxscore.segmentation.semantic_counts import count_batches
from boxscore.segmentation.semantic_result import MeanIoUResult
from boxscore.segmentation.semantic_slips import (
    binary_mask_doubt,
    refuse_other_indices,
    refuse_soft_masks,
)

LABEL_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")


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
    progress: bool = False,
) -> MeanIoUResult:
    """Score the label images of two folders and their subfolders, paired by name.

    The options are those of `mean_iou`, and:

    Args:
        num_classes: By default the number of `class_names`. Without those, the classes run up to
            the largest label found, which must be below 255.
        truth_suffix, pred_suffix: Read only the files whose names end so, before the extension,
            and pair them without that ending.
        progress: Show a progress bar on a terminal.
    """
    rules_for = partial(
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
    rules = rules_for(most_classes if num_classes is None else num_classes)

    pairs = _pair_files(Path(truth_folder), truth_suffix, Path(pred_folder), pred_suffix)
    counts = PixelCounts(rules.num_classes)
    counted = map_in_threads(partial(_count_files, rules), pairs)
    for batch in with_progress(counted, len(pairs), "image", show=progress):
        counts.add(batch)

    if num_classes is None:
        rules = rules_for(1 + _last_class(counts, rules))
        confusion = counts.confusion()[: rules.num_classes, [*range(rules.num_classes), -1]]
        counts = PixelCounts(confusion, counts.tallies(), counts.images, counts.pixels)
        refuse_soft_masks(counts)
    if (num_classes is None or num_classes <= 2) and (doubt := binary_mask_doubt(counts, rules)):
        raise InputError(
            f"{doubt}. If 255 marks the object, pass {{255: 1}} as remap_target or remap_pred "
            "(--remap-truth 255=1, --remap-pred 255=1); if it marks no class, pass "
            "ignore_index=255 (--ignore-index 255)"
        )
    return MeanIoUResult(counts, rules)


def _count_files(rules: LabelRules, paths: tuple[str, str]) -> PixelCounts:
    truth, pred = paths
    (guess, own_palette), (target, palette) = read_class_map(pred), read_class_map(truth)
    counts = count_batches([as_batch(guess, target, pred, truth)], rules, use_threads=False)
    is_renumbered = rules.reduce_zero_label or rules.remap_target or rules.remap_pred
    if len(palette) and not is_renumbered and palette.tobytes() != own_palette.tobytes():
        tallies = counts.tallies()
        refuse_other_indices((palette, own_palette), tallies[tallies[:, 4] > 0, 1], truth, pred)
    return counts


def _last_class(counts: PixelCounts, rules: LabelRules) -> int:
    """The largest class that the maps hold or that an option names."""
    held = counts.tallies()[:, 1].max(initial=0)
    remapped = (new or 0 for _, new in rules.remap_target + rules.remap_pred)
    return max([int(held), *rules.exclude, *remapped])


def _pair_files(
    truth_folder: Path, truth_suffix: str, pred_folder: Path, pred_suffix: str
) -> list[tuple[str, str]]:
    """Pair files by name alone or, where a name is used twice, by their paths in the folders."""
    truth, pred = _by_path(truth_folder, truth_suffix), _by_path(pred_folder, pred_suffix)
    by_name = [
        {key.rpartition("/")[2]: path for key, path in files.items()} for files in (truth, pred)
    ]
    if (len(by_name[0]), len(by_name[1])) == (len(truth), len(pred)):
        truth, pred = by_name
    for files, partners, folder in (truth, pred, pred_folder), (pred, truth, truth_folder):
        if alone := [path for key, path in files.items() if key not in partners]:
            others = f", nor have {len(alone) - 1} more files" if len(alone) > 1 else ""
            raise InputError(f"{alone[0]} has no partner of its name in {folder}{others}")
    return [(path, pred[key]) for key, path in truth.items()]


def _by_path(folder: Path, suffix: str) -> dict[str, str]:
    """The label files by their path in `folder`, without extension or `suffix`."""
    files: dict[str, str] = {}
    prefix = os.path.join(folder, "")
    for name in list_names(folder, LABEL_SUFFIXES, nested=True):
        key, path = name.rpartition(".")[0], prefix + name
        if key.endswith(suffix) and files.setdefault(key.removesuffix(suffix), path) != path:
            raise InputError(f"{path} and {files[key.removesuffix(suffix)]} have the same name")
    if not files:
        patterns = ", ".join(f"*{suffix}{extension}" for extension in LABEL_SUFFIXES)
        raise InputError(f"{folder} holds no label images ({patterns})")
    return files

"""Score semantic segmentation from two folders of label images.

Files are paired by name. A pixel's gray level or palette index is its class.

examples:
  boxscore miou truth/ pred/ --num-classes 21
  boxscore miou annotations/ pred/ --num-classes 150 --reduce-zero-label --intervals
  boxscore miou gtFine/val pred/ --num-classes 19 --truth-suffix _gtFine_labelTrainIds
"""

import argparse

from boxscore._utils.class_names import read_class_names
from boxscore._utils.errors import InputError
from boxscore.cli.output import add_json_option, check_outputs, emit
from boxscore.cli.resampling_options import add_resampling_options, resampling
from boxscore.segmentation import mean_iou_from_folders
from boxscore.segmentation.semantic.folders import PIXEL_VALUES
from boxscore.segmentation.semantic.labels import MAX_CLASSES, USUAL_IGNORE_INDEX


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("truth", metavar="TRUTH_DIR", help="the true label images")
    add("pred", metavar="PRED_DIR", help="the predicted label images")
    add("--num-classes", type=int, metavar="N", help="default: up to the largest label below 255")
    add("--class-names", metavar="FILE", help="a name on each line, or a table of labels and names")
    add(
        "--ignore-index",
        type=ignore_index,
        default="auto",
        metavar="LABEL",
        help="a label to ignore, or 'none'; default: 255, unless that is a class",
    )
    add("--exclude", type=classes, default=[], metavar="A,B", help="leave these out of the means")
    add("--reduce-zero-label", action="store_true", help="ignore truth 0 and lower the rest by one")
    for option, files in ("truth", "true"), ("pred", "predicted"):
        add(
            f"--remap-{option}",
            type=remapping,
            metavar="OLD=NEW,...",
            help=f"give {files} labels other classes; 'none' ignores one",
        )
        add(
            f"--{option}-suffix",
            default="",
            metavar="TEXT",
            help=f"read only the {files} files whose names end so, and pair them without it",
        )
    add(
        "--pixel-values",
        choices=PIXEL_VALUES,
        default="auto",
        help="read gray images of 1, 2 or 4 bits and gray palettes as stored, or as displayed",
    )
    add("--intervals", action="store_true", help="add error bars, from resampling the images")
    add_json_option(parser)
    add_resampling_options(parser)
    add(
        "--groups",
        choices=["folder"],
        help="for error bars, leave out the images of one subfolder of TRUTH_DIR together",
    )


def run(arguments: argparse.Namespace) -> None:
    check_outputs(arguments, inputs=[arguments.class_names])
    options = resampling(arguments)
    result = mean_iou_from_folders(
        arguments.truth,
        arguments.pred,
        num_classes=arguments.num_classes,
        ignore_index=arguments.ignore_index,
        exclude=arguments.exclude,
        reduce_zero_label=arguments.reduce_zero_label,
        remap_target=arguments.remap_truth,
        remap_pred=arguments.remap_pred,
        class_names=_class_names(arguments) if arguments.class_names else None,
        truth_suffix=arguments.truth_suffix,
        pred_suffix=arguments.pred_suffix,
        pixel_values=arguments.pixel_values,
        progress=True,
    )
    if arguments.intervals:
        intervals = result.intervals(*options, groups=arguments.groups)
        emit(arguments, {**result.to_dict(), "intervals": intervals.to_dict()}, result, intervals)
    else:
        emit(arguments, result.to_dict(), result)


# argparse shows the names of these converters in its messages.
def ignore_index(text: str) -> int | str | None:
    return text if text == "auto" else label(text)


def label(text: str) -> int | None:
    return None if text.strip().lower() == "none" else int(text)


def classes(text: str) -> list[int]:
    return [int(item) for item in text.split(",")]


def remapping(text: str) -> dict[int, int | None]:
    pairs = [item.split("=") for item in text.split(",")]
    remap = {int(old): label(new) for old, new in pairs}
    if len(remap) < len(pairs):
        raise argparse.ArgumentTypeError(f"a label is listed twice in {text!r}")
    return remap


def _class_names(arguments: argparse.Namespace) -> list[str]:
    """Read `--class-names` as a list in the order of the classes.

    A file whose numbers run 0, 1, 2 and so on lists the classes. Other numbers are labels of the
    truth, and are lowered and remapped as its pixels are. A row for the ignored label is left out.
    """
    path = arguments.class_names
    names = read_class_names(path)
    remap = arguments.remap_truth or {}
    ignored = USUAL_IGNORE_INDEX if arguments.ignore_index == "auto" else arguments.ignore_index
    if ignored not in remap and ignored not in range(len(names)):
        names.pop(ignored, None)
    if sorted(names) == list(range(len(names))):
        return [names[class_id] for class_id in sorted(names)]

    by_class: dict[int, str] = {}
    for true_label, name in names.items():
        lowered = true_label - 1 if arguments.reduce_zero_label else true_label
        class_id = remap.get(lowered, lowered)
        if class_id is not None and class_id >= 0 and class_id != ignored:
            by_class.setdefault(class_id, name)
    num_classes = arguments.num_classes or max(by_class, default=0) + 1
    limit = min(num_classes, MAX_CLASSES)
    if outside := [class_id for class_id in by_class if class_id >= limit]:
        raise InputError(f"{path}: names class {outside[0]}, but the classes end at {limit - 1}")
    return [by_class.get(class_id, str(class_id)) for class_id in range(limit)]

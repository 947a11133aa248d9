"""Score semantic segmentation from two folders of label images.

Files are paired by name. A pixel's grey level or palette index is its class.

examples:
  boxscore miou truth/ pred/ --num-classes 21
  boxscore miou annotations/ pred/ --num-classes 150 --reduce-zero-label --intervals
  boxscore miou gtFine/val pred/ --num-classes 19 --truth-suffix _gtFine_labelTrainIds
"""

import argparse
from pathlib import Path

from boxscore._utils.errors import InputError
from boxscore.cli.output import add_json_option, check_outputs, emit
from boxscore.cli.resampling_options import add_resampling_options, resampling
from boxscore.segmentation import mean_iou_from_folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("truth", metavar="TRUTH_DIR", help="the true label images")
    add("pred", metavar="PRED_DIR", help="the predicted label images")
    add("--num-classes", type=int, metavar="N", help="default: up to the largest label below 255")
    add("--class-names", metavar="FILE", help="a UTF-8 text file with the name of a class a line")
    add(
        "--ignore-index",
        type=label,
        default=argparse.SUPPRESS,
        metavar="LABEL",
        help="a label to ignore, or 'none'; default: 255, unless that is a class",
    )
    add("--exclude", type=classes, default=[], metavar="A,B", help="leave these out of the means")
    add("--reduce-zero-label", action="store_true", help="ignore truth 0 and lower the rest by one")
    for side, files in ("truth", "true"), ("pred", "predicted"):
        add(
            f"--remap-{side}",
            type=remapping,
            metavar="OLD=NEW,...",
            help=f"give {files} labels other classes; 'none' ignores one",
        )
        add(
            f"--{side}-suffix",
            default="",
            metavar="TEXT",
            help=f"read only the {files} files whose names end so, and pair them without it",
        )
    add("--intervals", action="store_true", help="add error bars, from resampling the images")
    add_json_option(parser)
    add_resampling_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_outputs(arguments, inputs=[arguments.class_names])
    options = resampling(arguments)
    result = mean_iou_from_folders(
        arguments.truth,
        arguments.pred,
        num_classes=arguments.num_classes,
        ignore_index=getattr(arguments, "ignore_index", "auto"),
        exclude=arguments.exclude,
        reduce_zero_label=arguments.reduce_zero_label,
        remap_target=arguments.remap_truth,
        remap_pred=arguments.remap_pred,
        class_names=_read_names(arguments.class_names) if arguments.class_names else None,
        truth_suffix=arguments.truth_suffix,
        pred_suffix=arguments.pred_suffix,
        progress=True,
    )
    if arguments.intervals:
        intervals = result.intervals(*options)
        emit(arguments, {**result.to_dict(), "intervals": intervals.to_dict()}, result, intervals)
    else:
        emit(arguments, result.to_dict(), result)


# argparse names these converters in its messages.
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


def _read_names(path: str) -> list[str]:
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} must be saved as UTF-8: {error}") from None
    if names := [line.strip() for line in lines if line.strip()]:
        return names
    raise InputError(f"{path} holds no class names")

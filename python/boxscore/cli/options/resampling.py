"""The options of confidence intervals, for every command that gives them."""

import argparse

from boxscore.resampling.groups import DEFAULT_GROUPS
from boxscore.resampling.intervals import Resampling


def add_resampling_options(
    parser: argparse.ArgumentParser, resamples: int = DEFAULT_GROUPS, *, with_groups: bool = False
) -> None:
    """Add --resamples, --seed and --level, and --groups where the images have records."""
    add = parser.add_argument_group("error bars").add_argument
    add(
        "--resamples",
        type=int,
        default=resamples,
        metavar="N",
        help=f"the most resamples to score (default: {resamples})",
    )
    add("--seed", type=int, default=0, metavar="N", help="chooses the resamples (default: 0)")
    add(
        "--level",
        type=float,
        default=0.95,
        metavar="P",
        help="the confidence level (default: 0.95)",
    )
    if with_groups:
        add(
            "--groups",
            metavar="FIELD",
            help="a field of the image records, such as video_id; images that share a value are "
            "left out together",
        )


def resampling(arguments: argparse.Namespace) -> Resampling:
    """Return the checked values of --resamples, --seed and --level."""
    return Resampling.checked(arguments.resamples, arguments.seed, arguments.level)

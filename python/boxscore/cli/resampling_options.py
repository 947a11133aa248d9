"""The options of a bootstrap."""

import argparse

from boxscore.resampling.intervals import Resampling


def add_resampling_options(parser: argparse.ArgumentParser, resamples: int = 1000) -> None:
    add = parser.add_argument_group("error bars").add_argument
    add("--resamples", type=int, default=resamples, metavar="N", help=f"default: {resamples}")
    add("--seed", type=int, default=0, metavar="N", help="chooses the resamples (default: 0)")
    add("--level", type=float, default=0.95, metavar="P", help="of confidence (default: 0.95)")


def resampling(arguments: argparse.Namespace) -> Resampling:
    return Resampling.checked(arguments.resamples, arguments.seed, arguments.level)

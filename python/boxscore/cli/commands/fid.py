"""Measure FID between folders of images or files of statistics.

examples:
  boxscore fid real/ generated/
  boxscore fid real/ --save-real real.npz
  boxscore fid real.npz generated/
"""

import argparse

from boxscore._utils.errors import InputError
from boxscore.cli.output import add_json_option, check_outputs, emit
from boxscore.cli.resampling_options import add_resampling_options, resampling
from boxscore.generation import Inception, KernelResult, feature_statistics
from boxscore.generation.frechet import fid_of
from boxscore.generation.kernel import kid_of
from boxscore.generation.resizing import RESIZERS
from boxscore.generation.sources import open_pair
from boxscore.generation.uncertainty import check_enough
from boxscore.resampling.intervals import Intervals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("real", metavar="REAL", help="a folder of images, or an .npz file")
    parser.add_argument(
        "fake", metavar="FAKE", nargs="?", help="the same; leave it out only to save REAL"
    )
    parser.add_argument("--save-real", metavar="FILE", help="save the statistics of REAL")
    parser.add_argument("--save-fake", metavar="FILE", help="save the statistics of FAKE")
    parser.add_argument(
        "--weights", metavar="FILE", help="Inception's weights; default: download the standard ones"
    )
    parser.add_argument("--device", help="such as cpu or cuda:1; default: CUDA if there is one")
    parser.add_argument(
        "--resize",
        choices=RESIZERS,
        default="tensorflow",
        help="whose way to resize images; default: tensorflow, as the original FID",
    )
    parser.add_argument("--batch-size", type=int, metavar="N", help="images at a time")
    parser.add_argument("--kid", action="store_true", help="add KID")
    parser.add_argument(
        "--intervals", action="store_true", help="add error bars, and FID without its bias"
    )
    add_json_option(parser)
    add_resampling_options(parser, resamples=10)


def run(arguments: argparse.Namespace) -> None:
    needs_both = arguments.save_fake or arguments.kid or arguments.intervals or arguments.json
    if arguments.fake is None and (needs_both or not arguments.save_real):
        raise InputError("give FAKE too; without it, all that can be done is --save-real")
    inputs = arguments.real, arguments.fake, arguments.weights
    check_outputs(arguments, arguments.save_real, arguments.save_fake, inputs=inputs)
    resampling_options = resampling(arguments)
    options = ("weights", "device", "resize", "batch_size")
    extractor = Inception(**{name: getattr(arguments, name) for name in options})
    if arguments.fake is None:
        real = feature_statistics(arguments.real, extractor=extractor, progress=True)
        real.save(arguments.save_real)
        return

    pair = open_pair(arguments.real, arguments.fake, extractor, progress=True)
    for source in pair:  # Scoring images can take an hour, so what would fail then fails now.
        if arguments.kid:
            source.check_has_features()
        if arguments.intervals and not source.is_statistics:
            check_enough(source.count)
    for source, path in zip(pair, (arguments.save_real, arguments.save_fake), strict=True):
        if path:
            source.statistics.save(path)

    result = fid_of(*pair)
    extras: dict[str, KernelResult | Intervals] = {}
    if arguments.kid:
        extras["kid"] = kid_of(*pair, progress=True)
    if arguments.intervals:
        extras["intervals"] = result.intervals(*resampling_options, progress=True)
    document = result.to_dict() | {key: extra.to_dict() for key, extra in extras.items()}
    emit(arguments, document, result, *extras.values())

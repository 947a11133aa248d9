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
from boxscore.generation import Inception, feature_statistics
from boxscore.generation.frechet import fid_of_sources
from boxscore.generation.kernel import kid_of_sources
from boxscore.generation.resizing import RESIZERS
from boxscore.generation.sources import open_pair


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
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
        help="which tool to resize images like; default: tensorflow, as the original FID",
    )
    parser.add_argument("--batch-size", type=int, metavar="N", help="images at a time")
    parser.add_argument("--kid", action="store_true", help="add KID")
    parser.add_argument(
        "--intervals", action="store_true", help="add error bars, and FID without its bias"
    )
    add_json_option(parser)
    add_resampling_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Score the samples, and print or write what the arguments ask for."""
    needs_both = arguments.save_fake or arguments.kid or arguments.intervals or arguments.json
    if arguments.fake is None and (needs_both or not arguments.save_real):
        raise InputError("give FAKE too; without it, all that can be done is --save-real")
    inputs = arguments.real, arguments.fake, arguments.weights
    check_outputs(arguments, arguments.save_real, arguments.save_fake, inputs=inputs)
    resampling_options = resampling(arguments)
    extractor = Inception(
        weights=arguments.weights,
        device=arguments.device,
        resize=arguments.resize,
        batch_size=arguments.batch_size,
    )
    if arguments.fake is None:
        feature_statistics(arguments.real, extractor=extractor).save(arguments.save_real)
        return

    pair = open_pair(arguments.real, arguments.fake, extractor, progress=True)
    if arguments.kid:  # Scoring images can take an hour, so what would fail then fails now.
        for source in pair:
            source.check_has_features()
    for source, path in zip(pair, (arguments.save_real, arguments.save_fake), strict=True):
        if path:
            source.statistics.save(path)

    result = fid_of_sources(*pair)
    document = result.to_dict()
    tables: list[object] = [result]
    if arguments.intervals:
        intervals = result.intervals(*resampling_options)
        document["intervals"] = intervals.to_dict()
        tables.append(intervals)
    if arguments.kid:
        kid = kid_of_sources(*pair)
        document["kid"] = kid.to_dict()
        tables.append(kid)
        if arguments.intervals:
            intervals = kid.intervals(*resampling_options)
            document["kid"]["intervals"] = intervals.to_dict()
            tables.append(intervals)
    emit(arguments, document, *tables)

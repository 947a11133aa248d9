"""Measure FID, and other metrics of generated images, from folders or saved statistics.

examples:
  boxscore fid real/ generated/
  boxscore fid real/ generated/ --metrics fid,kid,prdc,is
  boxscore fid real/ generated/ --extractor dinov2
  boxscore fid real/ --save-real real.npz
  boxscore fid real.npz generated/
"""

import argparse
from collections.abc import Sequence

from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.results import Result, document
from boxscore.cli.options.resampling import add_resampling_options, resampling
from boxscore.cli.output import add_json_option, check_outputs, emit
from boxscore.generation import (
    Dinov2,
    FrechetResult,
    Inception,
    KernelResult,
    classifier_score,
    manifolds,
)
from boxscore.generation.extractors import Extractor
from boxscore.generation.frechet import fid_of_sources
from boxscore.generation.kernel import kid_of_sources
from boxscore.generation.resizing import RESIZERS
from boxscore.generation.sources import Source, open_pair

USAGE = "REAL [FAKE] [options]"

METRICS = ("fid", "kid", "prdc", "is")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("real", metavar="REAL", help="a folder of images, or an .npz file")
    add(
        "fake",
        metavar="FAKE",
        nargs="?",
        help="the generated images or their .npz file; omit it to save REAL, or for REAL's own "
        "Inception Score",
    )
    add(
        "--metrics",
        default="fid",
        metavar="LIST",
        help=f"any of {','.join(METRICS)}, from features that are extracted once; default: fid",
    )
    add("--kid", action="store_true", help="add kid to the metrics")
    add(
        "--neighbors",
        type=int,
        default=manifolds.NEIGHBORS,
        metavar="K",
        help="which neighbor gives the radii of prdc; default: %(default)s",
    )
    add(
        "--splits",
        type=int,
        default=classifier_score.SPLITS,
        metavar="N",
        help="the parts that the Inception Score is averaged over; default: %(default)s",
    )
    add("--intervals", action="store_true", help="add error bars to FID and KID, and unbiased FID")
    add("--save-real", metavar="FILE", help="save the statistics of REAL")
    add("--save-fake", metavar="FILE", help="save the statistics of FAKE")
    add(
        "--extractor",
        choices=("inception", "dinov2"),
        default="inception",
        help="the network that gives the features; default: %(default)s",
    )
    add(
        "--weights",
        metavar="FILE",
        help="Inception's weights, or DINOv2's folder or name on the Hugging Face Hub; "
        "default: download the standard ones",
    )
    add("--device", help="such as cpu or cuda:1; default: CUDA if there is one")
    add(
        "--resize",
        choices=RESIZERS,
        help="which tool to resize Inception's images like; default: tensorflow, as the first FID",
    )
    add("--batch-size", type=int, metavar="N", help="how many images the network takes at a time")
    add_json_option(parser)
    add_resampling_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Score the samples, and print or write what the arguments ask for."""
    metrics = _chosen_metrics(arguments)
    inputs = arguments.real, arguments.fake, arguments.weights
    check_outputs(arguments, arguments.save_real, arguments.save_fake, inputs=inputs)
    resampling_options = resampling(arguments)

    extractor = _extractor(arguments)
    if "is" in metrics:
        classifier_score.check_extractor(extractor)
    if arguments.fake is None:
        real = generated = Source(arguments.real, "REAL", extractor, progress=True)
    else:
        real, generated = open_pair(arguments.real, arguments.fake, extractor, progress=True)
    _check_sources(metrics, real, generated, arguments)
    for source, path in (real, arguments.save_real), (generated, arguments.save_fake):
        if path:
            source.statistics.save(path)
    if not metrics:
        return

    sections = {}
    tables: list[object] = []
    for metric in metrics:
        result = _measure(metric, real, generated, arguments)
        sections[metric] = result.to_dict()
        tables.append(result)
        if arguments.intervals and isinstance(result, FrechetResult | KernelResult):
            intervals = result.intervals(*resampling_options)
            sections[metric]["intervals"] = intervals.to_dict()
            tables.append(intervals)
    top_level = sections.pop("fid", document())
    emit(arguments, top_level | sections, *tables)


def _chosen_metrics(arguments: argparse.Namespace) -> list[str]:
    """Return the metrics in their standard order, or none if REAL is only to be saved."""
    chosen = {name.strip().lower() for name in arguments.metrics.split(",")}
    for name in sorted(chosen):
        check_choice(name, "each of --metrics", METRICS)
    if arguments.kid:
        chosen.add("kid")
    if arguments.intervals and chosen.isdisjoint({"fid", "kid"}):
        raise InputError("--intervals needs fid or kid among the --metrics")
    if arguments.fake is not None or (chosen == {"is"} and not arguments.save_fake):
        return [name for name in METRICS if name in chosen]

    needs_both = arguments.save_fake or chosen != {"fid"} or arguments.intervals or arguments.json
    if needs_both or not arguments.save_real:
        raise InputError(
            "give FAKE too; without it, all that can be done is --save-real or --metrics is"
        )
    return []


def _extractor(arguments: argparse.Namespace) -> Extractor:
    options = {name: getattr(arguments, name) for name in ("weights", "device", "batch_size")}
    if arguments.extractor == "inception":
        return Inception(resize=arguments.resize or "tensorflow", **options)
    if arguments.resize is not None:
        raise InputError("--resize is for Inception; DINOv2 resizes in only one way")
    return Dinov2(**options)


def _check_sources(
    metrics: Sequence[str], real: Source, generated: Source, arguments: argparse.Namespace
) -> None:
    """Raise now the errors that would otherwise come after the images, which can take an hour."""
    if "kid" in metrics:
        real.check_has_features()
        generated.check_has_features()
    if "prdc" in metrics:
        manifolds.check_sources(real, generated, arguments.neighbors)
    if "is" in metrics:
        classifier_score.check_source(generated, arguments.splits)


def _measure(metric: str, real: Source, generated: Source, arguments: argparse.Namespace) -> Result:
    if metric == "fid":
        return fid_of_sources(real, generated)
    if metric == "kid":
        return kid_of_sources(real, generated)
    if metric == "prdc":
        return manifolds.prdc_of_sources(real, generated, arguments.neighbors)
    return classifier_score.inception_score_of_source(generated, arguments.splits)

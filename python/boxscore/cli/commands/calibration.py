"""Measure a classifier's calibration, and fit a temperature.

FILE is an .npz file with one array of scores and one of labels:

  numpy.savez("val.npz", logits=logits, labels=labels)
  numpy.savez("val.npz", probabilities=probabilities, labels=labels)
  numpy.savez("val.npz", confidence=confidence, correct=correct)
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore._utils.files import write_whole
from boxscore._utils.npz import open_npz
from boxscore._utils.tables import Table
from boxscore.calibration import CalibrationResult, ece
from boxscore.calibration.tally import Settings
from boxscore.calibration.temperature import fit_temperature, fit_to_probabilities
from boxscore.cli.output import add_json_option, check_outputs, emit
from boxscore.cli.resampling_options import add_resampling_options, resampling

SCORE_NAMES = ("logits", "probabilities", "probs", "confidence", "predictions", "scores")
LABEL_NAMES = ("labels", "correct", "targets", "ground_truth")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    for kind, names in (("scores", SCORE_NAMES), ("labels", LABEL_NAMES)):
        text = f"the array of {kind}; found by itself if named {', '.join(names)}"
        parser.add_argument(f"--{kind}", metavar="NAME", help=text)
    parser.add_argument(
        "--logits", action="store_true", help="the scores are logits, though not named so"
    )
    parser.add_argument("--bins", type=int, default=15, help="default: 15")
    parser.add_argument(
        "--strategy",
        choices=("uniform", "quantile"),
        default="uniform",
        help="bins of equal width (default) or of equal mass",
    )
    parser.add_argument(
        "--closed",
        choices=("right", "left"),
        default="right",
        help="the side of a bin that includes its edge; default: right",
    )
    scaling = parser.add_mutually_exclusive_group()
    scaling.add_argument(
        "--fit-temperature",
        nargs="?",
        const=True,
        metavar="HELD_OUT",
        help="fit a temperature on this .npz file, or else on FILE; show before and after",
    )
    scaling.add_argument(
        "--temperature", type=float, metavar="T", help="apply T; show before and after"
    )
    parser.add_argument(
        "--intervals", action="store_true", help="add error bars for ECE and accuracy"
    )
    parser.add_argument(
        "--plot", metavar="FILE", help="save the reliability diagram (.png, .svg or .pdf)"
    )
    add_json_option(parser)
    add_resampling_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.plot and _format(arguments.plot) not in ("png", "svg", "pdf"):
        raise InputError(f"--plot needs a .png, .svg or .pdf file, got {arguments.plot}")
    held_out = arguments.fit_temperature if isinstance(arguments.fit_temperature, str) else None
    check_outputs(arguments, arguments.plot, inputs=[arguments.file, held_out])
    resampling_options = resampling(arguments)
    options = {name: getattr(arguments, name) for name in ("bins", "strategy", "closed")}
    temperature = arguments.temperature
    # Checked here, because an error that comes once a file is open names that file.
    Settings(**options, logits=False, temperature=1 if temperature is None else temperature)
    if held_out is not None:
        with _predictions(held_out, arguments) as predictions:
            temperature = _fit(*predictions)
    with _predictions(arguments.file, arguments) as (scores, labels, logits):
        results = [ece(scores, labels, logits=logits, **options)]
        if arguments.fit_temperature is True:
            temperature = _fit(scores, labels, logits)
        if temperature is not None:
            results.append(ece(scores, labels, logits=logits, temperature=temperature, **options))

    titles = [""] if temperature is None else ["Before", f"After, at T = {temperature:.4g}"]
    documents = [result.to_dict() for result in results]
    tables: list[object] = [results[0] if temperature is None else _compare(*results)]
    if arguments.intervals:
        for result, title, document in zip(results, titles, documents, strict=True):
            intervals = result.intervals(*resampling_options)
            document["intervals"] = intervals.to_dict()
            tables.append(f"{title}\n{intervals}".strip())
    if arguments.plot:
        from boxscore.report import plot_reliability

        with write_whole(arguments.plot) as stream:
            figure = plot_reliability(*results, titles=titles)
            figure.savefig(stream, format=_format(arguments.plot), dpi=150)
    scaled = {} if temperature is None else {"scaled": documents[1]}
    emit(arguments, documents[0] | scaled, *tables)


@contextmanager
def _predictions(path: str, arguments: argparse.Namespace) -> Iterator[tuple[Array, Array, bool]]:
    """Give the scores, the labels and whether the scores are logits. Errors name the file."""
    with open_npz(path, progress=True) as arrays:
        scores = _choose(arrays, arguments.scores, SCORE_NAMES, "--scores")
        labels = _choose(arrays, arguments.labels, LABEL_NAMES, "--labels")
        values = arrays[scores]
        if values.dtype.kind in "biu" and values.ndim == 1 and not arguments.scores:
            raise InputError(
                f"the array {scores!r} holds whole numbers, as predicted classes are. Give "
                f"--scores the one with their confidence: {', '.join(arrays)}"
            )
        yield values, arrays[labels], arguments.logits or scores == "logits"


def _choose(
    arrays: Mapping[str, Array], chosen: str | None, usual: Sequence[str], option: str
) -> str:
    found = [name for name in ([chosen] if chosen else usual) if name in arrays]
    if len(found) != 1:
        raise InputError(f"give {option} one of the file's arrays: {', '.join(arrays) or 'none'}")
    return found[0]


def _fit(scores: Array, labels: Array, logits: bool) -> float:
    return (fit_temperature if logits else fit_to_probabilities)(scores, labels, progress=True)


def _compare(before: CalibrationResult, after: CalibrationResult) -> Table:
    title = "Calibration of {samples:,} predictions, before and after temperature {temperature:.4f}"
    rows = [(name, value, after.metrics[name]) for name, value in before.metrics.items()]
    return Table(("metric", "before", "after"), rows, title.format(**after.protocol), digits=4)


def _format(path: str) -> str:
    return Path(path).suffix[1:].lower()

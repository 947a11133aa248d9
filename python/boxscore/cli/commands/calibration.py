"""Measure a classifier's calibration, and fit a temperature.

FILE is an .npz file with one array of scores and one of labels:

  numpy.savez("val.npz", logits=logits, labels=labels)
  numpy.savez("val.npz", probabilities=probabilities, labels=labels)
  numpy.savez("val.npz", confidence=confidence, correct=correct)

Or it is a CSV or TSV file with a row for each sample, and columns such as:

  confidence,correct
  confidence,prediction,label
  label,logit_0,logit_1,logit_2
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from boxscore._utils.arrays import Array
from boxscore._utils.csv_files import CSV_SUFFIXES
from boxscore._utils.errors import InputError
from boxscore._utils.files import content_suffix, suffix_of, write_whole
from boxscore._utils.npz import open_npz
from boxscore._utils.tables import Table
from boxscore.calibration import CalibrationResult, ece
from boxscore.calibration.settings import CalibrationSettings
from boxscore.calibration.temperature import fit_temperature, fit_to_probabilities
from boxscore.cli.options.resampling import add_resampling_options, resampling
from boxscore.cli.output import add_json_option, check_outputs, emit
from boxscore.cli.prediction_tables import read_predictions

USAGE = "FILE [options]"

SCORE_NAMES = ("logits", "probabilities", "probs", "confidence", "predictions", "scores")
LABEL_NAMES = ("labels", "correct", "targets", "ground_truth")
PLOT_FORMATS = ("png", "svg", "pdf")


class _Predictions(NamedTuple):
    scores: Array
    labels: Array
    is_logits: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("file", metavar="FILE", help="the scores and labels, as described above")
    for kind, names in (("scores", SCORE_NAMES), ("labels", LABEL_NAMES)):
        text = f"the array or column of {kind}; by default the array named {' or '.join(names)}"
        parser.add_argument(f"--{kind}", metavar="NAME", help=text)
    parser.add_argument(
        "--logits", action="store_true", help="the scores are logits, though not named so"
    )
    parser.add_argument(
        "--bins", type=int, default=15, metavar="N", help="the number of bins (default: 15)"
    )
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
        help="fit a temperature on this file, or else on FILE; show before and after",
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
    """Score the file, and print or write what the arguments ask for."""
    if arguments.plot and _plot_format(arguments.plot) not in PLOT_FORMATS:
        raise InputError(f"--plot needs a .png, .svg or .pdf file, got {arguments.plot}")
    held_out = arguments.fit_temperature if isinstance(arguments.fit_temperature, str) else None
    check_outputs(arguments, arguments.plot, inputs=[arguments.file, held_out])
    resampling_options = resampling(arguments)
    before, after = _score(arguments, held_out)

    if after is None:
        results, titles = [before], [""]
        tables: list[object] = [before]
    else:
        results = [before, after]
        titles = ["Before", f"After, at T = {after.protocol['temperature']:.4g}"]
        tables = [_before_and_after(before, after)]
    documents = [result.to_dict() for result in results]
    if arguments.intervals:
        for result, title, document in zip(results, titles, documents, strict=True):
            intervals = result.intervals(*resampling_options)
            document["intervals"] = intervals.to_dict()
            tables.append(f"{title}\n{intervals}".strip())
    if arguments.plot:
        _save_plot(arguments.plot, results, titles)
    if after is not None:
        documents[0]["scaled"] = documents[1]
    emit(arguments, documents[0], *tables)


def _score(
    arguments: argparse.Namespace, held_out: str | None
) -> tuple[CalibrationResult, CalibrationResult | None]:
    """Return the result as it is, and that after a temperature if one is given or fitted."""
    options = {"bins": arguments.bins, "strategy": arguments.strategy, "closed": arguments.closed}
    temperature = arguments.temperature
    # The options are checked first, because an error that comes once a file is open names the file.
    CalibrationSettings.checked(
        **options, logits=False, temperature=1 if temperature is None else temperature
    )
    if held_out is not None:
        with _open_predictions(held_out, arguments) as predictions:
            temperature = _fit(predictions)
    with _open_predictions(arguments.file, arguments) as predictions:
        scores, labels, is_logits = predictions
        before = ece(scores, labels, logits=is_logits, **options)
        if arguments.fit_temperature is True:
            temperature = _fit(predictions)
        if temperature is None:
            return before, None
        return before, ece(scores, labels, logits=is_logits, temperature=temperature, **options)


@contextmanager
def _open_predictions(path: str, arguments: argparse.Namespace) -> Iterator[_Predictions]:
    """Read a file's scores and labels. An error in the block names the file."""
    if content_suffix(path) in CSV_SUFFIXES:
        scores, labels, is_logits = read_predictions(path, arguments.scores, arguments.labels)
        try:
            yield _Predictions(scores, labels, arguments.logits or is_logits)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return
    with open_npz(path) as arrays:
        scores_name = _choose_array(arrays, arguments.scores, SCORE_NAMES, "--scores")
        labels_name = _choose_array(arrays, arguments.labels, LABEL_NAMES, "--labels")
        scores = arrays[scores_name]
        if scores.dtype.kind in "biu" and scores.ndim == 1 and not arguments.scores:
            raise InputError(
                f"the array {scores_name!r} holds whole numbers, as predicted classes are. Give "
                f"--scores the one with their confidence: {', '.join(arrays)}"
            )
        yield _Predictions(scores, arrays[labels_name], arguments.logits or scores_name == "logits")


def _choose_array(
    arrays: Mapping[str, Array], chosen: str | None, usual_names: Sequence[str], option: str
) -> str:
    candidates = [chosen] if chosen else usual_names
    present = [name for name in candidates if name in arrays]
    if len(present) != 1:
        raise InputError(f"give {option} one of the file's arrays: {', '.join(arrays) or 'none'}")
    return present[0]


def _fit(predictions: _Predictions) -> float:
    fit = fit_temperature if predictions.is_logits else fit_to_probabilities
    return fit(predictions.scores, predictions.labels)


def _before_and_after(before: CalibrationResult, after: CalibrationResult) -> Table:
    title = "Calibration of {samples:,} predictions, before and after temperature {temperature:.4f}"
    rows = [(name, value, after.metrics[name]) for name, value in before.metrics.items()]
    return Table(("metric", "before", "after"), rows, title.format(**after.protocol), digits=4)


def _save_plot(path: str, results: list[CalibrationResult], titles: list[str]) -> None:
    from boxscore.report import plot_reliability  # Only this option needs the report package.

    figure = plot_reliability(*results, titles=titles)
    with write_whole(path) as stream:
        figure.savefig(stream, format=_plot_format(path), dpi=150)


def _plot_format(path: str) -> str:
    return suffix_of(path).removeprefix(".")

"""Gates: conditions on a result that decide a command's exit status."""

import argparse
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.results import Result, plain
from boxscore._utils.tables import Table

if TYPE_CHECKING:
    from boxscore.resampling.comparison import Comparison

PASSED, FAILED, UNDECIDED = "passed", "failed", "undecided"

MIN_SUPPORT_TO_PASS = 20
"""On fewer images, a model does not pass merely because a loss would be lost in the noise."""

_DIGITS = 12
"""A mean that is exactly 0.6 may be summed to 0.5999999999999999, and must meet a floor of 0.6."""


class GateFailedError(Exception):
    """A result did not pass a gate. All outputs have been written."""


class Gate(NamedTuple):
    """One condition, its outcome, and the figures that decided it."""

    gate: str
    outcome: str
    reason: str


class Floor(NamedTuple):
    """The least value that a figure may have. None stands for the headline figure."""

    metric: str | None
    value: float


def add_floor_option(parser: argparse._ActionsContainer, whose: str = "the") -> None:
    """Add --fail-under, whose values `floor_gates` takes."""
    parser.add_argument(
        "--fail-under",
        action="append",
        default=[],
        type=_floor,
        metavar="[METRIC=]VALUE",
        help=f"exit with 1 if {whose} figure is below VALUE, such as 0.4; may be repeated",
    )


def floor_gates(result: Result, floors: Sequence[Floor], headline: str | None = None) -> list[Gate]:
    """Hold the figures of a result against fixed floors."""
    gates = []
    for metric, floor in floors:
        name = metric or headline or next(iter(result.metrics))
        check_choice(name, "the metric of --fail-under", result.metrics)
        value = result.metrics[name]
        if math.isnan(value):
            outcome, reason = UNDECIDED, f"{name} is undefined on these images"
        else:
            value = max(value, round(value, _DIGITS))
            outcome = FAILED if value < floor else PASSED
            is_misleading = (round(value, 4) < floor) != (value < floor)
            reason = f"{name} is {value if is_misleading else format(value, '.4f')}"
        gates.append(Gate(f"{name} is at least {floor}", outcome, reason))
    return gates


def regression_gate(comparison: "Comparison", margin: float) -> Gate:
    """Test whether B's headline figure is worse than A's, beyond the noise and the margin."""
    name = comparison.headline
    figure = comparison.metrics[name]
    gate = f"{name} is not worse" + (f" by more than {margin}" if margin else "")
    if math.isnan(figure.difference):
        return Gate(gate, UNDECIDED, f"{name} is undefined on these images")
    if math.isnan(figure.low):
        return Gate(gate, UNDECIDED, "the images are too few to tell")
    reason = f"B - A lies between {figure.low:+.4f} and {figure.high:+.4f}"
    if figure.is_worse(margin):
        return Gate(gate, FAILED, reason)
    if figure.low < -margin and comparison.protocol["support"] < MIN_SUPPORT_TO_PASS:
        return Gate(gate, UNDECIDED, f"the images are too few to tell: {reason}")
    return Gate(gate, PASSED, reason)


def gate_sections(gates: Sequence[Gate]) -> tuple[dict[str, object], list[Table]]:
    """Return what the gates add to a command's JSON, and to its tables."""
    if not gates:
        return {}, []
    return {"gates": plain([gate._asdict() for gate in gates])}, [Table(Gate._fields, gates)]


def enforce(gates: Sequence[Gate]) -> None:
    """Raise GateFailedError if a gate failed, or else InputError if one is undecided."""
    for outcome, verb, error in (
        (FAILED, "is not met", GateFailedError),
        (UNDECIDED, "cannot be decided", InputError),
    ):
        if matching := [gate for gate in gates if gate.outcome == outcome]:
            lines = (f"the gate '{each.gate}' {verb}: {each.reason}" for each in matching)
            raise error("; ".join(lines))


def share(text: str) -> float:
    """Read a floor or a margin. It is on the scale of the figures, so 40 for 0.4 is an error."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, got {text!r}")
    return value


def _floor(text: str) -> Floor:
    metric, _, value = text.rpartition("=")
    return Floor(metric or None, share(value))

"""The record of how a metric of generated images was computed."""

from collections.abc import Sequence
from typing import Any

from boxscore._core import __version__
from boxscore.generation import inception
from boxscore.generation.checks import ExtractorRecord

_WITHOUT_INCEPTION = {"FID": "FD", "KID": "KD"}


def make_protocol(
    metric: str, extractor: ExtractorRecord | None, counts: Sequence[int | None], dimensions: int
) -> dict[str, Any]:
    """Return what all metrics record. With another extractor than Inception, FID is FD."""
    is_other_extractor = extractor is not None and extractor["name"] != inception.NAME
    return {
        "metric": _WITHOUT_INCEPTION.get(metric, metric) if is_other_extractor else metric,
        "version": __version__,
        "samples": list(counts),
        "extractor": extractor,
        "dimensions": dimensions,
    }


def describe_samples(protocol: dict[str, Any]) -> str:
    """Return the numbers of samples and their extractor, as a table's title."""
    counts = [f"{count:,}" if count else "an unknown number of" for count in protocol["samples"]]
    title = f"{' and '.join(counts)} samples"
    if protocol["extractor"] is None:
        return title
    details = ", ".join(f"{key} {value}" for key, value in protocol["extractor"].items())
    return f"{title}; extractor {details}"

"""The record of how an FID or KID was made."""

from collections.abc import Sequence
from typing import Any

from boxscore._core import __version__
from boxscore.generation import inception
from boxscore.generation.checks import ExtractorRecord

_WITHOUT_INCEPTION = {"FID": "FD", "KID": "KD"}


def make_protocol(
    metric: str, extractor: ExtractorRecord | None, counts: Sequence[int | None], dimensions: int
) -> dict[str, Any]:
    """Return what both metrics record. The I stands for Inception, so other extractors lose it."""
    is_other_extractor = extractor is not None and extractor["name"] != inception.NAME
    return {
        "metric": _WITHOUT_INCEPTION[metric] if is_other_extractor else metric,
        "version": __version__,
        "samples": list(counts),
        "extractor": extractor,
        "dimensions": dimensions,
    }


def describe_samples(protocol: dict[str, Any]) -> str:
    """Return the numbers of samples and their extractor, as a table's title."""
    counts = [f"{count:,}" if count else "an unknown number of" for count in protocol["samples"]]
    title = f"{counts[0]} and {counts[1]} samples"
    if protocol["extractor"] is None:
        return title
    details = ", ".join(f"{key} {value}" for key, value in protocol["extractor"].items())
    return f"{title}; extractor {details}"

"""The option --versus of `boxscore eval`, and the hint that tells YOLO's users of it."""

import argparse

from boxscore.cli.options.detection import rule_options
from boxscore.detection.protocols import PROTOCOLS
from boxscore.detection.result import DetectionResult

_YOLO_HINT = (
    "Ultralytics prints another mAP: --protocol ultralytics gives it (ultralytics-legacy up to "
    "8.4.36), and --versus ultralytics says why."
)


def add_versus_option(parser: argparse.ArgumentParser) -> None:
    """Add --versus, which `versus_sections` reads."""
    parser.add_argument(
        "--versus",
        choices=PROTOCOLS,
        metavar="PROTOCOL",
        help="also explain, rule by rule, why this other protocol gives another AP",
    )


def versus_sections(
    arguments: argparse.Namespace, result: DetectionResult
) -> tuple[dict[str, object], list[object]]:
    """Return what to add to the JSON document, and what to print."""
    if arguments.versus is None:
        is_yolo = result.evaluation.data.objects.dataset.format == "yolo"
        return {}, [_YOLO_HINT] if is_yolo and arguments.protocol is None else []

    from boxscore.detection.gap.steps import explain_from

    gap = explain_from(result.evaluation, arguments.versus, rule_options(arguments))
    return {"versus": gap.to_dict()}, [gap]

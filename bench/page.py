"""Writing measured rows into docs/benchmarks.md, and drawing the README's chart."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bench import table
from bench.harness import OURS, Case, Timing

DOCS = Path(__file__).resolve().parents[1] / "docs"
HEADLINE = "5,000 images, 80 classes, 500,000 detections of 17 digits"
WITH_SLOW = f"^({HEADLINE}|100 images)$"
_LEADING_SECTION = "The ten rows that matter most"
_MACHINE_SECTION = "Hardware and versions"

# These cases are shown at the top of the page, under a label that needs no section title.
_LEADING_LABELS = {
    HEADLINE: "COCO boxes from files, the main job: 5,000 images, 500,000 detections",
    "40,000 images, 365 classes, 2.4 million detections": (
        "COCO boxes from files: 40,000 images, 2.4 million detections"
    ),
    "Masks: 5,000 images, 200,000 results": "COCO masks from files: 200,000 results",
    "Keypoints: 5,000 images, 100,000 results": "COCO keypoints from files: 100,000 results",
    "Boxes from files: 5,000 images": "The main job through the pycocotools drop-in",
    "Boxes, 5,000 images from torch in batches of 16, as a torchmetrics.Metric": (
        "In place of torchmetrics: 5,000 images in batches of 16"
    ),
    "Ultralytics' mAP in a validation loop: 5,000 images of 300 detections": (
        "Ultralytics' mAP in a validation loop: 5,000 images"
    ),
    "batched_nms 8,400 in 80 classes": "NMS by class: 8,400 boxes in 80 classes",
    "mIoU, 4 x 1024 x 2048 uint8, 19 classes, smooth": "mIoU of four 1024 x 2048 label maps",
    "FID of 10,000 x 2,048 features": "FID of two sets of 10,000 feature vectors",
}


def put_row(title: str, names: Sequence[str], case: Case, timings: Mapping[str, Timing]) -> None:
    """Put a case's row into the section `title`, which has the cases in `names`, or at the top."""
    path = DOCS / "benchmarks.md"
    introduction, *parts = re.split(r"^## (.*)\n", path.read_text("utf-8"), flags=re.M)
    sections = dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
    if label := _LEADING_LABELS.get(case.name):
        title, names = _LEADING_SECTION, [*_LEADING_LABELS.values()]
        case = replace(case, name=label)
    sections[title] = _with_row(sections.get(title, ""), names, table.row(case, timings))
    sections.pop(_MACHINE_SECTION, None)  # Adding it again moves it to the end.
    sections[_MACHINE_SECTION] = _describe_machine()
    text = "\n".join(f"## {name}\n\n{body}\n" for name, body in sections.items())
    path.write_text(introduction + text, "utf-8")


def _with_row(section: str, names: Sequence[str], row: str) -> str:
    """Add or replace a row. The table keeps only the rows in `names`, in that order."""
    lines = [*section.splitlines(), row]
    rows = {line.removeprefix("| ").partition(" | ")[0]: line for line in lines}
    return "\n".join([table.HEADER, *(rows[name] for name in names if name in rows)])


def _describe_machine() -> str:
    # Timed processes load this module, and must not get these two with it.
    import importlib.metadata

    import boxscore

    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    build = boxscore.build_info()
    listed = (Path(__file__).parent / "requirements.txt").read_text().splitlines()
    packages = ["numpy", *(line for line in listed if line and not line.startswith("#"))]
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    return (
        f"{cpu}, {len(os.sched_getaffinity(0))} CPUs, {build['simd']}; {platform.system()}, Python "
        f"{platform.python_version()}; boxscore {build['version']}, compiler {build['compiler']}."
        f"\n\n{versions}."
    )


def draw_if_headline(case: Case, timings: Mapping[str, Timing]) -> None:
    """Redraw docs/images/speed.png if `case` is the main job."""
    if case.name != HEADLINE:
        return
    from matplotlib.figure import Figure

    names = sorted(timings, key=lambda name: -timings[name].seconds)
    seconds = [timings[name].seconds for name in names]
    edge = 1.25 * sorted(seconds)[min(3, len(seconds) - 1)]  # The slowest would flatten the rest.
    figure = Figure(figsize=(7.5, 2.6), layout="constrained")
    axes = figure.subplots()
    axes.barh(names, seconds, color=["#1f6feb" if name == OURS else "#c4c9d0" for name in names])
    for y, time in enumerate(seconds):
        if time < edge:
            axes.text(time, y, f" {time:.2f} s", va="center", ha="left")
        else:
            axes.text(edge, y, f"{time:.0f} s, off the scale → ", va="center", ha="right")
    axes.set(xlim=(0, edge), xticks=[], title="COCO box AP from files: 500,000 detections")
    axes.spines[:].set_visible(False)
    axes.tick_params(left=False)
    figure.savefig(DOCS / "images/speed.png", dpi=130)

"""Folders of Pascal VOC and YOLO files, and tables, from their paths to the figures."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import boxscore
from bench.coco_data import HEIGHT, WIDTH, Workload
from bench.harness import DATA, OURS, Case

TITLE = "Pascal VOC and YOLO folders, and tables"

_DOCUMENT = """<annotation>
\t<folder>VOC2012</folder>
\t<filename>{stem}.jpg</filename>
\t<source>
\t\t<database>The VOC2007 Database</database>
\t\t<annotation>PASCAL VOC2007</annotation>
\t\t<image>flickr</image>
\t</source>
\t<size>
\t\t<width>{width}</width>
\t\t<height>{height}</height>
\t\t<depth>3</depth>
\t</size>
\t<segmented>0</segmented>
{objects}</annotation>
"""
_OBJECT = """\t<object>
\t\t<name>{}</name>
\t\t<pose>Unspecified</pose>
\t\t<truncated>0</truncated>
\t\t<difficult>0</difficult>
\t\t<bndbox>
\t\t\t<xmin>{}</xmin>
\t\t\t<ymin>{}</ymin>
\t\t\t<xmax>{}</xmax>
\t\t\t<ymax>{}</ymax>
\t\t</bndbox>
\t</object>
"""


def cases(seed: int) -> Iterator[Case]:
    for images in 100, 5000:
        folder = partial(_folder, images, seed)
        for name, format in ("VOC", "voc"), ("YOLO", "yolo"):
            scorers = {OURS: _our_scoring, "hotcoco": _hotcoco_scoring}
            yield Case(
                f"{name} and results to AP, {images:,} images",
                {library: partial(score, folder, format) for library, score in scorers.items()},
                floor=1 if format == "yolo" else None,  # ElementTree sets the pace for VOC
            )
    for layout in "ids", "names":
        tables = partial(_tables, layout, seed)
        yield Case(
            f"CSV with {layout} to AP, 500,000 detections, against only reading it",
            {OURS: partial(_our_table_scoring, tables), "pandas": partial(_read_csv, tables)},
            floor=1 / 3,
        )


Folder = Callable[[], Path]


def _our_scoring(folder: Folder, format: str) -> Callable[[], list[float]]:
    root = folder()

    def score() -> list[float]:
        results = boxscore.read_yolo(root / "predictions.json", names=root / "yolo/data.yaml")
        return [*boxscore.evaluate(root / format, results).metrics.values()]

    return score


def _hotcoco(root: Path, format: str) -> Callable[[], Any]:
    """Return hotcoco's reader. It also takes YOLO's image sizes from Pillow, but ignores EXIF."""
    from hotcoco import COCO

    if format == "voc":
        return partial(COCO.from_voc, str(root / "voc-from-1"))
    return partial(COCO.from_yolo, str(root / "yolo/labels"), str(root / "yolo/images"))


def _hotcoco_scoring(folder: Folder, format: str) -> Callable[[], list[float]]:
    """Score with hotcoco. It cannot pair by stem, so its results have its converter's ids."""
    from hotcoco import COCOeval

    root = folder()
    read = _hotcoco(root, format)

    def score() -> list[float]:
        truth = read()
        evaluation = COCOeval(truth, truth.load_res(str(root / f"{format}-ids.json")), "bbox")
        evaluation.run()
        return [*evaluation.stats]

    return score


def _our_table_scoring(tables: Folder) -> Callable[[], list[float]]:
    """Score a table. Its size and the sum of its scores show that it is read as pandas reads it."""
    root = tables()

    def score() -> list[float]:
        detections = boxscore.read_table(root / "detections.csv")
        boxscore.evaluate(root / "truth.json", detections)
        return [len(detections), detections.annotations.numbers("score").sum()]

    return score


def _read_csv(tables: Folder) -> Callable[[], list[float]]:
    import pandas as pd

    path = tables() / "detections.csv"

    def read() -> list[float]:
        frame = pd.read_csv(path)
        return [len(frame), frame["score"].sum()]

    return read


def _tables(layout: str, seed: int) -> Path:
    """Return a folder with COCO ground truth and a table of detections, written on first use."""
    root = DATA / f"table-{layout}-{seed}"
    if (root / "truth.json").exists():
        return root
    root.mkdir(parents=True, exist_ok=True)
    truth, results = Workload(images=5000, rounded=True).records(seed)
    files = {image["id"]: image["file_name"] for image in truth["images"]}
    names = {category["id"]: category["name"] for category in truth["categories"]}
    with open(root / "detections.csv", "w", newline="") as stream:
        write = csv.writer(stream).writerow
        if layout == "ids":
            write(["image_id", "category_id", "score", "x", "y", "w", "h"])
        else:
            write(["filename", "class", "score", "xmin", "ymin", "xmax", "ymax"])
        for each in results:
            image, label, (x, y, w, h) = each["image_id"], each["category_id"], each["bbox"]
            if layout == "ids":
                write([image, label, each["score"], x, y, w, h])
            else:
                corners = x, y, round(x + w, 2), round(y + h, 2)
                write([files[image], names[label], each["score"], *corners])
    (root / "truth.json").write_text(json.dumps(truth))
    return root


def _folder(images: int, seed: int) -> Path:
    """Return the folder of one dataset in both formats, and write it on first use."""
    root = DATA / f"formats-{images}-{seed}"
    if not (root / "predictions.json").exists():
        truth, results = Workload(images=images, rounded=True).records(seed)
        stems = {image["id"]: image["file_name"][:-4] for image in truth["images"]}
        names = [f"class_{category['id']:02d}" for category in truth["categories"]]
        _write_labels(root, truth["annotations"], stems, names)
        _write_results(root, results, stems, truth["annotations"])
    return root


def _write_labels(
    root: Path, annotations: list[dict[str, Any]], stems: dict[int, str], names: list[str]
) -> None:
    from PIL import Image

    for name in "voc", "voc-from-1", "yolo/labels", "yolo/images":
        (root / name).mkdir(parents=True, exist_ok=True)
    listed = f"nc: {len(names)}\nnames: [{', '.join(names)}]\n"
    (root / "yolo/data.yaml").write_text(f"val: images\n{listed}")
    (root / "yolo/labels/data.yaml").write_text(listed)  # where hotcoco looks for it
    Image.new("RGB", (WIDTH, HEIGHT)).save(photo := io.BytesIO(), "JPEG")

    # hotcoco takes 1 from xmin and ymin, so it gets files that come out as the same boxes.
    shifts = {"voc": 0, "voc-from-1": 1}
    elements, lines = defaultdict(str), defaultdict(str)
    for each in annotations:
        image, label, (x, y, w, h) = each["image_id"], each["category_id"] - 1, each["bbox"]
        for name, shift in shifts.items():
            corners = round(x) + shift, round(y) + shift, round(x + w), round(y + h)
            elements[name, image] += _OBJECT.format(names[label], *corners)
        centered = (x + w / 2) / WIDTH, (y + h / 2) / HEIGHT, w / WIDTH, h / HEIGHT
        lines[image] += f"{label} {' '.join(f'{number:.6f}' for number in centered)}\n"
    for image, stem in stems.items():
        for name in shifts:
            fields = {
                "stem": stem,
                "width": WIDTH,
                "height": HEIGHT,
                "objects": elements[name, image],
            }
            (root / name / f"{stem}.xml").write_text(_DOCUMENT.format(**fields))
        (root / f"yolo/labels/{stem}.txt").write_text(lines[image])
        (root / f"yolo/images/{stem}.jpg").write_bytes(photo.getvalue())


def _write_results(
    root: Path,
    results: list[dict[str, Any]],
    stems: dict[int, str],
    annotations: list[dict[str, Any]],
) -> None:
    """Write the results as Ultralytics does, and again with the ids of hotcoco's converters."""
    used = sorted({each["category_id"] for each in annotations})
    results = [each for each in results if each["category_id"] in used]
    positions = {image: position for position, image in enumerate(sorted(stems), 1)}

    def write(name: str, image_id: Callable[[int], int], category: Callable[[int], int]) -> None:
        records = [
            {**r, "image_id": image_id(r["image_id"]), "category_id": category(r["category_id"])}
            for r in results
        ]
        (root / name).write_text(json.dumps(records))

    write("voc-ids.json", positions.__getitem__, lambda category: used.index(category) + 1)
    write("yolo-ids.json", positions.__getitem__, int)
    write("predictions.json", int, lambda category: category - 1)

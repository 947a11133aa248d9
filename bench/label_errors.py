"""How precisely boxscore, cleanlab and hotcoco rank errors that are planted in real ground truth.

    python -m bench.label_errors ../shared/data

A tenth of the annotations are removed, given another class, moved or copied, and each library gets
the same detections. A suspect is right if it is a changed annotation, or a detection that lies
where one was. The kind that a library names is not judged, and each error counts once. Errors that
the datasets had already count against all libraries alike.
"""

import argparse
import contextlib
import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import boxscore
from boxscore._utils.tables import Table

DATASETS = {
    "medical waste, Faster R-CNN": (
        "coco-roboflow-fasterrcnn/_annotations.coco.json",
        "coco-roboflow-fasterrcnn/coco_instances_results.json",
    ),
    "Pascal VOC": (
        "voc-padilla-100/other_formats/instances_v2.json",
        "voc-padilla-100/other_formats/coco_dets.json",
    ),
    "cats and dogs, YOLO": ("yolo-catdog/data.yaml", "yolo-catdog/predictions.json"),
    "aerial, SAHI": ("coco-sahi/dataset.json", "coco-sahi/result.json"),
    "COCO, its sample results": (
        "coco-val2014-100/instances_val2014_100.json",
        "coco-val2014-100/instances_val2014_fakebbox100_results.json",
    ),
}
KINDS = ("missing", "mislabeled", "misplaced", "duplicate")
KINDS_OF_ALL = KINDS[:3]
"""Neither rival looks for duplicates."""
ERROR_RATE = 0.1
SEEDS = range(1000, 1010)
"""boxscore's constants were chosen on seeds below 500."""


class Boxes(NamedTuple):
    """Objects or detections, with images and classes numbered from 0."""

    image: np.ndarray
    label: np.ndarray
    box: np.ndarray
    """x, y, width and height."""
    score: np.ndarray

    def take(self, rows: np.ndarray) -> "Boxes":
        return Boxes(*(column[rows] for column in self))

    def records(self) -> list[dict[str, object]]:
        columns = zip(*(column.tolist() for column in self), strict=True)
        return [
            {"id": row + 1, "image_id": image, "category_id": label, "bbox": box, "score": score}
            | {"area": box[2] * box[3], "iscrowd": 0}
            for row, (image, label, box, score) in enumerate(columns)
        ]


class Planting(NamedTuple):
    """Ground truth with errors in it, and the detections for it."""

    objects: Boxes
    detections: Boxes
    images: int
    classes: int
    originals: Boxes
    """For each error, the object as it was."""
    error_of_object: np.ndarray
    """For each of `objects`, the index of its error, or -1."""

    def truth(self) -> dict[str, object]:
        annotations = self.objects.records()
        for record in annotations:
            del record["score"]
        return {
            "images": [{"id": i, "width": 4096, "height": 4096} for i in range(self.images)],
            "categories": [{"id": k, "name": str(k)} for k in range(self.classes)],
            "annotations": annotations,
        }


class Suspect(NamedTuple):
    """The row of an object or, for a missing label, of a detection."""

    object: int | None
    detection: int | None = None


def read_dataset(folder: Path, name: str) -> tuple[Boxes, Boxes]:
    """Return the objects, without crowds, and the detections."""
    result = boxscore.evaluate(*(folder / path for path in DATASETS[name]))
    images = {image: i for i, image in enumerate(result.image_table()["image_id"].tolist())}
    labels = {row["id"]: k for k, row in enumerate(result.per_class)}
    objects = result.object_table()
    objects, detections = (
        Boxes(
            np.array([images[image] for image in table["image_id"].tolist()]),
            np.array([labels[label] for label in table["category_id"].tolist()]),
            np.column_stack([table[side] for side in ("x", "y", "width", "height")]),
            table["score"],
        )
        for table in (objects.take(objects["status"] != "ignored"), result.detection_table())
    )
    return objects, detections


def plant_errors(objects: Boxes, detections: Boxes, kinds: Sequence[str], seed: int) -> Planting:
    rng = np.random.default_rng(seed)
    count = len(objects.image)
    chosen = rng.choice(count, round(ERROR_RATE * count), replace=False)
    kind_of_error = rng.choice(kinds, len(chosen))
    errors = np.full(count, -1)
    errors[chosen] = np.arange(len(chosen))

    kept = np.setdiff1d(np.arange(count), chosen[kind_of_error == "missing"])
    rows = np.concatenate([kept, chosen[kind_of_error == "duplicate"]])
    planted, error_of_object = objects.take(rows), errors[rows]
    for row in np.flatnonzero(error_of_object >= 0):
        kind = kind_of_error[error_of_object[row]]
        if kind == "mislabeled":
            planted.label[row] = rng.choice(np.setdiff1d(objects.label, planted.label[row]))
        elif kind == "misplaced":
            planted.box[row] = _moved(rng, planted.box[row], 0.15, 0.6)
        elif row >= len(kept):
            planted.box[row] = _moved(rng, planted.box[row], 0.75, 1)

    order = rng.permutation(len(rows))
    return Planting(
        planted.take(order),
        detections,
        images=int(max(objects.image.max(), detections.image.max())) + 1,
        classes=int(max(objects.label.max(), detections.label.max())) + 1,
        originals=objects.take(chosen),
        error_of_object=error_of_object[order],
    )


def _moved(rng: np.random.Generator, box: np.ndarray, low: float, high: float) -> np.ndarray:
    """Shift and stretch a box at random, to an IoU from `low` to `high` with itself."""
    while True:
        noise = rng.normal(0, (1 - low) / 3, (2, 2))
        moved = np.concatenate([box[:2] + noise[0] * box[2:], box[2:] * np.exp(noise[1])])
        if low <= boxscore.box_iou([box], [moved], box_format="xywh")[0, 0] <= high:
            return moved


def by_boxscore(planting: Planting) -> list[Suspect]:
    rows = boxscore.evaluate(planting.truth(), planting.detections.records()).label_errors(None)
    return [Suspect(row["object"], row["detection"]) for row in rows]


def by_hotcoco(planting: Planting) -> list[Suspect]:
    import hotcoco

    with contextlib.redirect_stdout(io.StringIO()):
        truth = hotcoco.COCO(planting.truth())
        evaluation = hotcoco.COCOeval(truth, truth.loadRes(planting.detections.records()), "bbox")
        evaluation.evaluate()
    errors = evaluation.image_diagnostics()["label_errors"]
    return [
        Suspect(None if error["gt_id"] is None else error["gt_id"] - 1, error["dt_id"] - 1)
        for error in sorted(errors, key=lambda error: -error["dt_score"])
    ]


def by_cleanlab(planting: Planting) -> list[Suspect]:
    """Rank by cleanlab's scores for single boxes, in which lower is worse and 1 is no issue."""
    from cleanlab.object_detection import rank

    objects, detections = planting.objects, planting.detections
    object_boxes = boxscore.box_convert(objects.box, "xywh", "xyxy")
    scored = np.c_[boxscore.box_convert(detections.box, "xywh", "xyxy"), detections.score]
    object_rows = [np.flatnonzero(objects.image == i) for i in range(planting.images)]
    detection_rows = [
        [
            np.flatnonzero((detections.image == i) & (detections.label == k))
            for k in range(planting.classes)
        ]
        for i in range(planting.images)
    ]
    inputs = {
        "labels": [{"bboxes": object_boxes[r], "labels": objects.label[r]} for r in object_rows],
        "predictions": [[scored[rows] for rows in image] for image in detection_rows],
    }
    overlooked = np.concatenate(rank.compute_overlooked_box_scores(**inputs))
    swapped = np.concatenate(rank.compute_swap_box_scores(**inputs))
    misplaced = np.concatenate(rank.compute_badloc_box_scores(**inputs))

    suspects = [Suspect(None, row) for image in detection_rows for row in np.concatenate(image)]
    suspects += [Suspect(row) for row in np.concatenate(object_rows)]
    quality = np.concatenate([overlooked, np.fmin(swapped, misplaced)])
    return [suspects[i] for i in np.argsort(quality, kind="stable") if quality[i] < 1]


LIBRARIES: dict[str, Callable[[Planting], list[Suspect]]] = {
    "boxscore": by_boxscore,
    "cleanlab": by_cleanlab,
    "hotcoco": by_hotcoco,
}
RIVALS = ("cleanlab", "hotcoco")


def judge(planting: Planting, suspects: Iterable[Suspect]) -> list[bool]:
    """Say for each suspect whether it shows a planted error that no earlier one did."""
    originals, detections = planting.originals, planting.detections
    overlaps = boxscore.box_iou(detections.box, originals.box, box_format="xywh")
    overlaps *= detections.image[:, None] == originals.image
    found, verdicts = {-1}, []
    for suspect in suspects:
        if suspect.object is not None:
            error = planting.error_of_object[suspect.object]
        else:
            with_originals = overlaps[suspect.detection]
            error = with_originals.argmax() if with_originals.max() >= 0.5 else -1
        verdicts.append(error not in found)
        found.add(error)
    return verdicts


def precision(rankings: Sequence[list[bool]], lengths: Sequence[int]) -> float:
    """Return the share of right suspects among the first `lengths` of the rankings."""
    top = [verdict for each, n in zip(rankings, lengths, strict=True) for verdict in each[:n]]
    return float(np.mean(top)) if top else np.nan


def compare_with(rival: str, plantings: Sequence[Planting]) -> list[float]:
    """Return boxscore's and a rival's precision in the top 3, the top 10 and one rank an error.

    Where the rival lists fewer suspects, boxscore's list is cut as short.
    """
    ours, theirs = (
        [judge(planting, LIBRARIES[library](planting)) for planting in plantings]
        for library in ("boxscore", rival)
    )
    figures = []
    for ranks in 3, 10, len(plantings[0].originals.image):
        lengths = [min(ranks, len(ranking)) for ranking in theirs]
        figures += [precision(ours, lengths), precision(theirs, lengths)]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder of the datasets")
    parser.add_argument("--plantings", type=int, default=len(SEEDS), help="for each dataset")
    parser.add_argument("--rivals", nargs="+", choices=RIVALS, default=RIVALS)
    arguments = parser.parse_args()
    seeds = range(SEEDS.start, SEEDS.start + arguments.plantings)
    header = ["dataset", "rival"]
    for ranks in "top 3", "top 10", "top (errors)":
        header += [f"{ranks}: boxscore", "rival"]
    for kinds in KINDS_OF_ALL, KINDS:
        rows = []
        for name in DATASETS:
            dataset = read_dataset(arguments.data, name)
            plantings = [plant_errors(*dataset, kinds, seed) for seed in seeds]
            rows += [[name, each, *compare_with(each, plantings)] for each in arguments.rivals]
        print(
            Table(header, rows, f"Precision on labels that are {', '.join(kinds)}", 2), end="\n\n"
        )


if __name__ == "__main__":
    main()

"""Seeded COCO files that look like real ones.

Classes have a long tail, objects have polygons and sizes like COCO's, and detections cluster around
objects, with better boxes scored higher, above a carpet of low-scoring clutter.
"""

from __future__ import annotations  # numpy.random would add 7 MB to every contender's peak.

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import DATA

HEIGHT, WIDTH = 480, 640
JOINTS = 17


@dataclass(frozen=True)
class Workload:
    images: int = 5000
    classes: int = 80
    objects: float = 7.3
    """In an image, on average."""
    detections: int = 100
    """In each image."""
    iou_type: str = "bbox"
    rounded: bool = False
    """Three decimals, as Ultralytics writes, not the 17 digits of a float32."""
    crowded: bool = False
    """Small objects, equally many in each image."""
    federated: bool = False
    text_ids: bool = False
    indented: bool = False
    """Also with the keys in another order."""
    shuffled: bool = False
    tied: bool = False

    def files(self, seed: int) -> tuple[Path, Path]:
        """The paths of the ground truth and the results, which are written on first use."""
        folder = DATA / f"{self.images}-{zlib.crc32(repr(self).encode()):08x}-{seed}"
        paths = folder / "truth.json", folder / "results.json"
        if not paths[1].exists():
            folder.mkdir(parents=True, exist_ok=True)
            style = {"indent": 4, "sort_keys": True} if self.indented else {}
            for path, content in zip(paths, self.records(seed), strict=True):
                draft = path.with_suffix(".part")
                draft.write_text(json.dumps(content, **style))
                draft.replace(path)
        return paths

    def records(self, seed: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        rng = np.random.default_rng(seed)
        objects = self._objects(rng)
        detected = self._detections(rng, objects)
        numbers = (rng.permutation(self.images * 100)[: self.images] + 1).tolist()
        ids = np.array([f"frame_{n:08d}" for n in numbers] if self.text_ids else numbers, object)
        images = [
            {
                "license": 4,
                "file_name": f"{number:012d}.jpg",
                "coco_url": f"http://images.example.org/val2017/{number:012d}.jpg",
                "height": HEIGHT,
                "width": WIDTH,
                "date_captured": "2013-11-14 17:02:52",
                "id": image_id,
            }
            for number, image_id in zip(numbers, ids, strict=True)
        ]
        categories = [
            {"id": k, "name": f"class {k}", "supercategory": "thing"}
            for k in range(1, self.classes + 1)
        ]
        annotations = self._annotations(rng, objects, ids)
        if self.federated:
            _federate(rng, images, categories, annotations)
        truth = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
        return truth, self._results(rng, detected, ids)

    def columns(self, seed: int) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The objects and the detections, in order of `image`, with their `label` and `box`."""
        rng = np.random.default_rng(seed)
        objects = self._objects(rng)
        return objects, self._detections(rng, objects)

    def _labels(self, rng: np.random.Generator, count: int) -> np.ndarray:
        weights = 1 / np.arange(1, self.classes + 1) ** 1.1
        return rng.choice(self.classes, count, p=weights / weights.sum()) + 1

    def _boxes(self, rng: np.random.Generator, count: int) -> np.ndarray:
        side = rng.lognormal(*((3.4, 0.3) if self.crowded else (3.9, 1.0)), count)
        aspect = rng.lognormal(0, 0.35, count)
        size = np.clip(np.c_[side * aspect, side / aspect], 3, [WIDTH - 2, HEIGHT - 2])
        return np.c_[rng.random((count, 2)) * ([WIDTH, HEIGHT] - size), size]

    def _objects(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        counts = int(self.objects) if self.crowded else rng.geometric(1 / self.objects, self.images)
        image = np.repeat(np.arange(self.images), counts)
        objects = {"image": image, "label": self._labels(rng, len(image))}
        # An image tends to hold several objects of a class.
        first_label = objects["label"][np.searchsorted(image, image)]
        objects["label"] = np.where(rng.random(len(image)) < 0.5, first_label, objects["label"])
        objects["box"] = self._boxes(rng, len(image)).round(2)
        objects["pose"] = rng.random((len(image), JOINTS if self.iou_type == "keypoints" else 0, 2))
        objects["angle"] = rng.uniform(-1.5, 1.5, len(image))
        return objects

    def _detections(
        self, rng: np.random.Generator, objects: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        image = np.repeat(np.arange(self.images), self.detections)
        count = len(image)
        first, end = (np.searchsorted(objects["image"], image, side) for side in ("left", "right"))
        source = rng.integers(first, end)
        is_near = rng.random(count) < np.minimum(0.85, 6 * (end - first) / self.detections)
        error = rng.lognormal(-2.0, 0.8, count)
        box = objects["box"][source]
        box = np.abs(box + rng.normal(size=(count, 4)) * error[:, None] * np.tile(box[:, 2:], 2))
        box[:, 2:] = np.clip(box[:, 2:], 1, [WIDTH, HEIGHT])
        is_right = is_near & (rng.random(count) < 0.75)
        logit = np.where(is_right, -5 - 2.2 * np.log(error), -3.5) + rng.normal(size=count)
        detected = {
            "image": image,
            "label": np.where(is_right, objects["label"][source], self._labels(rng, count)),
            "box": np.where(is_near[:, None], box, self._boxes(rng, count)),
            "score": np.full(count, 0.5) if self.tied else 1 / (1 + np.exp(-logit)),
            "pose": objects["pose"][source],
            "angle": objects["angle"][source] + rng.normal(size=count) * error / 2,
        }
        order = rng.permutation(count) if self.shuffled else np.lexsort((-detected["score"], image))
        return {name: column[order] for name, column in detected.items()}

    def _annotations(
        self, rng: np.random.Generator, objects: dict[str, np.ndarray], ids: np.ndarray
    ) -> list[dict[str, Any]]:
        box, count = objects["box"], len(objects["box"])
        is_crowd = (rng.random(count) < 0.01) & (self.iou_type != "rotated") & (not self.federated)
        vertices = np.clip(np.sqrt(box[:, 2:].sum(axis=1)) * 2.4, 4, 90).astype(int)
        columns: dict[str, Any] = {
            "segmentation": [
                [_outline(rng, *shape).round(2).tolist()]
                for shape in zip(box, vertices, strict=True)
            ],
            "area": box[:, 2] * box[:, 3] * rng.uniform(0.6, 0.75, count),
            "iscrowd": is_crowd.astype(int),
            "image_id": ids[objects["image"]],
            "bbox": box,
            "category_id": objects["label"],
            "id": np.arange(1, count + 1),
        }
        for row in np.flatnonzero(is_crowd):
            columns["segmentation"][row] = _plain_counts(columns["segmentation"][row])
        if self.iou_type == "keypoints":
            flags = rng.choice(3, (count, JOINTS, 1), p=[0.3, 0.1, 0.6]) * (
                rng.random((count, 1, 1)) < 0.7
            )
            points = np.concatenate([_joints(objects) * (flags > 0), flags], axis=2)
            columns["keypoints"] = points.astype(int).reshape(count, -1)
            columns["num_keypoints"] = np.count_nonzero(flags, axis=(1, 2))
        if self.iou_type == "rotated":
            columns["obb"] = _rotated(objects).round(3)
        return _records(columns, rng.permutation(count))

    def _results(
        self, rng: np.random.Generator, detected: dict[str, np.ndarray], ids: np.ndarray
    ) -> list[dict[str, Any]]:
        def written(values: np.ndarray, decimals: int = 3) -> np.ndarray:
            return values.round(decimals) if self.rounded else values.astype(np.float32)

        columns: dict[str, Any] = {
            "image_id": ids[detected["image"]],
            "category_id": detected["label"],
        }
        if self.iou_type in ("bbox", "rotated", "boundary"):
            columns["bbox"] = written(detected["box"])
        if self.iou_type == "rotated":
            columns["obb"] = written(_rotated(detected))
        if self.iou_type in ("segm", "boundary"):
            columns["segmentation"] = _compressed(
                [_outline(rng, box, 24) for box in detected["box"]]
            )
        if self.iou_type == "keypoints":
            points = np.concatenate(
                [_joints(detected), np.ones((len(detected["box"]), JOINTS, 1))], axis=2
            )
            columns["keypoints"] = written(points.reshape(len(points), -1))
        return _records({**columns, "score": written(detected["score"], 5)})


def _records(columns: dict[str, Any], order: np.ndarray | None = None) -> list[dict[str, Any]]:
    lists = [column if isinstance(column, list) else column.tolist() for column in columns.values()]
    records = [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
    return records if order is None else [records[row] for row in order]


def _outline(rng: np.random.Generator, box: np.ndarray, vertices: int) -> np.ndarray:
    """A ragged ellipse in the box, as x, y, x, y, ..."""
    turn = np.exp(2j * np.pi / vertices * np.arange(vertices)) * rng.uniform(0.85, 1, vertices)
    return (box[:2] + (1 + turn.view(float).reshape(-1, 2)) * box[2:] / 2).ravel()


def _joints(shapes: dict[str, np.ndarray]) -> np.ndarray:
    return shapes["box"][:, None, :2] + shapes["pose"] * shapes["box"][:, None, 2:]


def _rotated(shapes: dict[str, np.ndarray]) -> np.ndarray:
    box = shapes["box"]
    return np.c_[box[:, :2] + box[:, 2:] / 2, box[:, 2:], shapes["angle"]]


def _compressed(outlines: list[Any]) -> list[dict[str, Any]]:
    from pycocotools import mask

    rles = mask.frPyObjects(outlines, HEIGHT, WIDTH)
    return [{"size": rle["size"], "counts": rle["counts"].decode()} for rle in rles]


def _plain_counts(polygons: list[Any]) -> dict[str, Any]:
    from pycocotools import mask

    pixels = mask.decode(_compressed(polygons)).ravel(order="F")
    edges = np.flatnonzero(np.diff(pixels, prepend=0))
    return {"counts": np.diff([0, *edges, pixels.size]).tolist(), "size": [HEIGHT, WIDTH]}


def _federate(
    rng: np.random.Generator, images: list[Any], categories: list[Any], annotations: list[Any]
) -> None:
    """Add what LVIS has: the classes checked for in each image, and how common each class is."""
    present: dict[Any, set[int]] = {image["id"]: set() for image in images}
    for record in annotations:
        present[record["image_id"]].add(record["category_id"])
        del record["iscrowd"]
    for image in images:
        here = present[image["id"]]
        image["neg_category_ids"] = sorted(
            {*rng.integers(1, len(categories) + 1, 8).tolist()} - here
        )
        image["not_exhaustive_category_ids"] = [k for k in sorted(here) if rng.random() < 0.08]
    for number, category in enumerate(categories):
        category["frequency"] = "fcr"[3 * number // len(categories)]

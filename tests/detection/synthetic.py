"""Seeded COCO data, rich in what tells evaluators apart.

Boxes lie on a coarse grid and scores have few values, so ties in overlap and score, overlaps
exactly on a threshold and areas exactly on the end of a range are all common.
"""

import numpy as np
from pycocotools import mask as reference_mask

HEIGHT, WIDTH = 176, 208


def make_coco(seed, kind="bbox", *, images=12, categories=4, objects=8, clutter=6, joints=17):
    """Return ground truth and results. `kind` is "bbox", "segm" or "keypoints"."""
    rng = np.random.default_rng(seed)
    image_ids = rng.choice(5000, images, replace=False).tolist()
    category_ids = rng.choice(max(90, categories), categories, replace=False).tolist()
    annotations, results = [], []

    def detect(image, category, box, points):
        score = rng.integers(0, 12) / 11 if rng.random() < 0.7 else rng.random()
        detection = {"image_id": image, "category_id": category, "score": float(score)}
        if kind == "bbox":
            detection["bbox"] = box
        elif kind == "segm":
            detection["segmentation"] = compressed(outline(rng, box))
        else:
            detection["keypoints"] = _flat(points, np.ones(joints, int))
        results.append(detection)

    for image in image_ids:
        for _ in range(rng.integers(0, objects + 1) * (rng.random() < 0.85)):
            box, category = _box(rng), int(rng.choice(category_ids[: max(1, categories - 1)]))
            if annotations and rng.random() < 0.25:
                box, category = _near(rng, annotations[-1]["bbox"]), annotations[-1]["category_id"]
            points = _points(rng, box, joints)
            annotations.append(_annotation(rng, kind, box, points))
            annotations[-1].update(id=len(annotations), image_id=image, category_id=category)
            for _ in range(rng.integers(0, 4)):
                moved = points + rng.normal(0, rng.choice([0.01, 0.04]) * box[2], points.shape)
                label = category if rng.random() < 0.9 else int(rng.choice(category_ids))
                detect(image, label, _near(rng, box), moved)
        for _ in range(rng.integers(0, clutter + 1)):
            box = _box(rng)
            detect(image, int(rng.choice(category_ids)), box, _points(rng, box, joints))

    truth = {
        "images": [
            {"id": i, "height": HEIGHT, "width": WIDTH, "file_name": f"{i}.jpg"} for i in image_ids
        ],
        "annotations": [annotations[i] for i in rng.permutation(len(annotations))],
        "categories": [{"id": i, "name": f"class {i}"} for i in category_ids],
    }
    return truth, [results[i] for i in rng.permutation(len(results))]


def outline(rng, box):
    """One polygon, or two: the box itself, or a shape with its corners cut."""
    x, y, w, h = box
    cut = rng.choice([0, 0.13])
    corners = [(cut, 0), (1, 0), (1, 1 - cut), (1 - cut, 1), (0, 1), (0, cut)]
    parts = [[round(float(v), 2) for u, t in corners for v in (x + u * w, y + t * h)]]
    return parts if rng.random() < 0.8 else [*parts, [x - 5, y, x + 3, y - 4, x + 2, y + 6]]


def compressed(polygons):
    rle = reference_mask.merge(reference_mask.frPyObjects(polygons, HEIGHT, WIDTH))
    return {"size": [HEIGHT, WIDTH], "counts": rle["counts"].decode()}


def uncompressed(rle):
    pixels = reference_mask.decode(rle).ravel(order="F")
    edges = np.flatnonzero(np.diff(pixels, prepend=0))
    return {"size": rle["size"], "counts": np.diff([0, *edges, pixels.size]).tolist()}


def _box(rng):
    width, height = rng.choice([8, 16, 32, 40, 80, 96, 120], 2).tolist()
    height = width if rng.random() < 0.5 else height
    box = [*(8 * rng.integers(0, 12, 2)).tolist(), width, height]
    return box if rng.random() < 0.7 else (box + rng.random(4)).tolist()


def _near(rng, box):
    x, y, w, h = box
    if rng.random() < 0.6:
        return [x + int(rng.choice([0, 0, 4, -4])), y, w, h * int(rng.integers(10, 21)) / 20]
    return np.abs(box + rng.normal(0, 0.07, 4) * [w, h, w, h]).tolist()


def _points(rng, box, joints):
    return box[:2] + rng.random((joints, 2)) * box[2:]


def _flat(points, flags):
    return [v for (x, y), f in zip(points.tolist(), flags.tolist(), strict=True) for v in (x, y, f)]


def _annotation(rng, kind, box, points):
    is_crowd = int(rng.random() < 0.12)
    area = box[2] * box[3] * float(rng.choice([1, 1, 0.7]))
    polygons = outline(rng, box)
    record = {"bbox": box, "area": area, "iscrowd": is_crowd, "segmentation": polygons}
    if kind == "segm" and (is_crowd or rng.random() < 0.2):
        rle = compressed(polygons)
        record["segmentation"] = uncompressed(rle) if is_crowd else rle
    if kind == "keypoints":
        flags = rng.integers(0, 3, len(points)) * (rng.random() < 0.8)
        record["keypoints"] = _flat(points * (flags > 0)[:, None], flags)
        record["num_keypoints"] = int(np.count_nonzero(flags))
    return record

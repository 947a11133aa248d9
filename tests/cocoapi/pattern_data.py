"""The seeded dataset on which test_patterns.py runs."""

import numpy as np
from pycocotools import mask as reference_mask

HEIGHT, WIDTH = 160, 200
IMAGE_IDS = [42, 7, 139, 1000, 23, 8, 285, 64, 512, 3, 77, 91]  # unsorted on purpose
EMPTY_IMAGE, UNDETECTED_IMAGE = 64, 77
CATEGORIES = [
    (3, "car", "vehicle"),
    (1, "person", "human"),
    (8, "truck", "vehicle"),
    (18, "dog", "animal"),
]


def random_box(rng):
    w, h = rng.choice([18.0, 55.0, 115.0]) * rng.uniform(0.8, 1.2, 2)
    return np.round([rng.uniform(0, WIDTH - w), rng.uniform(0, HEIGHT - h), w, h], 2).tolist()


def outline(box):
    """A hexagon inside the box, as a flat polygon."""
    x, y, w, h = box
    corners = [(0.2, 0), (0.8, 0), (1, 0.5), (0.8, 1), (0.2, 1), (0, 0.5)]
    return [round(v, 2) for u, t in corners for v in (x + u * w, y + t * h)]


def compressed(box):
    rle = reference_mask.frPyObjects([outline(box)], HEIGHT, WIDTH)[0]
    return {"size": [HEIGHT, WIDTH], "counts": rle["counts"].decode()}


def uncompressed(box):
    pixels = reference_mask.decode(compressed(box)).ravel(order="F")
    edges = np.flatnonzero(np.diff(pixels, prepend=0))
    return {"size": [HEIGHT, WIDTH], "counts": np.diff([0, *edges, pixels.size]).tolist()}


def make_data(kind="bbox", joints=17, clutter=6):
    """Return ground truth and results, with crowds, tied scores and a class without objects."""
    rng = np.random.default_rng(2024)
    truths, detections = [], []

    def points(box):
        return np.array(box[:2]) + rng.random((joints, 2)) * box[2:]

    def flat(xy, flags):
        return [
            v
            for (x, y), f in zip(np.round(xy, 1).tolist(), flags, strict=True)
            for v in (x, y, int(f))
        ]

    def detect(image, category, box, xy, low, high):
        detection = {
            "image_id": image,
            "category_id": category,
            "score": round(float(rng.uniform(low, high)), 2),
        }
        if kind in ("bbox", "both"):
            detection["bbox"] = box
        if kind in ("segm", "both"):
            detection["segmentation"] = compressed(box)
        if kind == "keypoints":
            detection["keypoints"] = flat(xy, [1] * joints)
        if image != UNDETECTED_IMAGE:
            detections.append(detection)

    for image in IMAGE_IDS:
        for _ in range(0 if image == EMPTY_IMAGE else 6):
            number = len(truths) + 1
            box, category, crowd = (
                random_box(rng),
                int(rng.choice([1, 3, 8])),
                int(number % 11 == 0),
            )
            xy = points(box)
            truth = {
                "id": 5 * number,
                "image_id": image,
                "category_id": category,
                "bbox": box,
                "area": round(0.8 * box[2] * box[3], 2),
                "iscrowd": crowd,
                "segmentation": uncompressed(box) if crowd else [outline(box)],
            }
            if kind == "keypoints":
                flags = rng.integers(0, 3, joints) * (number % 7 != 0)
                truth["keypoints"] = flat(xy * (flags > 0)[:, None], flags)
                truth["num_keypoints"] = int(np.count_nonzero(flags))
            truths.append(truth)
            for _ in range(rng.integers(0, 3)):
                near = np.round(np.abs(box + rng.normal(0, 0.06, 4) * (box[2:] * 2)), 2).tolist()
                detect(image, category, near, xy + rng.normal(0, 0.04 * box[2], xy.shape), 0.3, 1.0)
        for _ in range(clutter):
            box = random_box(rng)
            detect(image, int(rng.choice([1, 1, 1, 3, 8, 18])), box, points(box), 0.0, 0.6)

    dataset = {
        "info": {"description": "synthetic"},
        "licenses": [],
        "images": [
            {"id": i, "height": HEIGHT, "width": WIDTH, "file_name": f"{i}.jpg"} for i in IMAGE_IDS
        ],
        "categories": [{"id": i, "name": n, "supercategory": s} for i, n, s in CATEGORIES],
        "annotations": truths,
    }
    return dataset, detections

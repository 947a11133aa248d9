"""One seeded dataset, written in each format.

Sizes are powers of two and boxes are whole pixels, so normalized coordinates are exact and every
format must give the very numbers that pycocotools gives for the dataset as COCO records.
"""

import json

import numpy as np
from PIL import Image

NAMES = ["cat", "traffic light", "猫", "no"]
STEMS = ["000139", "a b", "frame.rf.7", "z", "über"]
"""Sorted, as COCO's ids are, since the order of images settles ties. `z` has no objects."""
SIZES = dict(zip(STEMS, [(256, 128), (128, 256), (512, 256), (256, 256), (128, 128)], strict=True))


def _draw_boxes():
    rng = np.random.default_rng(0)
    objects, detections = [], []
    for stem, size in SIZES.items():
        for label in [0, 1, 2, 3, 0, 1, 2]:
            extent = rng.integers(12, np.array(size) // 2)
            box = np.r_[rng.integers(4, size - extent - 8), extent]
            objects += [(stem, label, box.tolist())] * (stem != "z")
            for _ in range(2):
                detected = (box + rng.integers(-3, 4, 4)).tolist()
                detections.append((stem, label, detected, round(rng.random(), 2)))
    return objects, detections


OBJECTS, DETECTIONS = _draw_boxes()
"""(stem, class, [x, y, width, height]), and for detections a score."""


def coco_truth(first_class=1):
    return {
        "images": [
            {"id": 10 + number, "file_name": f"{stem}.jpg", "width": width, "height": height}
            for number, (stem, (width, height)) in enumerate(SIZES.items())
        ],
        "categories": [{"id": k, "name": name} for k, name in enumerate(NAMES, first_class)],
        "annotations": [
            {**_record(*each, first=first_class), "id": k, "iscrowd": 0, "area": _area(each[2])}
            for k, each in enumerate(OBJECTS, 1)
        ],
    }


def _area(box):
    return box[2] * box[3]


def coco_results(first_class=1):
    return [{**_record(*each[:3], first=first_class), "score": each[3]} for each in DETECTIONS]


def _record(stem, label, box, first):
    return {"image_id": 10 + STEMS.index(stem), "category_id": label + first, "bbox": box}


def ultralytics_results(first_class=0, *, with_file_names=False):
    return [
        {
            "image_id": int(stem) if stem.isdecimal() else stem,
            **({"file_name": f"{stem}.jpg"} if with_file_names else {}),
            "category_id": label + first_class,
            "bbox": box,
            "score": score,
        }
        for stem, label, box, score in DETECTIONS
    ]


def write(folder, files):
    """Write text, bytes, lines of words, images given by their size, or JSON. Returns `folder`."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, tuple):
            Image.new("L", content).save(path)
            continue
        if name.endswith(".json"):
            content = json.dumps(content)
        elif isinstance(content, list):
            content = "".join(" ".join(map(str, words)) + "\n" for words in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def corners(box):
    x, y, width, height = box
    return [x, y, x + width, y + height]


def quadrilateral(box):
    x1, y1, x2, y2 = corners(box)
    return [x1, y1, x2, y1, x2, y2, x1, y2]


def centered(box):
    x, y, width, height = box
    return [x + width / 2, y + height / 2, width, height]


def fractions(stem, numbers):
    return [number / SIZES[stem][axis % 2] for axis, number in enumerate(numbers)]


def per_image(records, line, *, with_empty=True):
    files = {f"{stem}.txt": [line(*each) for each in records if each[0] == stem] for stem in STEMS}
    return {name: lines for name, lines in files.items() if lines or with_empty}


def per_class(prefix, shape):
    return {
        f"{prefix}{name.replace(' ', '-')}.txt": [
            [stem, score, *shape(box)] for stem, label, box, score in DETECTIONS if label == k
        ]
        for k, name in enumerate(NAMES)
    }


def voc_object(name, box, extra=""):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), corners(box), strict=True)
    coordinates = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
    return f"<object><name>{name}</name>{extra}<bndbox>{coordinates}</bndbox></object>\n"


def voc_files(records=OBJECTS):
    def document(stem, width, height):
        objects = "".join(
            voc_object(NAMES[label], box, "".join(f"<score>{value}</score>" for value in score))
            for own, label, box, *score in records
            if own == stem
        )
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        return f"<annotation>\n<filename>old.png</filename>{size}\n{objects}</annotation>\n"

    return {f"{stem}.xml": document(stem, *size) for stem, size in SIZES.items()}


def yolo_files(records=OBJECTS, shape=centered):
    return per_image(
        records,
        lambda stem, label, box, *score: [label, *fractions(stem, shape(box)), *score],
        with_empty=False,
    )


def text_files(records=OBJECTS, shape=corners):
    return per_image(records, lambda _, label, box, *score: [NAMES[label], *score, *shape(box)])


def dota_files():
    files = per_image(OBJECTS, lambda _, label, box: [*quadrilateral(box), NAMES[label], 0])
    header = [["imagesource:GoogleEarth"], ["gsd:0.146"]]
    return {name: header + lines for name, lines in files.items()}


def image_files():
    return {f"{stem}.jpg": size for stem, size in SIZES.items()}


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def yolo_dataset(labels=None):
    return {
        "data.yaml": f"val: images/val\nnames: [{', '.join(NAMES)}]\n",
        **inside("images/val", image_files()),
        **inside("labels/val", labels or yolo_files()),
    }

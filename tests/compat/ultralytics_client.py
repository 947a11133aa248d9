"""Validate an untrained YOLO model with `save_json`, and print its figures as JSON.

    python ultralytics_client.py FOLDER

The first run writes the model and two datasets into FOLDER. The objects are some of the model's
own detections, moved a little, so that AP lies well between 0 and 1.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from ultralytics import YOLO, settings
from ultralytics.data.converter import coco80_to_coco91_class

SIZE = 160
CATEGORY_IDS = coco80_to_coco91_class()


def write_model(path):
    torch.manual_seed(0)
    model = YOLO("yolo11n.yaml")
    # Without statistics for its batch normalization, it would give all images the same scores.
    for module in model.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    with torch.no_grad():
        model.model.train()(torch.rand(4, 3, SIZE, SIZE))
    model.save(path)


def write_dataset(root, model):
    """Ultralytics takes a dataset for COCO if its folder has that name."""
    for folder in "images/val2017", "labels/val2017", "annotations":
        (root / folder).mkdir(parents=True)
    rng = np.random.default_rng(0)
    images, annotations = [], []
    for image_id in range(1, 5):
        path = root / f"images/val2017/{image_id}.png"
        Image.fromarray(rng.integers(256, size=(SIZE, SIZE, 3), dtype=np.uint8)).save(path)
        images.append({"id": image_id, "file_name": str(path), "width": SIZE, "height": SIZE})
        boxes = model.predict(path, conf=0.01, imgsz=SIZE, max_det=20)[0].boxes[::2]
        lines = []
        for box, label in zip(boxes.xywh.numpy(), boxes.cls.int().tolist(), strict=True):
            x, y, width, height = (box * [1, 1, *rng.uniform(0.7, 1, 2)]).tolist()
            lines.append(f"{label} {x / SIZE} {y / SIZE} {width / SIZE} {height / SIZE}")
            annotation = {
                "id": len(annotations) + 1,
                "image_id": image_id,
                "category_id": CATEGORY_IDS[label],
                "bbox": [x - width / 2, y - height / 2, width, height],
                "area": width * height,
                "iscrowd": 0,
            }
            annotations.append(annotation)
        (root / f"labels/val2017/{image_id}.txt").write_text("\n".join(lines))

    categories = [{"id": each, "name": str(each)} for each in CATEGORY_IDS]
    truth = {"images": images, "annotations": annotations, "categories": categories}
    (root / "annotations/instances_val2017.json").write_text(json.dumps(truth))
    (root / "val2017.txt").write_text("\n".join(image["file_name"] for image in images))
    description = {"path": str(root), "train": "val2017.txt", "val": "val2017.txt", "nc": 80}
    (root / "data.yaml").write_text(json.dumps(description))


def validate(folder, name):
    model, figures = YOLO(folder / "model.pt"), {}

    def keep_figures(validator):
        evaluate = validator.eval_json
        validator.eval_json = lambda stats: figures.update(evaluate(stats)) or figures

    model.add_callback("on_val_start", keep_figures)
    options = {"imgsz": SIZE, "conf": 0.01, "max_det": 30, "plots": False, "project": folder}
    # On a busy machine, the time limit of its NMS would drop the later images of a larger batch.
    model.val(data=folder / name / "data.yaml", save_json=True, rect=False, batch=1, **options)
    return {key: float(value) for key, value in figures.items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    settings.update(sync=False)
    if not (folder / "model.pt").exists():
        write_model(folder / "model.pt")
        for name in "coco", "custom":
            write_dataset(folder / name, YOLO(folder / "model.pt"))
    figures = {name: validate(folder, name) for name in ("coco", "custom")}
    print(json.dumps([sys.modules["faster_coco_eval"].__name__, figures]))

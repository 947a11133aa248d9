"""Print results that pass through every kernel, with numpy alone, to compare between platforms.

Inputs come from integer draws and basic arithmetic, so they are the same bits everywhere. Results
that go through the C library's exp, log or cos are rounded; all others must agree in every bit.
"""

import hashlib
import json
import sys

import numpy as np

import boxscore
from boxscore import masks

rng = np.random.default_rng(0)


def draw(*shape, scale=1):
    return rng.integers(1, 2**50, shape) / 2**50 * scale


def show(name, *values):
    digest = hashlib.sha256(b"".join(np.asarray(value).tobytes() for value in values))
    print(name, digest.hexdigest()[:16])


def metric_values(result, decimals=None):
    values = np.nan_to_num([*result.metrics.values()], nan=-1)
    return values if decimals is None else values.round(decimals)


print(boxscore.build_info(), file=sys.stderr)
xywh, scores = draw(3001, 4, scale=[200, 200, 60, 60]), draw(3001)
for dtype in np.float32, np.float64:
    boxes = boxscore.box_convert(xywh.astype(dtype), "xywh", "xyxy")
    show("box_iou", *(boxscore.box_iou(boxes[:67], boxes, kind=k) for k in ("iou", "giou", "ioa")))
    show("nms", *(boxscore.nms(boxes[:n], scores[:n].astype(dtype), 0.3) for n in (33, 3001)))
rotated = np.c_[xywh, draw(3001, scale=3)][:200]
show("rotated", boxscore.rotated_iou(rotated, rotated).round(6))

polygons = [[outline] for outline in draw(90, 10, scale=100).round(2).tolist()]
rles = masks.from_polygons(polygons, 97, 101)
dense = masks.decode(rles)
show("masks", dense, boxscore.mask_iou(rles, rles), [rle["counts"] for rle in masks.encode(dense)])

records = [
    {
        "image_id": n % 5,
        "category_id": n % 2,
        "bbox": xywh[n % 40].tolist(),
        "segmentation": polygons[n] if n < 40 else rles[n],
        "score": float(scores[n]),
    }
    for n in range(90)
]
truth = {
    "images": [{"id": i, "height": 97, "width": 101} for i in range(5)],
    "annotations": records[:40],
}
files = json.dumps(truth).encode(), json.dumps(records[40:], indent=1).encode()
for iou_type in "bbox", "segm", "boundary":
    show(
        iou_type,
        metric_values(boxscore.evaluate(*files, iou_type=iou_type, iou_thresholds=[0.05, 0.5])),
    )
text = json.dumps(
    [{"bbox": box} for box in (xywh / 1000 ** rng.integers(0, 3, (3001, 1))).tolist()]
)
show("numbers", boxscore.read_coco(text.encode()).annotations.columns["bbox"].values)

labels = np.repeat(rng.integers(0, 9, (2, 3, 50, 23)), 7, axis=3)
for dtype in np.uint8, np.uint16, np.int32, np.int64:
    show("miou", metric_values(boxscore.mean_iou(*labels.astype(dtype), num_classes=9), 12))
show("ece", metric_values(boxscore.ece(scores, draw(3001) < scores), 9))
show(
    "logits",
    metric_values(boxscore.ece(draw(500, 37, scale=9), rng.integers(0, 37, 500), logits=True), 9),
)

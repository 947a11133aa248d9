"""Overlap matrices and suppression of upright boxes."""

from collections.abc import Iterator
from functools import cache, partial
from importlib import import_module

import numpy as np

import boxscore
from bench.harness import OURS, Case

TITLE = "Box IoU and NMS"
THRESHOLD = 0.5


@cache
def make_boxes(shape: str, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return xyxy boxes and distinct scores, as float64 values that float32 holds exactly."""
    rng = np.random.default_rng(seed)
    objects = 1 if shape == "all overlap" else max(2, count // 20)
    canvas = 640 if shape == "clustered" else 100 * objects**0.5
    owner = rng.integers(objects, size=count)
    centers = rng.uniform(100, 100 + canvas, (objects, 2))[owner]
    halves = rng.uniform(10, 60, (objects, 2))[owner]
    centers += halves * rng.normal(0, 0.03 if objects == 1 else 0.12, (count, 2))
    if shape in ("none overlap", "one huge"):
        centers = 10.0 + 10 * np.stack(np.divmod(rng.permutation(count), int(count**0.5)), axis=1)
        halves = rng.uniform(2, 4, (count, 2))
    boxes = np.hstack([centers - halves, centers + halves])
    if shape == "one huge":
        boxes[0] = 0, 0, boxes.max(), boxes.max()
    scores = (rng.permutation(count) + 1) / (count + 1)
    return boxes.astype(np.float32).astype(float), scores.astype(np.float32).astype(float)


def xywh(boxes: np.ndarray) -> np.ndarray:
    return boxscore.box_convert(boxes, "xyxy", "xywh")


def same_overlaps(ours: np.ndarray, rival: np.ndarray) -> bool:
    """Compare overlaps, allowing for powerboxes, which returns one minus the overlap."""
    return any(np.allclose(x, np.asarray(rival), rtol=0, atol=1e-4) for x in (ours, 1 - ours))


def same_indices(ours: np.ndarray, rival: np.ndarray) -> bool:
    return np.array_equal(np.sort(ours), np.sort(np.asarray(rival)))


def iou_case(rows: int, columns: int, dtype: str, seed: int, kind: str = "iou") -> Case:
    def data():
        return np.split(make_boxes("clustered", rows + columns, seed)[0].astype(dtype), [rows])

    def ours():
        a, b = data()
        return lambda: boxscore.box_iou(a, b, kind=kind)

    def powerboxes(prefix):
        import powerboxes

        return partial(getattr(powerboxes, f"{prefix}{kind}_distance"), *data())

    def torchvision():
        import torch
        from torchvision import ops

        function = ops.box_iou if kind == "iou" else ops.generalized_box_iou
        return partial(function, *map(torch.from_numpy, data()))

    def cython_bbox():
        from cython_bbox import bbox_overlaps

        # It counts pixels inclusively.
        return partial(bbox_overlaps, *(x - np.array([0.0, 0, 1, 1]) for x in data()))

    def coco_style(module):
        iou = __import__(module, fromlist=["mask"]).mask.iou
        return partial(iou, *(xywh(x.astype(float)) for x in data()), np.zeros(columns, np.uint8))

    contenders = {
        OURS: ours,
        "powerboxes": partial(powerboxes, ""),
        "powerboxes parallel": partial(powerboxes, "parallel_"),
        "torchvision": torchvision,
    }
    if kind == "iou":
        contenders["cython_bbox"] = cython_bbox
        for module in ("pycocotools", "hotcoco", "ultrafast_pycocotools"):
            contenders[module.replace("_", "-")] = partial(coco_style, module)
    return Case(
        f"box_iou {rows:,} x {columns:,}, {dtype}" + ("" if kind == "iou" else f", {kind}"),
        contenders,
        agree=same_overlaps,
        slow=["torchvision", "pycocotools"] if rows * columns > 10**6 else [],
    )


def convert_case(count: int, seed: int) -> Case:
    def converting(module, wrap=np.asarray):
        boxes = wrap(make_boxes("clustered", count, seed)[0])
        return partial(import_module(module).box_convert, boxes, "xyxy", "cxcywh")

    def torchvision():
        import torch

        return converting("torchvision.ops", torch.from_numpy)

    return Case(
        f"box_convert {count:,}",
        {
            OURS: partial(converting, "boxscore"),
            "powerboxes": partial(converting, "powerboxes"),
            "torchvision": torchvision,
        },
        floor=1,
        agree=np.allclose,
    )


def nms_case(shape: str, count: int, seed: int, classes: int = 0) -> Case:
    data = partial(make_boxes, shape, count, seed)

    def labels():
        return np.random.default_rng(seed).integers(classes, size=count) if classes else None

    def ours():
        boxes, scores = (x.astype(np.float32) for x in data())
        if classes:
            return partial(boxscore.batched_nms, boxes, scores, labels(), THRESHOLD)
        return partial(boxscore.nms, boxes, scores, THRESHOLD)

    def powerboxes(name):
        import powerboxes

        boxes, scores = data()
        return partial(getattr(powerboxes, name), boxes.astype(np.float32), scores, THRESHOLD, 0.0)

    def lsnms():
        import lsnms

        return partial(lsnms.nms, *data(), THRESHOLD, 0.0, labels())

    def torchvision():
        import torch
        from torchvision import ops

        boxes, scores = (torch.from_numpy(x).float() for x in data())
        if classes:
            return partial(ops.batched_nms, boxes, scores, torch.from_numpy(labels()), THRESHOLD)
        return partial(ops.nms, boxes, scores, THRESHOLD)

    def opencv():
        from cv2 import dnn

        boxes, scores = xywh(data()[0]), data()[1].astype(np.float32)
        if classes:
            return partial(dnn.NMSBoxesBatched, boxes, scores, labels().astype("i4"), 0, THRESHOLD)
        return partial(dnn.NMSBoxes, boxes, scores, 0, THRESHOLD)

    contenders = {OURS: ours, "lsnms": lsnms}
    if count <= 50_000:  # the others take quadratic time
        contenders |= {"torchvision": torchvision, "OpenCV": opencv}
    if not classes:
        contenders["powerboxes R-tree"] = partial(powerboxes, "rtree_nms")
    if not classes and count <= 50_000:
        contenders["powerboxes"] = partial(powerboxes, "nms")
    is_quadratic = count > 10_000 and shape != "all overlap"
    is_awkward = shape not in ("clustered", "large canvas") or count > 50_000
    return Case(
        f"batched_nms {count:,} in {classes} classes" if classes else f"nms {count:,}, {shape}",
        contenders,
        floor=1 if is_awkward else 2,
        agree=same_indices,
        slow=["torchvision", "OpenCV", "powerboxes"] if is_quadratic else [],
    )


def soft_nms_case(count: int, seed: int) -> Case:
    def data():  # OpenCV takes whole coordinates only
        boxes, scores = make_boxes("clustered", count, seed)
        return boxes.round(), scores.astype(np.float32)

    def opencv():
        from cv2 import dnn

        boxes, scores = xywh(data()[0]).astype(np.int32), data()[1]
        return lambda: dnn.softNMSBoxes(boxes, scores, 0.001, 0.3)[::-1]

    return Case(
        f"soft_nms {count:,}, Gaussian",
        {OURS: lambda: partial(boxscore.soft_nms, *data()), "OpenCV": opencv},
        agree=lambda ours, rival: same_indices(ours[0], rival[0]),
    )


def cases(seed: int) -> Iterator[Case]:
    for rows, columns in [(1000, 1000), (20_000, 200)]:
        for dtype in ("float32", "float64"):
            yield iou_case(rows, columns, dtype, seed)
    yield iou_case(100_000, 1, "float64", seed)
    yield iou_case(1000, 1000, "float32", seed, "giou")
    yield convert_case(100_000, seed)
    for count in (1000, 8400):
        yield nms_case("clustered", count, seed)
    yield nms_case("large canvas", 50_000, seed)
    yield nms_case("clustered", 8400, seed, classes=80)
    for shape in ("none overlap", "all overlap", "one huge"):
        yield nms_case(shape, 50_000, seed)
    yield nms_case("large canvas", 1_000_000, seed)
    yield soft_nms_case(2000, seed)

"""Mean IoU, from arrays and from folders of PNG files."""

from functools import cache, partial

import numpy as np

import boxscore
from bench.harness import DATA, OURS, Case
from bench.label_maps import semantic_maps

TITLE = "Semantic segmentation"

ARRAYS = (
    ((1, 512, 512), 21, "uint8"),
    ((4, 1024, 2048), 19, "uint8"),
    ((16, 512, 512), 150, "int64"),
)
NOISE = {"smooth": 0.0, "10% noise": 0.1, "pure noise": 1.0}
FOLDERS = (((200, 512, 683), 150), ((24, 1024, 2048), 19))


def cases(seed):
    for shape, classes, dtype in ARRAYS:
        for kind, noise in NOISE.items():
            maps = cache(partial(semantic_maps, seed, shape, classes, dtype, noise))
            contenders = {
                OURS: ours,
                "hotcoco": hotcoco,
                "vernier": vernier,
                "torchmetrics": torchmetrics,
                "bare read": bare_read,
            }
            yield Case(
                f"mIoU, {_size(shape)} {dtype}, {classes} classes, {kind}",
                {name: partial(run, maps, classes) for name, run in contenders.items()},
                slow=["torchmetrics"],
                context=["bare read"],
            )
    maps = cache(partial(semantic_maps, seed, (200, 256, 256), 21, "uint8", 0))
    yield Case(
        "MeanIoU, 200 updates of 256 x 256 uint8, 21 classes, smooth",
        {OURS: partial(ours_streamed, maps, 21), "hotcoco": partial(hotcoco_streamed, maps, 21)},
    )
    for shape, classes, dtype in ARRAYS:
        maps = cache(partial(semantic_maps, seed, shape, classes, dtype, 0))
        yield Case(
            f"Boundary mIoU, {_size(shape)} {dtype}, {classes} classes, smooth",
            {OURS: partial(ours_boundary, maps, classes), "OpenCV": partial(eroded, maps, classes)},
            slow=["OpenCV"],
        )
    for shape, classes in FOLDERS:
        folders = partial(_folders, seed, shape, classes)
        contenders = {OURS: ours_png, "hotcoco": hotcoco_png, "vernier": vernier_png}
        yield Case(
            f"mIoU from PNG folders, {_size(shape)}, {classes} classes",
            {name: partial(run, folders, classes) for name, run in contenders.items()},
        )


def ours(maps, classes):
    truth, pred = maps()
    return lambda: float(boxscore.mean_iou(pred, truth, num_classes=classes))


def hotcoco(maps, classes):
    from hotcoco.semantic import SemanticEval

    truth, pred = maps()

    def call():
        evaluation = SemanticEval(classes)
        evaluation.update(truth, pred)
        return evaluation.stats[0]

    return call


def vernier(maps, classes):
    from vernier.semantic import Dataset, Evaluator, Predictions

    # It takes no signed labels; the conversion is not timed.
    truth, pred = (
        dict(enumerate(labels.astype(f"u{min(4, labels.itemsize)}"))) for labels in maps()
    )
    threads = boxscore.build_info()["threads"] if len(truth) > 1 else None

    def call():
        inputs = Dataset.from_arrays(truth, classes, 255), Predictions.from_arrays(pred)
        return Evaluator().evaluate(*inputs, num_threads=threads).miou

    return call


def torchmetrics(maps, classes):
    import torch
    from torchmetrics.functional.classification import multiclass_jaccard_index

    truth, pred = map(torch.from_numpy, maps())
    options = {"ignore_index": 255, "validate_args": False}
    return lambda: float(multiclass_jaccard_index(pred, truth, classes, **options))


def bare_read(maps, _classes):
    truth, pred = maps()
    return lambda: (truth.max(), pred.max())


def ours_boundary(maps, classes):
    truth, pred = maps()
    options = {"num_classes": classes, "boundary": True}
    return lambda: boxscore.mean_iou(pred, truth, **options).metrics["boundary_mIoU"]


def eroded(maps, classes):
    """No rival has boundary IoU for label maps. This erodes the mask of each class in one step."""
    import cv2

    truths, preds = maps()
    side = 2 * round(0.02 * np.hypot(*truths.shape[1:])) + 1
    square = np.ones((side, side), np.uint8)

    def band(mask):
        inner = cv2.erode(
            mask.view(np.uint8), square, borderType=cv2.BORDER_CONSTANT, borderValue=0
        )
        return mask & ~inner.view(bool)

    def call():
        intersection, union = np.zeros((2, classes))
        for truth, pred in zip(truths, preds, strict=True):
            counted = np.where(truth == 255, truth, pred)
            present = np.bincount(np.append(truth, counted), minlength=classes)[:classes]
            for class_id in np.flatnonzero(present).tolist():
                a, b = band(truth == class_id), band(counted == class_id)
                intersection[class_id] += np.count_nonzero(a & b)
                union[class_id] += np.count_nonzero(a | b)
        return np.mean(intersection[union > 0] / union[union > 0])

    return call


def ours_streamed(maps, classes):
    images = list(zip(*maps(), strict=True))

    def call():
        metric = boxscore.MeanIoU(classes)
        for truth, pred in images:
            metric.update(pred, truth)
        return float(metric.compute())

    return call


def hotcoco_streamed(maps, classes):
    from hotcoco.semantic import SemanticEval

    images = list(zip(*maps(), strict=True))

    def call():
        evaluation = SemanticEval(classes)
        for truth, pred in images:
            evaluation.update(truth, pred)
        return evaluation.stats[0]

    return call


def ours_png(folders, classes):
    truth, pred = folders()
    return lambda: float(boxscore.mean_iou_from_folders(truth, pred, num_classes=classes))


def hotcoco_png(folders, classes):
    from hotcoco.semantic import SemanticEval

    truth, pred = folders()

    def call():
        evaluation = SemanticEval(classes)
        evaluation.update_folders(truth, pred)
        return evaluation.stats[0]

    return call


def vernier_png(folders, classes):
    from vernier.semantic import Evaluator

    paths = [dict(enumerate(sorted(folder.iterdir()))) for folder in folders()]
    options = {"ignore_label": 255, "num_threads": boxscore.build_info()["threads"]}
    return lambda: Evaluator().evaluate_from_pngs(*paths, n_classes=classes, **options).miou


def _folders(seed, shape, classes):
    from PIL import Image

    root = DATA / f"semantic-{seed}-{classes}-{np.prod(shape)}"
    folders = root / "truth", root / "pred"
    if not (root / "complete").exists():
        stacks = semantic_maps(seed, shape, classes, "uint8", 0)
        for folder, maps in zip(folders, stacks, strict=True):
            folder.mkdir(parents=True, exist_ok=True)
            for index, labels in enumerate(maps):
                Image.fromarray(labels).save(folder / f"{index:04}.png")
        (root / "complete").touch()
    return folders


def _size(shape):
    return " x ".join(map(str, shape))

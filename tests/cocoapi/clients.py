"""Run real clients of pycocotools, and print what they find as JSON.

    python clients.py pycocotools|boxscore PHOTOS

With boxscore, pycocotools is hidden as if it were not installed.
"""

import contextlib
import hashlib
import importlib.machinery
import importlib.metadata
import json
import sys
from pathlib import Path

import boxscore


def hide_pycocotools():
    finder = importlib.machinery.PathFinder
    find_spec, find_distributions = finder.find_spec, finder.find_distributions
    finder.find_spec = lambda name, *rest: None if name == "pycocotools" else find_spec(name, *rest)
    finder.find_distributions = lambda context: (
        () if context.name == "pycocotools" else find_distributions(context)
    )


if sys.argv[1] == "boxscore":
    hide_pycocotools()
    boxscore.install_as_pycocotools()


def detection_metrics():
    import torch
    from torchmetrics.detection import MeanAveragePrecision

    torch.manual_seed(0)

    def image(corners, labels, **more):
        boxes = torch.cat([corners, corners + 20 + 15 * labels[:, None]], dim=1)
        grid = torch.arange(100)
        rows, columns = ((boxes[:, [n]] <= grid) & (grid < boxes[:, [n + 2]]) for n in (1, 0))
        return {
            "boxes": boxes,
            "masks": rows[..., None] & columns[:, None],
            "labels": labels,
        } | more

    preds, targets = [], []
    for count in 4, 0, 7, 1, 5:
        corners, labels = 40 * torch.rand(count, 2), torch.randint(3, (count,))
        targets.append(image(corners, labels, iscrowd=(torch.rand(count) < 0.2).int()))
        moved = corners.repeat(2, 1) + 3 * torch.randn(2 * count, 2)
        preds.append(image(moved, labels.repeat(2), scores=torch.rand(2 * count)))

    for iou_type in "bbox", "segm", ("bbox", "segm"):
        metric = MeanAveragePrecision(iou_type=iou_type, class_metrics=True, extended_summary=True)
        metric.update(preds, targets)
        for name, value in metric.compute().items():
            parts = value.items() if isinstance(value, dict) else [((), value)]
            text = str([([*map(int, key)], torch.as_tensor(x).tolist()) for key, x in parts])
            yield f"{iou_type} {name}", text if len(text) < 200 else digest(text.encode())


def digest(content):
    return hashlib.sha256(content).hexdigest()


def describe_sample(sample):
    from torch.utils.data import get_worker_info

    picture, records = sample
    dataset = get_worker_info().dataset.coco
    masks = [digest(dataset.annToMask(record).tobytes()) for record in records]
    return picture.size, records, masks


def loaded_samples(folder):
    from torch.utils.data import DataLoader
    from torchvision.datasets import CocoDetection

    photos = CocoDetection(folder / "images", folder / "instances_val2017.json")
    yield "library", type(photos.coco).__module__
    # Spawning takes seconds, and a forked worker of the reference says as much.
    for method in "fork", "spawn" if sys.argv[1] == "boxscore" else "fork":
        options = {"collate_fn": describe_sample, "multiprocessing_context": method}
        yield "samples", [*DataLoader(photos, batch_size=None, num_workers=1, **options)]


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        outputs = [*loaded_samples(Path(sys.argv[2])), *detection_metrics()]
    print(json.dumps(outputs))

"""The protocols of other benchmarks, each beside the tools that have it."""

import importlib
import json
import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import boxscore
from bench.coco_data import JOINTS, Workload
from bench.evaluators import coco_api, coco_script
from bench.harness import DATA, OURS, Case

TITLE = "Ultralytics' mAP, AP-fixed, Open Images and CrowdPose"

YOLO = Workload(detections=300)
BATCH_SIZE = 16
LVIS = Workload(5000, classes=1203, objects=12, detections=300, rounded=True, federated=True)
"""hotcoco keeps at most 300 detections of an image, so no image has more."""
OPEN_IMAGES = Workload(classes=500, rounded=True)
CROWDPOSE = Workload(2000, classes=1, objects=4, detections=20, iou_type="keypoints", rounded=True)
SIGMAS = np.full(JOINTS, 0.079)
NO_LIMIT = 100_000

Call = Callable[[], Any]
Records = list[dict[str, Any]]


def cases(seed: int) -> Iterator[Case]:
    yield Case(
        f"Ultralytics' mAP in a validation loop: {_size(YOLO)}",
        {OURS: partial(_our_loop, seed), "ultralytics": partial(_ultralytics_loop, seed)},
        floor=15,
    )
    jobs = {
        "AP-fixed": (LVIS, _keep_best_of_each_class, _LVIS_FIXED),
        "Open Images": (OPEN_IMAGES, _mark_groups, _OPEN_IMAGES),
        "CrowdPose": (CROWDPOSE, _add_crowd_indices, _CROWDPOSE),
    }
    for title, (workload, adapt, tools) in jobs.items():
        files = partial(_files, workload, seed, adapt)
        contenders = {name: partial(_on_files, tool, files) for name, tool in tools.items()}
        name = f"{title}: {_size(workload)}"
        yield Case(name, contenders, fresh_process=True, slow=("xtcocotools",))


def _size(workload: Workload) -> str:
    return f"{workload.images:,} images of {workload.detections} detections"


def _yolo_images(seed: int) -> list[list[dict[str, Any]]]:
    """Return each image's detections and objects as float32 tensors, with no tied scores."""
    import torch

    objects, detections = YOLO.columns(seed)
    ranks = detections["score"].argsort().argsort()
    detections["score"] = ((ranks + 1) / (len(ranks) + 1)) ** 4

    def by_image(columns: dict[str, np.ndarray]) -> list[dict[str, Any]]:
        corners = columns["box"] + np.pad(columns["box"][:, :2], ((0, 0), (2, 0)))
        fields = {"boxes": corners.astype(np.float32), "labels": columns["label"]}
        if "score" in columns:
            fields["scores"] = columns["score"].astype(np.float32)
        counts = np.bincount(columns["image"]).tolist()
        parts = [torch.from_numpy(values).split(counts) for values in fields.values()]
        return [dict(zip(fields, image, strict=True)) for image in zip(*parts, strict=True)]

    return [by_image(detections), by_image(objects)]


def _our_loop(seed: int) -> Call:
    preds, targets = _yolo_images(seed)

    def run() -> list[float]:
        metric = boxscore.MeanAveragePrecision(protocol="ultralytics")
        for first in range(0, len(preds), BATCH_SIZE):
            metric.update(preds[first : first + BATCH_SIZE], targets[first : first + BATCH_SIZE])
        figures = metric.compute()
        return [figures[key] for key in ("precision", "recall", "map_50", "map")]

    return run


def _ultralytics_loop(seed: int) -> Call:
    """Make the calls of `DetectionValidator.update_metrics` and `get_stats`."""
    DATA.mkdir(exist_ok=True)
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(DATA))
    from ultralytics.models.yolo.detect import DetectionValidator

    validator = DetectionValidator(save_dir=DATA / "ultralytics")
    validator.metrics.names = {label: str(label) for label in range(YOLO.classes + 1)}
    preds, targets = (
        [{**image, "bboxes": image["boxes"], "cls": image["labels"].float()} for image in images]
        for images in _yolo_images(seed)
    )

    def run() -> list[float]:
        metrics = validator.metrics
        metrics.clear_stats()
        for index, (pred, target) in enumerate(zip(preds, targets, strict=True)):
            labels = target["cls"].numpy()
            stats = {"target_cls": labels, "target_img": np.unique(labels), "im_name": str(index)}
            stats |= {"conf": pred["scores"].numpy(), "pred_cls": pred["cls"].numpy()}
            metrics.update_stats(validator._process_batch(pred, target) | stats)
        metrics.process()
        return metrics.mean_results()

    return run


def _files(workload: Workload, seed: int, adapt: Callable[..., Records]) -> tuple[Path, Path]:
    """Return the paths of a workload's files, as `adapt` changes them for a protocol."""
    stem = f"{adapt.__name__}-{workload.images}-{seed}"
    truth_path, results_path = (DATA / f"{stem}-{end}.json" for end in ("truth", "results"))
    if not results_path.exists():
        DATA.mkdir(exist_ok=True)
        truth, results = workload.records(seed)
        results = adapt(truth, results)
        truth_path.write_text(json.dumps(truth))
        results_path.with_suffix(".part").write_text(json.dumps(results))
        results_path.with_suffix(".part").replace(results_path)
    return truth_path, results_path


def _on_files(tool: Callable[[], Callable[..., Any]], files: Call) -> Call:
    return partial(tool(), *files())


def _keep_best_of_each_class(truth: dict[str, Any], results: Records) -> Records:
    """Apply the limit by class beforehand, since no rival has it."""
    seen: Counter[int] = Counter()
    kept = []
    for record in sorted(results, key=lambda record: -record["score"]):
        seen[record["category_id"]] += 1
        if seen[record["category_id"]] <= 10_000:
            kept.append(record)
    return sorted(kept, key=lambda record: record["image_id"])


def _mark_groups(truth: dict[str, Any], results: Records) -> Records:
    """Also keep a class's objects apart: hotcoco lets a duplicate take its second-best object."""
    boxes_so_far: dict[tuple[int, int], list[list[float]]] = {}
    kept: Records = []
    for record in truth["annotations"]:
        others = boxes_so_far.setdefault((record["image_id"], record["category_id"]), [])
        if not (others and boxscore.box_iou([record["bbox"]], others, box_format="xywh").any()):
            others.append(record["bbox"])
            del record["segmentation"]
            kept.append({**record, "iscrowd": 0, "is_group_of": len(kept) % 16 == 0})
    truth["annotations"] = kept
    for category in truth["categories"]:
        del category["supercategory"]  # hotcoco would score it as a class.
    return results


def _add_crowd_indices(truth: dict[str, Any], results: Records) -> Records:
    for index, image in enumerate(truth["images"]):
        image["crowdIndex"] = index % 11 / 10
    for record in truth["annotations"]:
        del record["segmentation"]
    return results


def _ours(protocol: str, **options: Any) -> Callable[[Path, Path], float]:
    evaluate = partial(boxscore.evaluate, protocol=protocol, **options)
    return lambda truth, results: float(evaluate(truth, results))


def _hotcoco(**style: bool) -> Callable[[Path, Path], float]:
    dataset_class, evaluation_class = coco_api("hotcoco")

    def score(truth: Path, results: Path) -> float:
        dataset = dataset_class(str(truth))
        evaluation = evaluation_class(dataset, dataset.loadRes(str(results)), "bbox", **style)
        evaluation.params.maxDets = [NO_LIMIT]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            evaluation.run()
        return evaluation.stats[0]

    return score


def _vernier_fixed() -> Callable[[Path, Path], float]:
    from vernier import _core

    def score(truth: Path, results: Path) -> float:
        dataset = _core.CocoDataset.from_lvis_json(truth.read_bytes())
        grid = _core.evaluate_bbox_grid(
            dataset,
            results.read_bytes(),
            parity_mode="strict",
            max_dets_per_image=NO_LIMIT,
            use_cats=True,
            num_threads=boxscore.build_info()["threads"],
        )
        return grid.accumulate([NO_LIMIT]).summarize_lvis(dataset, [NO_LIMIT]).stats[0]

    return score


def _faster_crowdpose() -> Callable[[Path, Path], float]:
    options = {"kpt_oks_sigmas": SIGMAS.tolist(), "use_area": False}
    script = coco_script("faster-coco-eval", "keypoints_crowd", **options)
    return lambda truth, results: script(truth, results).stats[0]


def _xtcocotools() -> Callable[[Path, Path], float]:
    # Its compiled module fails on numpy 2, and is the same code as that of pycocotools.
    sys.modules["xtcocotools._mask"] = importlib.import_module("pycocotools._mask")
    from xtcocotools.coco import COCO
    from xtcocotools.cocoeval import COCOeval

    def score(truth: Path, results: Path) -> float:
        dataset = COCO(str(truth))
        detections = dataset.loadRes(str(results))
        evaluation = COCOeval(dataset, detections, "keypoints_crowd", SIGMAS, use_area=False)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation.stats[0]

    return score


_LVIS_FIXED = {
    OURS: partial(_ours, "lvis-fixed"),
    "hotcoco": partial(_hotcoco, lvis_style=True),
    "vernier": _vernier_fixed,
}
_OPEN_IMAGES = {OURS: partial(_ours, "open-images"), "hotcoco": partial(_hotcoco, oid_style=True)}
_CROWDPOSE = {
    OURS: partial(_ours, "crowdpose", sigmas=SIGMAS),
    "faster-coco-eval": _faster_crowdpose,
    "xtcocotools": _xtcocotools,
}

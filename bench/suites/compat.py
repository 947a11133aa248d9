"""The drop-ins for faster-coco-eval, lvis and xtcocotools, from loading files to the summary."""

import importlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.coco_data import JOINTS, Workload
from bench.harness import OURS, Case
from bench.suites.coco_boxes import MAIN
from bench.suites.geometries import KEYPOINTS, LVIS, MASKS

TITLE = "The drop-ins for faster-coco-eval, lvis and xtcocotools"

_SIZES = (1000, 5000)
_FLOOR = 20
_PART_SIZES = {"foot": 6, "face": 68, "lefthand": 21, "righthand": 21}

Script = Callable[[Any, str, str], list[float]]
"""Takes a package and the paths of ground truth and results, and returns the figures."""


class _CrowdPose(Workload):
    """Each image also has a `crowdIndex`."""

    def records(self, seed: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        truth, results = super().records(seed)
        for index, image in enumerate(truth["images"]):
            image["crowdIndex"] = index % 11 / 10
        return truth, results


class _WholeBody(Workload):
    """Each pose also has feet, a face and hands, which repeat the points of its body."""

    def records(self, seed: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        truth, results = super().records(seed)
        for record in (*truth["annotations"], *results):
            for part, size in _PART_SIZES.items():
                record[f"{part}_kpts"] = (record["keypoints"] * 4)[: 3 * size]
        return truth, results


def cases(seed: int) -> Iterator[Case]:
    crowdpose = _CrowdPose(**vars(KEYPOINTS))
    wholebody = _WholeBody(**vars(replace(KEYPOINTS, detections=5)))
    rows: list[tuple[str, str, Workload, Script]] = [
        ("faster-coco-eval", "boxes", MAIN, partial(_faster_coco_eval, "bbox")),
        ("faster-coco-eval", "masks", MASKS, partial(_faster_coco_eval, "segm")),
        ("faster-coco-eval", "keypoints", KEYPOINTS, partial(_faster_coco_eval, "keypoints")),
        ("lvis", "boxes", LVIS, _lvis),
        ("xtcocotools", "keypoints", KEYPOINTS, partial(_xtcocotools, "keypoints")),
        ("xtcocotools", "CrowdPose", crowdpose, partial(_xtcocotools, "keypoints_crowd")),
        ("xtcocotools", "whole bodies", wholebody, _wholebody),
    ]
    for rival, task, workload, script in rows:
        package = rival.replace("-", "_")
        for images in _SIZES:
            set_up = partial(_set_up, script, replace(workload, images=images), seed)
            contenders = {
                OURS: partial(set_up, f"boxscore.compat.{package}"),
                rival: partial(set_up, package),
            }
            name = f"{rival}, {task}: {images:,} images"
            yield Case(name, contenders, floor=_FLOOR, agree=_agree, fresh_process=True)


def _agree(stats: list[float], rival_stats: list[float]) -> bool:
    return np.allclose(stats, rival_stats, rtol=0, atol=1e-12)


def _set_up(script: Script, workload: Workload, seed: int, package: str) -> Callable[[], Any]:
    files: tuple[Path, Path] = workload.files(seed)
    # These two originals need help to run on a current numpy.
    if package == "lvis":
        vars(np)["float"] = float
    if package == "xtcocotools":
        sys.modules["xtcocotools._mask"] = importlib.import_module("pycocotools._mask")
        importlib.import_module("xtcocotools.coco")
        importlib.import_module("xtcocotools.cocoeval")
    return partial(script, importlib.import_module(package), *map(str, files))


def _faster_coco_eval(iou_type: str, package: Any, truth: str, results: str) -> list[float]:
    dataset = package.COCO(truth)
    evaluation = package.COCOeval_faster(dataset, dataset.loadRes(results), iou_type)
    evaluation.run()
    return list(evaluation.stats_as_dict.values())


def _lvis(package: Any, truth: str, results: str) -> list[float]:
    evaluation = package.LVISEval(truth, results, "bbox")
    evaluation.run()
    return list(evaluation.get_results().values())


def _xtcocotools(iou_type: str, package: Any, truth: str, results: str) -> list[float]:
    return _score_poses(package, truth, results, {iou_type: JOINTS})


def _wholebody(package: Any, truth: str, results: str) -> list[float]:
    """Score each part and then the whole, as mmpose does."""
    sizes = {"body": JOINTS, **_PART_SIZES, "wholebody": JOINTS + sum(_PART_SIZES.values())}
    points_by_type = {f"keypoints_{part}": size for part, size in sizes.items()}
    return _score_poses(package, truth, results, points_by_type)


def _score_poses(
    package: Any, truth: str, results: str, points_by_type: dict[str, int]
) -> list[float]:
    dataset = package.coco.COCO(truth)
    detections = dataset.loadRes(results)
    stats: list[float] = []
    for iou_type, points in points_by_type.items():
        sigmas, use_area = np.full(points, 0.07), iou_type != "keypoints_crowd"
        evaluation = package.cocoeval.COCOeval(dataset, detections, iou_type, sigmas, use_area)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        stats.extend(evaluation.stats)
    return stats

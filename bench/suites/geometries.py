"""The other geometries and protocols, from paths to numbers."""

from collections.abc import Iterator
from dataclasses import replace

from bench.coco_data import Workload
from bench.evaluators import FAST, SLOW, evaluation_case, headline
from bench.harness import Case

TITLE = "Masks, boundaries, keypoints, rotated boxes and LVIS: `evaluate`"

MASKS = Workload(detections=40, iou_type="segm")
KEYPOINTS = Workload(classes=1, objects=2.5, detections=20, iou_type="keypoints")
LVIS = Workload(
    images=20_000, classes=1203, objects=12, detections=300, rounded=True, federated=True
)
ROWS = {
    # vernier cannot read results without boxes. Only hotcoco has rotated boxes, and no boundaries.
    "Masks": (MASKS, (*FAST[:2], *SLOW)),
    "Keypoints": (KEYPOINTS, (*FAST[:2], *SLOW)),
    "Boundaries": (replace(MASKS, images=1000, iou_type="boundary"), (*FAST[1:], SLOW[0])),
    "Rotated boxes": (Workload(2000, 15, objects=30, crowded=True, iou_type="rotated"), FAST[:1]),
    "LVIS, 1,203 classes": (LVIS, FAST),
}
HEADLINES = {MASKS: (6, 0.4), KEYPOINTS: (3.5, 0.67)}
"""The floor and the memory ceiling of the main jobs."""


def cases(seed: int) -> Iterator[Case]:
    for title, (large, rivals) in ROWS.items():
        for workload in large, replace(large, images=100):
            results = workload.images * workload.detections
            name = f"{title}: {workload.images:,} images, {results:,} results"
            case = evaluation_case(name, workload, seed, rivals=rivals)
            if workload in HEADLINES:
                floor, memory_ceiling = HEADLINES[workload]
                case = headline(case, floor=floor, memory_ceiling=memory_ceiling)
            is_large_boundary = workload is large and title == "Boundaries"
            yield replace(case, slow=(*SLOW, FAST[1])) if is_large_boundary else case

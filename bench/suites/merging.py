"""Post-processing for tiles, ensembles and masks."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

import boxscore
from bench.harness import OURS, Case
from bench.suites.boxes import make_boxes, same_indices

TITLE = "Tiles, ensembles and mask NMS"
THRESHOLD = 0.5
FUSION_THRESHOLD = 0.55


@cache
def make_tiled(count: int, classes: int, seed: int) -> np.ndarray:
    """Return rows of an xyxy box, a score and a class. A third of the boxes are fragments."""
    boxes, scores = make_boxes("large canvas", count, seed)
    rng = np.random.default_rng(seed)
    rows = np.column_stack([boxes, scores, rng.integers(classes, size=count)])
    fragments = rows[::3]
    fragments[:, 2] -= (fragments[:, 2] - fragments[:, 0]) * rng.uniform(0, 0.8, len(fragments))
    return rows.astype(np.float32)


def columns(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return rows[:, :4].copy(), rows[:, 4].copy(), rows[:, 5].astype(int)


def sahi_contenders(function: str, data) -> dict:
    """Return a contender for each of SAHI's backends that suit a CPU."""

    def contender(backend):
        from sahi.postprocess import backends, combine

        def run(rows):
            backends.set_postprocess_backend(backend)
            return getattr(combine, function)(rows, "IOS", THRESHOLD)

        run(data()[:100])  # numba compiles on the first call.
        return partial(run, data())

    return {f"SAHI {backend}": partial(contender, backend) for backend in ("numpy", "numba")}


def as_detections(boxes, scores, classes, masks=None):
    """Return supervision's detections, which carry their indices as tracker ids."""
    import supervision

    return supervision.Detections(boxes, masks, scores, classes, np.arange(len(boxes)))


def ios_case(count: int, seed: int) -> Case:
    def data():
        return np.split(make_boxes("clustered", 2 * count, seed)[0].astype(np.float32), 2)

    def supervision():
        from supervision import box_iou_batch

        return partial(box_iou_batch, *data(), "IOS")

    return Case(
        f"box_iou {count:,} x {count:,}, ios",
        {OURS: lambda: partial(boxscore.box_iou, *data(), kind="ios"), "supervision": supervision},
        floor=3,
    )


def nms_case(count: int, classes: int, seed: int) -> Case:
    data = partial(make_tiled, count, classes, seed)

    def ours():
        return partial(boxscore.batched_nms, *columns(data()), THRESHOLD, overlap="ios")

    def supervision():
        detections = as_detections(*columns(data()))
        return lambda: detections.with_nms(THRESHOLD, overlap_metric="IOS").tracker_id

    return Case(
        f"batched_nms {count:,} in {classes} classes, ios",
        {OURS: ours, "supervision": supervision, **sahi_contenders("batched_nms", data)},
        floor=3,
        agree=same_indices,
    )


def soft_nms_case(count: int, seed: int) -> Case:
    def data():
        return columns(make_tiled(count, 1, seed).astype(float))

    def ours():
        boxes, scores, _ = data()
        return lambda: boxscore.soft_nms(boxes, scores, overlap="ios", score_threshold=None)[1]

    def supervision():
        detections = as_detections(*data())
        return lambda: detections.with_soft_nms(sigma=0.5, overlap_metric="IOS").confidence

    return Case(
        f"soft_nms {count:,}, ios",
        {OURS: ours, "supervision": supervision},
        floor=3,
        agree=same_scores,
    )


def same_scores(ours: np.ndarray, rival: np.ndarray) -> bool:
    return len(ours) == len(rival) and np.allclose(np.sort(ours), np.sort(rival), atol=1e-6)


def same_groups(ours: np.ndarray, rival: dict[int, list[int]] | list[list[int]]) -> bool:
    if isinstance(rival, dict):
        rival = [[leader, *others] for leader, others in rival.items()]
    return len(rival) == ours.max() + 1 and all(np.ptp(ours[group]) == 0 for group in rival)


def merge_case(count: int, classes: int, seed: int) -> Case:
    """The rivals only find the groups here, while boxscore also builds the merged boxes."""
    data = partial(make_tiled, count, classes, seed)

    def ours():
        boxes, scores, labels = columns(data())
        return lambda: boxscore.merge_boxes(boxes, scores, THRESHOLD, idxs=labels)[2]

    def supervision():
        from supervision import OverlapMetric, box_non_max_merge

        return partial(box_non_max_merge, data(), THRESHOLD, OverlapMetric.IOS)

    contenders = {OURS: ours, **sahi_contenders("batched_greedy_nmm", data)}
    if count <= 50_000:  # supervision takes quadratic time.
        contenders["supervision"] = supervision
    return Case(
        f"merge_boxes {count:,} in {classes} classes",
        contenders,
        floor=5,
        agree=same_groups,
    )


def growth_case(seed: int) -> Case:
    """Time a million scattered boxes beside ten runs of 100,000, which linear time would equal."""

    def contender(count: int, runs: int):
        boxes, scores, _ = columns(make_tiled(count, 1, seed))
        return lambda: [boxscore.merge_boxes(boxes, scores, THRESHOLD) for _ in range(runs)]

    tenths = "ten times 100,000"
    contenders = {OURS: partial(contender, 1_000_000, 1), tenths: partial(contender, 100_000, 10)}
    return Case("merge_boxes 1,000,000", contenders, floor=None, context=[tenths])


def fusion_case(count: int, classes: int, rival: str, seed: int) -> Case:
    @cache
    def data():
        boxes, scores = make_boxes("clustered", 3 * count, seed)
        return boxes / 1024, scores, np.random.default_rng(seed).integers(classes, size=len(boxes))

    def by_model():
        return [np.split(column, 3) for column in data()]

    def ours():
        models = by_model()
        return lambda: boxscore.weighted_box_fusion(*models, FUSION_THRESHOLD)[1]

    def ensemble_boxes():
        from ensemble_boxes import weighted_boxes_fusion

        models = by_model()
        return lambda: weighted_boxes_fusion(*models, iou_thr=FUSION_THRESHOLD)[1]

    def supervision():
        detections = as_detections(*data())
        return lambda: detections.with_fusion(FUSION_THRESHOLD, num_models=3).confidence

    contender, floor = {"ensemble-boxes": (ensemble_boxes, 50), "supervision": (supervision, 3)}[
        rival
    ]
    return Case(
        f"weighted_box_fusion 3 x {count:,} in {classes} classes, against {rival}",
        {OURS: ours, rival: contender},
        floor=floor,
        agree=same_scores,
    )


def mask_nms_case(count: int, height: int, width: int, seed: int) -> Case:
    @cache
    def data():
        """Return the boxes, scores and classes of ellipses, and their masks."""
        boxes, scores = make_boxes("clustered", count, seed)
        boxes = boxes * np.tile([width, height], 2) / 840
        y, x = np.ogrid[:height, :width]
        masks = [
            ((x - cx) / w) ** 2 + ((y - cy) / h) ** 2 < 0.25
            for cx, cy, w, h in boxscore.box_convert(boxes, "xyxy", "cxcywh")
        ]
        return boxes, scores, np.arange(count) % 3, np.stack(masks)

    def ours():
        _, scores, classes, masks = data()
        return partial(boxscore.mask_nms, masks, scores, THRESHOLD, idxs=classes)

    def supervision():
        detections = as_detections(*data())
        return lambda: detections.with_nms(THRESHOLD).tracker_id

    return Case(
        f"mask_nms {count:,} of {height} x {width}",
        {OURS: ours, "supervision": supervision},
        floor=5,
        agree=same_indices,
    )


def cases(seed: int) -> Iterator[Case]:
    yield ios_case(1000, seed)
    for count in (1000, 10_000):
        yield nms_case(count, 3, seed)
    yield soft_nms_case(2000, seed)
    for count, classes in [(1000, 3), (10_000, 3), (10_000, 80)]:
        yield merge_case(count, classes, seed)
    yield merge_case(100_000, 3, seed)
    yield growth_case(seed)
    for rival in ("ensemble-boxes", "supervision"):
        for count, classes in [(300, 80), (3000, 3)]:
            yield fusion_case(count, classes, rival, seed)
    yield mask_nms_case(100, 480, 640, seed)
    yield mask_nms_case(100, 1080, 1920, seed)

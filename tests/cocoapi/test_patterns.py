"""Thirty ways in which frameworks use pycocotools. Each must give exactly what pycocotools gives.

A pattern takes a library's `COCO`, `COCOeval` and `mask`, and returns what its framework reads.
"""

import contextlib
import copy
import io
import json
import multiprocessing
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as reference_mask

from boxscore import cocoapi
from cocoapi.driving import OURS, REFERENCE, assert_same, written
from cocoapi.pattern_data import (
    CATEGORIES,
    HEIGHT,
    IMAGE_IDS,
    UNDETECTED_IMAGE,
    WIDTH,
    compressed,
    make_data,
    outline,
    uncompressed,
)

PATTERNS = []


def pattern(function):
    PATTERNS.append(function)
    return function


def through_file(load, content):
    with tempfile.TemporaryDirectory() as folder:
        return load(written(Path(folder, "data.json"), content))


def loaded(COCO, kind="bbox", **options):
    """Read the ground truth and the results from JSON files."""
    dataset, detections = make_data(kind, **options)
    gt = through_file(COCO, dataset)
    return gt, through_file(gt.loadRes, detections)


def tables(ev):
    return copy.deepcopy({key: ev.eval[key] for key in ("precision", "recall", "scores")})


def run(ev, summarize=True, **params):
    for name, value in params.items():
        setattr(ev.params, name, value)
    ev.evaluate()
    return finish(ev, summarize)


def finish(ev, summarize=True):
    ev.accumulate()
    result = tables(ev)
    if summarize:
        ev.summarize()
        result["stats"] = copy.copy(ev.stats)
    return result


# The plain recipe


@pattern
def bbox_files(COCO, COCOeval, mask):
    """Everyone: box AP from two JSON files."""
    return run(COCOeval(*loaded(COCO), "bbox"))


@pattern
def segm_files(COCO, COCOeval, mask):
    """detectron2, mmdetection: mask AP, then box AP on the same objects."""
    gt, dt = loaded(COCO, "segm")
    return [run(COCOeval(gt, dt, iouType=kind)) for kind in ("segm", "bbox")]


@pattern
def keypoints(COCO, COCOeval, mask):
    """detectron2, RF-DETR: OKS with the default sigmas and with a five-joint skeleton."""
    human = run(COCOeval(*loaded(COCO, "keypoints"), "keypoints"))
    ev = COCOeval(*loaded(COCO, "keypoints", joints=5), "keypoints")
    return human, run(ev, kpt_oks_sigmas=np.array([0.03, 0.05, 0.07, 0.09, 0.11]))


@pattern
def summary_text(COCO, COCOeval, mask):
    """YOLOX: the table is captured from sys.stdout and logged."""
    ev = COCOeval(*loaded(COCO), "bbox")
    run(ev, summarize=False)
    with contextlib.redirect_stdout(io.StringIO()) as text:
        ev.summarize()
    return text.getvalue().splitlines()


# Building and reading a COCO


@pattern
def dataset_assigned(COCO, COCOeval, mask):
    """torchmetrics, RT-DETR: both datasets are bare dicts, with bytes counts and a tuple size."""

    def build(records, kind):
        for number, record in enumerate(records, 1):
            box = record["bbox"]
            record.update(id=number, area=box[2] * box[3], iscrowd=record.get("iscrowd", 0))
            record.pop("segmentation", None)
            if kind == "segm":  # masks alone, with no boxes
                rle = {
                    "size": (HEIGHT, WIDTH),
                    "counts": compressed(record.pop("bbox"))["counts"].encode(),
                }
                record.update(segmentation=rle, area=mask.area(rle))
        size = {"height": HEIGHT, "width": WIDTH} if kind == "segm" else {}
        dataset = COCO()
        dataset.dataset = {
            "images": [{"id": i, **size} for i in IMAGE_IDS],
            "categories": [{"id": c[0]} for c in CATEGORIES],
            "annotations": records,
        }
        dataset.createIndex()
        return dataset

    results = {}
    for kind in ("bbox", "segm"):
        dataset, detections = make_data()
        results[kind] = run(
            COCOeval(build(dataset["annotations"], kind), build(detections, kind), iouType=kind)
        )
    return results


@pattern
def dataset_filled_in_place(COCO, COCOeval, mask):
    """Older torchvision references: an empty COCO is filled key by key."""
    dataset, detections = make_data()
    gt, dt = through_file(COCO, dataset), COCO()
    dt.dataset["images"] = list(gt.dataset["images"])
    dt.dataset["categories"] = copy.deepcopy(gt.dataset["categories"])
    dt.dataset["annotations"] = [
        dict(d, id=n, iscrowd=0, area=d["bbox"][2] * d["bbox"][3])
        for n, d in enumerate(detections, 1)
    ]
    dt.createIndex()
    return run(COCOeval(gt, dt, "bbox"))


@pattern
def index_queries(COCO, COCOeval, mask):
    """CocoDetection, mmdetection, YOLOX: look-ups whose order fixes labels and samples."""
    gt, _ = loaded(COCO)
    return {
        "images": gt.getImgIds(),
        "images of a class": gt.getImgIds(catIds=[3]),
        "classes": gt.getCatIds(),
        "classes by name": gt.getCatIds(catNms=["truck", "person", "car"]),
        "classes by parent": gt.getCatIds(supNms=["vehicle"]),
        "scalar id": gt.getAnnIds(139),
        "numpy ids": gt.getAnnIds(imgIds=np.array([1000, 7]), iscrowd=None),
        "positional": gt.getAnnIds([], [1, 8], [400, 5000], False),
        "unknown image": gt.getAnnIds(imgIds=[999]),
        "loadImgs": gt.loadImgs(7),
        "loadCats": gt.loadCats([8, 1]),
        "loadAnns": gt.loadAnns(gt.getAnnIds(imgIds=7)),
    }


@pattern
def index_tables(COCO, COCOeval, mask):
    """detectron2, YOLOX: the tables keep unknown keys and share their records."""
    dataset, _ = make_data()
    dataset["videos"] = [{"id": 1}]
    dataset["images"][0]["neg_category_ids"] = [18]
    dataset["annotations"][0].update(bbox=[1, 2, 30, 40], attributes={"occluded": True})
    gt = through_file(COCO, dataset)
    first = gt.dataset["annotations"][0]
    return {
        "order": [list(gt.imgs), list(gt.cats), list(gt.anns)],
        "per image": [[a["id"] for a in gt.imgToAnns[i]] for i in IMAGE_IDS],
        "per class": [gt.catToImgs[c[0]] for c in CATEGORIES],
        "shared": [first is gt.anns[5], first is gt.imgToAnns[42][0], first is gt.loadAnns(5)[0]],
        "saved again": json.dumps(gt.dataset) == json.dumps(dataset),
    }


@pattern
def string_image_ids(COCO, COCOeval, mask):
    """Custom datasets: file stems as image ids."""
    dataset, detections = make_data()
    for image in dataset["images"]:
        image["id"] = f"frame_{image['id']}"
    for record in dataset["annotations"] + detections:
        record["image_id"] = f"frame_{record['image_id']}"
    gt = through_file(COCO, dataset)
    return run(COCOeval(gt, gt.loadRes(detections), "bbox"))


@pattern
def ignore_flag(COCO, COCOeval, mask):
    """Exported datasets: an ignore flag in the file has no effect."""
    dataset, detections = make_data()
    truth = dataset["annotations"][0]
    truth["ignore"] = 1
    detections.append(
        {key: truth[key] for key in ("image_id", "category_id", "bbox")} | {"score": 0.995}
    )
    gt = through_file(COCO, dataset)
    return run(COCOeval(gt, gt.loadRes(detections), "bbox"))


# loadRes


@pattern
def loadres_records(COCO, COCOeval, mask):
    """DETR, sahi, torchmetrics: an unbound call; the loaded records gain the derived fields."""
    results = {}
    for kind in ("bbox", "segm", "both", "keypoints"):
        dataset, detections = make_data(kind)
        dt = COCO.loadRes(through_file(COCO, dataset), detections)
        results[kind] = dt.dataset["annotations"][:4]
    return results


@pattern
def loadres_numpy(COCO, COCOeval, mask):
    """RF-DETR, training loops: an N x 7 array, and dicts that hold numpy values."""
    dataset, detections = make_data()
    gt = through_file(COCO, dataset)
    rows = np.array([[d["image_id"], *d["bbox"], d["score"], d["category_id"]] for d in detections])
    records = [
        {
            "image_id": np.int64(r[0]),
            "bbox": list(r[1:5]),
            "score": r[5],
            "category_id": np.int64(r[6]),
        }
        for r in rows.astype(np.float32)
    ]
    return [
        run(COCOeval(gt, gt.loadRes(given), "bbox"))
        for given in (rows, rows.astype(np.float32), records)
    ]


@pattern
def loadres_errors(COCO, COCOeval, mask):
    """Training scripts catch the AssertionError for a foreign image id."""
    gt, _ = loaded(COCO)
    stray = {"image_id": 999, "category_id": 1, "bbox": [1, 1, 5, 5], "score": 0.5}
    with pytest.raises(AssertionError, match="Results do not correspond to current coco set"):
        gt.loadRes([stray])


# params


@pattern
def max_dets(COCO, COCOeval, mask):
    """mmdetection, torchmetrics: other limits. Without 100, the reference's summary is wrong."""
    gt, dt = loaded(COCO, clutter=220)
    return {
        str(limits): run(COCOeval(gt, dt, "bbox"), 100 in limits, maxDets=limits)
        for limits in ([100, 300, 1000], [1, 10, 500])
    }


@pattern
def custom_grid(COCO, COCOeval, mask):
    """sahi: thresholds as a descending list, one limit, other area ranges and unsorted ids."""
    ev = COCOeval(*loaded(COCO), "bbox")
    bands = [[0, 10**10], [0, 500], [500, 4000], [4000, 10**10]]
    ev.params.imgIds = IMAGE_IDS[2:]
    result = run(
        ev, False, iouThrs=[0.75, 0.5, 0.1], maxDets=[500], areaRng=bands, catIds=[8, 1, 3]
    )
    return result, list(ev.params.catIds), list(ev.params.imgIds), ev.params.recThrs


@pattern
def class_agnostic(COCO, COCOeval, mask):
    """mmdetection proposals: useCats = 0."""
    return run(COCOeval(*loaded(COCO), "bbox"), useCats=0)


@pattern
def per_class_rerun(COCO, COCOeval, mask):
    """torchmetrics: one evaluator reused per class, on grids that came through float32."""
    ev = COCOeval(*loaded(COCO), iouType="bbox")
    ev.params.iouThrs = np.linspace(0.5, 0.95, 10).astype(np.float32).astype(np.float64)
    ev.params.recThrs = np.linspace(0, 1, 101).astype(np.float32).astype(np.float64)
    return [run(ev, catIds=[category]) for category in (1, 3, 8, 18)]


# Evaluator internals


@pattern
def match_records(COCO, COCOeval, mask):
    """sahi, torchmetrics: evalImgs and ious are read in full."""
    ev = COCOeval(*loaded(COCO), "bbox")
    ev.evaluate()
    return {"evalImgs": ev.evalImgs, "ious": ev.ious}


@pattern
def batches_merged(COCO, COCOeval, mask):
    """torchvision references: evaluate per batch, gather by pickle, assign evalImgs back."""
    dataset, detections = make_data()
    gt = through_file(COCO, dataset)
    ev = COCOeval(gt, iouType="bbox")
    columns = {}
    for batch in (IMAGE_IDS[:5], IMAGE_IDS[4:10], [UNDETECTED_IMAGE], IMAGE_IDS[11:]):
        detected = [dict(d) for d in detections if d["image_id"] in batch]
        ev.cocoDt = COCO.loadRes(gt, detected) if detected else COCO()
        ev.params.imgIds = list(np.unique(batch))
        ev.evaluate()
        cube = np.asarray(ev.evalImgs).reshape(-1, len(ev.params.areaRng), len(batch))
        cube = pickle.loads(pickle.dumps(cube))
        for position, image in enumerate(ev.params.imgIds):
            columns.setdefault(image, cube[:, :, position])
    ev.params.imgIds = sorted(columns)
    ev.evalImgs = list(np.stack([columns[i] for i in sorted(columns)], axis=2).ravel())
    ev._paramsEval = copy.deepcopy(ev.params)
    return finish(ev)


@pattern
def steps_by_hand(COCO, COCOeval, mask):
    """DETR, RT-DETR: evaluate() is never called; its steps are driven from outside."""
    results = {}
    for kind, overlap in (
        ("bbox", "computeIoU"),
        ("segm", "computeIoU"),
        ("keypoints", "computeOks"),
    ):
        ev = COCOeval(*loaded(COCO, kind), kind)
        p = ev.params
        assert p.useSegm is None
        ev._prepare()
        ev.ious = {(i, c): getattr(ev, overlap)(i, c) for c in p.catIds for i in p.imgIds}
        ev.evalImgs = [
            ev.evaluateImg(i, c, a, max(p.maxDets))
            for c in p.catIds
            for a in p.areaRng
            for i in p.imgIds
        ]
        ev._paramsEval = copy.deepcopy(p)
        results[kind] = finish(ev)
    return results


# Edits after loading


@pattern
def edit_after_load(COCO, COCOeval, mask):
    """sahi, torchmetrics, YOLOX: records change between two runs, with no createIndex()."""
    gt, dt = loaded(COCO)
    before = run(COCOeval(gt, dt, "bbox"))
    gt.dataset.pop("info")
    for truth in gt.dataset["annotations"]:
        truth.pop("segmentation")
        if truth["category_id"] == 8:
            truth.update(category_id=3, iscrowd=1, ignore=1)
    for detected in dt.dataset["annotations"]:
        detected["area"] = detected["area"] / 4
    return before, run(COCOeval(gt, dt, "bbox"))


@pattern
def replace_in_anns(COCO, COCOeval, mask):
    """mmpose: entries of anns are replaced by new dicts while dataset keeps the old ones."""
    gt, dt = loaded(COCO)
    for key, truth in list(gt.anns.items()):
        x, y, w, h = truth["bbox"]
        gt.anns[key] = dict(truth, bbox=[x + 3, y, w, h])
    return run(COCOeval(gt, dt, "bbox"))


# Subclasses


@pattern
def subclass_coco(COCO, COCOeval, mask):
    """mmdetection: a subclass with aliases, and one that indexes another schema."""

    class Aliased(COCO):
        def __init__(self, annotation_file=None):
            super().__init__(annotation_file=annotation_file)
            self.by_image = self.imgToAnns

    class Panoptic(COCO):
        def createIndex(self):
            self.anns = {
                s["id"]: s for entry in self.dataset["annotations"] for s in entry["segments_info"]
            }
            self.imgs = {image["id"]: image for image in self.dataset["images"]}

    gt, dt = loaded(Aliased)
    dataset, _ = make_data()
    dataset["annotations"] = [{"image_id": 7, "segments_info": [{"id": 900, "category_id": 1}]}]
    panoptic = through_file(Panoptic, dataset)
    return (
        len(gt.by_image[7]),
        run(COCOeval(gt, dt, "bbox")),
        panoptic.loadAnns([900]),
        panoptic.getImgIds(),
    )


@pattern
def subclass_summarize(COCO, COCOeval, mask):
    """detectron2 COCOevalMaxDets: summarize reads eval and params, and writes stats."""

    class AtLargestLimit(COCOeval):
        def summarize(self):
            p = self.params
            rows = np.flatnonzero(p.iouThrs == 0.75)
            block = self.eval["precision"][rows][..., p.areaRngLbl.index("all"), -1]
            self.stats = np.array([block[block > -1].mean(), p.maxDets[-1]])

    return run(AtLargestLimit(*loaded(COCO), "bbox"), maxDets=[1, 10, 300])


@pattern
def subclass_compute_iou(COCO, COCOeval, mask):
    """detectron2 RotatedCOCOeval: an overriding computeIoU reads _gts and _dts."""

    class CornerDistance(COCOeval):
        def computeIoU(self, imgId, catId):
            truths = self._gts[imgId, catId]
            detected = sorted(self._dts[imgId, catId], key=lambda d: -d["score"])[
                : self.params.maxDets[-1]
            ]
            if not truths or not detected:
                return []
            return np.array(
                [[1 / (1 + abs(d["bbox"][0] - t["bbox"][0]) / 8) for t in truths] for d in detected]
            )

    upright = run(CornerDistance(*loaded(COCO), "bbox"))
    dataset, detections = make_data()
    for record in dataset["annotations"] + detections:
        record["bbox"] = record["bbox"] + [15.0]  # an angle
    gt = through_file(COCO, dataset)
    return upright, run(CornerDistance(gt, gt.loadRes(detections), "bbox"))


@pattern
def subclass_prepare(COCO, COCOeval, mask):
    """mmdetection COCOevalMP overrides these hooks; here evaluate() must call each override."""

    class IgnoreNarrow(COCOeval):
        def _prepare(self):
            super()._prepare()
            for truths in self._gts.values():
                for truth in truths:
                    truth["ignore"] = truth["ignore"] or truth["bbox"][2] < 30

    class SkipImage(COCOeval):
        def evaluateImg(self, imgId, catId, aRng, maxDet):
            return None if imgId == 42 else super().evaluateImg(imgId, catId, aRng, maxDet)

    return {kind.__name__: run(kind(*loaded(COCO), "bbox")) for kind in (IgnoreNarrow, SkipImage)}


# Copies and processes


@pattern
def copy_and_pickle(COCO, COCOeval, mask):
    """DETR, sahi, RF-DETR: datasets, evaluators and eval are copied and pickled whole."""
    gt, dt = loaded(COCO)
    gt.label2cat = {0: 1}
    results = []
    for clone in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
        twin = clone(gt)
        ev = COCOeval(twin, clone(dt), "bbox")
        ev.evaluate()
        ev = clone(ev)
        result = finish(ev)
        saved = clone(ev.eval)
        results.append(
            [result, twin.label2cat, saved["counts"], saved["params"].maxDets, saved["recall"]]
        )
    return results


@pattern
def fork_workers(COCO, COCOeval, mask):
    """DataLoader, sahi: a child forked after an evaluation decodes masks and evaluates."""
    gt, dt = loaded(COCO, "both")

    def work():
        pixels = [int(gt.annToMask(a).sum()) for a in gt.loadAnns(gt.getAnnIds(imgIds=7))]
        return pixels, run(COCOeval(gt, dt, "segm"))

    in_parent = work()
    if "fork" not in multiprocessing.get_all_start_methods():
        return in_parent
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()), daemon=True)
    child.start()
    sender.close()
    try:
        if not receiver.poll(60):
            raise TimeoutError("the forked child gave no answer in 60 s")
        return in_parent, receiver.recv()
    finally:
        child.kill()
        child.join()


# mask


@pattern
def mask_codec(COCO, COCOeval, mask):
    """torchvision, detectron2, torchmetrics: encode and decode, with their types and layout."""
    stack = np.asfortranarray(np.random.default_rng(1).random((13, 17, 4)) < [0.0, 0.3, 0.8, 1.0])
    many = mask.encode(stack.astype(np.uint8, order="F"))
    as_text = dict(many[1], counts=many[1]["counts"].decode())
    gt, _ = loaded(COCO)
    return {
        "stack": many,
        "single": mask.encode(stack[:, :, 2].astype(np.uint8, order="F")),
        "bool": mask.encode(stack[:, :, 2]),
        "decoded": [mask.decode(many), mask.decode(as_text), mask.decode([as_text])],
        "column-major": mask.decode(many).flags.f_contiguous,
        "annToRLE": [gt.annToRLE(a) for a in gt.loadAnns([5, 55])],
        "annToMask": [gt.annToMask(a) for a in gt.loadAnns([5, 55])],
    }


@pattern
def mask_geometry(COCO, COCOeval, mask):
    """lvis-api, detectron2: frPyObjects, merge, area, toBbox and iou in each input form."""
    boxes = [[10.5, 20.25, 60.0, 45.5], [40.0, 30.0, 80.7, 70.1], [-8.0, 120.0, 50.0, 60.0]]
    parts = mask.frPyObjects([outline(b) for b in boxes], HEIGHT, WIDTH)
    return {
        "polygons": parts,
        "polygon arrays": mask.frPyObjects([np.array(outline(b)) for b in boxes], HEIGHT, WIDTH),
        "box array": mask.frPyObjects(np.array(boxes[:2]), HEIGHT, WIDTH),
        "run lengths": mask.frPyObjects(uncompressed(boxes[0]), HEIGHT, WIDTH),
        "merge": [mask.merge(parts), mask.merge(parts[:2], intersect=True)],
        "area": [mask.area(parts), mask.area(parts[0]).item()],
        "toBbox": [mask.toBbox(parts), mask.toBbox(parts[2])],
        "mask iou": mask.iou(parts, parts[:2], [0, 1]),
        "box iou": [
            mask.iou(boxes, boxes[:2], [0, 1]),
            mask.iou(np.array(boxes), np.array(boxes), np.zeros(3, bool)),
        ],
        "empty iou": mask.iou([], boxes, [0, 0, 0]),
    }


@pytest.mark.parametrize("script", PATTERNS, ids=lambda script: script.__name__)
def test_a_pattern_gives_what_pycocotools_gives(script):
    assert_same(script(*OURS, cocoapi.mask), script(*REFERENCE, reference_mask))

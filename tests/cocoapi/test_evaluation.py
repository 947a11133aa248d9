"""COCOeval beside pycocotools', however it is loaded, driven or subclassed."""

import copy
import pickle

import numpy as np
import pytest

from boxscore.cocoapi import COCO, COCOeval, cocoeval
from cocoapi.driving import (
    OURS,
    REFERENCE,
    Stepwise,
    assert_alike,
    assert_same,
    assigned,
    expected,
    finish,
    from_files,
    in_memory,
    run,
)
from detection.synthetic import make_coco

KINDS = ["bbox", "segm", "keypoints"]


def every_route(folder, truth, results, kind):
    yield COCOeval(*from_files(COCO, folder, truth, results), kind)
    yield COCOeval(*in_memory(COCO, truth, results), kind)
    yield Stepwise(*from_files(COCO, folder, truth, results), kind)
    yield COCOeval(*in_memory(REFERENCE.COCO, truth, results), kind)
    dataset, detections = from_files(COCO, folder, truth, results)
    assert dataset.anns
    yield COCOeval(dataset, assigned(COCO, detections.dataset), kind)
    yield COCOeval(dataset, detections, kind)


def some_params(seed, truth, kind):
    rng = np.random.default_rng(seed)
    images, categories = ([x["id"] for x in truth[key]] for key in ("images", "categories"))
    choices = {
        "imgIds": [*images[3:], images[4], 999_999],
        "catIds": [categories[2], 777, categories[0]],
        "iouThrs": np.concatenate([[1, 0.75, 0.5, 0], np.linspace(0.11, 0.93, (seed == 1) * 70)]),
        "recThrs": np.linspace(0, 1, 11),
        "areaRng": [[0, 1e10], [0, 1024], [0, 1024], [1024, 5000]],
    }
    if kind != "keypoints":
        choices |= {"useCats": 0, "maxDets": [100, 2, 1]}
    return {name: value for name, value in choices.items() if seed == 1 or rng.random() < seed / 5}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_every_route_gives_the_references_tables(tmp_path, kind, seed):
    truth, results = make_coco(seed, kind, images=8)
    params = some_params(seed, truth, kind)
    reference = REFERENCE.COCOeval(*in_memory(REFERENCE.COCO, truth, results), kind)
    tables = run(reference, **params)
    for evaluation in every_route(tmp_path, truth, results, kind):
        assert_same(run(evaluation, **params), tables)
        assert_same(evaluation.evalImgs, reference.evalImgs)
        assert_same(finish(evaluation), tables)  # now from evalImgs
        assert [*evaluation.ious] == [*reference.ious]
        for key, overlaps in reference.ious.items():
            # np.exp is not correctly rounded.
            tolerance = 1e-12 * (kind == "keypoints")
            np.testing.assert_allclose(evaluation.ious[key], overlaps, 0, tolerance)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("iou_type", KINDS[:2])
@pytest.mark.parametrize("with_boxes", ["all", "all but the first", "none"])
def test_the_first_result_decides_all_areas(tmp_path, kind, iou_type, with_boxes):
    truth, results = make_coco(3, kind, images=4)
    boxes, masks = make_coco(3, "bbox", clutter=60)[1], make_coco(3, "segm", images=2)[1]
    for row, (record, other) in enumerate(zip(results, boxes, strict=False)):
        record["area"] = "overwritten"
        if kind == "keypoints" and iou_type == "segm":
            record["segmentation"] = masks[row % len(masks)]["segmentation"]
        if with_boxes == "all" or (with_boxes != "none" and row):
            record["bbox"] = other["bbox"]
    tables = expected(truth, results, iou_type)
    for evaluation in every_route(tmp_path, truth, results, iou_type):
        assert_same(run(evaluation), tables)


def test_float32_boxes_have_float32_areas():
    truth, results = make_coco(0)
    sides = np.float32(32.000004), np.float32(31.999998)
    assert sides[0] * sides[1] == 1024 < float(sides[0]) * float(sides[1])
    rows = np.float32([[x["image_id"], *x["bbox"], x["score"], x["category_id"]] for x in results])
    rows[::2, 3:5] = sides
    for given in rows, COCO().loadNumpyAnnotations(rows):
        assert_same(run(COCOeval(*in_memory(COCO, truth, given))), expected(truth, given, "segm"))
        assert_same(run(COCOeval(*in_memory(COCO, truth, given), "bbox")), expected(truth, given))


@pytest.mark.parametrize("kind", KINDS)
def test_summary_text(capsys, kind):
    def script(library):
        evaluation = library.COCOeval(*in_memory(library.COCO, *make_coco(1, kind)), kind)
        run(evaluation)
        capsys.readouterr()
        evaluation.summarize()
        return capsys.readouterr().out

    assert_alike(script)


@pytest.mark.parametrize("kind", KINDS)
def test_default_params(kind):
    ours, original = (vars(library.COCOeval(iouType=kind).params) for library in (OURS, REFERENCE))
    assert_same(ours, original)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("by_hand", [False, True])
def test_batches_merge_to_the_whole(tmp_path, kind, by_hand):
    truth, results = make_coco(2, kind)
    dataset = from_files(COCO, tmp_path, truth, [])[0]
    evaluation, blocks = COCOeval(dataset, iouType=kind), []
    p, images = evaluation.params, sorted(dataset.getImgIds())
    results = [x for x in results if x["image_id"] not in images[:3]]
    for first in range(0, len(images), 3):
        p.imgIds = list(np.unique(images[first : first + 3]))
        detections = [x for x in results if x["image_id"] in p.imgIds]
        evaluation.cocoDt = COCO.loadRes(dataset, detections) if detections else COCO()
        if by_hand:
            evaluation._prepare()
            overlaps = evaluation.computeOks if kind == "keypoints" else evaluation.computeIoU
            evaluation.ious = {(i, k): overlaps(i, k) for i in p.imgIds for k in p.catIds}
            cells = [(i, k, ends) for k in p.catIds for ends in p.areaRng for i in p.imgIds]
            records = [evaluation.evaluateImg(*cell, p.maxDets[-1]) for cell in cells]
        else:
            evaluation.evaluate()
            records = evaluation.evalImgs
        blocks.append(pickle.loads(pickle.dumps(np.asarray(records).reshape(-1, 3))))
    evaluation.evalImgs, p.imgIds = list(np.concatenate(blocks, axis=1).flatten()), images
    evaluation._paramsEval = copy.deepcopy(p)
    assert_same(finish(evaluation), expected(truth, results, kind))


def test_edits_to_eval_imgs_and_eval_count():
    def script(library):
        evaluation = library.COCOeval(*in_memory(library.COCO, *make_coco(4)), "bbox")
        evaluation.evaluate()
        for record in filter(None, evaluation.evalImgs[::5]):
            record["dtIgnore"][3:, :1] = True
            record["dtScores"] = np.float32(record["dtScores"]) / 2
        tables = copy.deepcopy(finish(evaluation))
        evaluation.eval["precision"][:, :, 0] = -1
        evaluation.summarize()
        return tables, evaluation.stats

    assert_alike(script)


def rooted(method):
    def compute(*arguments):
        overlaps = method(*arguments)
        return np.sqrt(overlaps) if len(overlaps) else overlaps

    return compute


def skipping(method):
    return lambda self, image, *rest: method(self, image, *rest) if image % 2 else None


def ignoring_narrow(method):
    def prepare(self):
        method(self)
        for records in self._gts.values():
            for record in records:
                record["ignore"] = record["ignore"] or record["bbox"][2] < 30

    return prepare


@pytest.mark.parametrize("how", ["subclass", "class", "instance"])
@pytest.mark.parametrize(
    ("kind", "hook", "wrap"),
    [
        ("bbox", "computeIoU", rooted),
        ("keypoints", "computeOks", rooted),
        ("segm", "evaluateImg", skipping),
        ("bbox", "_prepare", ignoring_narrow),
    ],
)
def test_replaced_hooks_are_called(monkeypatch, tmp_path, how, kind, hook, wrap):
    data = make_coco(5, kind)
    plain = expected(*data, kind)

    def script(library):
        base = library.COCOeval
        replacement = wrap(getattr(base, hook))
        chosen = type("Custom", (base,), {hook: replacement}) if how == "subclass" else base
        evaluation = chosen(*from_files(library.COCO, tmp_path, *data), kind)
        if how == "class":
            monkeypatch.setattr(base, hook, replacement)
        if how == "instance":
            setattr(evaluation, hook, replacement.__get__(evaluation))
        tables = run(evaluation)
        assert tables["stats"][0] != plain["stats"][0]
        return tables

    assert_alike(script)


def test_a_patched_mask_iou_is_called(monkeypatch):
    for module in cocoeval.maskUtils, REFERENCE.COCOeval.evaluate.__globals__["maskUtils"]:
        monkeypatch.setattr(module, "iou", rooted(module.iou))
    assert_alike(lambda x: run(x.COCOeval(*in_memory(x.COCO, *make_coco(5)), "bbox")))


def test_a_dataset_with_its_own_queries_and_masks(tmp_path):
    def script(library):
        class Filtered(library.COCO):
            def getAnnIds(self, *arguments, **options):
                return super().getAnnIds(*arguments, **options)[::2]

        class Boxed(library.COCO):
            def annToRLE(self, ann):
                x, y, w, h = ann["bbox"]
                triangle = [[x, y, x + w, y, x, y + h]]
                return super().annToRLE({**ann, "segmentation": triangle})

        data = make_coco(6, "segm")
        return [run(library.COCOeval(*from_files(x, tmp_path, *data))) for x in (Filtered, Boxed)]

    assert_alike(script)


def test_five_number_boxes_under_an_overriding_compute_iou(tmp_path):
    truth, results = make_coco(7)
    for record in truth["annotations"] + results:
        record["bbox"] = [*record["bbox"], 15.0]

    def script(library):
        class Rotated(library.COCOeval):
            def computeIoU(self, imgId, catId):
                detections = sorted(self._dts[imgId, catId], key=lambda x: -x["score"])
                xs = (
                    [x["bbox"][0] for x in records]
                    for records in (detections, self._gts[imgId, catId])
                )
                return np.float32(1 / (1 + abs(np.subtract.outer(*xs)) / 8))

        return run(Rotated(*from_files(library.COCO, tmp_path, truth, results), "bbox"))

    assert_alike(script)


def test_a_subclass_may_keep_the_attributes_as_properties(tmp_path):
    def stored(name):
        return property(lambda self: self.kept[name], lambda self, x: self.kept.update({name: x}))

    def with_properties(base, *names):
        return type("Custom", (base,), {"kept": {}} | {name: stored(name) for name in names})

    data = make_coco(8)
    dataset, detections = from_files(with_properties(COCO, "dataset", "anns"), tmp_path, *data)
    evaluation = with_properties(COCOeval, "evalImgs", "eval", "stats")(dataset, detections, "bbox")
    assert_same(run(evaluation), expected(*data))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("kind", KINDS)
def test_copies_at_every_stage(tmp_path, clone, kind):
    data = make_coco(9, kind, images=3)
    tables = expected(*data, kind)
    for evaluation in every_route(tmp_path, *data, kind):
        for step in "evaluate", "accumulate", "summarize":
            evaluation = clone(evaluation)
            getattr(evaluation, step)()
        assert_same(evaluation.stats, tables["stats"])
        assert_same(clone(evaluation.eval)["scores"], tables["scores"])
        assert clone(evaluation).evalImgs


def test_matches_may_be_given_scores_in_any_order():
    def script(library):
        evaluation = library.COCOeval(*in_memory(library.COCO, *make_coco(2)), "bbox")
        evaluation.evaluate()
        for entry in filter(None, evaluation.evalImgs):
            entry["dtScores"] = entry["dtScores"][::-1]
        return finish(evaluation)

    assert_alike(script)


def test_ids_may_come_as_a_table():
    def script(library):
        truth, detections = in_memory(library.COCO, *make_coco(2))
        images = np.array(truth.getImgIds())[:, None]
        return run(
            library.COCOeval(truth, detections, "bbox"), imgIds=images, catIds=[[*truth.cats]]
        )

    assert_alike(script)


def test_curves_computed_for_the_checks_do_not_outlast_a_change_of_params():
    def script(library):
        data = make_coco(2, images=100, categories=2, objects=2, clutter=1)
        evaluation = library.COCOeval(*in_memory(library.COCO, *data), "bbox")
        evaluation.evaluate()
        usual = finish(evaluation)
        evaluation.params.recThrs = np.linspace(0, 1, 11)
        return usual, finish(evaluation)

    assert_alike(script)

"""Where pycocotools is wrong or fails, and what is right."""

import copy
import json

import numpy as np
import pytest

from boxscore import InputError, InputWarning
from boxscore.cocoapi import COCO, COCOeval
from cocoapi.driving import assert_same, assigned, expected, finish, from_files, in_memory, run
from detection.scenes import make_scene


class Stepwise(COCOeval):
    def evaluateImg(self, *arguments):
        return super().evaluateImg(*arguments)


@pytest.fixture(params=["files", "memory", "steps"])
def evaluator(request, tmp_path):
    def make(truth, results, kind="bbox"):
        if request.param == "files":
            return COCOeval(*from_files(COCO, tmp_path, truth, results), kind)
        chosen = Stepwise if request.param == "steps" else COCOeval
        return chosen(*in_memory(COCO, truth, results), kind)

    return make


@pytest.mark.parametrize("rename", [lambda n: n - 1, lambda n: 0, lambda n: n % 5, "a{}".format])
def test_annotation_ids_have_no_bearing(evaluator, rename):
    truth, results = make_scene(0)
    tables = expected(truth, results)
    for record in truth["annotations"]:
        record["id"] = rename(record["id"])
    evaluation = evaluator(truth, results)
    assert_same(run(evaluation), tables)
    evaluation.evalImgs = copy.deepcopy(evaluation.evalImgs)
    assert_same(finish(evaluation), tables)


def test_fields_with_a_default(evaluator):
    truth, results = make_scene(1, "keypoints")
    for record in truth["annotations"]:
        record.update(iscrowd=0, area=record["bbox"][2] * record["bbox"][3])
    tables = expected(truth, results, "keypoints")
    for record in truth["annotations"]:
        del record["iscrowd"], record["area"], record["num_keypoints"]
    assert_same(run(evaluator(truth, results, "keypoints")), tables)


@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
def test_nothing_to_score(evaluator, kind):
    truth, results = make_scene(2, kind)
    assert not run(evaluator(truth, [], kind))["stats"].any()
    for params in {"imgIds": []}, {"catIds": []}:
        assert (run(evaluator(truth, results, kind), **params)["stats"] == -1).all()
    assert (run(evaluator({**truth, "annotations": []}, results, kind))["stats"] == -1).all()


def test_other_caps_and_grids(evaluator):
    scene = make_scene(3)
    usual = expected(*scene)["stats"]
    assert_same(run(evaluator(*scene), maxDets=[1, 10, 300])["stats"], usual)
    assert_same(
        run(evaluator(*scene), maxDets=[500])["stats"], usual[[*range(6), 8, 8, *range(8, 12)]]
    )
    for caps in [100, 100, 100], [10, 100, 100]:
        assert_same(run(evaluator(*scene), maxDets=caps), expected(*scene, maxDets=caps))
    summed = np.arange(0.5, 1.01, 0.05).tolist()
    at_summed = expected(*scene, iouThrs=np.array(summed))["precision"][5, :, :, 0, 2]
    assert run(evaluator(*scene), iouThrs=summed)["stats"][2] == at_summed[at_summed > -1].mean()


@pytest.mark.parametrize("kind", ["bbox", "keypoints"])
def test_pooled_categories_twice(evaluator, kind):
    truth, results = make_scene(4, kind)
    evaluation = evaluator(truth, results, kind)
    as_one = copy.deepcopy((truth, results))
    for records in as_one[0]["annotations"], as_one[1]:
        records.sort(key=lambda record: record["category_id"])
        for record in records:
            record["category_id"] = 1
    tables = expected({**as_one[0], "categories": [{"id": 1}]}, as_one[1], kind)
    for _ in range(2):
        assert_same(run(evaluation, useCats=0), tables)
        assert evaluation.eval["params"].catIds == [-1]


def test_narrowing_before_accumulate_selects_by_id(evaluator):
    scene = make_scene(5)
    evaluation = evaluator(*scene)
    evaluation.evaluate()
    p = evaluation.params
    narrower = {"catIds": p.catIds[1:3], "imgIds": p.imgIds[4:], "areaRng": p.areaRng[::-1]}
    vars(p).update(narrower)
    assert_same(finish(evaluation), expected(*scene, **narrower))
    for name, value in ("iouThrs", p.iouThrs / 2), ("maxDets", [1, 10, 200]), ("useCats", 0):
        changed = copy.copy(p)
        setattr(changed, name, value)
        with pytest.raises(InputError, match=name):
            evaluation.accumulate(changed)
    evaluation.evalImgs = evaluation.evalImgs[1:]
    with pytest.raises(InputError, match="evalImgs has 191 entries"):
        evaluation.accumulate()


def test_unknown_categories(evaluator):
    truth, results = make_scene(6)
    strays = [{**record, "category_id": 555} for record in results]
    with pytest.warns(InputWarning, match="category_id 555"):
        assert_same(run(evaluator(truth, results + strays)), expected(truth, results))
    with pytest.raises(InputError, match="category_id 555"):
        run(evaluator(truth, strays))
    with pytest.warns(InputWarning, match="category_id 555"):  # as in one batch of many
        run(evaluator(truth, strays), imgIds=[results[0]["image_id"]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": float("nan")}, "score must be finite"),
        ({"score": None}, "score is missing"),
        ({"bbox": [float("nan"), 0, 5, 5]}, "finite"),
        ({"bbox": None}, "bbox is missing"),
        ({"bbox": [1, 2, 3]}, "bbox"),
        ({"image_id": 9317}, "9317"),
    ],
)
def test_bad_results(evaluator, change, message):
    truth, results = make_scene(7)
    place = {key: truth["annotations"][0][key] for key in ("image_id", "category_id")}
    results[4].update(place | change)
    with pytest.raises(InputError, match=message):
        run(evaluator(truth, results))


def test_an_unknown_image_fails_an_assertion():
    truth, results = make_scene(7)
    results[2]["image_id"] = str(results[2]["image_id"])
    with pytest.raises(AssertionError, match=r"records\[2\].*text and numbers"):
        in_memory(COCO, truth, results)


@pytest.mark.parametrize("load", [COCO.loadRes, COCO.loadNumpyAnnotations])
@pytest.mark.parametrize(
    ("dtype", "image", "category", "message"),
    [
        (np.float32, 2**24 + 1, 1, "image_id is float32"),
        (np.float16, 2049, 1, "image_id is float16"),
        (np.float16, 1, 2049, "category_id is float16"),
        (np.float64, 1.5, 1, "image_id must be an integer"),
    ],
)
def test_ids_in_rows_are_never_rounded(load, dtype, image, category, message):
    dataset = assigned(COCO, {"images": [{"id": n} for n in (1, 2048, 2049, 2**24, 2**24 + 1)]})
    with pytest.raises(InputError, match=message):
        load(dataset, np.array([[image, 0, 0, 5, 5, 0.5, category]], dtype))


def test_an_index_names_a_bad_record():
    truth = make_scene(7)[0]
    for record, message in (None, "a record must be a dict"), ({}, "the field id is missing"):
        truth["annotations"][3] = record
        with pytest.raises(InputError, match=rf"annotations\[3\]: {message}"):
            assigned(COCO, truth)


def test_faults_outside_the_evaluation_do_not_matter(evaluator):
    truth, results = make_scene(8, "segm")
    spoilt = truth["annotations"][7]
    spoilt["segmentation"] = []
    images = [image["id"] for image in truth["images"]]
    others = [image for image in images if image != spoilt["image_id"]]
    tables = expected(truth, results, "segm", imgIds=others)
    assert_same(run(evaluator(truth, results, "segm"), imgIds=others), tables)
    with pytest.raises(InputError, match=rf"(annotations\[7\]|annotation {spoilt['id']}): .*segm"):
        run(evaluator(truth, results, "segm"), imgIds=[spoilt["image_id"]])


def test_a_box_with_two_negative_sides_is_empty():
    truth, results = make_scene(9)
    results[0].update(bbox=[50, 50, 0, 0], score=2)
    tables = expected(truth, results)
    results[0]["bbox"] = [50, 50, -100, -100]
    dataset, found = in_memory(COCO, truth, results)
    for _ in range(2):
        with pytest.warns(InputWarning, match="negative"):
            assert_same(run(COCOeval(dataset, found, "bbox")), tables)
        assert found.anns[1]["area"] == 0


def test_annotations_are_left_untouched(evaluator):
    truth, results = make_scene(10, "segm")
    evaluation = evaluator(truth, results, "segm")
    run(evaluation)
    assert evaluation._gts
    assert evaluation.cocoGt.dataset == truth


def test_paths_and_byte_order_marks(tmp_path):
    truth, results = make_scene(11)
    truth["categories"][0]["name"] = "Fußgänger 行人"
    paths = tmp_path / "truth.json", tmp_path / "results.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8-sig")
    dataset = COCO(paths[0])
    assert len(dataset.loadRes(paths[1]).anns) == len(results)
    assert dataset.dataset == truth
    with pytest.raises(AssertionError, match="read by loadRes"):
        COCO(paths[1])
    with pytest.raises(AssertionError, match="must be a list"):
        dataset.loadRes(paths[0])
    paths[0].write_bytes(paths[0].read_bytes()[:-9])
    with pytest.raises(InputError, match=r"truth\.json: invalid JSON"):
        COCO(paths[0])

"""Where pycocotools is wrong or fails, and what is right."""

import json
import os

import numpy as np
import pytest

from boxscore import InputError, InputWarning
from boxscore.cocoapi import COCO, COCOeval
from cocoapi.driving import assert_same, assigned, expected, from_files, in_memory, run
from detection.synthetic import make_coco


def test_fields_with_a_default(evaluator):
    truth, results = make_coco(1, "keypoints")
    for record in truth["annotations"]:
        record.update(iscrowd=0, area=record["bbox"][2] * record["bbox"][3])
    tables = expected(truth, results, "keypoints")
    for record in truth["annotations"]:
        del record["iscrowd"], record["area"], record["num_keypoints"]
    assert_same(run(evaluator(truth, results, "keypoints")), tables)


@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
def test_nothing_to_score(evaluator, kind):
    truth, results = make_coco(2, kind)
    assert not run(evaluator(truth, [], kind))["stats"].any()
    for params in {"imgIds": []}, {"catIds": []}:
        assert (run(evaluator(truth, results, kind), **params)["stats"] == -1).all()
    assert (run(evaluator({**truth, "annotations": []}, results, kind))["stats"] == -1).all()


@pytest.mark.parametrize(
    ("name", "value"), [("iouThrs", [0.25]), ("maxDets", [1, 10, 200]), ("useCats", 0)]
)
def test_accumulate_cannot_go_beyond_what_was_evaluated(evaluator, name, value):
    evaluation = evaluator(*make_coco(5))
    evaluation.evaluate()
    setattr(evaluation.params, name, value)
    with pytest.raises(InputError, match=name):
        evaluation.accumulate()


def test_eval_imgs_must_fit_the_params(evaluator):
    evaluation = evaluator(*make_coco(5))
    evaluation.evaluate()
    evaluation.evalImgs = evaluation.evalImgs[1:]
    with pytest.raises(InputError, match="evalImgs has 191 entries"):
        evaluation.accumulate()


def test_fewer_than_three_limits(evaluator):
    data = make_coco(3)
    usual = expected(*data)["stats"]
    stats = run(evaluator(*data), maxDets=[500])["stats"]
    assert_same(stats, usual[[*range(6), 8, 8, *range(8, 12)]])


def test_unknown_categories(evaluator):
    truth, results = make_coco(6)
    strays = [{**record, "category_id": 555} for record in results]
    with pytest.warns(InputWarning, match="category_id 555"):
        assert_same(run(evaluator(truth, results + strays)), expected(truth, results))
    with pytest.warns(InputWarning, match="category_id 555"):
        assert not run(evaluator(truth, strays))["stats"].any()
    quoted = [{**record, "category_id": str(record["category_id"])} for record in results]
    with pytest.raises(InputError, match="text and numbers"):
        run(evaluator(truth, quoted))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": None}, "score is missing"),
        ({"bbox": None}, "bbox is missing"),
        ({"bbox": [1, 2, 3]}, "bbox"),
        ({"image_id": 9317}, "9317"),
    ],
)
def test_bad_results(evaluator, change, message):
    truth, results = make_coco(7)
    place = {key: truth["annotations"][0][key] for key in ("image_id", "category_id")}
    results[4].update(place | change)
    with pytest.raises(InputError, match=message):
        run(evaluator(truth, results))


def test_an_unknown_image_fails_an_assertion():
    truth, results = make_coco(7)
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
    records = [{"id": n} for n in (1, 2048, 2049, 2**24, 2**24 + 1)]
    dataset = assigned(COCO, {"images": records, "categories": records})
    with pytest.raises(InputError, match=message):
        load(dataset, np.array([[image, 0, 0, 5, 5, 0.5, category]], dtype))


def test_an_index_names_a_bad_record():
    truth = make_coco(7)[0]
    for record, message in (None, "a record must be a dict"), ({}, "the field id is missing"):
        truth["annotations"][3] = record
        with pytest.raises(InputError, match=rf"annotations\[3\]: {message}"):
            assigned(COCO, truth)


def test_faults_outside_the_evaluation_do_not_matter(evaluator):
    truth, results = make_coco(8, "segm")
    spoiled = truth["annotations"][7]
    spoiled["segmentation"] = []
    images = [image["id"] for image in truth["images"]]
    others = [image for image in images if image != spoiled["image_id"]]
    tables = expected(truth, results, "segm", imgIds=others)
    assert_same(run(evaluator(truth, results, "segm"), imgIds=others), tables)
    with pytest.raises(InputError, match=rf"(annotations\[7\]|annotation {spoiled['id']}): .*segm"):
        run(evaluator(truth, results, "segm"), imgIds=[spoiled["image_id"]])


def test_a_box_with_two_negative_sides_is_empty():
    truth, results = make_coco(9)
    results[0].update(bbox=[50, 50, 0, 0], score=2)
    tables = expected(truth, results)
    results[0]["bbox"] = [50, 50, -100, -100]
    dataset, detections = in_memory(COCO, truth, results)
    for _ in range(2):
        with pytest.warns(InputWarning, match="negative"):
            assert_same(run(COCOeval(dataset, detections, "bbox")), tables)
        assert detections.anns[1]["area"] == 0


def test_annotations_are_left_untouched(evaluator):
    truth, results = make_coco(10, "segm")
    evaluation = evaluator(truth, results, "segm")
    run(evaluation)
    assert evaluation._gts
    assert evaluation.cocoGt.dataset == truth


def test_paths_and_byte_order_marks(tmp_path):
    truth, results = make_coco(11)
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


def test_paths_that_are_not_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    truth, results = make_coco(11)
    dataset, detections = from_files(COCO, folder, truth, results)
    assert_same(run(COCOeval(dataset, detections, "bbox")), expected(truth, results))
    assert detections.dataset["categories"] == truth["categories"]
    del results[3]["bbox"]
    with pytest.raises(InputError, match=r"results\.json: records\[3\]: the field bbox"):
        from_files(COCO, folder, truth, results)

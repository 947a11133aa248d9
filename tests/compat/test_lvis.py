"""The drop-in for lvis, against the original."""

import copy
import json
import pickle

import numpy as np
import pytest

from boxscore import InputError, InputWarning
from boxscore.cocoapi.coco import lazy_tables
from boxscore.compat import lvis as drop_in
from compat.originals import assert_close, make_lvis, write

original = pytest.importorskip("lvis")

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def _old_numpy(monkeypatch):
    monkeypatch.setattr(np, "float", float, raising=False)


def run(library, truth_path, results, iou_type="bbox", limit=300, **params):
    truth = library.LVIS(truth_path)
    detections = library.LVISResults(truth, copy.deepcopy(results), max_dets=limit)
    evaluation = library.LVISEval(truth, detections, iou_type)
    vars(evaluation.params).update(params, max_dets=limit)
    evaluation.run()
    return evaluation


@pytest.fixture
def compare(capsys):
    def check(*arguments, **options):
        actual, expected = (run(each, *arguments, **options) for each in (drop_in, original))
        assert capsys.readouterr().out == ""
        actual.print_results()
        table = capsys.readouterr().out
        expected.print_results()
        assert table == capsys.readouterr().out
        assert list(actual.get_results()) == list(expected.get_results())
        assert_close(list(actual.results.values()), list(expected.results.values()))
        assert actual.eval["counts"] == expected.eval["counts"]
        for name in "precision", "recall":
            np.testing.assert_array_equal(actual.eval[name], expected.eval[name])
        return actual

    return check


@pytest.mark.parametrize("limit", [300, 6, -1])
@pytest.mark.parametrize("kind", ["bbox", "segm"])
@pytest.mark.parametrize("seed", range(3))
def test_figures_and_tables(seed, kind, limit, compare, tmp_path):
    truth, results = make_lvis(seed, kind)
    truth_path, results_path = write(tmp_path, truth, results)
    compare(truth_path, results if seed else results_path, kind, limit)


def test_the_limit_comes_before_the_choice_of_categories(compare, tmp_path):
    truth, results = make_lvis(4)
    compare(
        *write(tmp_path, truth, results),
        limit=5,
        cat_ids=[category["id"] for category in truth["categories"][:4]],
        img_ids=[image["id"] for image in truth["images"][3:]],
        iou_thrs=np.array([0.3, 0.5]),
        rec_thrs=np.linspace(0, 1, 11),
    )


def test_without_a_limit_every_detection_counts(compare, tmp_path):
    """AP-fixed limits each class over the dataset, and so passes `max_dets=-1`."""
    truth, results = make_lvis(5)
    for result in results:
        result["score"] = np.float32(result["score"])
    for annotation in truth["annotations"][:3]:
        clutter = {key: annotation[key] for key in ("image_id", "category_id")}
        results += [{**clutter, "bbox": [500, 500, 9, 9], "score": 2} for _ in range(310)]
    truth_path, _ = write(tmp_path, truth, [])
    unlimited = compare(truth_path, results, limit=-1)
    assert unlimited.results["AR@-1"] > compare(truth_path, results).results["AR@300"]


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_real_annotations(kind, compare, shared):
    path = str(shared / "data/lvis-val-100/lvis_val_100.json")
    truth, rng = original.LVIS(path), np.random.default_rng(0)
    results = []
    for annotation in truth.dataset["annotations"]:
        box = (annotation["bbox"] * rng.normal(1, 0.03, 4)).tolist()
        result = {key: annotation[key] for key in ("image_id", "category_id")}
        result.update(bbox=box, score=rng.random())
        if rng.random() < 0.8:
            result["segmentation"] = truth.ann_to_rle(annotation)
        results.append(result)
    assert 0.3 < compare(path, results, kind).results["AP"] < 0.9


def test_a_detectron2_run_builds_no_dicts(tmp_path):
    truth_path, results_path = write(tmp_path, *make_lvis(0, "segm"))
    truth = drop_in.LVIS(truth_path)
    assert truth.get_ann_ids() == original.LVIS(truth_path).get_ann_ids()
    results = drop_in.LVISResults(truth, results_path, max_dets=4)
    evaluation = drop_in.LVISEval(truth, results)
    evaluation.run()
    assert lazy_tables(truth)
    assert lazy_tables(results)

    # The figures are the same once the dicts are built.
    assert max(map(len, results.img_ann_map.values())) == 4
    assert truth.anns
    again = pickle.loads(pickle.dumps(drop_in.LVISEval(truth, results)))
    again.run()
    assert again.results == evaluation.results


def test_queries(tmp_path):
    truth, results = make_lvis(1)
    truth_path, results_path = write(tmp_path, truth, results)
    first = truth["annotations"][0]
    images, categories = [first["image_id"]], [first["category_id"]]

    def ask(library):
        dataset = library.LVIS(truth_path)
        best = library.LVISResults(truth_path, results_path, 3).get_top_results(images[0], 0.1)
        return [
            [dataset.get_cat_ids(), dataset.get_img_ids(), dataset.get_ann_ids(img_ids=[])],
            [dataset.get_ann_ids(img_ids=images), dataset.get_ann_ids(cat_ids=categories)],
            dataset.get_ann_ids(cat_ids=categories, area_rng=[100, 5000]),
            [dataset.load_anns(), dataset.load_cats(categories), dataset.load_imgs(None)],
            [dataset.imgs, dataset.img_ann_map, dataset.cat_img_map, dataset.dataset],
            [dataset.ann_to_rle(first), dataset.ann_to_mask(first).tolist()],
            sorted((each["score"], each["area"], each["bbox"]) for each in best),
        ]

    assert ask(drop_in) == ask(original)


def test_a_subclass_may_load_in_its_own_way(tmp_path):
    truth, results = make_lvis(2)

    class InMemory(drop_in.LVIS):
        def _load_json(self, path):
            return truth

    evaluation = drop_in.LVISEval(InMemory("unread.json"), results, "bbox")
    evaluation.run()
    assert evaluation.results == run(original, *write(tmp_path, truth, results)).results


def test_no_results_and_wild_ones_are_scored(tmp_path):
    truth, results = make_lvis(3)
    truth_path, _ = write(tmp_path, truth, [])
    assert run(drop_in, truth_path, []).results["AP"] == 0
    for result in results[:40]:
        result["score"] = np.nan
    before = json.dumps(results)
    with pytest.warns(InputWarning, match="NaN"):
        drop_in.LVISEval(truth_path, results, "bbox").run()
    assert json.dumps(results) == before


def test_errors_name_their_cause(tmp_path):
    truth, results = make_lvis(0)
    paths = write(tmp_path, truth, results)
    with pytest.raises(AssertionError, match="-5"):
        drop_in.LVISResults(paths[0], [{**results[0], "image_id": -5}])
    with pytest.raises(NotImplementedError, match="eval_imgs"):
        _ = run(drop_in, *paths).eval_imgs
    del truth["images"][1]["neg_category_ids"]
    with pytest.raises(InputError, match=r"images\[1\]: the field neg_category_ids"):
        run(drop_in, *write(tmp_path, truth, results))
    del truth["categories"][0]["frequency"]
    with pytest.raises(InputError, match="needs a frequency"):
        run(drop_in, *write(tmp_path, truth, results))


def test_pooled_categories_match_across_classes(tmp_path):
    labels = {"neg_category_ids": [2], "not_exhaustive_category_ids": []}
    box = {"image_id": 1, "bbox": [0, 0, 50, 50]}
    truth = {
        "images": [{"id": 1, **labels}],
        "categories": [{"id": 1, "frequency": "r"}, {"id": 2, "frequency": "f"}],
        "annotations": [{**box, "id": 1, "category_id": 1}],
    }
    paths = write(tmp_path, truth, [{**box, "category_id": 2, "score": 1}])
    assert run(drop_in, *paths).results["AP"] == 0
    pooled = run(drop_in, *paths, use_cats=0).results
    assert_close([pooled["AP"], pooled["APr"]], [1, -1])

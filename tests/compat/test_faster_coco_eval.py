"""The drop-in for faster-coco-eval, against the original."""

import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pycocotools.coco
import pytest

from boxscore import InputError, InputWarning, cocoapi
from boxscore.cocoapi.coco import lazy_tables
from boxscore.compat import faster_coco_eval as drop_in
from compat.originals import (
    CROWDPOSE_SIGMAS,
    assert_close,
    make_crowdpose,
    make_lvis,
    without_times,
    write,
)
from detection.synthetic import make_coco

original = pytest.importorskip("faster_coco_eval")


def run(library, truth, results, iou_type, params=None, **options):
    """Return the evaluator and the lines that it printed."""
    lines = []
    coco = library.COCO(copy.deepcopy(truth))
    detections = coco.loadRes(copy.deepcopy(results))
    evaluation = library.COCOeval_faster(
        coco, detections, iou_type, print_function=lines.append, **options
    )
    for name, value in (params or {}).items():
        setattr(evaluation.params, name, copy.copy(value))
    evaluation.run()
    return evaluation, without_times("\n".join(lines))


def compare(*arguments, **options):
    actual, lines = run(drop_in, *arguments, **options)
    expected, expected_lines = run(original, *arguments, **options)
    assert lines == expected_lines
    assert list(actual.stats_as_dict) == list(expected.stats_as_dict)
    assert_close(list(actual.stats_as_dict.values()), list(expected.stats_as_dict.values()))
    assert_close(actual.stats, expected.stats)
    if actual.params.iouType != "keypoints_crowd":  # The original ends with the hard images.
        for table in "precision", "recall", "scores":
            assert_close(actual.eval[table], expected.eval[table])
        assert actual.eval["matched"] == pytest.approx(expected.eval["matched"], abs=1e-12)
    return actual, expected


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("iou_type", ["bbox", "segm", "boundary", "keypoints"])
def test_figures_and_tables_from_files_and_dicts(iou_type, seed, tmp_path):
    scene = make_coco(seed, "segm" if iou_type == "boundary" else iou_type)
    compare(*(write(tmp_path, *scene) if seed % 2 else scene), iou_type)


@pytest.mark.parametrize(
    ("iou_type", "params", "options"),
    [
        ("bbox", {"maxDets": [500]}, {}),
        ("bbox", {"maxDets": [300, 2, 1, 50]}, {}),
        ("bbox", {"useCats": 0}, {}),
        ("bbox", {"iouThrs": np.array([0.75, 0.3])}, {}),
        ("bbox", {}, {"ranges": {"tiny": [0, 100], "rest": [100, 1e10]}}),
        ("bbox", {}, {"separate_eval": True}),
        ("bbox", {}, {"extra_calc": True}),
        ("boundary", {}, {"boundary_dilation_ratio": 0.005}),
        ("keypoints", {}, {"use_area": False}),
        ("keypoints", {"maxDets": [3]}, {"kpt_oks_sigmas": [0.05] * 17, "extra_calc": True}),
    ],
)
def test_options(iou_type, params, options):
    scene = make_coco(7, "segm" if iou_type == "boundary" else iou_type)
    compare(*scene, iou_type, params, **options)


@pytest.mark.parametrize("kind", ["bbox", "segm"])
@pytest.mark.parametrize("limits", [[1, 10, 100], [2], [1, 2, 3, 300]])
def test_lvis_style_keeps_a_limit_by_category(kind, limits, tmp_path):
    scene = make_lvis(len(limits), kind)
    some_images = [image["id"] for image in scene[0]["images"][2:]]
    for data in scene, write(tmp_path, *scene):
        compare(*data, kind, {"maxDets": limits, "imgIds": some_images}, lvis_style=True)


@pytest.mark.parametrize("seed", range(3))
def test_crowdpose(seed, tmp_path):
    scene = make_crowdpose(seed, images=24)
    for data in scene, write(tmp_path, *scene):
        compare(*data, "keypoints_crowd", kpt_oks_sigmas=CROWDPOSE_SIGMAS, use_area=False)


def test_published_crowdpose_figures(shared):
    folder = shared / "data/crowdpose-sample"
    paths = [str(folder / f"example_crowdpose_{name}.json") for name in ("val", "preds")]
    actual, _ = compare(*paths, "keypoints_crowd", kpt_oks_sigmas=CROWDPOSE_SIGMAS, use_area=False)
    assert_close(actual.stats[:3], [0.7877215935879303, 0.9881188118811886, 0.7314356435643564])


@pytest.mark.parametrize("seed", range(6))
def test_extended_metrics(seed):
    actual, expected = (each.extended_metrics for each in compare(*make_coco(seed), "bbox"))
    rows, expected_rows = actual.pop("class_map"), expected.pop("class_map")
    assert rows == [pytest.approx(row, abs=1e-12) for row in expected_rows]
    assert actual == pytest.approx(expected, abs=1e-12)


def test_extra_calc_marks_the_annotations():
    def marks(evaluation):
        annotations = *evaluation.cocoGt.anns.values(), *evaluation.cocoDt.anns.values()
        return [sorted(each.keys() & {"tp", "fp", "fn", "gt_id", "dt_id"}) for each in annotations]

    actual, expected = compare(*make_coco(0), "bbox", extra_calc=True)
    assert marks(actual) == marks(expected)


def merge_batches(library, truth, results, batches):
    """Evaluate as D-FINE does, whose merge drops repeats from the ids but not from the cells."""
    coco = library.COCO(copy.deepcopy(truth))
    evaluation = library.COCOeval_faster(copy.deepcopy(coco), iouType="bbox", separate_eval=True)
    params, blocks = evaluation.params, []
    for batch in batches:
        own = [dict(result) for result in results if result["image_id"] in batch]
        evaluation.cocoDt = coco.loadRes(own) if own else library.COCO()
        params.imgIds = list(np.unique(batch))
        evaluation.evaluate()
        shape = len(params.catIds), len(params.areaRng), len(params.imgIds)
        blocks.append(np.array(evaluation._evalImgs_cpp).reshape(shape))
    blocks = pickle.loads(pickle.dumps(blocks))
    params.imgIds = np.unique(np.concatenate(batches)).tolist()
    evaluation._paramsEval = copy.deepcopy(params)
    evaluation._evalImgs_cpp = np.concatenate(blocks, axis=2).ravel().tolist()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


@pytest.mark.parametrize("seed", range(4))
def test_merged_batches(seed):
    truth, results = make_coco(seed)
    ids = [image["id"] for image in truth["images"]]
    results = [result for result in results if result["image_id"] != ids[5]]
    batches = [ids[:2], ids[2:5], ids[5:6], ids[6:]]
    expected = merge_batches(original, truth, results, batches)
    actual = merge_batches(drop_in, truth, results, batches)
    with pytest.warns(InputWarning, match="more than once"):
        padded = merge_batches(drop_in, truth, results, [*batches, ids[:3]])
    for evaluation in actual, padded:
        assert_close(evaluation.all_stats, expected.all_stats)
        saved = pickle.loads(pickle.dumps(evaluation.eval))
        for table in "precision", "recall", "scores":
            assert_close(saved[table], expected.eval[table])
    with pytest.raises(NotImplementedError, match="extended_metrics"):
        _ = actual.extended_metrics

    actual._paramsEval.imgIds.append(-7)
    with pytest.raises(InputError, match="lacks image -7"):
        actual.accumulate()


@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
def test_files_are_scored_without_building_dicts(kind, tmp_path):
    paths = write(tmp_path, *make_lvis(0, kind))
    evaluation, _ = run(drop_in, *paths, kind, lvis_style=True)
    assert evaluation.extended_metrics["map"] > 0
    assert lazy_tables(evaluation.cocoGt)
    assert lazy_tables(evaluation.cocoDt)


@pytest.mark.parametrize("coco_class", [cocoapi.COCO, pycocotools.coco.COCO])
def test_the_ground_truth_may_be_of_another_class(coco_class, tmp_path):
    truth_path, results_path = write(tmp_path, *make_lvis(1))
    truth = coco_class(truth_path)
    results = drop_in.COCO.loadRes(truth, results_path)
    evaluation = drop_in.COCOeval_faster(truth, results, "bbox", lvis_style=True)
    evaluation.run()
    expected, _ = run(original, truth_path, results_path, "bbox", lvis_style=True)
    assert_close(evaluation.all_stats, expected.all_stats)


def test_image_ids_in_digits_are_numbers(tmp_path):
    truth, results = make_coco(2)
    for records, field in (truth["images"], "id"), (truth["annotations"], "image_id"):
        for record in records:
            record[field] = f"{record[field]:06}"
    compare(*write(tmp_path, truth, results), "bbox")
    before = copy.deepcopy(truth)
    assert drop_in.COCO(truth).imgs == original.COCO(copy.deepcopy(truth)).imgs
    assert truth == before


def test_queries_and_min_score(tmp_path, capsys):
    truth, results = make_coco(3)
    image, category = truth["annotations"][0]["image_id"], truth["categories"][0]

    def ask(library):
        coco = library.COCO(copy.deepcopy(truth))
        coco.dump(tmp_path / "dumped.json")
        return [
            coco.get_ann_ids(img_ids=[image], iscrowd=False),
            coco.get_ann_ids(cat_ids=[category["id"]], area_rng=[100, 5000]),
            coco.getAnns(image, None),
            coco.get_cat_ids(cat_names=[category["name"]]),
            coco.get_img_ids(cat_ids=category["id"]),
            [coco.load_anns([1]), coco.load_cats(category["id"]), coco.load_imgs([image])],
            [coco.img_ann_map, coco.cat_img_map, dict(coco)],
            coco.load_json(tmp_path / "dumped.json"),
            coco.loadRes(copy.deepcopy(results), min_score=5 / 11).anns,
            library.mask.segmToRle(truth["annotations"][0]["segmentation"], 208, 176),
        ]

    assert ask(drop_in) == ask(original)
    assert capsys.readouterr().out == ""


def test_poses_without_num_keypoints_are_scored():
    truth, results = make_coco(4, "keypoints")
    expected, _ = run(original, truth, results, "keypoints")
    for annotation in truth["annotations"]:
        del annotation["num_keypoints"]
    with pytest.warns(InputWarning, match="lacks num_keypoints"):
        actual, _ = run(drop_in, truth, results, "keypoints")
    assert_close(actual.stats, expected.stats)


def test_a_match_to_id_zero_counts_and_is_reported():
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 50, 50]}
    truth = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": [{**box, "id": 0}]}
    with pytest.warns(InputWarning, match="faster-coco-eval takes that id"):
        evaluation, _ = run(drop_in, truth, [{**box, "score": 1}], "bbox")
    assert_close(evaluation.stats[0], 1)


def test_no_results_and_wild_ones_are_scored():
    truth, results = make_coco(5)
    compare(truth, [], "bbox")
    results[0]["bbox"] = [np.nan] * 4
    with pytest.warns(InputWarning, match="NaN"):
        assert run(drop_in, truth, results, "bbox")[0].extended_metrics["precision"] > 0


def test_what_is_unsupported_is_named():
    class OwnOverlaps(drop_in.COCOeval_faster):
        def computeIoU(self, imgId, catId):
            return []

    evaluation, _ = run(drop_in, *make_coco(0), "bbox")
    with pytest.raises(NotImplementedError, match="evaluateImg"):
        evaluation.evaluateImg(1, 1, [0, 1], 1)
    with pytest.raises(NotImplementedError, match="overrides computeIoU"):
        OwnOverlaps(evaluation.cocoGt, evaluation.cocoDt, "bbox").evaluate()
    assert_close(pickle.loads(pickle.dumps(evaluation)).eval["recall"], evaluation.eval["recall"])


@pytest.mark.parametrize("before", ["import pycocotools.coco", "boxscore.install_as_pycocotools()"])
def test_init_as_pycocotools_installs_boxscore_whatever_came_before(before):
    script = f"""if True:
        import boxscore, json
        {before}
        from boxscore.compat import faster_coco_eval
        faster_coco_eval.init_as_pycocotools()
        boxscore.install_as_pycocotools()
        import pycocotools.coco
        print(json.dumps(pycocotools.coco.COCO.__module__))
    """
    assert (
        json.loads(subprocess.check_output([sys.executable, "-c", script]))
        == cocoapi.COCO.__module__
    )

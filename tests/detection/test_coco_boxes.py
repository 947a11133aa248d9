"""Box evaluation against pycocotools, bit for bit."""

import copy
import functools
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from detection.reference import assert_same, assert_same_curves, assert_same_result, pycocotools
from detection.synthetic import make_coco


@pytest.mark.parametrize("seed", range(6))
def test_equals_pycocotools(seed, simd_target):
    truth, results = make_coco(seed)
    assert_same(boxscore.evaluate(truth, results), pycocotools(truth, results))


@functools.cache
def large_case():
    truth, results = make_coco(7, images=150, categories=3, objects=10, clutter=400)
    return json.dumps(truth).encode(), json.dumps(results).encode(), pycocotools(truth, results)


def test_equals_pycocotools_where_the_work_is_split(threads, simd_target):
    truth, results, expected = large_case()
    assert_same(boxscore.evaluate(truth, results), expected)


def test_crowded_images_cross_the_vector_width_and_the_limit(simd_target):
    truth, results = make_coco(1, images=5, categories=1, objects=70, clutter=90)
    assert_same(boxscore.evaluate(truth, results), pycocotools(truth, results))


boxes = st.tuples(*[st.integers(0, 3)] * 2, *[st.integers(0, 4)] * 2).map(
    lambda b: [16 * v for v in b]
)
labels = {"image_id": st.integers(1, 2), "category_id": st.integers(1, 2), "bbox": boxes}


@settings(max_examples=120)
@given(
    st.lists(st.fixed_dictionaries({**labels, "iscrowd": st.sampled_from([0, 0, 1])}), max_size=8),
    st.lists(
        st.fixed_dictionaries({**labels, "score": st.sampled_from([-1.0, -0.0, 0.0, 0.5, 3.0])}),
        min_size=1,
        max_size=24,
    ),
    st.booleans(),
)
@pytest.mark.filterwarnings("ignore:.*every object has iscrowd set")
def test_any_small_dataset_equals_pycocotools(objects, results, class_agnostic):
    truth = {
        "images": [{"id": 2}, {"id": 1}],
        "categories": [{"id": 2}, {"id": 1}],
        "annotations": [
            {**record, "id": number, "area": record["bbox"][2] * record["bbox"][3]}
            for number, record in enumerate(objects, 1)
        ],
    }
    thresholds = np.array([0, 0.25, 0.5, 0.75, 1])
    result = boxscore.evaluate(
        truth, results, iou_thresholds=thresholds, class_agnostic=class_agnostic
    )
    assert_same(
        result, pycocotools(truth, results, iouThrs=thresholds, useCats=int(not class_agnostic))
    )


@pytest.mark.parametrize(
    ("options", "params"),
    [
        ({"class_agnostic": True}, {"useCats": 0}),
        ({"iou_thresholds": [0.75, 0.1, 0.5]}, {"iouThrs": np.array([0.75, 0.1, 0.5])}),
        ({"iou_thresholds": np.linspace(0, 1, 41)}, {"iouThrs": np.linspace(0, 1, 41)}),
        ({"max_detections": [5, 2, 3]}, {"maxDets": [2, 3, 5]}),
        ({"max_detections": 4}, {"maxDets": [4]}),
        ({"area_ranges": {"tiny": (0, 256)}}, {"areaRng": [[0, 1e10], [0, 256]]}),
        ({"area_ranges": [[64, 1024], [1024, 1024]]}, {"areaRng": [[64, 1024], [1024, 1024]]}),
    ],
)
def test_options(options, params):
    truth, results = make_coco(11, clutter=20)
    expected = pycocotools(truth, results, summarize=False, **params)
    assert_same_curves(boxscore.evaluate(truth, results, **options), expected)


@pytest.mark.parametrize("class_agnostic", [False, True])
def test_subsets_of_images_and_categories(class_agnostic):
    truth, results = make_coco(12)
    images = [image["id"] for image in truth["images"][3:]]
    categories = sorted(category["id"] for category in truth["categories"][1:])
    result = boxscore.evaluate(
        truth,
        results,
        images=np.array(images),
        categories=categories,
        class_agnostic=class_agnostic,
    )
    params = {"imgIds": images, "catIds": categories, "useCats": int(not class_agnostic)}
    assert_same(result, pycocotools(truth, results, **params))
    scored = [r for r in results if r["image_id"] in images and r["category_id"] in categories]
    assert (result.protocol["images"], result.protocol["detections"]) == (len(images), len(scored))


def test_a_list_of_size_bands_leaves_the_headline_alone():
    truth, results = make_coco(13)
    banded = boxscore.evaluate(truth, results, area_ranges=[(0, 1024), (1024, 9216), (9216, 1e10)])
    assert [*banded.metrics.values()] == [*boxscore.evaluate(truth, results).metrics.values()]
    assert "AP_0-1024" in banded.metrics


def test_figures_are_taken_at_the_largest_limit():
    truth, results = make_coco(13, categories=1, clutter=400, images=4)
    result = boxscore.evaluate(truth, results, max_detections=[1, 300])
    precision = pycocotools(truth, results, maxDets=[1, 10, 300]).eval["precision"][..., 0, -1]
    assert result.metrics["AP"] == precision.ravel().mean()
    assert [name for name in result.metrics if name.startswith("AR")] == [
        "AR1",
        "AR300",
        "ARs",
        "ARm",
        "ARl",
    ]


def test_named_thresholds_are_found_with_tolerance_or_undefined():
    truth, results = make_coco(14)
    summed = boxscore.evaluate(truth, results, iou_thresholds=np.arange(0.5, 1, 0.05))
    alone = boxscore.evaluate(truth, results, iou_thresholds=np.arange(0.5, 1, 0.05)[5])
    assert summed.metrics["AP75"] == alone.metrics["AP"] > 0
    assert np.isnan(alone.metrics["AP50"])


@pytest.mark.parametrize("rename", [lambda n: 0, lambda n: n - 1, lambda n: f"object {n}"])
def test_annotation_ids_have_no_bearing(rename):
    truth, results = make_coco(15)
    renamed = {**truth, "annotations": [{**a, "id": rename(a["id"])} for a in truth["annotations"]]}
    assert_same(boxscore.evaluate(renamed, results), pycocotools(truth, results))


def test_text_image_ids_settle_ties_in_their_own_order():
    truth, results = make_coco(16)
    for image in truth["images"]:
        image["id"] = f"é{image['id']}"
    for record in truth["annotations"] + results:
        record["image_id"] = f"é{record['image_id']}"
    assert_same(boxscore.evaluate(json.dumps(truth).encode(), results), pycocotools(truth, results))


def test_missing_area_and_iscrowd_have_defaults():
    truth, results = make_coco(17)
    sparse = copy.deepcopy(truth)
    for full, bare in zip(truth["annotations"][::2], sparse["annotations"][::2], strict=True):
        full.update(area=full["bbox"][2] * full["bbox"][3], iscrowd=0)
        del bare["area"], bare["iscrowd"]
    assert_same(boxscore.evaluate(sparse, results), pycocotools(truth, results))


def test_no_detections_score_zero():
    result = boxscore.evaluate(make_coco(18)[0], [])
    assert set(result.metrics.values()) == {0}


def test_no_objects_leave_every_figure_undefined():
    truth, results = make_coco(18)
    for result in (
        boxscore.evaluate({**truth, "annotations": []}, results),
        boxscore.evaluate([], []),
    ):
        assert set(result.to_dict()["metrics"].values()) == {None}


def test_negative_sides_make_an_empty_box_and_one_warning():
    truth, results = make_coco(19)
    empty = copy.deepcopy(results)
    for number in range(0, len(results), 5):
        results[number]["bbox"] = [50, 50, -20, -20 if number % 2 else 20]
        empty[number]["bbox"] = [50, 50, 0, 0]
    with pytest.warns(boxscore.InputWarning, match=r"records\[0\].*negative width") as caught:
        result = boxscore.evaluate(truth, results)
    assert len(caught) == 1
    assert_same(result, pycocotools(truth, empty))


def test_a_negative_area_is_that_of_the_box():
    truth, results = make_coco(19)
    for record in truth["annotations"]:
        record["area"] = record["bbox"][2] * record["bbox"][3]
    unknown = {**truth, "annotations": [{**a, "area": -1} for a in truth["annotations"]]}
    with pytest.warns(boxscore.InputWarning, match="negative area"):
        assert_same(boxscore.evaluate(unknown, results), pycocotools(truth, results))


def test_per_class_rows_equal_runs_on_one_class():
    truth, results = make_coco(20)
    rows = boxscore.evaluate(truth, results).per_class
    assert [row["id"] for row in rows] == sorted(c["id"] for c in truth["categories"])
    for row in rows:
        stats = pycocotools(truth, results, catIds=[row["id"]]).stats
        figures = np.nan_to_num([row[name] for name in ("AP", "AP50", "AP75", "AR")], nan=-1)
        assert figures.tolist() == stats[[0, 1, 2, 8]].tolist()
        objects = [a for a in truth["annotations"] if a["category_id"] == row["id"]]
        assert row["objects"] == sum(not a["iscrowd"] for a in objects)
        assert row["detections"] == sum(r["category_id"] == row["id"] for r in results)
        assert row["name"] == f"class {row['id']}"


def test_pr_curves():
    truth, results = make_coco(21)
    result, expected = boxscore.evaluate(truth, results), pycocotools(truth, results)
    index, row = next((i, row) for i, row in enumerate(result.per_class) if row["objects"])
    precision, recall = result.precision_recall_curve(row["name"], iou_threshold=0.75)
    np.testing.assert_array_equal(recall, expected.params.recThrs)
    np.testing.assert_array_equal(precision, expected.eval["precision"][5, :, index, 0, -1])
    assert result.precision_recall_curve()[0].mean() == pytest.approx(result.metrics["AP50"])


def test_the_protocol_reproduces_the_result():
    truth, results = make_coco(22)
    first = boxscore.evaluate(
        truth,
        results,
        iou_thresholds=[0.3, 0.6],
        max_detections=[2, 7],
        area_ranges={"tiny": (0, 300)},
    )
    saved = json.loads(json.dumps(first.to_dict(), allow_nan=False))
    assert [*saved] == ["format", "metrics", "per_class", "protocol"]
    names = ("iou_type", "iou_thresholds", "max_detections", "area_ranges", "class_agnostic")
    options = {name: saved["protocol"][name] for name in names}
    again = boxscore.evaluate(truth, results, protocol=saved["protocol"]["name"], **options)
    assert again.to_dict() == saved
    assert saved["protocol"]["objects"] == len(truth["annotations"])


def test_results_and_datasets_pickle():
    truth, results = make_coco(23)
    result = boxscore.evaluate(pickle.loads(pickle.dumps(boxscore.read_coco(truth))), results)
    assert_same_result(pickle.loads(pickle.dumps(result)), boxscore.evaluate(truth, results))


def test_the_library_is_silent_and_leaves_its_input_alone(capfd):
    data = make_coco(24)
    before = copy.deepcopy(data)
    boxscore.evaluate(*data)
    assert data == before
    assert capfd.readouterr() == ("", "")

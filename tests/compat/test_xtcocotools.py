"""The drop-in for xtcocotools, against the original."""

import copy

import numpy as np
import pytest

from boxscore import InputError
from boxscore.cocoapi.coco import lazy_tables
from boxscore.compat import xtcocotools as drop_in
from compat.originals import (
    CROWDPOSE_SIGMAS,
    PART_SIZES,
    assert_close,
    import_xtcocotools,
    make_crowdpose,
    make_wholebody,
    without_times,
    write,
)
from detection.synthetic import make_coco

original = import_xtcocotools()

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*not found, use 'score' instead"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]

POINTS = {"body": 17, **PART_SIZES, "wholebody": 133}


def run(library, truth_path, results, *arguments, builds_dicts=False):
    truth = library.coco.COCO(truth_path)
    detections = truth.loadRes(copy.deepcopy(results))
    if builds_dicts:
        assert truth.anns
        assert detections.anns
    evaluation = library.cocoeval.COCOeval(truth, detections, *arguments)
    evaluation.params.useSegm = None
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


@pytest.fixture
def compare(capsys):
    def check(*arguments, **options):
        actual = run(drop_in, *arguments, **options)
        printed = without_times(capsys.readouterr().out)
        expected = run(original, *arguments, **options)
        assert printed == without_times(capsys.readouterr().out)
        assert_close(actual.stats, expected.stats)
        if actual.params.iouType != "keypoints_crowd":  # The original ends with the hard images.
            for table in "precision", "recall", "scores":
                np.testing.assert_array_equal(actual.eval[table], expected.eval[table])
        return actual

    return check


@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
def test_coco_types_and_a_match_to_id_zero(kind, compare, tmp_path):
    truth, results = make_coco(1, kind)
    for annotation in truth["annotations"]:
        annotation["id"] -= 1
    compare(*write(tmp_path, truth, results), kind)


@pytest.mark.parametrize("use_area", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_invisible_poses_are_dropped_and_labeled_points_counted(seed, use_area, compare, tmp_path):
    truth, results = make_coco(seed, "keypoints", categories=2, objects=20)
    for result in results[::4]:
        result["keypoints"][2::3] = [0] * 17
    for annotation in truth["annotations"][::3]:
        annotation["num_keypoints"] = 0
    truth_path, _ = write(tmp_path, truth, [])
    compare(truth_path, results, "keypoints", None, use_area)


@pytest.mark.parametrize("seed", range(3))
def test_crowdpose(seed, compare, tmp_path):
    paths = write(tmp_path, *make_crowdpose(seed, images=(2, 24, 24)[seed] + 1))
    compare(*paths, "keypoints_crowd", CROWDPOSE_SIGMAS, False, builds_dicts=seed == 1)


def test_crowdpose_leaves_the_evaluation_as_it_was(tmp_path):
    """The original scores its last subset in place, so a second summary differs from the first."""
    truth, results = make_crowdpose(0)
    arguments = "keypoints_crowd", CROWDPOSE_SIGMAS, False
    evaluation = run(drop_in, *write(tmp_path, truth, results), *arguments)
    stats = evaluation.stats
    assert len(evaluation.params.imgIds) == len(truth["images"])
    assert_close(evaluation.eval["precision"][..., 0, 0].mean(), stats[0])

    # The original averages in the -1 of a category without objects.
    truth["categories"].append({"id": 999})
    assert_close(run(drop_in, *write(tmp_path, truth, results), *arguments).stats, stats)
    del truth["images"][2]["crowdIndex"]
    with pytest.raises(InputError, match=r"images\[2\]: the field crowdIndex is missing"):
        run(drop_in, *write(tmp_path, truth, results), *arguments)


@pytest.mark.parametrize("part", POINTS)
def test_wholebody(part, compare, tmp_path):
    truth, results = make_wholebody(len(part), images=6)
    truth_path, results_path = write(tmp_path, truth, results)
    arguments = f"keypoints_{part}", np.linspace(0.03, 0.09, POINTS[part])
    from_files = compare(truth_path, results_path, *arguments)
    assert from_files.stats[0] > 0
    assert lazy_tables(from_files.cocoGt)
    assert lazy_tables(from_files.cocoDt)
    compare(truth_path, results, *arguments, False)
    compare(truth_path, results, *arguments, builds_dicts=True)


def test_real_samples(compare, shared):
    def paths(name):
        folder = shared / f"data/{name}-sample"
        return [str(folder / f"example_{name}_{file}.json") for file in ("val", "preds")]

    crowd = compare(*paths("crowdpose"), "keypoints_crowd", CROWDPOSE_SIGMAS, False)
    assert_close(crowd.stats[0], 0.7877215935879303)
    assert_close(compare(*paths("wholebody"), "keypoints_body").stats[0], 0.853921820753504)
    for part, points in POINTS.items():
        compare(*paths("wholebody"), f"keypoints_{part}", np.full(points, 0.04))


def test_datasets(tmp_path):
    truth, results = make_coco(2, "keypoints")
    for annotation in truth["annotations"][::2]:
        del annotation["iscrowd"]
    truth_path, _ = write(tmp_path, truth, [])

    def ask(library):
        coco = library.coco.COCO(truth_path)
        return [
            coco.dataset,
            coco.getAnnIds(areaRng=[32**2, 96**2]),
            coco.getCatIds(catNms=truth["categories"][0]["name"] + "0"),
            coco.loadRes("unread.json", copy.deepcopy(results)).anns,
            library.coco.COCO(truth_path, test_index=[3, 1]).anns,
            library.coco.COCO("unread.json", ann_data=copy.deepcopy(truth)).anns,
        ]

    assert ask(drop_in) == ask(original)


def test_errors_name_their_cause(tmp_path):
    paths = write(tmp_path, *make_wholebody(0, images=3))
    with pytest.raises(InputError, match="must together hold 51 numbers"):
        run(drop_in, *paths, "keypoints_wholebody")
    with pytest.raises(InputError, match="face_kpts must hold 51 numbers"):
        run(drop_in, *paths, "keypoints_face")
    with pytest.raises(InputError, match="keypoints_tail"):
        run(drop_in, *paths, "keypoints_tail")
    with pytest.raises(NotImplementedError, match="evalImgs"):
        _ = run(drop_in, *paths).evalImgs

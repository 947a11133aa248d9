"""The protocol "crowdpose", against xtcocotools."""

import numpy as np
import pytest

import boxscore
from compat.originals import CROWDPOSE_SIGMAS, import_xtcocotools, make_crowdpose, write

xtcocotools = import_xtcocotools()

NAMES = ["AP", "AP50", "AP75", "AR", "AR50", "AR75", "AP_easy", "AP_medium", "AP_hard"]


def assert_same_figures(truth_path, results_path):
    truth = xtcocotools.coco.COCO(str(truth_path))
    results = truth.loadRes(str(results_path))
    reference = xtcocotools.cocoeval.COCOeval(
        truth, results, "keypoints_crowd", CROWDPOSE_SIGMAS, use_area=False
    )
    reference.evaluate()
    reference.accumulate()
    reference.summarize()

    metrics = boxscore.evaluate(truth_path, results_path, protocol="crowdpose").metrics
    assert list(metrics) == NAMES
    figures = np.nan_to_num(list(metrics.values()), nan=-1)
    assert figures[:6] == pytest.approx(reference.stats[:6], abs=1e-12)
    assert figures[6:].round(4) == pytest.approx(reference.stats[6:], abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_seeded_scenes(tmp_path, seed):
    assert_same_figures(*write(tmp_path, *make_crowdpose(seed, images=24)))


def test_real_poses(shared):
    folder = shared / "data/crowdpose-sample"
    assert_same_figures(
        folder / "example_crowdpose_val.json", folder / "example_crowdpose_preds.json"
    )


def test_a_level_has_the_figure_and_about_the_interval_of_its_images():
    truth, results = make_crowdpose(0, images=150)
    whole = boxscore.evaluate(truth, results, protocol="crowdpose")
    hard = [image["id"] for image in truth["images"] if image["crowdIndex"] >= 0.8]
    part = boxscore.evaluate(truth, results, protocol="crowdpose", images=hard)
    assert whole.metrics["AP_hard"] == part.metrics["AP"] == part.metrics["AP_hard"]
    assert np.isnan(part.metrics["AP_easy"])
    assert whole.intervals()["AP_hard"] == pytest.approx(part.intervals()["AP"], abs=0.02)


def test_the_command_needs_no_iou_type(tmp_path, command):
    status, output, _ = command(
        "eval", *write(tmp_path, *make_crowdpose(0)), "--protocol=crowdpose"
    )
    assert status == 0
    assert output.startswith("crowdpose keypoints:")
    assert [line.split()[0] for line in output.splitlines()[3:]] == NAMES


def test_what_it_cannot_score_is_refused():
    truth, results = make_crowdpose(0)
    with pytest.raises(boxscore.InputError, match="only iou_type 'keypoints'"):
        boxscore.evaluate(truth, results, protocol="crowdpose", iou_type="bbox")
    del truth["images"][3]["crowdIndex"]
    with pytest.raises(boxscore.InputError, match=r"images\[3\]: the field crowdIndex is missing"):
        boxscore.evaluate(truth, results, protocol="crowdpose")

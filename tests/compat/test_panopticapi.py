"""The panopticapi drop-in. panopticapi is not on PyPI, so its figures are recorded here."""

import math
import pickle

import numpy as np
import pytest

import boxscore
from boxscore.compat.panopticapi.evaluation import OFFSET, VOID, PQStat, pq_compute
from boxscore.compat.panopticapi.utils import IdGenerator, id2rgb, rgb2id
from segmentation.panoptic_data import CATEGORIES, files, random_images, segment

TABLE = """\
          |    PQ     SQ     RQ     N
--------------------------------------
All       |  67.4   68.3   82.1     6
Things    |  57.7   59.1   73.1     4
Stuff     |  86.8   86.8  100.0     2
"""


def figures(pq, sq, rq, **size):
    return pytest.approx({"pq": pq, "sq": sq, "rq": rq, **size}, abs=1e-12, nan_ok=True)


def test_figures_and_table_are_those_of_the_original(shared, capsys):
    sample = shared / "data/panoptic-deeplab"
    results = pq_compute(str(sample / "coco_gt.json"), str(sample / "coco_pred.json"))
    assert TABLE in capsys.readouterr().out
    assert results["All"] == figures(0.6740486628641355, 0.6834387673557568, 32 / 39, n=6)
    assert results["Things"] == figures(0.5769675073143916, 0.5910526640518237, 19 / 26, n=4)
    assert results["Stuff"] == figures(0.868210973963623, 0.868210973963623, 1, n=2)
    assert results["per_class"][1] == figures(0.676087523396742, 0.7324281503464706, 12 / 13)
    assert results["per_class"][2] == figures(0, 0, 0)


@pytest.mark.parametrize("seed", range(3))
def test_counts_added_up_by_hand_give_the_same_figures(tmp_path, seed):
    paths = files(tmp_path, *random_images(seed))
    results = pq_compute(*paths)
    total = PQStat()
    for row in boxscore.panoptic_quality_from_files(*paths).per_class:
        stat = PQStat()
        counts = stat[row["id"]]
        counts.tp, counts.fp, counts.fn = row["tp"], row["fp"], row["fn"]
        counts.iou = row["SQ"] * row["tp"] if row["tp"] else 0
        total += pickle.loads(pickle.dumps(stat))
    categories = {category["id"]: category for category in CATEGORIES}
    for group, isthing in ("All", None), ("Things", True), ("Stuff", False):
        means, per_class = total.pq_average(categories, isthing)
        assert means == figures(**results[group])
        assert [*per_class] == [i for i in categories if isthing in (None, i < 3)]
        for category_id, each in per_class.items():
            assert each == figures(**results["per_class"][category_id])


def test_a_group_without_counts_is_undefined(tmp_path):
    maps, segments = [np.ones((2, 2), np.uint32)], [[segment(1)]]
    results = pq_compute(*files(tmp_path, maps, segments, maps, segments))
    undefined = figures(math.nan, math.nan, math.nan, n=0)
    assert results["Things"] == figures(1, 1, 1, n=1)
    assert results["Stuff"] == undefined
    assert PQStat().pq_average({}, None) == (undefined, {})


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.int64])
def test_colors_and_ids_convert_both_ways(dtype):
    colors = np.array([[[0, 0, 0], [1, 2, 3], [255, 255, 255]]], dtype)
    ids = [VOID, 197121, OFFSET - 1]
    assert rgb2id(colors).tolist() == [ids]
    assert [rgb2id(color) for color in colors[0]] == ids
    assert [id2rgb(each) for each in ids] == colors[0].tolist()
    np.testing.assert_array_equal(id2rgb(rgb2id(colors)), colors.astype(np.uint8), strict=True)


def test_things_get_new_ids_near_their_color():
    categories = {1: {"isthing": 1, "color": [0, 0, 0]}, 2: {"isthing": 0, "color": [1, 0, 0]}}
    generator = IdGenerator(categories)
    ids = [generator.get_id(1) for _ in range(500)]
    assert len(set(ids) - {VOID, 1}) == 500
    assert id2rgb(np.array(ids)).max() <= 30
    assert generator.get_id_and_color(2) == (1, [1, 0, 0])

"""The records that `categories` leaves out need no shape, in any analysis."""

import copy

import pytest

from analysis.variants import make_variant
from boxscore import compare, evaluate


def analyses(result):
    errors = result.errors()
    parts = errors, result.confusion_matrix(), result.operating_points(), result.calibration()
    rows = errors.false_positives(None), errors.misses(None), errors.worst_images(None)
    resampled = result.intervals(16), compare(result, result, 16)
    return repr([[part.to_dict() for part in parts + resampled], *map(list, rows)])


@pytest.mark.parametrize(
    ("variant", "field", "other"),
    [
        ("segm", "segmentation", []),
        ("boundary", "segmentation", []),
        ("keypoints", "keypoints", [1, 1, 2]),
    ],
)
def test_records_that_are_left_out_may_lack_a_shape(variant, field, other):
    truth, results, options = make_variant(variant)
    kept = [category["id"] for category in truth["categories"]][1:]
    expected = analyses(evaluate(truth, results, categories=kept, **options))

    truth, results = copy.deepcopy((truth, results))
    left_out = [r for r in truth["annotations"] + results if r["category_id"] not in kept]
    assert left_out
    for record in left_out:
        record[field] = other
    assert analyses(evaluate(truth, results, categories=kept, **options)) == expected

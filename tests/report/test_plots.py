import io

import numpy as np
import pytest

from analysis.variants import box, make_variant
from boxscore import InputError, compare, evaluate, mean_iou, panoptic_quality, report

pytest.importorskip("matplotlib")

RESULT = evaluate(*make_variant("bbox")[:2])


def labels(texts):
    return [text.get_text() for text in texts]


def test_pr_curves_are_those_of_the_result():
    (axes,) = report.plot_pr_curves(RESULT).axes
    assert labels(axes.get_legend().get_texts())[::5] == ["0.50", "0.75"]
    np.testing.assert_array_equal(
        axes.lines[5].get_data(), RESULT.precision_recall_curve(iou_threshold=0.75)[::-1]
    )

    name = RESULT.per_class[0]["name"]
    (line,) = report.plot_pr_curves(RESULT, name, iou_threshold=0.6).axes[0].lines
    np.testing.assert_array_equal(
        line.get_data(), RESULT.precision_recall_curve(name, iou_threshold=0.6)[::-1]
    )
    with pytest.raises(InputError, match="category"):
        report.plot_pr_curves(RESULT, ["yeti"])


def test_the_commonest_classes_have_their_aps_and_intervals():
    intervals = RESULT.intervals(50)
    bars, dots = report.plot_class_ap(RESULT, intervals, limit=2).axes[0].collections
    commonest = sorted(intervals.beside(RESULT.per_class), key=lambda row: row["objects"])[-2:]
    rows = sorted(commonest, key=lambda row: row["AP"])
    assert dots.get_offsets()[:, 0].tolist() == [row["AP"] for row in rows]
    assert [bar[:, 0].tolist() for bar in bars.get_segments()] == [
        [r["low"], r["high"]] for r in rows
    ]


def test_error_bars_are_as_long_as_the_costs():
    errors = RESULT.errors()
    bars = report.plot_errors(errors).axes[0].patches
    assert [bar.get_width() for bar in bars] == [*errors.costs.values()]


def test_a_large_confusion_matrix_shows_the_classes_most_confused():
    truth = [box(0, image=k, category=k) for k in range(99)] + [box(20, image=7, category=7)]
    detections = [{**record, "score": 1} for record in truth]
    detections[60]["category_id"] = 30
    (axes,) = report.plot_confusion_matrix(
        evaluate(truth, detections).confusion_matrix(), limit=3
    ).axes
    assert labels(axes.get_xticklabels()) == ["7", "30", "60", "background"]
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert cells == {(0, 0): "2", (1, 1): "1", (1, 2): "1"}


def test_names_are_drawn_as_they_are():
    names = [r"$\not math$", "_private", "two\nlines"]
    truth = {
        "annotations": [box(0, category=k) for k in range(3)],
        "categories": [{"id": k, "name": name} for k, name in enumerate(names)],
    }
    result = evaluate(truth, [box(0, score=1)])
    curves = report.plot_pr_curves(result, names)
    assert labels(curves.axes[0].get_legend().get_texts()) == [*names[:2], r"two\nlines"]
    confusion = report.plot_confusion_matrix(result.confusion_matrix())
    for figure in curves, confusion, report.plot_class_ap(result):
        figure.savefig(drawing := io.BytesIO(), format="png", dpi=30)  # math would fail to parse
        assert drawing.getvalue().startswith(b"\x89PNG")


def test_curves_against_the_score_pass_through_the_operating_points():
    rng = np.random.default_rng(0)
    truth = [box(0, image=i) for i in range(2000)]
    detections = [box(rng.integers(6), image=i, score=rng.random()) for i in range(2000)]
    result = evaluate(truth, detections)
    *curves, threshold = report.plot_score_curves(result, score_threshold=0.4).axes[0].lines
    assert threshold.get_xdata() == [0.4, 0.4]
    for name, curve in zip(("precision", "recall", "F1"), curves, strict=True):
        points = curve.get_xydata()
        assert 400 < len(points) <= 500
        assert points[-1, 0] == min(record["score"] for record in detections)
        for score, ratio in points[::100]:
            assert ratio == result.operating_points(score).metrics[name]


def test_differences_are_those_of_the_comparison():
    truth, results, _ = make_variant("bbox")
    comparison = compare(RESULT, evaluate(truth, results[::2]))
    _, dots = report.plot_comparison(comparison).axes[0].collections
    differences = sorted(row["difference"] for row in comparison.per_class)
    assert dots.get_offsets()[:, 0].tolist() == differences


def test_semantic_results_are_drawn_by_class_and_in_percent_of_pixels():
    result = mean_iou([[0, 0, 0, 1, 1]], [[0, 0, 0, 0, 1]], num_classes=3)
    (axes,) = report.plot_class_ap(result).axes
    assert labels(axes.get_yticklabels()) == ["1 (1)", "0 (4)"]
    assert axes.collections[1].get_offsets()[:, 0].tolist() == [0.5, 0.75]
    (axes,) = report.plot_confusion_matrix(result).axes
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert cells == {(0, 0): "75", (1, 0): "25", (1, 1): "100"}
    for plot in report.plot_pr_curves, report.plot_score_curves, report.plot_errors:
        with pytest.raises(InputError, match="got MeanIoUResult"):
            plot(result)


def test_panoptic_results_are_drawn_by_class_and_in_segments():
    result = panoptic_quality(
        [[1, 1]],
        [[1, 1]],
        pred_segments=[{"id": 1, "category_id": 8}],
        target_segments=[{"id": 1, "category_id": 7}],
        categories=[{"id": k, "name": name, "isthing": 1} for k, name in ((7, "cat"), (8, "dog"))],
    )
    assert report.plot_class_ap(result).axes[0].get_title() == "PQ by class"
    (axes,) = report.plot_confusion_matrix(result).axes
    assert labels(axes.get_xticklabels()) == ["cat", "dog", "none"]
    assert {text.get_position(): text.get_text() for text in axes.texts} == {(1, 0): "1"}

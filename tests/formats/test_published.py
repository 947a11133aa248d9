"""Real folders give their known figures, through `evaluate` and the command line."""

import json

import pytest

import boxscore

SEVEN, TOY, HUNDRED = "voc-padilla-7", "voc-padilla-toy", "voc-padilla-100"
WHOLE = "other_formats/coco_dets.json"
TOY_LAYOUTS = [
    "dets_classname_abs_xywh --box-format xywh",
    "dets_classname_abs_xyx2y2 --box-format xyxy",
    "dets_classid_rel_xcycwh --box-format cxcywh --normalized --names voc.names",
]
TOY_FIGURES = {
    "--protocol voc12": "0.8958",
    "--protocol voc07": "0.8864",
    "--protocol voc12 --iou-thresholds 0.75": "0.5097",
    "--protocol voc07 --iou-thresholds 0.75": "0.4924",
}
AT_SEVEN = "groundtruths detections --box-format xywh --iou-thresholds 0.3"


@pytest.mark.parametrize(
    ("folder", "arguments", "expected"),
    [
        (SEVEN, f"{AT_SEVEN} --protocol voc12", "0.2456866805"),
        (SEVEN, f"{AT_SEVEN} --protocol voc07", "0.2684"),
        *(
            (TOY, f"gts_vocpascal_format {layout} {options}", figure)
            for layout in TOY_LAYOUTS
            for options, figure in TOY_FIGURES.items()
            # The normalised files are not rounded to whole pixels, which shows at IoU 0.75.
            if not ("normalized" in layout and "0.75" in options)
        ),
        *(
            (HUNDRED, f"{truth} {detections}", "0.346958")
            for truth in (
                ".",
                "other_formats/instances_default.json",
                "other_formats/instances_v2.json",
                "other_formats/cvat_annotations.xml",
            )
            for detections in (WHOLE, "dets_abs_xyx2y2 --box-format xyxy --names voc.names")
        ),
        (HUNDRED, f"Annotations {WHOLE} --protocol voc12", "0.613875"),
        ("yolo-catdog", "data.yaml predictions.json", "0.540767"),
        ("yolo-catdog", "valid/labels predictions.json --names data.yaml", "0.540767"),
    ],
)
def test_figures_from_the_command_line(shared, command, monkeypatch, folder, arguments, expected):
    monkeypatch.chdir(shared / "data" / folder)
    status, output, errors = command("eval", *arguments.split(), "--json", "-")
    assert (status, errors) == (0, "")
    assert f"{json.loads(output)['metrics']['AP']:.{len(expected) - 2}f}" == expected


def test_figures_from_bare_paths(shared):
    for folder, detections, expected in [
        (HUNDRED, WHOLE, (0.346958, 0.610030, 0.353714)),
        ("yolo-catdog", "predictions.json", (0.540767, 0.762118, 0.573606)),
    ]:
        result = boxscore.evaluate(shared / "data" / folder, shared / "data" / folder / detections)
        assert [*result.metrics.values()][:3] == pytest.approx(expected, abs=5e-7)


def test_six_columns_are_never_guessed(shared):
    toy = shared / "data" / TOY
    with pytest.raises(boxscore.InputError, match="six columns"):
        boxscore.evaluate(toy / "gts_vocpascal_format", toy / "dets_classid_rel_xcycwh")

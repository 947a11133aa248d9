import shutil

import numpy as np
import pytest

import boxscore
from boxscore import InputError, InputWarning
from boxscore.report import write_report
from report.reading import (
    MARKUP,
    PHONE,
    SOUND,
    pictures_of,
    plots_of,
    summary_of,
    use_in_browser,
    words_of,
)

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")
Image = pytest.importorskip("PIL.Image")

ORANGE, CYAN, PURPLE = (255, 122, 26), (34, 211, 238), (168, 85, 247)


def halves(edge):
    """A map that is class 0 up to a column, and class 1 from there."""
    return np.tile(np.arange(32) >= edge, (24, 1)).astype(np.uint8)


TARGET = [halves(16)] * 6
PRED = [halves(16 + i) for i in range(6)]


def columns_in(color, picture):
    return np.flatnonzero((picture == color).all(axis=2).any(axis=0)).tolist()


@pytest.fixture
def folders(tmp_path):
    names = {"truth": "{}_labels.png", "pred": "{}.png", "photos": "{}.jpg"}
    photos = [np.full((48, 64, 3), (0, 200, 0), np.uint8)] * 6
    for (folder, name), maps in zip(names.items(), (TARGET, PRED, photos), strict=True):
        (tmp_path / folder).mkdir()
        for i, labels in enumerate(maps):
            Image.fromarray(labels).save(tmp_path / folder / name.format(i))
    return [tmp_path / folder for folder in names]


def test_the_worst_images_show_the_wrong_pixels(tmp_path):
    result = boxscore.mean_iou(PRED, TARGET, num_classes=2, class_names=["road", MARKUP])
    write_report(result, page := tmp_path / "a.html", maps={"pred": PRED, "target": TARGET})
    estimate, low, high = result.intervals()["mIoU"]
    assert f"mIoU {estimate:.3f} {low:.3f} to {high:.3f}" in words_of(page)
    assert f"The largest confusion is {MARKUP} taken for road, on 360 pixels." in summary_of(page)
    assert MARKUP in plots_of(page)["IoU by class"]

    pictures = pictures_of(page)
    wrong = [columns_in(ORANGE, errors) for errors in pictures[2::3]]
    assert wrong == [list(range(16, 16 + i)) for i in (5, 4, 3, 2, 1)]
    truth, pred = pictures[:2]
    assert columns_in(truth[0, 0], truth) == list(range(16))
    assert columns_in(truth[0, 0], pred) == list(range(21))
    assert use_in_browser(page, PHONE) == SOUND


def test_the_command_draws_over_the_photos(command, folders, tmp_path):
    truth, pred, photos = folders
    options = "--truth-suffix", "_labels", "--report", tmp_path / "a.html", "--image-folder", photos
    assert command("miou", truth, pred, *options)[::2] == (0, "")
    red, green, _ = pictures_of(tmp_path / "a.html")[0][12, 4]
    assert green > red + 80
    assert str(tmp_path) not in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_color_masks_are_drawn_in_their_own_colors(tmp_path):
    void, road, field = (0, 0, 0), (128, 64, 128), (107, 142, 35)
    for folder, labels in (
        ("truth", np.array([road, field], np.uint8)[TARGET[5]]),
        ("pred", PRED[5]),
    ):
        (tmp_path / folder).mkdir()
        Image.fromarray(labels).save(tmp_path / folder / "a.png")
    result = boxscore.mean_iou_from_folders(
        tmp_path / "truth", tmp_path / "pred", colors=[void, road, field], reduce_zero_label=True
    )
    write_report(result, page := tmp_path / "a.html")
    truth, pred, _ = pictures_of(page)
    assert columns_in(road, truth) == list(range(16))
    assert columns_in(field, pred) == list(range(21, 32))


def test_a_loaded_result_reads_its_maps_while_they_last(folders, tmp_path):
    truth, pred, _ = folders
    result = boxscore.mean_iou_from_folders(truth, pred, num_classes=2, truth_suffix="_labels")
    result.save(tmp_path / "a.boxscore")
    loaded = boxscore.load_result(tmp_path / "a.boxscore")
    write_report(loaded, page := tmp_path / "a.html")
    assert len(pictures_of(page)) == 15
    shutil.rmtree(pred)
    with pytest.warns(InputWarning, match="lacks its pictures"):
        write_report(loaded, page)
    assert "the label files are gone or have changed" in words_of(page)
    assert str(tmp_path) not in page.read_text(encoding="utf-8")


def test_a_comparison_shows_where_only_one_is_wrong(tmp_path):
    other = [halves(14), *PRED[1:5], halves(18)]
    a, b = (boxscore.mean_iou(pred, TARGET, num_classes=2) for pred in (PRED, other))
    maps = {"pred": PRED, "target": TARGET}, {"pred": other, "target": TARGET}
    write_report(boxscore.compare(a, b), page := tmp_path / "a.html", maps=maps)
    assert summary_of(page)[-1] == "B makes fewer errors than A in 1 image, and more in 1."
    worse, better = pictures_of(page)[3::4]
    assert columns_in(ORANGE, worse) == [14, 15]
    assert (columns_in(PURPLE, better), columns_in(CYAN, better)) == ([16, 17], [18, 19, 20])


def test_panoptic_errors_are_whole_segments(tmp_path):
    segments = [[{"id": 1, "category_id": 7}, {"id": 2, "category_id": 8}]]
    maps = {
        "pred": [halves(28) + 1],
        "target": [halves(16) + 1],
        "pred_segments": segments,
        "target_segments": segments,
    }
    categories = [{"id": 7, "name": "sky", "isthing": 0}, {"id": 8, "name": "cat", "isthing": 1}]
    result = boxscore.panoptic_quality(**maps, categories=categories)
    write_report(result, page := tmp_path / "a.html", maps=maps)
    assert "The model finds 1 of the 2 true segments, and predicts 1 false one." in summary_of(page)
    errors = pictures_of(page)[2]
    assert columns_in(CYAN, errors) == list(range(16, 28))
    assert columns_in(PURPLE, errors) == list(range(28, 32))
    write_report(boxscore.compare(result, result), page, maps=maps)
    assert "PQ by class" in words_of(page)


def test_it_says_what_it_cannot_show(tmp_path):
    result = boxscore.mean_iou(PRED, TARGET, num_classes=2)
    write_report(result.slices([0, 0, 0, 1, 1, 1])[1], page := tmp_path / "a.html")
    assert "A slice has no confusion matrix." in words_of(page)
    assert "a result from arrays does not keep them" in words_of(page)
    write_report(boxscore.MeanIoU(num_classes=2).compute(), page)
    assert summary_of(page) == ["mIoU is undefined, since the ground truth holds nothing to find."]
    for reshape in np.stack, np.ravel:  # a volume, and the points of a cloud
        maps = {"pred": [reshape(PRED)], "target": [reshape(TARGET)]}
        write_report(boxscore.mean_iou(**maps, num_classes=2), page, maps=maps)
        assert "the maps are not two-dimensional" in words_of(page)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"score_threshold": 0.5}, "only to detection"),
        ({"maps": {"pred": PRED}}, "the keys pred, target"),
        ({"maps": {"pred": PRED[:2], "target": TARGET}}, "every image"),
        ({"maps": {"pred": PRED[::-1], "target": TARGET}}, "not the maps that were scored"),
    ],
)
def test_an_option_that_does_not_fit_is_named(option, message, tmp_path):
    with pytest.raises(InputError, match=message):
        write_report(boxscore.mean_iou(PRED, TARGET, num_classes=2), tmp_path / "a.html", **option)

import json

import pytest

from analysis.variants import box
from boxscore import InputError, compare, evaluate
from boxscore.report import write_report
from report.reading import MARKUP, PHONE, SOUND, pictures_of, summary_of, use_in_browser, words_of

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")
Image = pytest.importorskip("PIL.Image")

TRUTH = {
    "images": [{"id": i, "light": "day" if i < 20 else MARKUP} for i in range(40)],
    "annotations": [box(0, image=i) for i in range(40)],
    "categories": [{"id": 1, "name": MARKUP}, {"id": 2, "name": "dog"}],
}
A = [box(0, image=i, score=0.9) for i in range(1, 40)]
B = [
    *(box(0, image=i, score=0.8) for i in range(20)),
    box(0, image=20, score=0.25),
    box(0, image=21, category=2, score=0.8),
    box(6, image=22, score=0.8),
]


def test_it_says_what_moved_and_why_each_object_was_lost(command, tmp_path):
    for name, detections in ("old", A), ("new", B):
        (tmp_path / name).mkdir()
        evaluate(TRUTH, detections).save(tmp_path / name / "run.boxscore")
    for i in range(40):
        Image.new("RGB", (40, 30)).save(tmp_path / f"{i}.png")
    paths = tmp_path / "old" / "run.boxscore", tmp_path / "new" / "run.boxscore"
    options = "--slice-by", "light", "--score-threshold", "0.85,0.5", "--image-folder", tmp_path
    page = tmp_path / "a.html"
    assert command("compare", *paths, "--report", page, *options, "--fail-if-worse")[0] == 1

    figure = compare(evaluate(TRUTH, A), evaluate(TRUTH, B)).metrics["AP"]
    verdict, slices, objects = summary_of(page)
    assert verdict.startswith("B is worse than A, beyond the noise")
    assert verdict.endswith(f"from {figure.low:+.4f} to {figure.high:+.4f}.")
    assert slices.endswith(f"on 1 of 2 slices: “{MARKUP}”.")
    assert objects.endswith("B finds 1 object that A misses, and misses 20 that A finds.")
    lost, _, gained = words_of(page).partition("Found by B and not by A (1)")
    assert "A is old/run.boxscore, and B is new/run.boxscore." in lost
    assert "B scores it 0.250, under its threshold. image 20" in lost
    assert "B takes it for dog. image 21" in lost
    assert "B is off target, IoU 0.250. image 22" in lost
    assert "B scores it 0.800. A does not detect it. image 0" in gained
    assert len(pictures_of(page)) == 21
    assert str(tmp_path) not in page.read_text(encoding="utf-8")
    assert use_in_browser(page, PHONE) == SOUND


def test_a_model_that_finds_nothing_and_one_against_itself(tmp_path):
    found, nothing = evaluate(TRUTH, A), evaluate(TRUTH, [])
    write_report(compare(nothing, found), page := tmp_path / "a.html")
    assert summary_of(page)[0].startswith("B is better than A")
    assert "A No detection is right." in words_of(page)
    write_report(compare(found, found), page)
    assert summary_of(page)[0].startswith("These images do not show that either model is better")
    assert summary_of(page)[-1].endswith("both models find the same objects.")
    write_report(compare(evaluate([], []), evaluate([], [])), page)
    assert summary_of(page)[0].startswith("AP is undefined")


@pytest.mark.parametrize("option", [{"by": "light"}, {"score_threshold": (0.1, 0.2, 0.3)}])
def test_an_option_that_does_not_fit_is_named(option, tmp_path):
    result = evaluate(TRUTH, A)
    with pytest.raises(InputError, match=next(iter(option))):
        write_report(compare(result, result), tmp_path / "a.html", **option)


def test_the_page_cannot_replace_an_input(command, tmp_path):
    paths = [tmp_path / f"{name}.json" for name in ("truth", "a", "b")]
    for path, content in zip(paths, (TRUTH, A, B), strict=True):
        path.write_text(json.dumps(content))
    assert command("compare", *paths, "--report", paths[2])[0] == 2
    assert json.loads(paths[2].read_text()) == B


def test_slices_are_named_without_their_full_paths(tmp_path):
    folders = [f"/home/private/{'day' if i < 20 else 'night'}/images" for i in range(40)]
    comparison = compare(evaluate(TRUTH, A), evaluate(TRUTH, B), by=folders)
    write_report(comparison, page := tmp_path / "a.html")
    assert summary_of(page)[1].endswith("on 1 of 2 slices: “…/night/images”.")
    assert "private" not in page.read_text(encoding="utf-8")


def test_it_says_how_many_classes_would_move_by_chance(tmp_path):
    truth = [box(0, image=i, category=k) for i in range(20) for k in range(40)]
    found = [{**record, "score": 0.5} for record in truth]
    without_one = [record for record in found if record["category_id"] != 7]
    write_report(compare(evaluate(truth, found), evaluate(truth, without_one)), tmp_path / "a.html")
    assert summary_of(tmp_path / "a.html")[1] == (
        "AP moved beyond the noise in 1 of 40 classes: 7 (-1.000). Chance alone would move about 2."
    )

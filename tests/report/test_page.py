import json
import os
import re
import sys

import numpy as np
import pytest

from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, compare, evaluate, load_result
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

# Uses the page as a reader would.
READER = """
const table = document.getElementById("class-table");
const names = () => all("tr:not([hidden]) .name", table).map((cell) => cell.textContent);
const button = (text) => all("button", table).find((each) => each.textContent === text);
const cards = () => all("#failures figure:not([hidden])");
const choose = (field, value) => {
  const select = document.querySelector(`#failures [name=${field}]`);
  select.value = value;
  select.dispatchEvent(new Event("change", { bubbles: true }));
};
for (const order of ["falling", "rising"]) { button("AP").click(); seen[order] = names(); }
const filter = document.getElementById("filter");
filter.value = "猫";
filter.dispatchEvent(new Event("input"));
seen.filtered = names();
seen.curves = all(".curves > :not([hidden])").map((curve) => curve.textContent);

seen.cards = cards().length;
choose("kind", "missed");
choose("class", seen.filtered[0]);
seen.chosen = [...new Set(cards().map((card) => card.querySelector("b").parentElement.innerText))];
const [first, second] = cards();
first.querySelector(".panels").click();
const width = (card) => card.querySelector(".photo").clientWidth;
seen.enlarged = viewer.open && width(viewer) > 1.5 * width(first);
viewer.querySelector("[name=next]").click();
seen.next = viewer.querySelector("figcaption").innerHTML === second.lastElementChild.innerHTML;
viewer.querySelector("[name=close]").click();
choose("kind", "");
choose("class", "");
all("#failures .more").forEach((more) => more.click());
seen.hidden = all("#failures figure[hidden]").length;
seen.closed = !viewer.open;
"""


@pytest.mark.parametrize("width", [PHONE, 1200])
def test_the_page_works_in_a_browser(width, command, tmp_path):
    truth, results = json.loads(json.dumps(make_variant("segm")[:2]))
    truth["categories"][0]["name"] = MARKUP
    for image in truth["images"]:
        image["file_name"] = f"{MARKUP}.png"
    Image.new("RGB", (208, 176), "gray").save(tmp_path / f"{MARKUP}.png")
    paths = tmp_path / "truth.json", tmp_path / f"{MARKUP}.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))
    page = tmp_path / "report.html"
    options = "--iou-type", "segm", "--report", page, "--image-folder", tmp_path, "--resamples", 50
    assert command("eval", *paths, *options)[::2] == (0, "")

    text = page.read_text(encoding="utf-8")
    assert all(url.startswith(("data:", "#")) for url in re.findall('(?:src|href)="([^"]*)', text))
    assert str(tmp_path) not in text
    seen = use_in_browser(page, width, READER)

    rows = evaluate(*paths, iou_type="segm").per_class
    rising = [
        row["name"] for row in sorted((r for r in rows if r["objects"]), key=lambda r: r["AP"])
    ]
    undefined = [row["name"] for row in rows if not row["objects"]]
    (chosen,) = seen.pop("chosen")
    assert chosen.split() == [*MARKUP.split(), "missed"]
    assert seen == {
        **SOUND,
        "cards": 30,
        "curves": [MARKUP],
        "enlarged": True,
        "next": True,
        "hidden": 0,
        "closed": True,
        "falling": rising[::-1] + undefined,
        "rising": rising + undefined,
        "filtered": [MARKUP],
    }
    assert MARKUP in plots_of(page)["AP by class"]


def test_it_stays_small_with_the_classes_of_lvis(tmp_path):
    rng = np.random.default_rng(0)
    truth = [box(20 * k, image=image, category=k) for image in range(5) for k in range(1203)]
    detections = [
        {**r, "category_id": r["category_id"] ^ (rng.random() < 0.2), "score": rng.random()}
        for r in truth
    ]
    write_report(
        evaluate(truth, detections, protocol="voc12"), page := tmp_path / "a.html", resamples=16
    )
    assert page.read_text(encoding="utf-8").count('class="words name"') >= 1203
    assert page.stat().st_size < 1_500_000


@pytest.mark.parametrize(
    ("objects", "detections", "sentence"),
    [
        ([], [], "There are no intervals"),
        ([box(0)], [box(50, score=0.5)], "no detection is right"),
        ([box(0)], [box(50, score=0.5)], "Of 1 detection, none is right at IoU 0.50."),
        ([box(0)], [], "There are no detections."),
        ([box(0), box(20, iscrowd=1)], [], "1 image, 1 category,\n2 objects (1 of them ignored)"),
        ([box(0)], [box(0, score=1)], "finds every object, and makes no wrong detection."),
        (
            [box(0, category=k) for k in range(6)],
            [box(0, score=1)],
            "5 classes share the lowest AP, 0.000",
        ),
        ([box(0)], [box(0, score=7)], "not all scores lie from 0 to 1"),
    ],
)
def test_it_says_what_it_cannot_show(objects, detections, sentence, tmp_path):
    write_report(evaluate(objects, detections), tmp_path / "a.html", title="A & B")
    text = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert sentence in text
    assert "<h1>A &amp; B</h1>" in text


def test_a_mistake_leaves_the_old_page_alone(tmp_path):
    (page := tmp_path / "a.html").write_text("old")
    with pytest.raises(InputError, match="not a folder"):
        write_report(evaluate([box(0)], []), page, image_folder=tmp_path / "gone")
    assert page.read_text() == "old"


def test_each_count_says_which_scores_it_covers(tmp_path):
    truth = [box(0), box(20)]
    padding = [box(100 + 20 * i, score=0.001) for i in range(47)]
    detections = [box(0, score=0.9), box(60, score=0.7), box(20, score=0.6126), *padding]
    result = evaluate(truth, detections)
    write_report(result, tmp_path / "a.html")
    words = words_of(tmp_path / "a.html")

    assert "Count, all scores Count, scores from 0.612 " in words
    assert re.search(r"false positives [\d.]+ 48 1 ", words)
    assert " 0.612 0.667 1.000 0.800 " in words  # the class's threshold, precision, recall and F1
    assert "0.613" not in words
    *_, reliability, errors, _, confusion = plots_of(tmp_path / "a.html").values()
    assert "all scores" in errors
    assert "scores from 0.612" in confusion
    assert "scores from 0.612" in reliability
    assert f"ECE {(0.1 + 0.7 + 0.3874) / 3:.3f}" in reliability


@pytest.mark.parametrize("protocol", ["coco", "ultralytics"])
def test_ultralytics_precision_is_told_from_that_of_the_page(protocol, tmp_path):
    result = evaluate([box(0)], [box(0, score=0.9)], protocol=protocol)
    write_report(result, page := tmp_path / "a.html")
    assert ("those that Ultralytics prints" in words_of(page)) == (protocol == "ultralytics")


@pytest.mark.parametrize("protocol", ["coco", "ultralytics"])
def test_the_row_of_a_class_is_at_the_deployed_threshold(protocol, tmp_path):
    detections = [box(0, score=0.9), box(20, score=0.8), box(60, score=0.3), box(80, score=0.2)]
    result = evaluate([box(0), box(20)], detections, protocol=protocol)
    write_report(result, page := tmp_path / "a.html", score_threshold=0.1)
    assert " 0.500 1.000 0.667 " in words_of(page).partition("Best threshold")[2]


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_names_that_are_not_utf8_are_escaped(tmp_path):
    name = os.fsdecode(b"donn\xe9es")
    (folder := tmp_path / name).mkdir()
    Image.new("RGB", (64, 48)).save(folder / "1.png")
    (path := folder / f"{name}.json").write_text(json.dumps([box(20, score=0.5)]))
    result = evaluate([box(0)], path, area_ranges={name: (0, 200)})
    write_report(result, folder / "a.html", image_folder=folder)
    text = (folder / "a.html").read_text(encoding="utf-8")
    assert r"<h1>donn\udce9es.json</h1>" in text
    assert r"AP_donn\udce9es" in text
    assert rb"AP_donn\udce9es" in result._repr_html_().encode()


def test_the_summary_is_that_of_the_deployed_threshold(command, tmp_path):
    truth = [box(0, image=i, category=1 + i % 2) for i in range(20)]
    found = [{**record, "score": 0.9 if i < 8 else 0.3} for i, record in enumerate(truth[:15])]
    detections = [*found, box(50, score=0.6), box(70, score=0.6)]
    images = [{"id": i, "light": "day" if i < 10 else "night"} for i in range(20)]
    paths = tmp_path / "truth.json", tmp_path / "model.json"
    paths[0].write_text(json.dumps({"images": images, "annotations": truth}))
    paths[1].write_text(json.dumps(detections))
    options = "--report", (page := tmp_path / "a.html"), "--slice-by", "light"
    assert command("eval", *paths, *options, "--score-threshold", 0.5)[::2] == (0, "")

    result = evaluate(*paths)
    ap, low, high = result.intervals()["AP"]
    by_light = {name: float(part) for name, part in result.slices("light").items()}
    headline, threshold, error, weakest, slices = summary_of(page)
    assert headline.startswith(f"AP is {ap:.3f} on 20 images")
    assert headline.endswith(f"95% interval from {low:.3f} to {high:.3f}.")
    assert threshold == (
        "At the deployed threshold (scores from 0.500), the model finds 40% of the 20 objects, "
        "and 80% of its detections are right."
    )
    assert error.startswith("Missed objects cost the most")
    assert f"{result.errors().costs['missed']:.3f}" in error
    assert weakest.startswith(f"The weakest class by AP is 2 ({result.per_class[1]['AP']:.3f})")
    assert weakest.endswith("too few images to be sure.")  # The two intervals overlap.
    assert "{night:.3f} on the slice “night” to {day:.3f} on “day”".format(**by_light) in slices
    assert "Right 8 Wrong 2 Not found 12" in words_of(page)
    assert "with scores from 0.300" in words_of(page)
    assert "scores from 0.500" in plots_of(page)["The confusion matrix"]


def test_each_class_may_be_deployed_at_its_own_threshold(command, tmp_path):
    truth = [box(0, image=i, category=k) for i in range(10) for k in (1, 2)]
    detections = [{**record, "score": record["image_id"] / 10} for record in truth]
    detections += [box(50, category=k, score=0.5) for k in (1, 2)]
    paths = tmp_path / "truth.json", tmp_path / "model.json"
    paths[0].write_text(json.dumps(truth))
    paths[1].write_text(json.dumps(detections))
    page, options = tmp_path / "a.html", ("--score-threshold", "1=0.2,2=0.7")
    assert command("eval", *paths, "--report", page, *options)[::2] == (0, "")
    words = words_of(page)
    assert "Right 11 Wrong 1 Not found 9" in words
    assert "false positives (1) 1 0.500 background" in words
    assert "missed objects (9)" in words
    assert re.search(r"Deployed threshold Best threshold .* 0\.200 0\.000 .* 0\.700 0\.000 ", words)

    result = evaluate(*paths)
    write_report(compare(result, result), page, score_threshold=({1: 0.2, 2: 0.7}, 0.5))
    assert summary_of(page)[-1].endswith(
        "finds 2 objects that A misses, and misses 3 that A finds."
    )
    with pytest.raises(InputError, match=r"score_threshold must hold .* lacks"):
        write_report(result, page, score_threshold={1: 0.2})


def test_a_threshold_above_all_scores_and_one_without_a_report(command, tmp_path):
    result = evaluate([box(0)], [box(0, score=0.5)])
    write_report(result, page := tmp_path / "a.html", score_threshold=0.9)
    assert summary_of(page)[1].endswith("the model detects nothing.")
    status, _, error = command("eval", "a.json", "b.json", "--score-threshold", 0.5)
    assert (status, "applies only to --report" in error) == (2, True)


@pytest.mark.parametrize(
    "option",
    [{"score_threshold": "0.5"}, {"score_threshold": (0.1, 0.2)}, {"maps": {}}, {"names": "ab"}],
)
def test_an_option_that_does_not_fit_is_named(option, tmp_path):
    with pytest.raises(InputError, match=next(iter(option))):
        write_report(evaluate([box(0)], []), tmp_path / "a.html", **option)


@every_variant
def test_a_loaded_result_of_each_variant_is_drawn_and_compared(variant, tmp_path, monkeypatch):
    # The plots do not depend on the geometry, and saving them takes most of the time.
    for kind in "detection", "comparison":
        monkeypatch.setattr(f"boxscore.report.pages.{kind}.as_svg", lambda figure: "data:,")
    truth, results, options = make_variant(variant, images=6)
    for image in truth["images"]:
        Image.new("RGB", (52, 44)).save(tmp_path / image.get("file_name", f"{image['id']}.png"))
    result = evaluate(truth, results, **options)
    result.save(tmp_path / "a.boxscore")
    pages = tmp_path / "fresh.html", tmp_path / "loaded.html"
    for each, page in zip((result, load_result(tmp_path / "a.boxscore")), pages, strict=True):
        write_report(each, page, image_folder=tmp_path, resamples=4)
    assert pages[0].read_bytes() == pages[1].read_bytes()
    assert b'class="label wrong"' in pages[0].read_bytes()

    comparison = compare(result, evaluate(truth, results[::2], **options), resamples=4)
    write_report(comparison, pages[0], image_folder=tmp_path, score_threshold=0)
    assert b'class="label right"' in pages[0].read_bytes()


@pytest.mark.parametrize("truth", ["set/data.yaml", "set/labels/val"])
def test_the_photos_of_a_yolo_dataset_are_found(truth, command, tmp_path, monkeypatch):
    for camera in "front", "rear":
        for kind in "images", "labels":
            (tmp_path / "set" / kind / "val" / camera).mkdir(parents=True)
        Image.new("RGB", (64, 48)).save(tmp_path / f"set/images/val/{camera}/a.png")
        (tmp_path / f"set/labels/val/{camera}/a.txt").write_text("0 0.5 0.5 0.25 0.25")
    (tmp_path / "set/data.yaml").write_text("val: images/val\nnames: [cat]")
    (tmp_path / "none.json").write_text("[]")
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "a.html"
    run = "eval", truth, "none.json", "--report", page, "--save", "a.boxscore"
    assert command(*run, "--no-photos")[0] == 0
    assert pictures_of(page) == []
    assert command(*run)[0] == 0
    assert len(pictures_of(page)) == 4  # two missed objects, and their two images

    monkeypatch.chdir(tmp_path / "set")
    loaded = load_result(tmp_path / "a.boxscore")
    write_report(loaded, page)
    assert len(pictures_of(page)) == 4
    (tmp_path / "set/images").rename(tmp_path / "moved")
    write_report(loaded, page)
    assert pictures_of(page) == []


def test_the_photos_of_a_yolo_dataset_may_be_links(tmp_path):
    for folder in "store", "set/images/val", "set/labels/val/rear":
        (tmp_path / folder).mkdir(parents=True)
    Image.new("RGB", (64, 48)).save(tmp_path / "store/a.png")
    (tmp_path / "set/images/val/a.png").symlink_to(tmp_path / "store/a.png")
    (tmp_path / "set/images/val/rear").symlink_to(tmp_path / "store")
    for stem in "a", "rear/a":
        (tmp_path / f"set/labels/val/{stem}.txt").write_text("0 0.5 0.5 0.25 0.25")
    write_report(evaluate(tmp_path / "set/labels/val", []), page := tmp_path / "a.html")
    assert len(pictures_of(page)) == 4


@pytest.mark.parametrize("root", ["", "/home/private/", "C:\\private\\"])
def test_folders_are_the_default_slices_without_their_full_paths(root, tmp_path):
    images = [{"id": i, "file_name": f"{root}camera{i % 2}/{i}.jpg"} for i in range(10)]
    result = evaluate({"images": images, "annotations": [box(0, image=i) for i in range(10)]}, [])
    write_report(result, page := tmp_path / "a.html")
    assert re.search(r"By folder .* (…/)?camera0 5 .* (…/)?camera1 5 ", words_of(page))
    assert "private" not in page.read_text(encoding="utf-8")


def test_a_slice_shows_its_own_photos(tmp_path):
    images = [{"id": i, "file_name": f"{i}.png", "width": 40, "height": 30} for i in range(3)]
    Image.new("RGB", (40, 30), "white").save(tmp_path / "2.png")
    result = evaluate({"images": images, "annotations": [box(0, image=i) for i in range(3)]}, [])
    write_report(result.slices([0, 0, 1])[1], page := tmp_path / "a.html", image_folder=tmp_path)
    assert [picture.min() for picture in pictures_of(page)] == [255, 255]

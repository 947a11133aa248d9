import base64
import html
import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from analysis.variants import box, make_variant
from boxscore import InputError, evaluate
from boxscore.report import write_report

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")
Image = pytest.importorskip("PIL.Image")

MARKUP = '"><b id=x>猫 & $y$'

# Uses the page as a reader would, and leaves what it saw in the title.
READER = """<script>
const names = () => [...table.querySelectorAll("tr:not([hidden]) .name")].map((c) => c.textContent);
const button = (text) => [...table.querySelectorAll("button")].find((b) => b.textContent === text);
addEventListener("load", () => {
  const seen = { plots: [...document.images].map((image) => image.naturalWidth > 0) };
  seen.photos = document.querySelectorAll("svg image").length;
  seen.injected = document.getElementById("x") !== null;
  seen.overflows = document.documentElement.scrollWidth > innerWidth;
  for (const order of ["falling", "rising"]) { button("AP").click(); seen[order] = names(); }
  const filter = document.getElementById("filter");
  filter.value = "猫";
  filter.dispatchEvent(new Event("input"));
  seen.filtered = names();
  document.title = JSON.stringify(seen);
});
</script>"""


def test_the_page_works_in_a_browser(command, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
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
    page.write_text(text.replace("</body>", f"{READER}</body>"), encoding="utf-8")
    browser = [chromium, "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.run(
        [*browser, "--dump-dom", page.as_uri()], capture_output=True, check=True, timeout=120
    )
    seen = json.loads(html.unescape(re.search("<title>(.*)</title>", shown.stdout.decode())[1]))

    rows = evaluate(*paths, iou_type="segm").per_class
    rising = [
        row["name"] for row in sorted((r for r in rows if r["objects"]), key=lambda r: r["AP"])
    ]
    undefined = [row["name"] for row in rows if not row["objects"]]
    assert seen == {
        "plots": [True] * 5,
        "photos": 30,
        "injected": False,
        "overflows": False,
        "falling": rising[::-1] + undefined,
        "rising": rising + undefined,
        "filtered": [MARKUP],
    }
    plots = [base64.b64decode(code) for code in re.findall(r'svg\+xml;base64,([^"]*)', text)]
    assert MARKUP in "".join(ElementTree.fromstring(plots[2]).itertext())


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
    text = (tmp_path / "a.html").read_text(encoding="utf-8")
    words = " ".join(re.sub("<[^>]*>", " ", text).split())

    assert "Count, all scores Count, scores from 0.612 " in words
    assert re.search(r"false positives [\d.]+ 48 1 ", words)
    assert " 0.612 0.667 1.000 0.800 " in words  # the class's threshold, precision, recall and F1
    assert "0.613" not in words
    plots = [base64.b64decode(code) for code in re.findall(r'svg\+xml;base64,([^"]*)', text)]
    _, errors, _, confusion, reliability = (plot.decode() for plot in plots)
    assert "all scores" in errors
    assert "scores from 0.612" in confusion
    assert "scores from 0.612" in reliability
    assert f"ECE {(0.1 + 0.7 + 0.3874) / 3:.3f}" in reliability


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

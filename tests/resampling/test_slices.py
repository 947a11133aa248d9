import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, MeanAveragePrecision, compare, evaluate
from detection.synthetic import make_coco


def scored(images):
    """Evaluate these image records. Image i has i objects, of which the first is found."""
    objects = [box(20 * k, image=i["id"]) for i in images for k in range(i["id"])]
    detections = [box(0, image=image["id"], score=1) for image in images]
    return evaluate({"images": images, "annotations": objects}, detections)


def members(slices):
    return {name: slices.image_ids(name) for name in slices}


FILES = scored(
    [{"id": i, "file_name": name} for i, name in enumerate(["a/x.jpg", "b/x.jpg", "b/y.png"])]
)


@every_variant
def test_a_slice_equals_an_evaluation_of_its_images(variant):
    truth, results, options = make_variant(variant)
    ids = [image["id"] for image in truth["images"]]
    chosen = {"odd": ids[1::2], "overlapping": ids[:12][::-1], "one": ids[3:4]}
    slices = evaluate(truth, results, **options).slices(chosen)
    for name, images in chosen.items():
        part, expected = slices[name], evaluate(truth, results, images=images, **options)
        assert part.to_dict() == expected.to_dict()
        np.testing.assert_array_equal(part.precision, expected.precision)
        assert part.errors().to_dict() == expected.errors().to_dict()
        assert slices.intervals()[name].to_dict() == expected.intervals().to_dict()
        assert compare(part, expected, 2).protocol["images"] == len(images)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 3), st.lists(st.integers(0, 2), min_size=12, max_size=12))
def test_tied_scores_keep_their_order_in_slices_of_slices(seed, labels):
    truth, results = make_coco(seed, "bbox", images=12)
    for part in evaluate(truth, results).slices(labels).values():
        inner = part.slices("objects")
        for name in inner:
            expected = evaluate(truth, results, images=inner.image_ids(name))
            assert inner[name].to_dict() == expected.to_dict()


def test_a_limit_over_all_images_holds_in_a_slice_as_in_a_choice_of_images():
    labels = {"neg_category_ids": [], "not_exhaustive_category_ids": []}
    truth = {
        "images": [{"id": image, **labels} for image in (1, 2)],
        "annotations": [box(0, image=image) for image in (1, 2)],
        "categories": [{"id": 1, "frequency": "f"}],
    }
    detections = [box(0, image=1, score=0.9)] * 10_000 + [box(0, image=2, score=0.1)]
    result = evaluate(truth, detections, protocol="lvis-fixed")
    part = result.slices({"late": [2]})["late"]
    assert (float(result), float(part)) == pytest.approx((51 / 101, 0))
    assert part.to_dict() == evaluate(truth, detections, protocol="lvis-fixed", images=2).to_dict()


def test_a_series_of_labels_may_have_gaps():
    pandas = pytest.importorskip("pandas")
    labels = pandas.Series(["p", None, "p"], ["y.png", "b/x.jpg", "a/x.jpg"], dtype="string")
    assert members(FILES.slices(labels)) == {"p": [0, 2], "(none)": [1]}


def test_fields_may_be_missing_nested_lists_or_measurements():
    images = [
        {"id": i, "camera": 10 - i // 8, "tags": ["a", "b"][: i % 3], "at": {"night": i < 2}}
        | {"light": i / 4}
        for i in range(16)
    ]
    del images[0]["camera"]
    result = scored(images)
    assert list(members(result.slices("camera")).items()) == [
        (9, [*range(8, 16)]),
        (10, [*range(1, 8)]),
        ("(none)", [0]),
    ]
    assert members(result.slices("tags"))["b"] == [2, 5, 8, 11, 14]
    assert len(members(result.slices("tags"))["a"]) == 10
    assert members(result.slices("at.night"))[True] == [0, 1]
    assert members(result.slices("light"))["1.0 to 1.75"] == [4, 5, 6, 7]
    with pytest.raises(InputError, match=r"fields of its own \(night\)"):
        result.slices("at")


def test_the_built_in_slices():
    result = scored([{"id": i, "width": 640, "height": 480 + i % 2} for i in range(7)])
    expected = {"0": [0], "1": [1], "2-4": [2, 3, 4], "5-9": [5, 6]}
    assert members(result.slices("objects")) == expected
    assert members(result.slices("size")) == {"640x480": [0, 2, 4, 6], "640x481": [1, 3, 5]}
    many = scored([{"id": i, "width": 500, "height": 499 + i} for i in range(15)])
    assert members(many.slices("size"))["512-1023 px"] == [13, 14]
    assert members(FILES.slices("folder")) == {"a": [0], "b": [1, 2]}
    assert members(scored([{"id": 1, "size": "big"}]).slices("size")) == {"big": [1]}


def test_mappings_take_ids_and_file_names():
    chosen = {"p": ["a/x.jpg", "y"], "q": np.array([1, 1]), "r": {"/data/b/y.png"}}
    assert members(FILES.slices(chosen)) == {"p": [0, 2], "q": [1], "r": [2]}
    labels = {0: "p", "y.png": "p", "train/y.png": "q", 99: "q"}
    assert members(FILES.slices(labels)) == {"p": [0, 2], "(none)": [1]}


def test_a_csv_file_gives_slices_for_each_column(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text(
        '\ufeffweather,File Name\n"rain, light",a/x.jpg\n,b/x.jpg\nsun,y\nsun,z\n', "utf-8"
    )
    assert members(FILES.slices(path)) == {"rain, light": [0], "sun": [2], "(none)": [1]}
    path.write_text("frame;camera;night\n0;07;no\n1;07;yes\n2;8;yes\n")
    assert members(FILES.slices(str(path))) == {
        "camera=07": [0, 1],
        "camera=8": [2],
        "night=no": [0],
        "night=yes": [1, 2],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,rain\n1,sun\n", "needs a header row"),
        ("image\n0\n", "needs a column of labels"),
        ("image,weather\nz.jpg,rain\n", "names none of the scored images"),
        ("image,weather\nx.jpg,rain\n", "'x.jpg' may mean image 0 or 1"),
    ],
)
def test_a_bad_csv_file_is_named(text, cause, tmp_path):
    (path := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=f"labels.csv: {cause}"):
        FILES.slices(path)


@pytest.mark.parametrize(
    ("by", "cause"),
    [
        (
            "wether",
            "no image has. They can be sliced by 'id', 'file_name', 'objects', 'folder', or",
        ),
        ("size", "cannot slice by 'size'"),
        ({"p": [0, 7]}, "'p' has image 7, which was not scored"),
        ({"p": []}, "'p' has no images"),
        ({"p": [0.5]}, "by its id or its file name, got 0.5"),
        ({}, "from 1 to 1,000 slices, got 0"),
        ({name: [0] for name in range(1001)}, "got 1,001"),
        (["p", "q"], "each of the 3 images, got 2 labels"),
        (None, "got None"),
    ],
)
def test_a_bad_choice_is_an_error(by, cause):
    with pytest.raises(InputError, match=cause):
        FILES.slices(by)


def test_streamed_images_are_numbered_from_zero():
    metric = MeanAveragePrecision()
    target = {"boxes": [[0, 0, 9, 9]], "labels": [1]}
    nothing = {"boxes": [], "labels": [], "scores": []}
    metric.update([{**target, "scores": [1]}, nothing], [target, target])
    slices = metric.result().slices({"hit": [0], "miss": [1]})
    assert [slices.to_flat_dict("val/")[f"val/{name}/AR100"] for name in slices] == [1, 0]


def test_the_table_has_counts_and_intervals_that_respect_groups():
    result = scored([{"id": i, "video": i // 4, "half": i // 24} for i in range(48)])
    slices = result.slices("half", groups="video", level=0.9)
    _, low, high = slices[1].intervals(level=0.9, groups="video")["AP"]
    row = slices.rows[1]
    assert [*row.values()][:7] == [1, 24, sum(range(24, 48)), 24, float(slices[1]), low, high]
    assert str(slices).splitlines()[2].split()[:5] == [
        "half",
        "images",
        "objects",
        "detections",
        "AP",
    ]


def test_the_command_gives_what_python_does(command, tmp_path):
    truth, results, _ = make_variant("bbox")
    paths = tmp_path / "truth.json", tmp_path / "results.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))
    expected = evaluate(*paths).slices("objects", seed=3)
    arguments = "eval", *paths, "--slice-by", "objects", "--seed", "3"
    assert json.loads(command(*arguments, "--json", "-")[1])["slices"] == expected.to_dict()
    assert str(expected) in command(*arguments)[1]


def model(hit_rates, rng):
    """Evaluate a model that finds the one object of each image with the given chance."""
    images = np.arange(len(hit_rates))
    truth = {"image_id": images, "category_id": images % 4, "bbox": np.full((len(images), 4), 9.0)}
    is_found = rng.random(len(images)) < hit_rates
    found = {name: column[is_found] for name, column in truth.items()}
    return evaluate(truth, {**found, "score": rng.random(is_found.sum())}, protocol="voc12")


def test_a_comparison_finds_the_slice_that_got_worse():
    rng, labels = np.random.default_rng(0), np.arange(600) // 100
    labels[:2] = 9
    a, b = model(np.full(600, 0.8), rng), model(np.where(labels == 2, 0.3, 0.8), rng)
    comparison = compare(a, b, by=labels)
    assert (comparison.a, comparison.b, comparison.worse_slices) == (a, b, [2])
    assert comparison.slice_statement == (
        "B's AP is worse beyond the noise on 1 of 6 slices: 2. "
        "Slices with too few images to tell: 1."
    )
    assert comparison.metrics == compare(a, b).metrics

    level = 1 - 0.05 / (6 + 4)
    assert comparison.protocol["level_of_each"] == pytest.approx(level)
    alone = compare(a.slices(labels)[2], b.slices(labels)[2], level=level).metrics["AP"]
    assert comparison.per_slice[2] == pytest.approx({"slice": 2, "images": 100, **alone.to_dict()})
    assert comparison.per_class[0] == pytest.approx(compare(a, b, level=level).per_class[0])
    assert (
        compare(a, b, by=labels, metric="AR").per_slice[2]["b"] == b.slices(labels)[2].metrics["AR"]
    )


def test_equal_models_are_seldom_called_different_on_any_slice_or_class():
    """Judged one by one, 14 tests would give an alarm in about half of the draws."""
    rng, labels, rates = np.random.default_rng(0), np.arange(400) // 40, np.full(400, 0.7)
    comparisons = [compare(model(rates, rng), model(rates, rng), by=labels) for _ in range(30)]
    alarms = [any(row["beyond_noise"] for row in c.per_slice + c.per_class) for c in comparisons]
    assert sum(alarms) <= 4


@pytest.mark.parametrize("name", ["e\N{COMBINING ACUTE ACCENT}.jpg", "./é.png", "/data/val/é"])
def test_a_slice_reads_a_file_name_as_evaluate_does(name):
    images = [{"id": 1, "file_name": "val/a.jpg"}, {"id": 2, "file_name": "val/é.jpg"}]
    truth = {"images": images, "annotations": [box(0, image=2)]}
    part = evaluate(truth, []).slices({"one": [name]})["one"]
    assert part.to_dict() == evaluate(truth, [], images=[name]).to_dict()
    assert part.protocol["objects"] == 1


def test_the_id_of_an_image_of_another_split_is_not_taken_for_a_stem(tmp_path):
    images = [{"id": 1, "file_name": "7.jpg"}, {"id": 2, "file_name": "8.jpg"}]
    result = evaluate({"images": images, "annotations": []}, [])
    (path := tmp_path / "labels.csv").write_text("image_id,light\n1,day\n2,day\n7,night\n")
    for by in path, {1: "day", 2: "day", 7: "night"}:
        assert list(result.slices(by)) == ["day"]
    path.write_text("image_id,light\n8,day\n7,night\n")
    assert result.slices(path).image_ids("night") == [1]

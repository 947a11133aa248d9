import datetime
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, InputWarning, MeanAveragePrecision, compare, evaluate, load_result
from resampling.stored_results import FOLDER, MAKERS

EXAMPLES = Path(__file__).parents[2] / "examples/formats"
MASKS = "truth/annotations/fields/segmentation"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.boxscore"


def assert_survives(result, path):
    result.save(path)
    loaded = load_result(path)
    assert loaded.to_dict() == result.to_dict()
    assert loaded.evaluation.protocol == result.evaluation.protocol
    np.testing.assert_array_equal(loaded.precision, result.precision)
    assert loaded.errors().to_dict() == result.errors().to_dict()
    for table in "detection_table", "object_table", "image_table":
        np.testing.assert_equal(getattr(loaded, table)().rows(), getattr(result, table)().rows())
    assert compare(result, loaded, 2).protocol["images"] == result.protocol["images"]
    return loaded


def rewrite(path, change):
    """Let `change` edit the document and the arrays of a file."""
    with np.load(path) as archive:
        arrays = dict(archive)
    document = json.loads(arrays.pop("result.json"))
    change(document, arrays)
    with path.open("wb") as stream:
        np.savez(stream, **arrays)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("result.json", json.dumps(document))


@every_variant
def test_every_geometry_and_protocol_survives(variant, path):
    truth, results, options = make_variant(variant)
    loaded = assert_survives(evaluate(truth, results, **options), path)
    assert_survives(next(iter(loaded.slices("objects").values())), path)


@every_variant
def test_a_file_holds_nothing_of_the_images_that_were_not_scored(variant, path):
    truth, results, options = make_variant(variant)
    public = [image["id"] for image in truth["images"][::2]]

    def disguised(record, field="image_id"):
        """Change all that a record of another image says, and leave its layout."""
        if record[field] in public:
            return record
        shapes = {"bbox", "obb", "keypoints"} & record.keys()
        changes = {name: [value + 1 for value in record[name]] for name in shapes}
        changes |= {name: record[name] + 1 for name in {"area", "width"} & record.keys()}
        if "segmentation" in record:
            changes["segmentation"] = [[1, 1, 9, 1, 9, 9]]
        if "score" in record and variant != "lvis-fixed":
            changes["score"] = 0.5
        return {**record, **changes, field: record[field] + 10**6, "note": "secret"}

    other_truth = truth | {
        "images": [disguised(image, "id") for image in truth["images"]],
        "annotations": [*map(disguised, truth["annotations"])],
    }
    evaluate(truth, results, **options).slices({"public": public})["public"].save(path)
    content = path.read_bytes()
    evaluate(other_truth, [*map(disguised, results)], images=public, **options).save(path)
    assert path.read_bytes() == content


def test_a_slice_keeps_the_limit_of_the_whole_dataset(path):
    images = [{"id": i, "neg_category_ids": [], "not_exhaustive_category_ids": []} for i in (1, 2)]
    objects = [box(0, image=1), box(20, image=1), box(0, image=2)]
    truth = {"images": images, "annotations": objects, "categories": [{"id": 1, "frequency": "f"}]}
    detections = [box(0, score=0.9), box(20, score=0.1), *[box(0, image=2, score=0.5)] * 10_000]
    part = evaluate(truth, detections, protocol="lvis-fixed").slices({"first": [1]})["first"]
    assert assert_survives(part, path).metrics["AR"] == 0.5


def test_detections_that_list_their_own_images_survive(path):
    def dataset(ids, annotations):
        images = [{"id": image, "file_name": f"{'abc'[i]}.jpg"} for i, image in enumerate(ids)]
        return {"images": images, "annotations": annotations}

    truth, detections = dataset((1, 2, 3), [box(0)]), dataset((7, 8, 9), [box(0, image=7, score=1)])
    assert assert_survives(evaluate(truth, detections), path).metrics["AR100"] == 1


@pytest.mark.parametrize(
    "options",
    [
        {"area_ranges": {"big": (900, np.inf), "tiny": (-np.inf, 900)}, "ignore_difficult": True},
        {"protocol": "voc07", "ignore_difficult": False, "max_detections": [3]},
        {
            "class_agnostic": True,
            "categories": [c["id"] for c in make_variant("bbox")[0]["categories"][::-2]],
        },
    ],
)
def test_options_survive(options, path):
    assert_survives(evaluate(*make_variant("bbox")[:2], **options), path)


@pytest.mark.parametrize(
    ("truth", "detections", "options"),
    [
        ("yolo/data.yaml", "predictions.json", {}),
        ("voc", "voc/results", {"protocol": "voc12"}),
        ("dota/labelTxt", "dota/results", {"iou_type": "rotated"}),
    ],
)
def test_other_formats_survive(truth, detections, options, path):
    assert_survives(evaluate(EXAMPLES / truth, EXAMPLES / detections, **options), path)


def test_packed_coordinates_survive(path):
    rng = np.random.default_rng(0)
    truth = [box(5, image=image) for image in range(50)]
    xs = rng.uniform(0, 9, 8000).round(2).tolist()
    detections = [box(x, image=i % 50, score=i / 8000) for i, x in enumerate(xs)]
    assert_survives(evaluate(truth, json.dumps(detections).encode()), path)
    with zipfile.ZipFile(path) as archive:
        fields = json.loads(archive.read("result.json"))["detections"]["annotations"]["fields"]
    assert fields["bbox"] == {"divisor": 1000}


def test_odd_ids_records_and_empty_inputs_survive(path):
    ids = [2**62, -5, 0]
    taken = datetime.date(2020, 1, 2)
    images = [{"id": i, "taken": taken, "gain": np.float32(2), "note": "\udcff"} for i in ids]
    truth = {"images": images, "annotations": [box(0, image=i, category="é") for i in ids]}
    loaded = assert_survives(evaluate(truth, []), path)
    assert [list(loaded.slices(field)) for field in ("taken", "gain")] == [["2020-01-02"], [2]]
    assert_survives(evaluate({"images": images, "annotations": []}, []), path)


def test_photos_in_the_image_records_are_not_stored(path):
    photos = {"image": {"bytes": b"photo"}, "pixels": np.ones((99, 99, 3), np.uint8)}
    images = [{"id": 1, "tags": {"night"}, "lenses": np.array([24, 50]), **photos}]
    evaluate({"images": images, "annotations": [box(0)]}, []).save(path)
    assert load_result(path).evaluation.data.objects.dataset.image_records() == [
        {"id": 1, "tags": ["night"], "lenses": [24, 50], "image": {"bytes": None}, "pixels": None}
    ]


@pytest.mark.parametrize("options", [{}, {"average": "micro", "rec_thresholds": [0, 0.3, 1]}])
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_a_streamed_result_survives_with_wild_output(iou_type, options, path):
    metric = MeanAveragePrecision(iou_type=iou_type, **options)
    masks = np.ones((2, 4, 4), bool)
    target = {"boxes": [[0, 0, 9, 9], [1, 1, 5, 5]], "labels": [1, 2], "masks": masks}
    wild = {**target, "boxes": [[0, 0, np.nan, 9], [1, 1, 5, 5]], "scores": [np.inf, np.nan]}
    metric.update([{**target, "scores": [0.5, 0.4]}, wild], [target, target])
    with pytest.warns(InputWarning, match="NaN"):
        result = metric.result()
    result.protocol["dropped_repeats"] = {"images": {"samples": 1}}
    assert_survives(result, path)


def test_a_loaded_result_gives_the_same_report(path):
    result = evaluate(*make_variant("segm", images=6)[:2], iou_type="segm")
    result.save(path)
    pages = path.with_name("a.html"), path.with_name("b.html")
    for each, page in zip((result, load_result(path)), pages, strict=True):
        boxscore.report.write_report(each, page)
    assert pages[0].read_bytes() == pages[1].read_bytes()


@pytest.mark.parametrize("stored", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_a_stored_file_still_opens(stored):
    loaded, expected = load_result(stored), MAKERS[stored.stem.partition("-")[0]]()
    assert 0 < float(loaded) == float(expected) < 1
    assert loaded.to_dict()["per_class"] == expected.to_dict()["per_class"]
    by = "night" if stored.name.startswith("masks") else [0, 1] * 3
    assert loaded.slices(by).to_dict() == expected.slices(by).to_dict()


def test_absent_fields_have_defaults_and_unknown_ones_are_ignored(path):
    def strip(document, arrays):
        document["protocol"] = {"name": "voc12"}
        for key in "metrics", "written_by":
            del document[key]
        for role in "truth", "detections":
            document[role] = {"annotations": document[role]["annotations"]}
        document["later"] = document["truth"]["annotations"]["fields"]["later"] = {}
        arrays["later"] = np.zeros(3)

    (result := MAKERS["boxes"]()).save(path)
    rewrite(path, strip)
    assert load_result(path).to_dict() == result.to_dict()


def test_figures_that_have_changed_draw_a_warning(path):
    (result := MAKERS["boxes"]()).save(path)
    rewrite(path, lambda document, _: document["metrics"].update(AP=0.125))
    with pytest.warns(InputWarning, match="saved AP as 0.125, but boxscore .* computes"):
        assert float(load_result(path)) == float(result)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d, a: d.update(version=2, written_by="9.0"), "version 2 .* 9.0.* Upgrade"),
        (lambda d, a: d.update(format="other"), "not a result that boxscore saved"),
        (lambda d, a: d.update(kind="depth"), "no result of the kind 'depth'"),
        (lambda d, a: d["protocol"].update(name="later"), "no protocol 'later'"),
        (lambda d, a: d["protocol"].update(iou_thresholds=[7]), "iou_thresholds"),
        (lambda d, a: d["protocol"].update(recall_thresholds=[1, 0]), "recall_thresholds"),
        (lambda d, a: d["truth"]["annotations"].update(rows=7), r"cannot be int8 of shape \(6,\)"),
        (lambda d, a: d.pop("truth"), "the field 'truth' is missing"),
        (lambda d, a: a.pop(f"{MASKS}/text"), "segmentation/text' is missing"),
        (lambda d, a: a.update({f"{MASKS}/text": np.array([{}])}), "allow_pickle"),
        (lambda d, a: a[f"{MASKS}/entries"].__setitem__((0, 4), 99), "reaches outside"),
        (lambda d, a: a[f"{MASKS}/numbers"].__setitem__(0, 99), "reaches outside"),
        (lambda d, a: a["truth/images/fields/id/codes"].fill(6), "outside range"),
        (lambda d, a: a["truth/image_records"].fill(0), "not JSON"),
    ],
)
def test_a_newer_or_edited_file_is_explained(change, cause, path):
    MAKERS["masks"]().save(path)
    rewrite(path, change)
    with pytest.raises(InputError, match=f"result.boxscore: .*{cause}"):
        load_result(path)


def test_a_foreign_file_is_an_error(path):
    np.savez(arrays := io.BytesIO(), mu=np.zeros(3))
    for content in b"", b'{"format": 1}', arrays.getvalue():
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a result that boxscore saved"):
            load_result(path)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_cut_or_changed_file_never_gives_other_figures(tmp_path_factory, where, flipped):
    content = bytearray((FOLDER / "masks-1.boxscore").read_bytes())
    index = int(where * len(content))
    content[index] ^= flipped
    path = tmp_path_factory.getbasetemp() / "damaged.boxscore"
    path.write_bytes(content if flipped else content[:index])
    try:
        loaded = load_result(path)
    except InputError:
        return
    assert loaded.slices("night").metrics.keys() == {False, True}
    assert loaded.to_dict() == load_result(FOLDER / "masks-1.boxscore").to_dict()


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError("No space left on device")

    MAKERS["boxes"]().save(path)
    before = path.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        MAKERS["masks"]().save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])

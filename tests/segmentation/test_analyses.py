"""Slices, tables, comparison, saving and gates, for mIoU and panoptic quality alike."""

import csv
import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

import boxscore
from boxscore import InputError, compare, load_result
from segmentation.panoptic_data import CATEGORIES, files, random_images, score, segment, write

IMAGES = 30


class Semantic:
    command, headline = "miou", "mIoU"

    def __init__(self):
        rng = np.random.default_rng(0)
        self.target = rng.choice([0, 1, 2, 3, 255], (IMAGES, 6, 8)).astype("u1")
        self.target[::2] %= 3
        self.pred = np.where(rng.random(self.target.shape) < 0.3, 4, self.target).astype("u1")

    def arrays(self):
        return {"pred": self.pred, "target": self.target}

    def score(self, images=slice(None), *, perfect=False, boundary=False):
        pred = (self.target if perfect else self.pred)[images]
        options = {"num_classes": 5, "exclude": [0], "boundary": boundary}
        return boxscore.mean_iou(pred, self.target[images], **options)

    def write(self, folder):
        for name, maps in ("truth", self.target), ("pred", self.pred), ("perfect", self.target):
            for index, labels in enumerate(maps):
                path = folder / name / ("day" if index < 10 else "night") / f"{index:02}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(labels).save(path)
        return folder / "truth", folder / "pred", folder / "perfect"

    def score_files(self, truth, pred):
        return boxscore.mean_iou_from_folders(truth, pred, num_classes=5, exclude=[0])


class Panoptic:
    command, headline = "panoptic", "PQ"

    def __init__(self):
        self.data = random_images(0, IMAGES)
        self.target = self.data[2]

    def arrays(self):
        names = "pred", "pred_segments", "target", "target_segments"
        return dict(zip(names, self.data, strict=True))

    def score(self, images=slice(None), *, perfect=False, boundary=False):
        arrays = {name: values[images] for name, values in self.arrays().items()}
        if perfect:
            arrays |= {"pred": arrays["target"], "pred_segments": arrays["target_segments"]}
        return boxscore.panoptic_quality(**arrays, categories=CATEGORIES, boundary=boundary)

    def write(self, folder):
        return *files(folder, *self.data), write(folder / "perfect.json", *self.data[2:])

    def score_files(self, truth, pred):
        return boxscore.panoptic_quality_from_files(truth, pred)


@pytest.fixture(params=[Semantic, Panoptic])
def task(request):
    return request.param()


def figures(result):
    document = {**result.to_dict(), "intervals": result.intervals().to_dict()}
    document.pop("confusion_matrix", None)
    return document


@pytest.mark.parametrize("boundary", [False, True])
def test_a_slice_is_the_result_of_its_images(task, boundary):
    slices = task.score(boundary=boundary).slices({"odd": range(1, IMAGES, 2), "first": [0]})
    for name, images in ("odd", slice(1, None, 2)), ("first", slice(1)):
        assert figures(slices[name]) == figures(task.score(images, boundary=boundary))
    assert slices["odd"].image_table()["image_id"].tolist() == list(range(1, IMAGES, 2))
    assert "odd" in str(slices)


@pytest.mark.parametrize("boundary", [False, True])
def test_a_row_of_the_image_table_is_the_result_of_its_image(task, boundary):
    table = task.score(boundary=boundary).image_table()
    for index, row in enumerate(table.rows()):
        alone = task.score(slice(index, index + 1), boundary=boundary)
        expected = {name: value for name, value in alone.metrics.items() if name in row}
        assert {name: row[name] for name in expected} == pytest.approx(expected, nan_ok=True)
        assert task.headline in expected
        for name in {"tp", "fp", "fn"} & row.keys():
            assert row[name] == sum(category[name] for category in alone.per_class)


def test_no_images_give_an_empty_table_and_can_be_saved(task, tmp_path):
    task.score()._of_images(np.arange(0)).save(tmp_path / "result")
    assert load_result(tmp_path / "result").image_table().row_count == 0


def test_comparison_gives_the_paired_difference(task):
    a, b = task.score(), task.score(perfect=True)
    comparison = compare(a, b, by=np.arange(IMAGES) % 2)
    assert float(comparison) == pytest.approx(float(b) - float(a))
    assert comparison.metrics[task.headline].verdict == "B is better"
    assert len(comparison.per_slice) == 2
    assert not compare(a, a).metrics[task.headline].beyond_noise


def test_only_results_on_the_same_data_are_compared(task):
    for other, message in [
        (task.score(boundary=True), "differ in dilation_ratio"),
        (task.score(slice(5)), "scored in only one"),
        (task.score(slice(None, None, -1)), "ground truth differs in image 0"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(task.score(), other)


@pytest.mark.parametrize("source", ["arrays", "boundaries", "files", "slice"])
def test_a_saved_result_can_do_all_that_the_original_can(task, tmp_path, source):
    if source in ("arrays", "boundaries"):
        result = task.score(boundary=source == "boundaries")
    else:
        result = task.score_files(*task.write(tmp_path)[:2])
        result = result.slices(np.arange(IMAGES) % 2)[1] if source == "slice" else result
    result.save(tmp_path / "result")
    loaded = load_result(tmp_path / "result")
    assert type(loaded) is type(result)
    assert loaded.to_dict() == result.to_dict()
    assert figures(loaded) == figures(result)
    assert str(loaded.image_table()) == str(result.image_table())
    assert float(compare(result, loaded)) == 0
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "result").read_bytes()


@pytest.mark.filterwarnings("ignore:.*from the same data")
def test_a_damaged_field_or_array_is_an_error_or_harmless(task, tmp_path):
    result = task.score_files(*task.write(tmp_path)[:2])
    result.save(tmp_path / "result")
    with zipfile.ZipFile(tmp_path / "result") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["result.json"])
    protocol = document["protocol"]
    documents = [{**document, key: v} for key in document for v in (None, "x", [], [{}], {})]
    documents += [{**document, "protocol": {**protocol, k: v}} for k in protocol for v in ("x", [])]
    variants = [{**members, "result.json": json.dumps(each)} for each in documents]
    variants += [{**members, name: members["image.npy"]} for name in members]
    for variant in variants:
        with zipfile.ZipFile(tmp_path / "damaged", "w") as archive:
            for name, content in variant.items():
                archive.writestr(name, content)
        try:
            loaded = load_result(tmp_path / "damaged")
        except InputError:
            continue
        assert loaded.image_table().row_count == IMAGES


def test_maps_are_read_again_from_files_or_arrays(task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth, pred, perfect = (path.name for path in task.write(tmp_path))
    task.score_files(truth, pred).save("result")
    assert tmp_path.name.encode() not in (tmp_path / "result").read_bytes()
    loaded = pickle.loads(pickle.dumps(load_result("result")))
    monkeypatch.chdir(tmp_path.parent)
    ids = loaded.image_table()["image_id"].tolist()
    from_arrays = task.score()._read_maps([7, 3], **task.arrays())
    np.testing.assert_equal(loaded._read_maps([ids[7], ids[3]]), from_arrays)
    np.testing.assert_equal(
        loaded.slices({"a": ids[3:]})["a"]._read_maps(ids[3:4]), from_arrays[1:]
    )
    assert from_arrays[0].truth.shape == task.target[7].shape

    with pytest.raises(InputError, match="give pred, target"):
        task.score()._read_maps([0])
    perfect, pred = tmp_path / perfect, tmp_path / pred
    shutil.copytree(perfect.with_suffix(""), pred.with_suffix(""), dirs_exist_ok=True)
    if pred.is_file():
        shutil.copy(perfect, pred)
    with pytest.raises(InputError, match="not the maps that were scored"):
        loaded._read_maps(ids)


def test_semantic_maps_show_classes_and_wrong_pixels():
    arrays = {"pred": [[[0, 1, 1, 255]]], "target": [[[1, 1, 0, 2]]]}
    result = boxscore.mean_iou(**arrays, num_classes=2, reduce_zero_label=True)
    (maps,) = result._read_maps([0], **arrays)
    assert (maps.truth.tolist(), maps.pred.tolist()) == ([[0, 0, -1, 1]], [[0, 1, 1, -1]])
    assert (maps.is_missed.tolist(), maps.is_false.tolist()) == ([[0, 1, 0, 1]], [[0, 1, 0, 0]])
    assert result.image_table().rows()[0]["wrong_pixels"] == 2


def test_panoptic_errors_are_shown_by_category_and_by_pixel():
    arrays = {
        "pred": [[[1, 1, 2, 2, 0, 0, 3, 4]]],
        "pred_segments": [[segment(1, 1), segment(2, 3), segment(3, 4), segment(4, 4)]],
        "target": [[[5, 5, 6, 6, 7, 7, 7, 0]]],
        "target_segments": [[segment(5, 1), segment(6, 2), segment(7, 5)]],
    }
    result = score(*arrays.values())
    assert np.argwhere(result.confusion_matrix).tolist() == [[0, 0], [1, 2], [4, 5], [5, 3]]
    assert result.confusion_matrix.sum() == 4
    (maps,) = result._read_maps([0], **arrays)
    assert maps.truth.tolist() == [[0, 0, 1, 1, 4, 4, 4, -1]]
    assert maps.pred_segments.tolist() == [[0, 0, 1, 1, -1, -1, 2, 3]]
    assert maps.is_missed.tolist() == [[0, 0, 1, 1, 1, 1, 1, 0]]
    assert maps.is_false.tolist() == [[0, 0, 1, 1, 0, 0, 1, 0]]


def test_a_slice_of_label_maps_says_that_it_has_no_confusion_matrix():
    part = Semantic().score().slices({"few": [0, 1]})["few"]
    with pytest.raises(InputError, match="no confusion matrix"):
        _ = part.confusion_matrix


def test_the_command_writes_every_output_and_applies_the_gate(task, tmp_path, command):
    truth, pred, _ = task.write(tmp_path)
    outputs = {name: tmp_path / f"out.{name}" for name in ("save", "csv", "json")}
    options = [word for name, path in outputs.items() for word in (f"--{name}", path)]
    gate = "--fail-under", f"{task.headline}=0.99"
    options += ["--slice-by", "size", "--markdown", *gate]
    status, out, _ = command(task.command, truth, pred, *options)
    assert status == 1
    assert "Slices" in out

    loaded = load_result(outputs["save"])
    assert json.loads(outputs["json"].read_text())["metrics"] == loaded.to_dict()["metrics"]
    assert loaded.to_flat_dict(prefix="val/")[f"val/{task.headline}"] == float(loaded)
    assert f"| {float(loaded):.4f} |" in out
    rows = list(csv.DictReader(outputs["csv"].read_text().splitlines()))
    expected = loaded.image_table()[task.headline].tolist()
    assert [float(row[task.headline]) for row in rows] == expected
    assert command(task.command, truth, pred, "--fail-under", f"{task.headline}=0.01")[0] == 0


def test_the_command_compares_files_and_saved_results(task, tmp_path, command):
    truth, pred, perfect = task.write(tmp_path)
    status, out, _ = command("compare", truth, perfect, pred, "--fail-if-worse", "--json", "-")
    assert status == 1
    for path, name in (perfect, "a"), (pred, "b"):
        command(task.command, truth, path, "--save", tmp_path / name)
    status, saved_out, _ = command("compare", tmp_path / "a", tmp_path / "b", "--json", "-")
    assert status == 0
    assert json.loads(saved_out)["metrics"] == json.loads(out)["metrics"]
    assert json.loads(out)["metrics"][task.headline]["verdict"] == "A is better"

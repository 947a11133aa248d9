import json
import os
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from boxscore import InputError, InputWarning, panoptic_quality, panoptic_quality_from_files
from boxscore._core.segmentation import count_id_pairs
from segmentation.panoptic_data import CATEGORIES, files, random_images, score, segment

NAMES = [figure + group for group in ("", "_things", "_stuff") for figure in ("PQ", "SQ", "RQ")]


def counts(result):
    return tuple(sum(row[key] for row in result.per_class) for key in ("tp", "fp", "fn"))


def unique_pairs(truth, pred):
    pairs, pixels = np.unique(np.array([truth, pred], np.int64).T, axis=0, return_counts=True)
    return np.column_stack([pairs, pixels])


@given(
    size=st.integers(1, 140) | st.integers(1020, 1100),
    dtypes=st.lists(st.sampled_from(["u1", "i1", "u2", "i4", "u4", "i8"]), min_size=2, max_size=2),
    change=st.sampled_from([0.01, 0.2, 1]),
)
def test_pairs_are_exact_for_any_length_and_dtype(simd_target, size, dtypes, change):
    rng = np.random.default_rng(size)
    truth, pred = (
        rng.integers(-(2**62), 2**62, 50).astype(dtype)[np.cumsum(rng.random(size) < change) % 50]
        for dtype in dtypes
    )
    assert np.array_equal(count_id_pairs(truth, pred, True), unique_pairs(truth, pred))


def test_pairs_of_a_large_image_are_exact(threads):
    truth, pred = np.random.default_rng(0).integers(40, size=(2, 9000))
    expected = unique_pairs(truth, pred) * [1, 1, 101]
    assert np.array_equal(count_id_pairs(truth.repeat(101), pred.repeat(101), True), expected)


@pytest.mark.parametrize("seed", range(3))
def test_figures_equal_hotcocos(tmp_path, seed):
    hotcoco = pytest.importorskip("hotcoco.panoptic")
    paths = files(tmp_path, *random_images(seed))
    reference = hotcoco.pq_compute(*paths)
    expected = [reference[g][f] for g in ("All", "Things", "Stuff") for f in ("pq", "sq", "rq")]
    result = panoptic_quality_from_files(*paths)
    assert [result.metrics[name] for name in NAMES] == pytest.approx(expected, rel=1e-14)
    assert min(counts(result)) > 0


@pytest.mark.parametrize("seed", range(3))
def test_figures_equal_verniers(seed):
    vernier = pytest.importorskip("vernier.panoptic")
    pred, pred_segments, target, target_segments = random_images(seed)
    truth, guesses = (
        (dict(enumerate(maps)), json.dumps(dict(enumerate(records))).encode())
        for maps, records in ((target, target_segments), (pred, pred_segments))
    )
    reference = vernier.Evaluator(parity_mode="strict").evaluate(
        vernier.Dataset.from_arrays(*truth, json.dumps(CATEGORIES).encode()),
        vernier.Predictions.from_arrays(*guesses),
    )
    result = score(pred, pred_segments, target, target_segments)
    expected = {name: getattr(reference, name.lower()) for name in NAMES}
    assert result.metrics == pytest.approx(expected, rel=1e-14)
    for row in result.per_class[:4]:
        assert row["PQ"] == pytest.approx(reference.per_class()[row["id"]].pq, rel=1e-14)


def test_colors_that_an_optimizer_moved_into_a_palette_are_the_ids(tmp_path):
    paths = files(tmp_path, *random_images(0, images=5))
    expected = panoptic_quality_from_files(*paths).to_dict()
    for path in tmp_path.glob("*/*.png"):
        with Image.open(path) as image:
            size, pixels = image.size, np.asarray(image.convert("RGB")).reshape(-1, 3)
        colors, indices = np.unique(pixels, axis=0, return_inverse=True)
        image = Image.frombytes("P", size, indices.astype(np.uint8).tobytes())
        image.putpalette(colors.tobytes())
        image.save(path)
    assert panoptic_quality_from_files(*paths).to_dict() == expected


def test_deeplab_sample(shared):
    sample = shared / "data/panoptic-deeplab"
    result = panoptic_quality_from_files(sample / "coco_gt.json", sample / "coco_pred.json")
    assert float(result) == pytest.approx(0.674049, abs=5e-7)


def test_coco_sample_matches_itself(shared):
    path = shared / "data/panoptic-coco-sample/panoptic_examples.json"
    assert set(panoptic_quality_from_files(path, path).metrics.values()) == {1}


@pytest.mark.parametrize(
    ("pred", "target", "crowd", "expected"),
    [
        ([7, 7, 0, 0], [1, 1, 1, 1], False, (0, 1, 1)),  # IoU of exactly a half
        ([7, 7, 7, 7], [1, 0, 0, 0], False, (1, 0, 0)),  # void leaves the union
        ([7, 7, 7, 7], [1, 1, 0, 0], True, (0, 0, 0)),  # crowd and void add up
        ([0, 0, 7, 7], [1, 1, 1, 0], False, (0, 1, 1)),  # exactly half on void
    ],
)
def test_rules_at_their_boundaries(pred, target, crowd, expected):
    assert counts(score([pred], [segment(7)], [target], [segment(1, iscrowd=crowd)])) == expected


def test_a_batch_of_tensors_scores_as_its_images_do():
    torch = pytest.importorskip("torch")
    pred, target = [[[7, 7, 7, 0]], [[7, 0, 0, 0]]], [[[1, 1, 1, 1]]] * 2
    tensors = [[segment(torch.tensor(7), torch.tensor(1))]] * 2
    result = score(torch.tensor(pred), tensors, torch.tensor(target), [[segment(1)]] * 2)
    assert (float(result), counts(result)) == (0.375, (1, 1, 1))


def test_groups_and_categories_without_counts_are_undefined():
    output = score([[7]], [segment(7, 2)], [[1]], [segment(1)]).to_dict()
    assert [output["metrics"][name] for name in NAMES] == [0] * 6 + [None] * 3
    assert [row["SQ"] for row in output["per_class"]] == [0, 0, None, None, None]


@pytest.mark.parametrize(
    ("target", "records", "message", "expected"),
    [
        ([1, 1, 1, 1], [segment(1, area=8)], "stated area", (0, 1, 1)),
        ([1, 2, 2, 2], [segment(1)], "without a record", (0, 1, 1)),
        ([1, 1, 1, 1], [segment(1), segment(2)], "without pixels", (1, 0, 1)),
        ([1, 1, 1, 2], [segment(1, iscrowd=1), segment(2, iscrowd=1)], "last crowd", (0, 1, 0)),
        ([0, 0, 0, 0], [segment(0)], "rather than void", (1, 0, 0)),
    ],
)
def test_odd_truth_is_scored_with_a_warning(target, records, message, expected):
    with pytest.warns(InputWarning, match=message):
        assert counts(score([[7] * 4], [segment(7)], [target], records)) == expected


@pytest.mark.parametrize(
    ("pred_segments", "target_segments", "message"),
    [
        ([], [segment(1)], "pred: segment 7 has pixels, but no record"),
        ([segment(7), segment(8)], [segment(1)], "segment 8 has a record, but no pixels"),
        ([segment(7), segment(7)], [segment(1)], r"pred_segments\[1\]: id 7 is used twice"),
        ([segment(7, 9)], [segment(1)], "category_id 9 is not among"),
        ([segment("7")], [segment(1)], "id must be an integer, got '7'"),
        ([{"id": 7}], [segment(1)], "'category_id' is missing"),
        ([7], [segment(1)], "must be a record"),
        ([[segment(7)]] * 2, [segment(1)], "for each of 1 images, got 2"),
        ([segment(7)], [segment(1, iscrowd="0")], "iscrowd must be 0 or 1"),
        ([segment(7)], [segment(1, area=float("nan"))], "area must be a number"),
        ([segment(7)], [segment(1, area=0)], "states an area of 0"),
    ],
)
def test_bad_records_are_named(pred_segments, target_segments, message):
    with pytest.raises(InputError, match=message):
        score([[7]], pred_segments, [[1]], target_segments)


def test_command_scores_as_arrays_do(command, tmp_path, threads):
    truth, pred = files(tmp_path, *random_images(0))
    pred.write_bytes(pred.read_text().encode("utf-16"))
    moved = (tmp_path / "pred").rename(tmp_path / "maps")
    expected = score(*random_images(0))
    arguments = "panoptic", truth, pred, "--json", tmp_path / "out.json"
    assert "pred is not a folder" in command(*arguments)[2]
    assert command(*arguments, "--pred-folder", moved) == (0, f"{expected}\n", "")
    assert json.loads((tmp_path / "out.json").read_text()) == expected.to_dict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": 9}, "no prediction for 1 of 2 images, first for image_id 1"),
        ({"image_id": 0}, "pred.json: annotations[1]: image_id 0 is used twice"),
        ({"image_id": [1]}, "image_id must be a number or a string"),
        ({"file_name": "gone.png"}, "gone.png: No such file"),
        ({"file_name": "../truth/1.png"}, "inside the folder"),
        ({"segments_info": None}, "annotations[1]: segments_info must be a list"),
        ({"segments_info": []}, "pred/1.png: segment"),
    ],
)
def test_a_bad_annotation_is_named(command, tmp_path, change, message):
    truth, pred = files(tmp_path, *random_images(0, images=2))
    document = json.loads(pred.read_text())
    document["annotations"][1].update(change)
    pred.write_text(json.dumps(document))
    status, out, err = command("panoptic", truth, pred)
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "with 'annotations'"),
        ('{"annotations": []}', "'categories'"),
    ],
)
def test_a_file_of_another_kind_is_named(tmp_path, text, message):
    (tmp_path / "truth.json").write_text(text)
    with pytest.raises(InputError, match=f"truth.json.*{message}"):
        panoptic_quality_from_files(tmp_path / "truth.json", tmp_path / "truth.json")


def test_a_true_map_that_shares_no_id_with_its_records_is_an_error():
    with pytest.raises(InputError, match="target holds ids such as 1, but none of those in its"):
        score([[5, 5]], [segment(5)], [[0, 1]], [segment(7000)])


def test_predictions_that_list_other_category_ids_are_an_error(tmp_path):
    truth, pred = files(tmp_path, *random_images(0))
    document = json.loads(pred.read_text())
    pred.write_text(json.dumps({**document, "categories": CATEGORIES[::-1]}))
    assert panoptic_quality_from_files(truth, pred).to_dict() == score(*random_images(0)).to_dict()
    pred.write_text(json.dumps({**document, "categories": [{"id": 2, "name": "class 1"}]}))
    with pytest.raises(InputError, match="gives the category 'class 1' the id 2"):
        panoptic_quality_from_files(truth, pred)


def test_pairs_of_a_noisy_image_are_exact_on_many_threads(threads):
    truth, pred = np.random.default_rng(0).integers(90, size=(2, 800_000))
    pixels = count_id_pairs(truth, pred, True)[:, 2]
    assert np.array_equal(pixels, np.bincount(90 * truth + pred))


@pytest.mark.parametrize(
    ("segment_id", "dtype"), [(255, bool), (2**24 - 1, bool), (7 * 65793, "u1")]
)
def test_ids_that_an_optimizer_stored_as_gray(tmp_path, segment_id, dtype):
    mask = np.array([[0, 7, 7]])
    maps, records = [(mask > 0) * segment_id], [[segment(segment_id)]]
    paths = files(tmp_path, maps, records, maps, records)
    Image.fromarray(mask.astype(dtype)).save(tmp_path / "truth/0.png")
    assert float(panoptic_quality_from_files(*paths)) == 1


def test_fields_that_predictions_do_not_need_are_not_read():
    assert float(score([[7]], [segment(7, area="?", iscrowd=None)], [[1]], [segment(1)])) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require Unicode names")
def test_paths_need_not_be_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b"donn\xe9es")
    folder.mkdir()
    result = panoptic_quality_from_files(*files(folder, *random_images(0, images=3)))
    assert result.to_dict() == score(*random_images(0, images=3)).to_dict()


def score_categories(predicted, true, category_ids):
    """Score one-pixel segments that lie exactly on each other, so only their categories matter."""
    ids = np.arange(1, len(true) + 1)[None]
    return panoptic_quality(
        ids,
        ids,
        pred_segments=[segment(i, c) for i, c in enumerate(predicted.tolist(), 1)],
        target_segments=[segment(i, c) for i, c in enumerate(true.tolist(), 1)],
        categories=[{"id": i, "isthing": 1} for i in category_ids],
    )


def test_weak_models_are_always_scored():
    rng = np.random.default_rng(0)
    draws = 1500
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for draw in range(draws):
            classes = rng.choice([2, 3, 5, 80])
            true = rng.choice(classes, rng.choice([1, 12, 30, 100]), p=rng.dirichlet([1] * classes))
            guess = rng.integers(classes, size=len(true))
            often_right = np.where(rng.random(len(true)) < 0.6, true, guess)
            predicted = [guess, np.full_like(true, guess[0]), often_right][draw % 3]
            score_categories(predicted, true, range(classes))
    assert len(caught) < 0.02 * draws


@pytest.mark.parametrize(
    ("renumber", "advice"),
    [(lambda i: i - 1, "Add 1"), (lambda i: i + 1, "Subtract 1"), (lambda i: i // 3, "from 0")],
)
def test_a_good_model_with_other_category_ids_is_caught(renumber, advice):
    rng = np.random.default_rng(0)
    category_ids = range(0, 30, 3) if advice == "from 0" else range(12)
    used = [9, 18, 27] if advice == "from 0" else [1, 2, 5, 9]
    for segments in [30] * 20 + [200]:
        true = rng.choice(used, segments)
        predicted = np.where(rng.random(segments) < 0.9, true, rng.choice(used, segments))
        with pytest.raises((InputError, InputWarning), match=advice) as caught:
            score_categories(renumber(predicted), true, category_ids)
    assert caught.type is InputError


def test_one_true_category_off_by_one_draws_a_warning():
    with pytest.warns(InputWarning, match="Add 1"):
        assert float(score_categories(np.zeros(40, int), np.ones(40, int), [0, 1])) == 0

"""Every form of input gives the same result, and every fault a clear error."""

import gzip
import json
import os
import threading

import numpy as np
import pandas as pd
import pytest

import boxscore
from detection.reference import assert_same_result
from detection.synthetic import make_coco

TRUTH, RESULTS = make_coco(3)
EXPECTED = boxscore.evaluate(TRUTH, RESULTS)


def columns(records, *names):
    return {name: np.array([record[name] for record in records]) for name in names}


def with_numpy_values(records):
    return [
        {
            **r,
            "image_id": np.int64(r["image_id"]),
            "category_id": np.float32(r["category_id"]),
            "bbox": np.array(r["bbox"]),
        }
        for r in records
    ]


def flat_frame(records):
    frame = pd.DataFrame(records)
    frame[["x", "y", "w", "h"]] = frame.pop("bbox").tolist()
    return frame


def rows(records):
    return [[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in records]


@pytest.mark.parametrize(
    "form",
    [
        lambda r: json.dumps(r).encode(),
        lambda r: bytearray(json.dumps(r, indent=2, sort_keys=True).encode("utf-8-sig")),
        tuple,
        iter,
        with_numpy_values,
        lambda r: columns(r, "image_id", "category_id", "bbox", "score"),
        lambda r: pd.DataFrame(r).to_dict("list"),
        pd.DataFrame,
        flat_frame,
        rows,
        lambda r: np.asfortranarray(rows(r)),
        lambda r: {"annotations": r},
        boxscore.read_coco,
    ],
)
def test_forms_of_detections(form):
    assert_same_result(boxscore.evaluate(TRUTH, form(RESULTS)), EXPECTED)


@pytest.mark.parametrize(
    "form",
    [
        list,
        with_numpy_values,
        pd.DataFrame,
        flat_frame,
        lambda a: columns(a, "image_id", "category_id", "bbox", "area", "iscrowd"),
        lambda a: [{**r, "iscrowd": bool(r["iscrowd"]), "note": float("nan")} for r in a],
    ],
)
def test_forms_of_ground_truth(form):
    annotations = form(TRUTH["annotations"])
    assert_same_result(boxscore.evaluate({**TRUTH, "annotations": annotations}, RESULTS), EXPECTED)
    images = [image["id"] for image in TRUTH["images"]]
    assert_same_result(boxscore.evaluate(annotations, RESULTS, images=images), EXPECTED)


def test_torch_tensors_as_columns_and_inside_records():
    torch = pytest.importorskip("torch")
    table = torch.tensor(rows(RESULTS), dtype=torch.float64, requires_grad=True)
    records = [
        {"image_id": r[0], "bbox": r[1:5], "score": r[5], "category_id": r[6]} for r in table
    ]
    for detections in table, records:
        assert_same_result(boxscore.evaluate(TRUTH, detections), EXPECTED)
    with pytest.raises(boxscore.InputError, match="bfloat16, which cannot tell ids from 256"):
        boxscore.evaluate(TRUTH, table.bfloat16())


def test_paths_and_a_dataset_that_is_read_once(tmp_path):
    (tmp_path / "truth.json").write_text(json.dumps(TRUTH))
    (tmp_path / "results.json").write_text(json.dumps(RESULTS))
    dataset = boxscore.read_coco(tmp_path / "truth.json")
    for truth in dataset, dataset, str(tmp_path / "truth.json"):
        assert_same_result(boxscore.evaluate(truth, tmp_path / "results.json"), EXPECTED)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_works_as_a_path(tmp_path):
    os.mkfifo(pipe := tmp_path / "results")
    writer = threading.Thread(target=pipe.write_text, args=[json.dumps(RESULTS)])
    writer.start()
    assert_same_result(boxscore.evaluate(TRUTH, pipe), EXPECTED)
    writer.join()


def test_a_dataset_keeps_its_own_copy():
    given = columns(RESULTS, "image_id", "category_id", "bbox", "score")
    dataset = boxscore.read_coco(given)
    for column in given.values():
        column[:] = 0
    assert_same_result(boxscore.evaluate(TRUTH, dataset), EXPECTED)


def test_ids_beyond_64_bits():
    def widen(record, key):
        return {**record, key: record[key] + 2**70}

    truth = {
        **TRUTH,
        "images": [widen(image, "id") for image in TRUTH["images"]],
        "annotations": [widen(a, "image_id") for a in TRUTH["annotations"]],
    }
    results = [widen(r, "image_id") for r in RESULTS]
    assert_same_result(boxscore.evaluate(json.dumps(truth).encode(), results), EXPECTED)


def test_images_that_unlisted_ground_truth_lacks_are_background():
    images = {a["image_id"] for a in TRUTH["annotations"]}
    stray = {**RESULTS[0], "image_id": 99999, "score": 2.0}
    with pytest.warns(boxscore.InputWarning, match="99999"):
        result = boxscore.evaluate(TRUTH["annotations"], [stray, *RESULTS])
    listed = {**TRUTH, "images": [*TRUTH["images"], {"id": 99999}]}
    assert_same_result(result, boxscore.evaluate(listed, [stray, *RESULTS]))
    assert result.protocol["images"] == len(images | {r["image_id"] for r in RESULTS}) + 1


def test_unknown_categories_drop_out_once_the_rest_are_named():
    extra = [*RESULTS, {**RESULTS[0], "category_id": 500}]
    categories = [category["id"] for category in TRUTH["categories"]]
    assert_same_result(boxscore.evaluate(TRUTH, extra, categories=categories), EXPECTED)
    with pytest.raises(boxscore.InputError, match="category_id 500 is not among"):
        boxscore.evaluate(TRUTH, extra[-1:], categories=categories)


def test_unused_fields_may_hold_anything():
    results = [{**r, "area": "big", "iscrowd": [], "segmentation": 7, "id": {}} for r in RESULTS]
    assert_same_result(boxscore.evaluate(TRUTH, boxscore.read_coco(results)), EXPECTED)


@pytest.mark.parametrize("through_file", [False, True])
@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("score", None, "the field score is missing"),
        ("score", float("nan"), "score must be finite, got nan"),
        ("score", "0.5", "score must be a number, got text"),
        ("score", True, "score must be a number, got true or false"),
        ("score", 10**400, "score must be finite, got inf"),
        ("bbox", None, "the field bbox is missing"),
        ("bbox", [], "the field bbox is missing or empty"),
        ("bbox", [1, 2, 3], "bbox must hold 4 numbers .* got 3"),
        ("bbox", [1, 2, float("inf"), 4], "bbox must be finite, got inf"),
        ("bbox", [float("nan"), 2, 3, 4], "bbox must be finite, got nan"),
        ("bbox", [1, 2, "3", 4], "bbox must be a flat list of numbers, got a list that holds text"),
        ("bbox", [[1, 2, 3, 4]], "got a list that holds a list"),
        ("image_id", None, "the field image_id is missing"),
        ("image_id", 1.5, "image_id must be an integer or text, got a number that is not"),
        ("image_id", 70707, "image_id 70707 is not among the images of ground_truth"),
        ("category_id", 555, "category_id 555 is not among .* option categories"),
    ],
)
def test_a_faulty_record_is_named(field, value, cause, through_file, tmp_path):
    results = [*RESULTS[:5], {**RESULTS[5], field: value}, *RESULTS[6:]]
    source = "detections"
    if through_file:
        (tmp_path / "found.json").write_text(json.dumps(results))
        results, source = tmp_path / "found.json", r"found\.json"
    with pytest.raises(boxscore.InputError, match=rf"{source}: records\[5\]: .*{cause}"):
        boxscore.evaluate(TRUTH, results)


TEXT = json.dumps(RESULTS)


@pytest.mark.parametrize(
    ("detections", "message"),
    [
        (b"", "detections: it is empty"),
        (TEXT[:-30].encode(), rf"records\[{len(RESULTS) - 1}\]: the JSON is truncated"),
        (TEXT.replace("}, {", "},\n{", 1).replace("}, {", "} {", 1).encode(), "line 2, column"),
        (str(RESULTS).encode(), "expected a key in double quotes"),
        (TEXT.encode("utf-16"), "UTF-16"),
        (TEXT.encode("utf-16-le"), "UTF-16"),
        (gzip.compress(TEXT.encode()), "gzip"),
        ("\n".join(map(json.dumps, RESULTS)).encode(), "JSON Lines"),
        (b'[{"extra": ' + b"[" * 10**5, "levels of nesting"),
        (b"[1, 2]", r"records\[0\].*expected a record"),
        (b'{"results": []}', "has no annotations"),
        ([RESULTS[0], "text"], r"records\[1\]: a record must be a dict"),
        ([RESULTS[:2], RESULTS[2:]], "a record must be a dict, got a list"),
        (np.float32([[20180001, 0, 0, 9, 9, 1, 1]]), "image_id is float32, which cannot tell ids"),
        ({"image_id": np.float16([1, 4097])}, r"records\[1\]: image_id is float16"),
        (np.zeros((3, 6)), r"shape \(N, 7\)"),
        ({"image_id": [1, 2], "score": [1]}, "columns must have one length"),
        (pd.DataFrame({"a": [1]}), "none of the columns"),
        (7, "got int"),
        (None, "has no annotations"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_document_is_explained(detections, message):
    with pytest.raises(boxscore.InputError, match=message):
        boxscore.evaluate(TRUTH, detections)


def test_swapped_arguments():
    with pytest.raises(boxscore.InputError, match="swapped"):
        boxscore.evaluate(RESULTS, TRUTH)


def test_objects_of_unlisted_images_are_errors_unless_images_are_named():
    gone = TRUTH["annotations"][0]["image_id"]
    truth = {**TRUTH, "images": [image for image in TRUTH["images"] if image["id"] != gone]}
    results = [r for r in RESULTS if r["image_id"] != gone]
    with pytest.raises(boxscore.InputError, match=rf"annotations\[0\]: image_id {gone}"):
        boxscore.evaluate(truth, results)
    images = [image["id"] for image in truth["images"]]
    expected = boxscore.evaluate(TRUTH, RESULTS, images=images)
    assert_same_result(boxscore.evaluate(truth, results, images=images), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"iou_type": "box"},
        {"protocol": "pascal"},
        {"iou_thresholds": []},
        {"iou_thresholds": [50]},
        {"iou_thresholds": float("nan")},
        {"max_detections": [0]},
        {"max_detections": 1.5},
        {"area_ranges": {"odd": (9, 1)}},
        {"area_ranges": [1, 2]},
        {"images": [70707]},
        {"images": []},
        {"categories": ["cat"]},
        {"sigmas": [0.1]},
        {"dilation_ratio": 0.1},
    ],
    ids=str,
)
def test_a_faulty_option_is_named(options):
    with pytest.raises(boxscore.InputError, match=next(iter(options))):
        boxscore.evaluate(TRUTH, RESULTS, **options)


def test_a_frame_that_began_empty_holds_its_numbers_as_objects():
    frame = pd.DataFrame(RESULTS)
    frame[[*"xywh"]] = frame.pop("bbox").tolist()
    assert_same_result(boxscore.evaluate(TRUTH, frame.astype(object)), EXPECTED)
    assert boxscore.evaluate(TRUTH, pd.DataFrame(columns=frame.columns)).metrics["AP"] == 0

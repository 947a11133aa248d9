"""The protocol "open-images", with group-of boxes, verified labels and the class hierarchy."""

import json

import numpy as np
import pytest

import boxscore
from analysis.variants import box
from detection.synthetic import make_coco
from integrations.mmdet_setup import require_mmdet

CLASSES = ["/m/animal", "/m/pet", "/m/dog", "/m/wolf", "/m/car"]
ANCESTORS = {"/m/pet": ["/m/animal"], "/m/dog": ["/m/animal", "/m/pet"], "/m/wolf": ["/m/animal"]}


def node(name, *children, **fields):
    return {
        "LabelName": f"/m/{name}",
        **({"Subcategory": [*children]} if children else {}),
        **fields,
    }


TREE = node(
    "entity",
    node("animal", node("dog"), node("wolf"), node("pet", node("dog"))),
    node("car", Part=[node("dog")]),
)


def make_scene(seed):
    """Return objects, detections with distinct scores, and rows of image labels."""
    truth, results = make_coco(seed, images=30, categories=6)
    rng = np.random.default_rng(seed)
    names = dict(
        zip([each["id"] for each in truth["categories"]], [*CLASSES, "/m/car"], strict=True)
    )
    for record in truth["annotations"] + results:
        record.update(image_id=f"{record['image_id']:x}f", category_id=names[record["category_id"]])
        record["bbox"] = (record["bbox"] + rng.random(4)).tolist()
    for record in truth["annotations"]:
        record["iscrowd"] = int(rng.random() < 0.3)
    for record in list(results):
        ancestors = ANCESTORS.get(record["category_id"], [])
        results += [{**record, "category_id": name} for name in ancestors if rng.random() < 0.7]
    for record, score in zip(results, rng.permutation(len(results)), strict=True):
        record["score"] = (score + 1) / 4096
    images = [f"{image['id']:x}f" for image in truth["images"]]
    labels = [(i, name, int(rng.random() < 0.5)) for i in images for name in CLASSES]
    return truth["annotations"], results, [label for label in labels if rng.random() < 0.3]


def expanded(objects, labels):
    objects = objects + [
        {**each, "category_id": name}
        for each in objects
        for name in ANCESTORS.get(each["category_id"], [])
    ]
    labels = labels + [
        (image, other, is_present)
        for image, name, is_present in labels
        for other in CLASSES
        if (other in ANCESTORS.get(name, []) if is_present else name in ANCESTORS.get(other, []))
    ]
    return objects, labels


def write_labels(folder, labels):
    lines = [f"{image},verification,{name},{is_present}" for image, name, is_present in labels]
    path = folder / "labels.csv"
    path.write_text("\n".join(["ImageID,Source,LabelName,Confidence", *lines]))
    return path


def class_aps(truth, results):
    result = boxscore.evaluate(truth, results, protocol="open-images")
    return {row["name"]: row["AP"] for row in result.per_class}


def mmdet_aps(objects, results, labels):
    """Score with MMDetection's port of the challenge's matching, on the classes checked for."""
    require_mmdet()
    reference = pytest.importorskip("mmdet.evaluation.functional.mean_ap")

    def corners(records):
        boxes = np.array([[*each["bbox"], each.get("score", 0)] for each in records]).reshape(-1, 5)
        boxes[:, 2:4] += boxes[:, :2]
        return boxes

    checked = {label[:2] for label in labels} | {(o["image_id"], o["category_id"]) for o in objects}
    aps = {}
    for name in CLASSES:
        rows = []
        for key in sorted(key for key in checked if key[1] == name):
            true = [each for each in objects if (each["image_id"], each["category_id"]) == key]
            found = [each for each in results if (each["image_id"], each["category_id"]) == key]
            is_group = np.array([each["iscrowd"] for each in true], bool)
            right, wrong, boxes = reference.tpfp_openimages(
                corners(found), corners(true)[:, :4], np.empty((0, 4)), gt_bboxes_group_of=is_group
            )
            rows += zip(boxes[:, 4], right[0], wrong[0], strict=True)
        _, right, wrong = np.array(sorted(rows, reverse=True), float).T.cumsum(axis=1)
        num_truth = sum(each["category_id"] == name for each in objects)
        aps[name] = reference.average_precision(right / num_truth, right / (right + wrong))
    return aps


@pytest.mark.parametrize("seed", range(4))
def test_the_figures_are_those_of_mmdet(tmp_path, seed):
    objects, results, labels = make_scene(seed)
    all_objects, all_labels = expanded(objects, labels)
    expected = mmdet_aps(all_objects, results, all_labels)
    for given, given_labels, tree in (
        (objects, labels, TREE),
        (all_objects, all_labels, None),
        (all_objects, all_labels, TREE),
    ):
        path = write_labels(tmp_path, given_labels)
        truth = boxscore.read_open_images(given, image_labels=path, hierarchy=tree)
        assert len(truth) == len(all_objects)
        assert class_aps(truth, results) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("flag", ["iscrowd", "is_group_of"])
def test_a_group_is_one_object_which_takes_what_single_objects_leave(flag):
    truth = [box(0), box(0, 100, **{flag: True}), box(500, 100, **{flag: True})]
    results = [box(x, score=1 - i / 10) for i, x in enumerate([0, 0, 50, 96])]
    result = boxscore.evaluate(truth, results, protocol="open-images")
    assert result.metrics == pytest.approx({"AP": 2 / 3, "AR": 2 / 3})
    assert list(result.detection_table()["status"]) == ["tp", "tp", "ignored", "fp"]
    assert result.errors().counts["missed"] == 1


def write_boxes(path, records, last_heading, field):
    """Write Open Images' columns, which hold fractions of sizes that are not given."""
    lines = [f"ImageID,LabelName,XMin,XMax,YMin,YMax,{last_heading}"]
    for each in records:
        x, y, width, height = (value / 256 for value in each["bbox"])
        cells = each["image_id"], each["category_id"], x, x + width, y, y + height, each[field]
        lines.append(",".join(map(str, cells)))
    path.write_text("\n".join(lines))
    return path


def test_the_command_scores_the_challenge_s_files(tmp_path, command):
    objects, results, labels = make_scene(1)
    boxes = write_boxes(tmp_path / "boxes.csv", objects, "IsGroupOf", "iscrowd")
    predictions = write_boxes(tmp_path / "predictions.csv", results, "Score", "score")
    (tmp_path / "tree.json").write_text(json.dumps(TREE))
    files = "--image-labels", write_labels(tmp_path, labels), "--hierarchy", tmp_path / "tree.json"

    status, output, errors = command(
        "eval", boxes, predictions, *files, "--protocol", "open-images", "--json", "-"
    )
    assert (status, errors) == (0, "")
    aps = {row["name"]: row["AP"] for row in json.loads(output)["per_class"]}
    all_objects, all_labels = expanded(objects, labels)
    assert aps == pytest.approx(mmdet_aps(all_objects, results, all_labels), abs=1e-6)

    status, _, errors = command("eval", boxes, predictions, *files)
    assert status == 2
    assert "apply only to --protocol open-images" in errors


def test_a_saved_result_keeps_its_labels(tmp_path):
    objects, results, labels = make_scene(0)
    truth = boxscore.read_open_images(
        objects, image_labels=write_labels(tmp_path, labels), hierarchy=TREE
    )
    result = boxscore.evaluate(truth, results, protocol="open-images")
    result.save(tmp_path / "run.boxscore")
    assert boxscore.load_result(tmp_path / "run.boxscore").to_dict() == result.to_dict()


def test_coco_data_pairs_with_the_files_by_names_and_stems(tmp_path):
    truth = {
        "images": [{"id": i, "file_name": f"val/a{i}.jpg"} for i in (1, 2, 3)],
        "categories": [{"id": 1, "name": "/m/dog"}, {"id": 2, "name": "/m/animal"}],
        "annotations": [box(0)],
    }
    path = write_labels(tmp_path, [("a2", "/m/animal", 0)])
    dataset = boxscore.read_open_images(truth, image_labels=path, hierarchy=TREE)
    results = [box(0, image=i, score=i) for i in (1, 2, 3)]
    assert class_aps(dataset, results) == {"/m/dog": 0.5, "/m/animal": 0}


def test_the_dataset_s_own_classes_without_their_labels_draw_a_warning():
    objects, results = [box(0, category="/m/dog")], []
    with pytest.warns(boxscore.InputWarning, match="without verified image labels"):
        boxscore.evaluate(objects, results, protocol="open-images")


@pytest.mark.parametrize(
    ("labels", "tree", "message"),
    [
        ([("a", "/m/dog", 0.7)], None, "line 2: a verified label has a Confidence of 0 or 1"),
        ([("b", "/m/dog", 1)], None, "has none of the images"),
        ([("a", "Dog", 1)], None, "has none of the classes"),
        (None, node("entity", node("cat")), "has none of the classes"),
        (None, node("entity", node("dog", node("pet", node("dog")))), "its own ancestor"),
        (None, node("entity", {"name": "dog"}), "a Subcategory of '/m/entity' must be an object"),
        (None, [], "the root must be an object"),
    ],
)
def test_bad_files_are_refused(tmp_path, labels, tree, message):
    path = labels and write_labels(tmp_path, labels)
    objects = [box(0, image="a", category="/m/dog")]
    with pytest.raises(boxscore.InputError, match=message):
        boxscore.read_open_images(objects, image_labels=path, hierarchy=tree)


def test_an_error_in_a_copied_object_names_its_record():
    objects = [box(0, category="/m/car"), {**box(0, category="/m/dog"), "bbox": [0, 0, 9]}]
    truth = boxscore.read_open_images(objects, hierarchy=TREE)
    with pytest.raises(boxscore.InputError, match=r"\[1\]: bbox must hold 4 numbers"):
        boxscore.evaluate(truth, [], categories=["/m/pet"])

"""Images pair by stem and classes by name, and what is ambiguous is an error."""

import json
from pathlib import Path

import pandas as pd
import pytest

import boxscore
from boxscore import InputError, evaluate, read_coco, read_text, read_yolo
from formats import samples as s

RIGHT = pytest.approx(evaluate(s.coco_truth(), s.coco_results()).metrics["AP"], abs=1e-14)
BOX = [10, 10, 20, 20]


def ap(*datasets, **options):
    return evaluate(*datasets, **options).metrics["AP"]


@pytest.fixture(scope="module")
def yolo(tmp_path_factory):
    return read_yolo(s.write(tmp_path_factory.mktemp("yolo"), s.yolo_dataset()))


@pytest.fixture(scope="module")
def voc(tmp_path_factory):
    return boxscore.read_voc(s.write(tmp_path_factory.mktemp("voc"), s.voc_files()))


def truth_of(*file_names):
    """An object in the first image. Ids count from 1."""
    images = [{"id": k, "file_name": name} for k, name in enumerate(file_names, 1)]
    return {"images": images, "annotations": [{"image_id": 1, "category_id": 1, "bbox": BOX}]}


def hit(image_id, **fields):
    return {"image_id": image_id, "category_id": 1, "bbox": BOX, "score": 1, **fields}


def test_ultralytics_results_pair_by_stem(yolo):
    assert ap(yolo, s.ultralytics_results()) == RIGHT
    assert ap(s.coco_truth(0), s.ultralytics_results()) == RIGHT


def test_integers_are_ids_unless_only_stems_fit(tmp_path):
    assert ap(truth_of("002.jpg", "001.jpg"), [hit(1)]) == pytest.approx(1)
    assert ap(truth_of("008.jpg", "009.jpg"), [hit(8)]) == pytest.approx(1)
    s.write(tmp_path, {"bare.json": [hit(2)], "named.json": [hit(2, file_name="002.jpg")]})
    assert ap(truth_of("002.jpg", "001.jpg"), tmp_path / "bare.json") == 0
    for stems in read_yolo(tmp_path / "bare.json"), tmp_path / "named.json":
        assert ap(truth_of("002.jpg", "001.jpg"), stems) == pytest.approx(1)


def test_ids_that_are_no_stems_stay_ids_beside_file_names(tmp_path):
    s.write(tmp_path, {"d.json": [hit(1, file_name="x.jpg")]})
    assert ap(truth_of("a/x.jpg", "b/x.jpg"), tmp_path / "d.json") == pytest.approx(1)


@pytest.mark.parametrize(
    ("file_names", "results", "message"),
    [
        (["0139.jpg", "139.jpg"], [hit(139)], "139 may be any of '0139.jpg', '139.jpg'"),
        (["a/x.jpg", "b/x.jpg"], [hit("x")], "'x' may be any of 'a/x.jpg', 'b/x.jpg'"),
        (["x.jpg"], [hit("x"), hit("y")], r"records\[1\]: the image 'y' has the stem of none"),
        (["x.jpg"], [hit("x"), hit("x.png")], "'x.png' and the image 'x' would both be"),
    ],
)
def test_ambiguous_images(file_names, results, message):
    with pytest.raises(InputError, match=message):
        evaluate(truth_of(*file_names), results)


def test_folders_and_extensions_tell_equal_stems_apart():
    for names in ["a/x.jpg", "b/x.jpg"], ["x.jpg", "x.png"]:
        listed = [{"id": 2, "file_name": names[0]}, {"id": 1, "file_name": names[1]}]
        assert ap(truth_of(*names), {"images": listed, "annotations": [hit(2)]}) == pytest.approx(1)


def test_results_for_images_of_another_size():
    whole = {**s.coco_truth(), "annotations": s.coco_results()}
    whole["images"][1]["width"] = 640
    with pytest.raises(InputError, match="do not measure in the same pixels"):
        evaluate(s.coco_truth(), whole)


def test_classes_shifted_by_one(yolo, voc):
    results = s.ultralytics_results(1)
    with pytest.raises(InputError, match=r"category_id 4 is not .* class_map .*'-1'|'-1'. Say"):
        evaluate(yolo, results)
    assert ap(yolo, results, class_map="-1") == RIGHT
    for truth in voc, s.coco_truth(7):
        assert ap(truth, read_coco(results, names=s.NAMES), class_map="-1") == RIGHT


def test_a_shift_is_found_even_where_every_id_is_valid(yolo, voc):
    results = [each for each in s.ultralytics_results(1) if each["category_id"] < 4]
    for datasets in (yolo, results), (voc, read_coco(results, names=s.NAMES)):
        with pytest.raises(InputError, match=r"0 have its class, and 24 would under '-1'"):
            evaluate(*datasets)
        assert ap(*datasets, class_map="same") < 0.05 < ap(*datasets, class_map="-1")
    right = [each for each in s.ultralytics_results() if each["category_id"] in (1, 2)]
    assert ap(yolo, right) == ap(yolo, right, class_map="same")


def test_the_unused_first_category_of_a_roboflow_export(tmp_path):
    truth = s.coco_truth()
    truth["categories"].insert(0, {"id": 0, "name": "cat"})
    folder = s.write(tmp_path, s.yolo_files(s.DETECTIONS))
    with pytest.raises(InputError, match=r"would under '\+1'"):
        evaluate(truth, read_yolo(folder))
    assert ap(truth, read_yolo(folder), class_map="+1") == RIGHT
    assert ap(truth, read_yolo(folder, names=s.NAMES)) == RIGHT


def test_shared_ids_settle_a_repeated_name():
    truth = s.coco_truth()
    truth["categories"][1]["name"] = "cat"
    assert ap(truth, {**truth, "annotations": s.coco_results()}) == RIGHT
    with pytest.raises(InputError, match="the class 'cat' may be any of 1, 2"):
        evaluate(truth, read_coco(s.ultralytics_results(), names=s.NAMES))


def test_80_classes_against_91(shared):
    truth = read_coco(shared / "data/coco-photos-ccby/instances_val2017.json")
    ids = [category["id"] for category in truth.categories]
    results = [hit(truth.images.ids("id").values[0], category_id=k) for k in range(80)]
    with pytest.raises(InputError, match="in the same order by 'coco80-to-91'"):
        evaluate(truth, results)
    rows = evaluate(truth, results, class_map="coco80-to-91").per_class
    assert {row["id"]: row["detections"] for row in rows} == dict.fromkeys(ids, 1)


def test_a_mapping_by_ids_and_names_can_merge_classes(voc):
    assert ap(voc, s.ultralytics_results(), class_map=dict(enumerate(s.NAMES))) == RIGHT
    named = read_coco(s.ultralytics_results(), names=["Cat", "signal", "kitty", "no"])
    rows = evaluate(s.coco_truth(), named, class_map={"signal": 2, 2: "cat"}).per_class
    assert [row["detections"] for row in rows] == [40, 20, 0, 10]


def test_a_class_that_only_the_detections_have(voc, yolo):
    named = read_coco(s.ultralytics_results(), names=[*s.NAMES[:3], "dog"])
    with pytest.warns(boxscore.InputWarning, match="'dog' have no objects, while 'no' of"):
        row = next(row for row in evaluate(voc, named).per_class if row["name"] == "dog")
    assert (row["objects"], row["detections"]) == (0, 10)
    with pytest.raises(InputError, match=r"'dog' is not among .*'cat', 'no'"):
        evaluate(yolo, named)
    assert len(evaluate(yolo, named, categories=["cat", 1]).per_class) == 2


def test_numbers_against_names(voc, tmp_path):
    with pytest.raises(InputError, match=r"the class is a number, 0, .* option names"):
        evaluate(voc, s.ultralytics_results())
    with pytest.raises(InputError, match="the class 3 has no name"):
        evaluate(voc, read_coco(s.ultralytics_results(), names=s.NAMES[:3]))
    labels = s.write(tmp_path / "labels", s.yolo_files() | s.image_files())
    with pytest.raises(InputError, match=r"object 1: the class is a name, 'cat', .* option names"):
        evaluate(labels, s.write(tmp_path / "xml", s.voc_files(s.DETECTIONS)))


def test_normalized_boxes_against_pixels():
    results = [
        {**record, "bbox": s.fractions(each[0], each[2])}
        for record, each in zip(s.coco_results(), s.DETECTIONS, strict=True)
    ]
    with pytest.raises(InputError, match=r"look like fractions .* option normalized"):
        evaluate(s.coco_truth(), results)
    assert ap(s.coco_truth(), read_coco(results, normalized=True)) == RIGHT
    assert ap(s.coco_truth(), read_coco(results, normalized=False)) == 0
    with pytest.raises(InputError, match=r"records\[0\]: a normalized bbox lies within 0 to 1"):
        evaluate(s.coco_truth(), read_coco(s.coco_results(), normalized=True))


def test_sizes_come_from_either_dataset_or_an_option(tmp_path):
    s.write(tmp_path, {"t/a.txt": "0 0.5 0.5 0.5 0.5", "d/a.txt": "0 1 50 25 150 75"})
    predicted = read_text(tmp_path / "d", box_format="xyxy")
    with pytest.raises(InputError, match=r"line 1: .* size of the image 'a'.* image_size"):
        evaluate(tmp_path / "t", predicted)
    assert ap(read_yolo(tmp_path / "t", image_size=(200, 100)), predicted) == pytest.approx(1)
    sized = read_text(tmp_path / "d", box_format="xyxy", image_size=(200, 100))
    assert ap(tmp_path / "t", sized) == pytest.approx(1)


def test_without_images_a_stem_without_labels_is_a_background(tmp_path):
    line = "0 0.5 0.5 0.5 0.5"
    s.write(tmp_path, {"t/a.txt": line, "d/a.txt": f"{line} 0.5", "d/b.txt": f"{line} 0.9"})
    with pytest.warns(boxscore.InputWarning, match="no label file for 'b'"):
        value = ap(read_yolo(tmp_path / "t", image_size=(64, 64)), read_yolo(tmp_path / "d"))
    assert value == 0.5


def test_no_detections_at_all(yolo, voc, tmp_path):
    for files in {"z.txt": ""}, {"comp4_det_val_cat.txt": ""}, {"Task1_cat.txt": "\n"}:
        folder = s.write(tmp_path / next(iter(files))[:-4], files)
        assert ap(yolo, folder) == ap(voc, folder) == ap(voc, []) == 0


def test_a_shift_is_found_between_two_folders_of_one_format(tmp_path):
    files = {"truth/a.txt": "0 1 1 9 9\n1 20 20 9 9", "found/a.txt": "1 .9 1 1 9 9\n2 .8 20 20 9 9"}
    s.write(tmp_path, files)
    datasets = [read_text(tmp_path / name, box_format="xywh") for name in ("truth", "found")]
    with pytest.warns(boxscore.InputWarning, match="2 would under '-1'"):
        evaluate(*datasets)
    assert ap(*datasets, class_map="-1") == pytest.approx(1)


def test_names_of_digits_and_underscores_stay_names(tmp_path):
    files = {"truth/a.txt": "1_22 1 1 9 9", "found/a.txt": "12_2 .9 1 1 9 9\n1_22 .8 50 1 9 9"}
    s.write(tmp_path, files)
    result = evaluate(
        *(read_text(tmp_path / name, box_format="xywh") for name in ("truth", "found"))
    )
    assert [row["name"] for row in result.per_class] == ["12_2", "1_22"]
    assert result.metrics["AP"] == 0


@pytest.mark.parametrize("choice", [{"categories": ["cat", "dgo"]}, {"images": [7]}])
def test_a_choice_that_neither_dataset_has(choice):
    truth = [{"image_id": "7", "category_id": name, "bbox": BOX} for name in ("cat", "dog")]
    with pytest.warns(boxscore.InputWarning, match="holds ('dgo'|7), of which neither"):
        evaluate(truth, [{**record, "score": 1} for record in truth], **choice)


def test_results_given_as_the_ground_truth_are_pointed_out():
    with pytest.warns(boxscore.InputWarning, match="has scores and lists no images"):
        assert ap([hit(1)], [hit(1)]) == pytest.approx(1)


def squares(box, side=100):
    images = [{"id": k, "width": side, "height": side} for k in range(12)]
    return {"images": images, "annotations": [hit(k, bbox=box) for k in range(12)]}


@pytest.mark.parametrize("order", [1, -1])
def test_corners_in_place_of_sizes_are_pointed_out(order):
    truth, predicted = [squares([50, 50, 40, 40]), squares([50, 50, 90, 90])][::order]
    with pytest.warns(boxscore.InputWarning, match="100% of them .* look like the corners"):
        evaluate(truth, predicted["annotations"])


@pytest.mark.parametrize("side", [100, None, "100 px"])
def test_large_boxes_are_not_taken_for_corners(side):
    truth = squares([10, 10, 92, 92], side)
    assert ap(truth, truth["annotations"]) == pytest.approx(1)


def test_a_numbered_class_finds_its_name_with_zeros_in_front(tmp_path):
    objects = "".join(s.voc_object(f"{k:02}", [20 * k, 0, 10, 10]) for k in range(12))
    lines = "".join(f"{k:02} 0.9 {20 * k} 0 10 10\n" for k in range(12))
    s.write(tmp_path, {"truth/a.xml": f"<annotation>{objects}</annotation>", "found/a.txt": lines})
    predicted = read_text(tmp_path / "found", box_format="xywh")
    assert ap(tmp_path / "truth", predicted) == pytest.approx(1)


@pytest.mark.parametrize("form", [list, pd.DataFrame, lambda x: json.dumps(x).encode()])
def test_the_file_names_of_results_count_in_every_form(form):
    assert ap(truth_of("2.jpg", "1.jpg"), form([hit(2, file_name="2.jpg")])) == pytest.approx(1)
    with pytest.warns(boxscore.InputWarning, match="image_id 2 is that of the image 1"):
        assert ap(truth_of("a.jpg", "b.jpg"), form([hit(2, file_name="a.jpg")])) == 0


def test_a_file_name_of_another_type_is_passed_over():
    results = [hit(1, file_name="a.jpg"), hit(2, file_name=Path("b.jpg"), score=0)]
    assert ap(truth_of("a.jpg", "b.jpg"), results) == pytest.approx(1)


def test_small_frames_whose_classes_are_off_by_one_draw_a_warning():
    truth = pd.DataFrame({"image_id": range(9), "category_id": [1, 2, 3] * 3, "bbox": [BOX] * 9})
    predicted = truth.assign(score=1, category_id=truth.category_id - 1)
    with pytest.warns(boxscore.InputWarning, match=r"9 would under '\+1'"):
        evaluate(truth, predicted)
    assert ap(truth, predicted, class_map="+1") == pytest.approx(1)


def test_yolo_lines_with_the_score_second_draw_a_warning(tmp_path):
    s.write(tmp_path, {"a.txt": "0 0.9 0.5 0.5 0.2 0.2\n" * 10})
    with pytest.warns(boxscore.InputWarning, match="100% of the boxes reach well outside"):
        read_yolo(tmp_path)


def test_classes_that_are_both_indices_and_names_draw_a_warning(tmp_path):
    s.write(tmp_path, {"a.txt": "2 0.9 0 0 10 10\n"})
    assert read_text(tmp_path, box_format="xywh", names=["0", "1", "2"]).categories
    with pytest.warns(boxscore.InputWarning, match="all names too: 2 is at 3"):
        read_text(tmp_path, box_format="xywh", names=["0", "1", "10", "2"])


@pytest.mark.parametrize(
    "name", ["train/x.jpg", "C:\\train\\images\\x.jpg", "/a/train/images/x.png"]
)
def test_images_that_pair_across_folders_are_reported(name):
    truth = truth_of("val/images/x.jpg")
    whole = {"images": [{"id": 5, "file_name": name}], "annotations": [hit(5)]}
    for detections in whole, [hit(1, file_name=name)]:
        with pytest.warns(boxscore.InputWarning, match="train.* in another folder"):
            assert ap(truth, detections) == pytest.approx(1)
        assert ap(truth, detections, pair_images_by="stem") == pytest.approx(1)


@pytest.mark.parametrize("name", ["x.jpg", "./images/x.jpg", "/data/val/images/x.jpg"])
def test_a_longer_or_shorter_path_is_the_same_folder(name):
    whole = {"images": [{"id": 5, "file_name": name}], "annotations": [hit(5)]}
    assert ap(truth_of("val/images/x.jpg"), whole) == pytest.approx(1)


def test_the_option_settles_whether_integers_are_ids_or_stems():
    truth = truth_of("002.jpg", "001.jpg")
    assert ap(truth, [hit(2)], pair_images_by="stem") == pytest.approx(1)
    assert ap(truth, [hit(2, file_name="002.jpg")], pair_images_by="id") == 0
    with pytest.raises(InputError, match="pair_images_by must be one of"):
        evaluate(truth, [], pair_images_by="name")

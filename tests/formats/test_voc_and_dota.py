"""What is particular to VOC's XML, DOTA's labels and plain text."""

import math

import pytest

from boxscore import InputError, evaluate, read_dota, read_text, read_voc
from formats import samples as s


def test_difficult_objects_and_parts(tmp_path):
    head = s.voc_object("head", [0, 0, 5, 5]).replace("object", "part")
    objects = [
        s.voc_object("person", [10, 10, 30, 30], f"<difficult/>{head}"),
        s.voc_object("person", [50, 50, 30, 30], "<difficult> 1 </difficult>"),
        s.voc_object("person", [90, 90, 30, 30], "<difficult>True</difficult>"),
    ]
    files = {
        "t/a.xml": f"<annotation>{''.join(objects)}</annotation>",
        "d/comp4_det_val_person.txt": "a 0.9 10 10 40 40",
    }
    s.write(tmp_path, files)
    for protocol, counted in ("voc12", 1), ("coco", 3):
        (row,) = evaluate(tmp_path / "t", tmp_path / "d", protocol=protocol).per_class
        assert (row["objects"], row["AP"]) == (counted, pytest.approx(1 / counted, abs=0.01))


def test_a_voc_split_must_be_chosen(tmp_path):
    lists = {"train.txt": "z\n", "val.txt": "a b\n000139\n", "test.txt": "gone\n"}
    s.write(tmp_path, s.inside("Annotations", s.voc_files()) | s.inside("ImageSets/Main", lists))
    for folder in tmp_path, tmp_path / "Annotations":
        with pytest.raises(InputError, match=r"option split .*: train, val, test or all"):
            read_voc(folder)
    for split in "val", tmp_path / "ImageSets/Main/val.txt":
        images = read_voc(tmp_path, split=split).images
        assert images.ids("file_name").values == ["a b.png", "000139.png"]
    assert read_voc(tmp_path, split="all").images.size == 5
    for split, message in (
        ("test", "such as 'gone', has a label file"),
        ("vla", "must be a file or name"),
    ):
        with pytest.raises(InputError, match=message):
            read_voc(tmp_path, split=split)


def test_dota_quadrilaterals_are_scored_as_they_are(tmp_path):
    """The trapezium covers three quarters of the square, which is also its fitted rectangle."""
    labels = (
        "imagesource:null\r\ngsd:null\r\n0 0 8 0 8 8 0 8 ship\r\n20 20 28 20 28 28 20 28 ship 2"
    )
    s.write(tmp_path, {"t/P0001.txt": labels, "d/Task1_ship.txt": "P0001 0.9 2 0 6 0 8 8 0 8"})
    options = {"iou_type": "rotated", "protocol": "voc07", "iou_thresholds": [0.74, 0.76]}
    result = evaluate(tmp_path / "t", tmp_path / "d", **options)
    assert result.recall[:, 0, 0, -1].tolist() == [1, 0]


def test_dota_files_may_be_empty(tmp_path):
    square = "0 0 8 0 8 8 0 8"
    full = {"t/a.txt": f"{square} ship", "d/Task1_ship.txt": f"a 0.9 {square}"}
    for empty, expected in ("t/a.txt", math.nan), ("d/Task1_ship.txt", 0):
        s.write(tmp_path, full | {empty: ""})
        result = evaluate(read_dota(tmp_path / "t"), tmp_path / "d", iou_type="rotated")
        assert result.metrics["AP"] == pytest.approx(expected, nan_ok=True)


def test_names_that_look_alike_are_one_class(tmp_path):
    objects = [s.voc_object(name, [1, 1, 9, 9]) for name in ("é a", "e\u0301 a", "é\u00a0a\n")]
    s.write(tmp_path, {"a.xml": f"<annotation>{''.join(objects)}</annotation>"})
    assert read_voc(tmp_path).annotations.ids("category_id").values == ["é a"]


def test_a_name_that_ends_in_a_number(tmp_path):
    s.write(tmp_path, {"a.txt": "type 2 10 10 20 20\ntype 1 10 10 20 20"})
    table = read_text(tmp_path, box_format="xywh", names=["type 1", "type 2"]).annotations
    assert table.ids("category_id").values == [1, 0]
    assert "score" not in table


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("utf-8-sig", "猫"), ("utf-16", "上"), ("latin-1", "é"), ("cp1252", "€"), ("koi8-r", "кот")],
)
def test_encodings_of_xml(tmp_path, threads, encoding, name):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    content = f"{declaration}<annotation>{s.voc_object(name, [1, 1, 9, 9])}</annotation>"
    s.write(tmp_path, {f"{stem}.xml": content.encode(encoding) for stem in range(20)})
    codes, names = read_voc(tmp_path).annotations.ids("category_id")
    assert (codes.tolist(), names) == ([0] * 20, [name])


def test_a_score_comes_before_a_confidence(tmp_path):
    extras = "<confidence>high</confidence><score>.9</score>", "<score/><confidence>.5</confidence>"
    objects = "".join(s.voc_object("cat", [1, 1, 9, 9], extra) for extra in extras)
    s.write(tmp_path, {"a.xml": f"<annotation>{objects}</annotation>"})
    assert read_voc(tmp_path).annotations.numbers("score").tolist() == [0.9, 0.5]


def test_wrapped_objects_and_an_unspecified_flag(tmp_path):
    cat = s.voc_object("cat", [1, 2, 30, 40], "<difficult>Unspecified</difficult>")
    s.write(tmp_path, {"a.xml": f"<annotation><objects>{cat}</objects></annotation>"})
    assert read_voc(tmp_path).annotations.flags("difficult").tolist() == [False]


def test_a_default_namespace(tmp_path):
    cat = s.voc_object("cat", [1, 2, 30, 40])
    s.write(tmp_path, {"a.xml": f'<annotation xmlns="urn:labels">{cat}</annotation>'})
    assert read_voc(tmp_path).annotations.lists("bbox").values.tolist() == [1, 2, 30, 40]

"""Tables of boxes, in files and in data frames, give the figures of the same data in COCO JSON."""

import gzip

import numpy as np
import pandas as pd
import pytest

from boxscore import InputError, InputWarning, evaluate, read_table
from formats.samples import (
    DETECTIONS,
    NAMES,
    OBJECTS,
    SIZES,
    STEMS,
    centered,
    coco_results,
    coco_truth,
    corners,
    fractions,
    image_files,
    quadrilateral,
    voc_files,
    write,
)

EXPECTED = evaluate(coco_truth(), coco_results()).metrics


def open_images_row(stem, label, box):
    x1, y1, x2, y2 = fractions(stem, corners(box))
    return [stem, NAMES[label], x1, x2, y1, y2]


LAYOUTS = {
    "filename,width,height,class,xmin,ymin,xmax,ymax": lambda stem, label, box: (
        [f"{stem}.jpg", *SIZES[stem], NAMES[label], *corners(box)]
    ),
    "ImageID,LabelName,XMin,XMax,YMin,YMax": open_images_row,
    "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height": (
        lambda stem, label, box: [NAMES[label], *box, f"{stem}.png", *SIZES[stem]]
    ),
    "image_id,width,height,bbox,label": lambda stem, label, box: (
        [stem, *SIZES[stem], box, NAMES[label]]
    ),
    "Image Path,X Center,Y Center,W,H,class,name": lambda stem, label, box: (
        [f"C:\\photos\\{stem}.jpg", *centered(box), label + 5, NAMES[label]]
    ),
    "Filename,Roi.X1,Roi.Y1,Roi.X2,Roi.Y2,label": lambda stem, label, box: (
        [stem, *corners(box), NAMES[label]]
    ),
    "image,pred_class,box": lambda stem, label, box: [stem, NAMES[label], box],
    "image,category,x1,y1,x2,y2,x3,y3,x4,y4": lambda stem, label, box: (
        [stem, NAMES[label], *quadrilateral(box)]
    ),
}


def frame(header, records):
    rows = [[*LAYOUTS[header](*record[:3]), *record[3:]] for record in records]
    return pd.DataFrame(rows, columns=[*header.split(","), "Confidence"][: len(rows[0])])


@pytest.mark.parametrize("header", LAYOUTS)
@pytest.mark.parametrize(
    "style", [{"index": False}, {"sep": "\t"}, {"sep": ";", "decimal": ",", "index": False}]
)
def test_detections_in_every_layout(header, style, tmp_path):
    detections = frame(header, DETECTIONS)
    detections.to_csv(tmp_path / "found.csv", **style)
    for source in tmp_path / "found.csv", detections, detections.to_dict("list"):
        assert evaluate(coco_truth(), source).metrics == EXPECTED


@pytest.mark.parametrize("header", LAYOUTS)
def test_ground_truth_in_every_layout(header, tmp_path):
    frame(header, OBJECTS).to_csv(tmp_path / "truth.csv", index=False)
    truth = read_table(tmp_path / "truth.csv", image_folder=write(tmp_path / "im", image_files()))
    detections = write(tmp_path / "found", voc_files(DETECTIONS))
    assert evaluate(truth, detections).metrics == pytest.approx(EXPECTED, abs=1e-12)
    both = evaluate(truth, read_table(frame(header, DETECTIONS), image_folder=tmp_path / "im"))
    assert both.metrics == evaluate(truth, detections).metrics


def test_numbers_pair_with_coco_ids(tmp_path):
    def table(records):
        rows = [[10 + STEMS.index(stem), k + 1, *box, *score] for stem, k, box, *score in records]
        headings = ["image_id", "category_id", "x", "y", "w", "h", "score"]
        return pd.DataFrame(rows, columns=headings[: len(rows[0])], dtype=float)

    table(OBJECTS).to_csv(tmp_path / "truth.csv.gz", index=False)
    table(DETECTIONS).to_csv(tmp_path / "found.txt", index=False)
    for truth in coco_truth(), tmp_path / "truth.csv.gz":
        for detections in coco_results(), tmp_path / "found.txt":
            assert evaluate(truth, detections).metrics == EXPECTED


def test_ids_as_numpy_saves_them(tmp_path):
    rows = [[10 + STEMS.index(stem), k + 1, *box, value] for stem, k, box, value in DETECTIONS]
    header = "image_id,category_id,x,y,w,h,score"
    np.savetxt(tmp_path / "found.csv", rows, delimiter=",", header=header)
    assert evaluate(coco_truth(), tmp_path / "found.csv").metrics == EXPECTED


@pytest.mark.parametrize("cell", ["1 2 3 4\x005 6 7 8", "1 2 3 4\n5 6 7 8"])
def test_one_cell_never_gives_two_boxes(cell):
    with pytest.raises(InputError, match=r"records\[1\]: bbox must hold 4 numbers"):
        read_table({"image": ["a", "b"], "bbox": ["[1 2\n 3 4]", cell]})


def test_percentages_and_the_empty_cells_of_r(tmp_path):
    rows = "image;x;y;w;h;score\na;1;2;3;4;90%\nb;NA;NA;NA;NA;NA\na;1;2;3;4;7,5 %"
    detections = read_table(write(tmp_path, {"found.csv": rows}) / "found.csv")
    assert detections.annotations.numbers("score").tolist() == [0.9, 0.075]


HEADER = "image,class,xmin,ymin,xmax,ymax"


def score(tmp_path, truth, detections):
    write(tmp_path, {"truth.csv": truth, "found.csv": detections})
    return evaluate(tmp_path / "truth.csv", tmp_path / "found.csv").metrics["AP50"]


def test_a_row_without_a_box_lists_an_image(tmp_path):
    truth = f"{HEADER}\na,cat,0,0,9,9\nb,No finding,,,,"
    assert score(tmp_path, truth, f"{HEADER},score\nb,cat,0,0,9,9,.9\na,cat,0,0,9,9,.8\nc") == 0.5
    assert read_table(tmp_path / "truth.csv").annotations.ids("category_id").values == ["cat"]


def test_a_group_is_a_crowd(tmp_path):
    truth = f"{HEADER},IsGroupOf,Confidence\na,cat,0,0,9,9,-1,1\na,cat,20,20,90,90,1,1"
    detections = f"{HEADER},score\na,cat,30,30,40,40,.9\na,cat,0,0,9,9,.8"
    assert score(tmp_path, truth, detections) == pytest.approx(1)


def test_open_images_needs_no_image_sizes(tmp_path):
    for name, records in ("truth.csv", OBJECTS), ("found.csv", DETECTIONS):
        frame("ImageID,LabelName,XMin,XMax,YMin,YMax", records).to_csv(tmp_path / name)
    paths = tmp_path / "truth.csv", tmp_path / "found.csv"
    expected = evaluate(coco_truth(), coco_results(), protocol="open-images").metrics
    assert evaluate(*paths, protocol="open-images").metrics == pytest.approx(expected)
    with pytest.raises(InputError, match="need the size of the image"):
        evaluate(*paths)


def test_a_table_does_not_declare_its_classes(tmp_path):
    truth = f"{HEADER},class_id\na,cat,0,0,9,9,3"
    detections = f"{HEADER},score\na,cat,0,0,9,9,.9\na,dog,20,20,40,40,.9"
    assert score(tmp_path, truth, detections) == pytest.approx(1)


def test_one_class_needs_no_column(tmp_path):
    truth = 'image_id,width,height,bbox,source\nb6,99,99,"[8.0, 2.0, 5.0, 6.0]",usask_1'
    assert score(tmp_path, truth, "image_id,x,y,w,h,conf\nb6,8,2,5,6,.5") == pytest.approx(1)
    named = "image_id,label,x,y,w,h,conf\nb6,wheat,8,2,5,6,.5"
    assert score(tmp_path, truth, named) == pytest.approx(1)
    with pytest.raises(InputError, match=r"truth\.csv: has no classes"):
        score(tmp_path, truth, f"{named}\nb6,weed,8,2,5,6,.5")


def test_bare_fractions_need_a_box_format(tmp_path, command):
    rows = "image,class,x,y,w,h,score\n" + "".join(
        ",".join(map(str, [stem, NAMES[label], *fractions(stem, centered(box)), value])) + "\n"
        for stem, label, box, value in DETECTIONS
    )
    write(tmp_path, {"truth.json": coco_truth(), "found.csv": rows})
    arguments = "eval", tmp_path / "truth.json", tmp_path / "found.csv"
    assert "option box_format" in command(*arguments)[2]
    assert command(*arguments, "--detections-box-format", "cxcywh", "--normalized")[0] == 0
    detections = read_table(tmp_path / "found.csv", box_format="cxcywh")
    assert evaluate(coco_truth(), detections).metrics == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg,1,2,3,4,cat", "needs a header row that names the columns of the boxes"),
        ("image_id,PredictionString\na,0.9 1 2 3 4", "seems to be a Kaggle submission"),
        ("class,xmin,ymin,xmax,ymax\ncat,1,2,3,4", "needs a column that names the image"),
        ("image,species,x,y,w,h\na,cat,1,2,3,4", "If one of species holds them, name it class"),
        (f"{HEADER},pred_label\na,cat,1,2,3,4,dog", "either pred_label or class may hold"),
        (f"{HEADER}\n\na,cat,1,2,,4", "line 3: a box needs a number in each of"),
        (f"{HEADER},score\na,cat,,,,,.9", "line 2: a box needs a number in each of"),
        (f"{HEADER}\na,,1,2,3,4", "line 2: class is empty"),
        (f"{HEADER}\n,cat,1,2,3,4", "line 2: image is empty"),
        (f"{HEADER},class_id\na,cat,1,2,3,4,0\na,dog,1,2,3,4,0", "line 2: the class 0 is 'cat'"),
        ('image,bbox\na,"[1, 2, 3]"', "line 2: bbox must hold 4 numbers"),
        ('image,bbox\na,"[1, 2, 3, 4]"\nb,[]\nc,1 2 3 four', "line 4: bbox must hold 4 numbers"),
        (b"PK\x03\x04" + bytes(26) + b"[Content_Types].xml", "seems to be a spreadsheet"),
        (gzip.compress(b"image"), "seems to be compressed with gzip"),
    ],
)
def test_faulty_tables(text, message, tmp_path):
    with pytest.raises(InputError, match=rf"table\.csv: .*{message}"):
        read_table(write(tmp_path, {"table.csv": text}) / "table.csv")


def test_faults_found_while_scoring_name_their_row(tmp_path):
    with pytest.raises(InputError, match=r"found\.csv: line 4: the field score is missing"):
        score(tmp_path, f"{HEADER}\na,0,1,1,5,5", f"{HEADER},score\nb\na,0,1,1,5,5,1\na,0,1,1,5,5,")
    detections = frame(next(iter(LAYOUTS)), DETECTIONS).astype({"xmin": float})
    detections.loc[7, "xmin"] = np.inf
    with pytest.raises(InputError, match=r"detections: records\[7\]: bbox must be finite"):
        evaluate(coco_truth(), detections)


def test_an_unread_angle_is_warned_of():
    with pytest.warns(InputWarning, match="the column angle is not read"):
        read_table({"image": ["a"], "class": [0], "bbox": [[1, 2, 3, 4]], "angle": [30]})


def test_a_header_alone_has_no_detections(tmp_path):
    assert score(tmp_path, f"{HEADER}\na,cat,0,0,9,9", f"{HEADER},score\n") == 0


@pytest.mark.parametrize(("box_format", "convert"), [("xywh", list), ("xyxy", corners)])
def test_a_kaggle_submission(box_format, convert, tmp_path):
    cells = dict.fromkeys([*STEMS, "nothing detected"], "")
    for stem, label, box, value in DETECTIONS:
        cells[stem] += " ".join(map(str, [label + 1, value, *convert(box), ""]))
    submission = pd.DataFrame(cells.items(), columns=["Id", "PredictionString"])
    submission.to_csv(tmp_path / "submission.csv", index=False)
    for source in tmp_path / "submission.csv", pd.read_csv(tmp_path / "submission.csv"):
        assert evaluate(coco_truth(), read_table(source, box_format=box_format)).metrics == EXPECTED


def test_a_kaggle_submission_of_one_class():
    def read(*cells):
        columns = {"patientId": ["a", "b"], "PredictionString": cells}
        return read_table(columns, box_format="xywh")

    truth = {"patientId": ["a", "b"], "bbox": [[8, 2, 5, 6]] * 2}
    detections = read("0.9 20 20 5 6 0.5 8 2 5 6", "0.4 8 2 5 6")
    assert evaluate(truth, detections).metrics["AP"] == pytest.approx(2 / 3)
    assert len(read("", "")) == 0
    with pytest.raises(InputError, match=r"records\[1\]: for each box, PredictionString must"):
        read("0.9 8 2 5 6", "8 2 5 6 0.9")
    with pytest.raises(InputError, match=r"cannot tell whether each box .* begins with a class"):
        read("1 " * 30, "")

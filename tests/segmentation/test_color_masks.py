"""Label maps as color masks, as gray in three channels, and as .npy files."""

import json

import numpy as np
import pytest
from PIL import Image

from boxscore import InputError, InputWarning, mean_iou, mean_iou_from_folders
from boxscore.segmentation.semantic.color_files import read_colors
from segmentation.png_writer import filtered, png_file

RNG = np.random.default_rng(0)
TRUTH, PRED = ([RNG.integers(3, size=(40 + i, 33), dtype="u1") for i in range(3)] for _ in range(2))
TRUTH[0][:] = PRED[0][:] = 0  # The first files do not tell colors from labels.
EXPECTED = mean_iou(PRED, TRUTH, num_classes=3).confusion_matrix.tolist()

NAMES = ["sky", "lane 2", "3060"]
COLORS = [(200, 0, 10), (0, 0, 0), (7, 90, 255)]


def in_color(labels):
    return np.array(COLORS, np.uint8)[labels]


def with_palette(labels, colors):
    image = Image.fromarray(labels)
    image.putpalette(np.ravel(colors).tolist())
    return image


FORMS = {
    "gray": lambda labels: labels,
    "three channels": lambda labels: np.dstack([labels] * 3),
    "four channels": lambda labels: np.dstack([labels] * 3 + [labels * 0 + 255]),
    "RGB": in_color,
    "RGBA": lambda labels: np.dstack([in_color(labels), labels * 0 + 255]),
    "palette": lambda labels: with_palette(labels, COLORS),
    "reordered palette": lambda labels: with_palette(2 - labels, COLORS[::-1]),
}


def write(folder, maps, form="gray", extension="png"):
    folder.mkdir(exist_ok=True)
    for index, labels in enumerate(maps):
        content, path = FORMS.get(form, form)(labels), folder / f"{index}.{extension}"
        if extension == "npy":
            np.save(path, content)
        else:
            (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path)
    return folder


@pytest.mark.parametrize("true_form", FORMS)
@pytest.mark.parametrize("pred_form", ["gray", "three channels", "RGB"])
def test_either_folder_may_hold_colors_or_labels(tmp_path, true_form, pred_form):
    truth, pred = write(tmp_path / "t", TRUTH, true_form), write(tmp_path / "p", PRED, pred_form)
    result = mean_iou_from_folders(truth, pred, colors=dict(zip(NAMES, COLORS, strict=True)))
    assert result.confusion_matrix.tolist() == EXPECTED
    assert [row["name"] for row in result.per_class] == NAMES


@pytest.mark.parametrize("extension", ["png", "bmp", "tif", "npy"])
def test_equal_channels_are_gray_levels(tmp_path, extension):
    truth = write(tmp_path / "t", TRUTH, "three channels", extension)
    result = mean_iou_from_folders(truth, write(tmp_path / "p", PRED))
    assert result.confusion_matrix.tolist() == EXPECTED


@pytest.mark.parametrize("form", ["gray", "three channels"])
def test_black_and_white_are_colors_too(tmp_path, form):
    truth, pred = ([labels % 2 for labels in maps] for maps in (TRUTH, PRED))
    folders = write(tmp_path / "t", [255 * m for m in truth], form), write(tmp_path / "p", pred)
    result = mean_iou_from_folders(*folders, colors=["#000000", "#ffffff"])
    assert result.metrics == mean_iou(pred, truth, num_classes=2).metrics


def test_the_void_of_a_voc_palette_needs_no_color(tmp_path):
    truth = [np.where(labels == 2, 255, labels).astype("u1") for labels in TRUTH]
    palette = [*COLORS, *[(1, 2, 3)] * 252, (224, 224, 192)]
    folder = write(tmp_path / "t", truth, lambda labels: with_palette(labels, palette))
    result = mean_iou_from_folders(folder, write(tmp_path / "p", PRED), colors=COLORS)
    assert result.metrics == mean_iou(PRED, truth, num_classes=3).metrics


def test_labels_of_colors_are_ignored_and_remapped(tmp_path):
    truth = write(tmp_path / "t", TRUTH, "RGB")
    pred = write(tmp_path / "p", [labels % 2 for labels in PRED])
    colors = [
        {"id": label, "name": name, "color": color}
        for label, name, color in zip([7, 8, 255], NAMES, COLORS, strict=True)
    ]
    result = mean_iou_from_folders(truth, pred, colors=colors, remap_target={7: 0, 8: 1})
    expected = mean_iou([m % 2 for m in PRED], TRUTH, num_classes=2, ignore_index=2)
    assert result.metrics == expected.metrics
    assert [row["name"] for row in result.per_class] == NAMES[:2]
    assert result.protocol["colors"]["#c8000a"] == 7


@pytest.mark.parametrize("form", ["RGB", "palette"])
def test_a_color_that_is_not_listed_is_an_error(tmp_path, form):
    truth, pred = write(tmp_path / "t", TRUTH, form), write(tmp_path / "p", PRED)
    with pytest.raises(InputError, match=r"1\.png: \d+ pixels .* first \(7, 90, 255\) at row 0"):
        mean_iou_from_folders(truth, pred, colors=COLORS[:2], num_classes=3)


def test_a_palette_for_display_is_settled_by_pixel_values(tmp_path):
    truth = write(tmp_path / "t", TRUTH, "RGB")
    pred = write(tmp_path / "p", PRED, lambda m: with_palette(m, np.arange(9)))
    with pytest.raises(InputError, match="--pixel-values stored"):
        mean_iou_from_folders(truth, pred, colors=COLORS)
    result = mean_iou_from_folders(truth, pred, colors=COLORS, pixel_values="stored")
    assert result.confusion_matrix.tolist() == EXPECTED


def test_colors_in_another_order_than_the_labels_draw_a_warning(tmp_path):
    truth, pred = write(tmp_path / "t", TRUTH, "RGB"), write(tmp_path / "p", TRUTH)
    with pytest.warns(InputWarning, match="2 of 3 classes .* such as 1 as 2"):
        mean_iou_from_folders(truth, pred, colors=[COLORS[0], COLORS[2], COLORS[1]])
    for weak in [0, 0, 0], [0, 0, 1], [1, 1, 2], [2, 2, 2]:
        write(pred, [np.array(weak, "u1")[labels] for labels in TRUTH])
        mean_iou_from_folders(truth, pred, colors=COLORS)


def test_a_clear_mix_up_of_the_order_is_an_error_that_the_class_names_settle(tmp_path):
    truth, pred = write(tmp_path / "t", TRUTH * 8, "RGB"), write(tmp_path / "p", TRUTH * 8)
    colors = dict(sorted(zip(NAMES, COLORS, strict=True)))  # As yaml.dump writes them.
    with pytest.raises(InputError, match="give class_names"):
        mean_iou_from_folders(truth, pred, colors=colors)
    assert float(mean_iou_from_folders(truth, pred, colors=colors, class_names=NAMES)) == 1
    with pytest.warns(InputWarning, match="2 of 3 classes"):
        mean_iou_from_folders(truth, pred, colors=colors, remap_pred={0: 0})


def test_two_of_many_classes_that_trade_places_draw_a_warning(tmp_path):
    labels = np.arange(8, dtype="u1").repeat(80).reshape(8, 80)
    colors = np.array([(i, 9, 200) for i in range(8)], "u1")
    folders = write(tmp_path / "t", [colors[labels]]), write(tmp_path / "p", [labels])
    with pytest.warns(InputWarning, match="2 of 8 classes"):
        mean_iou_from_folders(*folders, colors=colors[[0, 1, 2, 3, 4, 5, 7, 6]])


def test_labels_of_colors_that_contradict_the_class_names_are_an_error():
    colors = [{"id": i, "name": NAMES[i], "color": COLORS[i]} for i in range(3)]
    with pytest.raises(InputError, match="'sky' has the label 0, but it is class 2"):
        read_colors(colors, NAMES[::-1])
    assert read_colors(colors, ["Himmel", "Spur", "3060"]) == read_colors(colors)


def test_a_class_may_be_named_total(tmp_path):
    (tmp_path / "a.csv").write_text("name,r,g,b\nprice,9,0,0\ntotal,0,9,0\n")
    assert [color.name for color in read_colors(tmp_path / "a.csv")] == ["price", "total"]


def write_16_bits(folder, images):
    folder.mkdir(exist_ok=True)
    for index, samples in enumerate(images):
        height, width, _ = samples.shape
        stream = filtered(samples.astype(int), 16, np.random.default_rng(0))
        (folder / f"{index}.png").write_bytes(png_file(width, height, 16, 2, stream))
    return folder


def test_png_files_may_have_three_channels_of_16_bits(tmp_path):
    pred = write(tmp_path / "p", PRED)
    truth = write_16_bits(tmp_path / "t", [np.dstack([labels] * 3) for labels in TRUTH])
    assert mean_iou_from_folders(truth, pred).confusion_matrix.tolist() == EXPECTED

    colors = np.array(sorted(COLORS))  # The first image is black.
    write_16_bits(truth, [257 * colors[labels] for labels in TRUTH])
    assert mean_iou_from_folders(truth, pred, colors=colors).confusion_matrix.tolist() == EXPECTED
    write_16_bits(truth, [256 * colors[labels] for labels in TRUTH])
    with pytest.raises(InputError, match=r"1\.png: its 16-bit colors do not fit"):
        mean_iou_from_folders(truth, pred, colors=colors)


def test_a_tiff_with_three_channels_of_16_bits_is_not_read_as_zeros(tmp_path):
    cv2 = pytest.importorskip("cv2")
    cv2.imwrite(str(tmp_path / "0.tif"), np.dstack([TRUTH[1].astype("u2")] * 3))
    with pytest.raises(InputError, match="TIFF with 16-bit colors"):
        mean_iou_from_folders(tmp_path, tmp_path)


def lines(pattern, header=None, order=(0, 1, 2)):
    body = [
        pattern.format(*COLORS[i], id=i, name=NAMES[i], hex=bytes(COLORS[i]).hex()) for i in order
    ]
    return "\n".join([header, *body] if header else body) + "\n"


RECORDS = [{"name": name, "color": color} for name, color in zip(NAMES, COLORS, strict=True)]
COLOR_FILES = {
    "labelmap.txt": lines("{name}:{},{},{}::", "# label:color_rgb:parts:actions"),
    "parts.txt": lines("{name}:{},{},{}:head,hand:jumping"),
    "label_colors.txt": lines("{} {} {}\t\t{name}"),
    "names_first.txt": lines("{name} {} {} {}"),
    "numbered.txt": lines("{id} {name} ({}, {}, {})", order=(2, 0, 1)),
    "hex.txt": lines("#{hex} {name}\r"),
    "headless.csv": lines("{name},{},{},{}"),
    "class_dict.csv": lines("{name}, {}, {}, {}, 1", "name, r, g, b, class_11"),
    "excel.csv": lines(
        "{name};{id};{};{};{}", "Classes\n;;\nClass;trainId;Red;Green;Blue", (1, 2, 0)
    ),
    "pandas.csv": lines("{id},{name},{},{},{}", ",name,r,g,b", (2, 1, 0)),
    "total.csv": lines("{id},{},{},{},{name}", "class,r,g,b,name", (2, 0, 1)) + "Total,,,,\n",
    "sums.csv": lines("{name},{},{},{}", "name,r,g,b") + "Total,207,90,265\n",
    "bgr.csv": lines("{2},{1},{0},{name}", "b,g,r,label"),
    "tuples.csv": lines('{id},{name},"({}, {}, {})"', "label,name,color"),
    "by_name.json": json.dumps(dict(zip(NAMES[:2], COLORS, strict=False)) | {"x": RECORDS[2]}),
    "records.json": json.dumps({"labels": RECORDS}),
    "cvat.json": json.dumps(
        [{**r, "id": 900 + i, "attributes": []} for i, r in enumerate(RECORDS)]
    ),
    "mmseg.json": json.dumps({"classes": NAMES, "palette": COLORS}),
    "records.yaml": lines("- {{name: {name}, color: [{}, {}, {}]}}", "classes:"),
}


@pytest.mark.parametrize("name", COLOR_FILES)
def test_color_files_of_each_kind_are_read(tmp_path, name):
    (tmp_path / name).write_text(COLOR_FILES[name])
    colors = sorted(read_colors(tmp_path / name), key=lambda color: color.label)
    assert colors == list(zip(COLORS, range(3), NAMES, strict=True))


@pytest.mark.parametrize(
    "colors",
    [
        np.array(COLORS),
        dict(enumerate(COLORS)),
        {color: label for label, color in enumerate(COLORS)},
        {str(label): f"#{bytes(color).hex()}" for label, color in enumerate(COLORS)},
    ],
)
def test_colors_need_no_names(colors):
    assert read_colors(colors) == [(color, label, None) for label, color in enumerate(COLORS)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "", "lists no colors"),
        ("a.txt", "1 2 3 sky\n1 2 road\n", "line 2: cannot tell"),
        ("a.txt", "0 9 9 9 sky\n1 8 8 8 road\n", "line 1: cannot tell"),
        ("a.txt", "0 9 9 9\n1 8 8 8\n", "line 1: cannot tell"),
        ("a.txt", "1 2 3 sky\n1 2 3 road\n", "line 2: the color .* both the labels 0 and 1"),
        ("a.csv", "name,r,g,b\nsky,0,0,256\n", "line 2: a color must be"),
        ("a.csv", "id,r,g,b\n1,0,0,0\n,1,1,1\n", "line 3: a label must be"),
        ("a.csv", "id,trainId,r,g,b\n7,0,0,0,0\n", "could be id or trainId"),
        ("a.json", '{"sky": [0.5, 0, 0]}', "a color must be"),
        ("a.json", '[{"name": "sky"}]', "needs the fields"),
        ("a.json", "7", "must list colors"),
        ("a.json", "[", "not valid JSON"),
    ],
)
def test_unclear_color_files_are_errors(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_colors(tmp_path / name)


@pytest.mark.parametrize(
    "form",
    [
        lambda labels: labels.astype(np.int64),
        lambda labels: np.asfortranarray(labels.astype(">i2")),
        lambda labels: labels[None].astype(np.float32),
        lambda labels: labels[None, :, :, None],
    ],
)
def test_npy_files_hold_labels_of_any_type(tmp_path, form):
    result = mean_iou_from_folders(
        write(tmp_path / "t", TRUTH), write(tmp_path / "p", PRED, form, "npy")
    )
    assert result.confusion_matrix.tolist() == EXPECTED


@pytest.mark.parametrize("classes", [2, 4])
def test_an_npy_volume_is_one_image(tmp_path, classes):
    truth, pred = np.random.default_rng(0).integers(classes, size=(2, 3, 6, 12, 14), dtype="u1")
    folders = [write(tmp_path / n, m, extension="npy") for n, m in (("t", truth), ("p", pred))]
    assert (
        mean_iou_from_folders(*folders).to_dict()
        == mean_iou(pred, truth, num_classes=classes).to_dict()
    )


@pytest.mark.parametrize("axis", [0, 2])
def test_one_hot_npy_files_are_not_volumes(tmp_path, axis):
    channels = [np.moveaxis(np.eye(6, dtype="u1")[labels], 2, axis) for labels in TRUTH]
    folder = write(tmp_path / "t", channels, extension="npy")
    with pytest.raises(InputError, match=f"is one-hot along axis {axis}"):
        mean_iou_from_folders(folder, folder)


def test_npy_files_beside_images_only_fill_gaps(tmp_path):
    truth, pred = write(tmp_path / "t", TRUTH), write(tmp_path / "p", PRED)
    for folder, maps in (truth, TRUTH), (pred, PRED):
        (folder / "2.png").unlink()
        np.save(folder / "2.npy", maps[2])
    for name in "0.npy", "0_logits.npy":
        np.save(pred / name, np.full((3, 4, 4), 0.5))
    assert mean_iou_from_folders(truth, pred).confusion_matrix.tolist() == EXPECTED


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: np.save(path, np.zeros((5, 40, 33))), "take the argmax"),
        (lambda path: np.save(path, np.zeros((3, 40, 33), "u1")), "must hold labels"),
        (lambda path: np.save(path, np.full((40, 33), 0.5)), "whole numbers"),
        (lambda path: np.save(path, np.array([{}])), "cannot read"),
        (lambda path: path.write_bytes(path.read_bytes()[:200]), "cannot read"),
        (lambda path: path.write_bytes(b""), "cannot read"),
    ],
)
def test_other_npy_files_are_errors(tmp_path, spoil, message):
    truth, pred = write(tmp_path / "t", TRUTH), write(tmp_path / "p", PRED, extension="npy")
    spoil(pred / "0.npy")
    with pytest.raises(InputError, match=rf"0\.npy.*{message}"):
        mean_iou_from_folders(truth, pred)

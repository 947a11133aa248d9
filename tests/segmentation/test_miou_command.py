import json
import os
import sys

import numpy as np
import pytest
from PIL import Image

from boxscore import InputError, mean_iou, mean_iou_from_folders

RNG = np.random.default_rng(0)
TRUTH, PRED = ([RNG.integers(3, size=(5 + i, 9), dtype="u1") for i in range(4)] for _ in range(2))
EXPECTED = mean_iou(PRED, TRUTH, num_classes=3)


def save(path, labels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = labels if isinstance(labels, Image.Image) else Image.fromarray(labels)
    image.save(path, **options)


def with_palette(labels):
    image = Image.fromarray(labels)
    image.putpalette([9, 9, 9, 128, 0, 0, 0, 128, 0])
    return image


@pytest.fixture
def folders(tmp_path):
    for folder, maps in ("truth", TRUTH), ("pred", PRED):
        for index, labels in enumerate(maps):
            save(tmp_path / folder / f"{index}.png", labels)
    return tmp_path / "truth", tmp_path / "pred"


@pytest.fixture
def scored(command):
    def run(*arguments):
        status, out, err = command("miou", *arguments, "--json", "-")
        assert (status, err) == (0, "")
        return json.loads(out)

    return run


@pytest.mark.parametrize("levels", [[0, 1, 2], [0, 127, 255], [0, 0, 0]])
def test_a_gray_palette_for_display_is_passed_over(scored, folders, levels):
    image = Image.fromarray(PRED[0])
    image.putpalette(np.repeat(levels, 3).tolist())
    save(folders[1] / "0.png", image)
    assert scored(*folders) == EXPECTED.to_dict()


def test_folders_score_as_arrays_do(scored, folders, threads):
    assert scored(*folders, "--num-classes", 3) == scored(*folders) == EXPECTED.to_dict()


@pytest.mark.parametrize(
    ("name", "convert", "options"),
    [
        ("0.png", with_palette, {}),
        ("0.png", with_palette, {"transparency": 0, "bits": 8}),
        ("0.PNG", lambda labels: labels.astype(np.uint16), {"optimize": True}),
        ("0.png", lambda labels: Image.fromarray(labels).convert("LA"), {}),
        ("0.tif", lambda labels: labels.astype(np.int32), {"compression": "tiff_lzw"}),
        ("0.tiff", lambda labels: labels.astype(np.float32), {}),
        ("0.bmp", with_palette, {}),
        ("city/0.png", np.asarray, {}),
    ],
)
def test_labels_as_people_save_them(scored, folders, name, convert, options):
    (folders[1] / "0.png").unlink()
    save(folders[1] / name, convert(PRED[0]), **options)
    for clutter in "._0.png", ".DS_Store", "Thumbs.db", "notes.txt":
        (folders[1] / clutter).write_text("not an image")
    assert scored(*folders) == EXPECTED.to_dict()


@pytest.mark.parametrize("extension", ["png", "tif", "bmp"])
def test_one_bit_images_hold_0_and_1(scored, tmp_path, extension):
    save(tmp_path / "truth" / f"a.{extension}", np.array([[False, True]]))
    save(tmp_path / "pred" / "a.png", np.array([[0, 1]], "u1"))
    assert scored(tmp_path / "truth", tmp_path / "pred")["confusion_matrix"] == [[1, 0], [0, 1]]


def test_suffixes_and_names_repeated_in_subfolders(scored, tmp_path):
    for index, (truth, pred) in enumerate(zip(TRUTH, PRED, strict=True)):
        save(tmp_path / f"truth/{index}/frame_ids.png", truth)
        save(tmp_path / f"truth/{index}/frame_color.png", np.zeros((2, 2, 3), "u1"))
        save(tmp_path / f"pred/{index}/frame.png", pred)
    output = scored(tmp_path / "truth", tmp_path / "pred", "--truth-suffix", "_ids")
    assert output == EXPECTED.to_dict()


def test_options_reach_the_metric(scored, folders, tmp_path):
    (tmp_path / "names.txt").write_bytes("\ufeffsky\r\ncafé \r\ncat\r\n\r\n".encode())
    output = scored(
        *folders,
        *("--class-names", tmp_path / "names.txt", "--ignore-index", "none", "--exclude", "0"),
        *("--remap-truth", "0=1,1=0", "--remap-pred", "2=none"),
        *("--intervals", "--resamples", 20, "--seed", 4, "--level", 0.8),
    )
    expected = mean_iou(
        PRED,
        TRUTH,
        num_classes=3,
        class_names=["sky", "café", "cat"],
        ignore_index=None,
        exclude=[0],
        remap_target={0: 1, 1: 0},
        remap_pred={2: None},
    )
    assert output == {**expected.to_dict(), "intervals": expected.intervals(20, 4, 0.8).to_dict()}


def test_tables_are_printed(command, folders):
    expected = f"{EXPECTED}\n\n{EXPECTED.intervals()}\n"
    assert command("miou", *folders, "--intervals") == (0, expected, "")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "truth/1.png has no partner"),
        (lambda path: save(path.with_stem("9"), PRED[0]), "pred/9.png has no partner"),
        (lambda path: save(path.with_suffix(".tif"), PRED[1]), "pred/1.png have the same name"),
        (lambda path: save(path, PRED[0]), "pred/1.png has shape (5, 9), but "),
        (lambda path: save(path, PRED[1] + 3), "pred/1.png must hold the labels 0 to 2, 255, got"),
        (
            lambda path: save(path, np.dstack([PRED[1], PRED[1], 0 * PRED[1]])),
            "pred/1.png: a color image",
        ),
        (lambda path: save(path, PRED[1], format="JPEG"), "pred/1.png: JPEG compression"),
        (lambda path: path.write_bytes(path.read_bytes()[:50]), "pred/1.png: cannot read"),
        (lambda path: path.write_bytes(b""), "pred/1.png: cannot read"),
        (lambda path: [file.unlink() for file in path.parent.iterdir()], "holds no label images"),
    ],
)
def test_a_bad_file_is_named(command, folders, damage, message):
    damage(folders[1] / "1.png")
    status, out, err = command("miou", *folders, "--num-classes", 3)
    assert (status, out) == (2, "")
    assert message in err


def test_masks_of_0_and_255_must_be_declared(command, scored, tmp_path):
    folders = tmp_path / "truth", tmp_path / "pred"
    save(folders[0] / "a.png", np.array([[0, 255, 255]], "u1"))
    save(folders[1] / "a.png", np.array([[0, 0, 255]], "u1"))
    status, _, err = command("miou", *folders)
    assert status == 2
    assert "--remap-truth 255=1" in err
    output = scored(*folders, "--remap-truth", "255=1", "--remap-pred", "255=1")
    assert output["metrics"]["mIoU"] == 0.5


def test_ade20k_sample_gives_the_published_figures(shared):
    sample = shared / "data/semantic-ade20k"
    result = mean_iou_from_folders(
        sample / "annotations", sample / "predictions", num_classes=151, ignore_index=0
    )
    assert result.metrics["pixel_accuracy"] == 1
    assert np.nansum(result.iou) / 150 == 0.1  # the publishers count absent classes as 0


def test_the_same_colors_at_other_indices_are_an_error(folders):
    save(folders[0] / "0.png", with_palette(TRUTH[0]))
    other = Image.fromarray(PRED[0])
    other.putpalette([9, 9, 9, 0, 0, 200, 0, 128, 0])  # other colors say nothing of the classes
    save(folders[1] / "0.png", other)
    assert float(mean_iou_from_folders(*folders)) == float(EXPECTED)
    save(folders[1] / "0.png", with_palette(PRED[0]).remap_palette([2, 0, 1]))
    with pytest.raises(
        InputError, match=r"0\.png: the color \(0, 128, 0\) has the palette index 0"
    ):
        mean_iou_from_folders(*folders)


@pytest.mark.parametrize("resampling", [Image.Resampling.NEAREST, Image.Resampling.BILINEAR])
@pytest.mark.parametrize("remap", [None, {255: 1}])
def test_the_levels_of_a_resized_binary_mask_are_not_taken_for_classes(tmp_path, resampling, remap):
    mask = Image.fromarray(np.pad(np.full((8, 8), 255, "u1"), 4))
    save(tmp_path / "truth/a.png", mask.resize((64, 64), resampling))
    save(tmp_path / "pred/a.png", mask.resize((64, 64), Image.Resampling.BILINEAR))
    with pytest.raises(InputError, match=r"no label but 0 and 255|masks with soft edges"):
        mean_iou_from_folders(tmp_path / "truth", tmp_path / "pred", remap_target=remap)


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("Pixel Value, Class\n0, sky\n1, path\n2, bench", [], ["sky", "path", "bench"]),
        ("id,name\n2,bench\n255,void\n0,sky\n1,path", [], ["sky", "path", "bench"]),
        ("name,id\nsky,0\nbench,2", [], ["sky", "1", "bench"]),
        ("id,name\n1,path\n2,bench", ["--num-classes", 4], ["0", "path", "bench", "3"]),
        ("Idx,Name\n1,a\n2,b\n3,c", ["--reduce-zero-label"], ["a", "b", "c"]),
        ("id,name\n0,a\n1,b\n255,c", ["--remap-truth", "255=2"], ["a", "b", "c"]),
        ("void\npath\nbench", ["--ignore-index", 0], ["void", "path", "bench"]),
    ],
)
def test_class_names_follow_their_labels(scored, folders, tmp_path, text, options, names):
    (tmp_path / "names.csv").write_text(text)
    output = scored(*folders, "--class-names", tmp_path / "names.csv", *options)
    assert [row["name"] for row in output["per_class"]] == names


def test_a_name_for_a_class_that_cannot_exist_is_an_error(command, folders, tmp_path):
    (tmp_path / "names.csv").write_text("id,name\n0,sky\n70000,path")
    status, _, err = command("miou", *folders, "--class-names", tmp_path / "names.csv")
    assert status == 2
    assert "names.csv: names class 70000" in err


@pytest.mark.parametrize("name", ["1.png", "1.tif"])
def test_a_file_of_several_frames_is_an_error(folders, name):
    (folders[1] / "1.png").unlink()
    later = [Image.fromarray(TRUTH[1])]
    save(folders[1] / name, PRED[1], save_all=True, append_images=later)
    with pytest.raises(InputError, match=f"{name}: .*must hold one image"):
        mean_iou_from_folders(*folders)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require Unicode names")
def test_paths_need_not_be_utf8(scored, tmp_path):
    root = tmp_path / os.fsdecode(b"donn\xe9es")
    for folder, maps in ("truth", TRUTH), ("pred", PRED):
        for index, labels in enumerate(maps):
            extension = "png" if index else "tif"
            save(root / folder / os.fsdecode(b"\xff%d.%s" % (index, extension.encode())), labels)
    assert scored(root / "truth", root / "pred") == EXPECTED.to_dict()
    save(root / "pred" / os.fsdecode(b"\xff1.png"), PRED[0])
    with pytest.raises(InputError, match="has shape"):
        mean_iou_from_folders(root / "truth", root / "pred")


def test_many_classes_on_a_large_background_are_not_taken_for_soft_edges(tmp_path):
    truth = np.zeros((16, 16), "u1")
    truth[:2], truth[2, :4], truth[3] = 230, 17, 255
    save(tmp_path / "truth/a.png", truth)
    save(tmp_path / "pred/a.png", 0 * truth)
    result = mean_iou_from_folders(tmp_path / "truth", tmp_path / "pred")
    assert float(result) == pytest.approx(204 / 240 / 3)

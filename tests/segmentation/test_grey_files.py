"""Gray images whose stored numbers may not be their labels."""

import numpy as np
import pytest
from PIL import Image

from boxscore import InputError, InputWarning, mean_iou, mean_iou_from_folders
from segmentation.png_writer import filtered, png_file

HALVES = np.array([[0, 0, 1, 1]], np.uint8)


@pytest.fixture
def save(tmp_path):
    def write(name, stored, depth=8, palette=None):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        stored = np.asarray(stored, np.uint8)
        if palette is None:
            stream = filtered(stored[:, :, None].astype(int), depth, np.random.default_rng(0))
            path.write_bytes(png_file(stored.shape[1], len(stored), depth, 0, stream))
        else:
            image = Image.fromarray(stored)
            image.putpalette(np.repeat(palette, 3).tolist())
            image.save(path)

    return write


@pytest.fixture
def score(tmp_path):
    return lambda **options: mean_iou_from_folders(tmp_path / "truth", tmp_path / "pred", **options)


@pytest.mark.parametrize("num_classes", [None, 2, 20])
@pytest.mark.parametrize("depth", [1, 2, 4])
def test_void_that_an_optimizer_stored_in_few_bits(save, score, depth, num_classes):
    save("truth/a.png", HALVES * (2**depth - 1), depth)
    save("pred/a.png", 0 * HALVES)
    for folder in "truth", "pred":
        save(f"{folder}/b.png", HALVES)
    with pytest.raises(InputError, match=f"a.png is a {depth}-bit gray .*--pixel-values"):
        score(num_classes=num_classes)
    result = score(num_classes=num_classes, pixel_values="displayed")
    assert (float(result), result.protocol["ignored_pixels"]) == (1, 2)
    assert result.protocol["pixel_values"] == "displayed"


def test_the_command_takes_the_option(save, command, tmp_path):
    for folder, depth in ("truth", 8), ("pred", 1):
        save(f"{folder}/a.png", HALVES, depth)
        save(f"{folder}/b.png", HALVES)
    arguments = "miou", tmp_path / "truth", tmp_path / "pred"
    assert command(*arguments)[0] == 2
    status, out, _ = command(*arguments, "--pixel-values", "stored")
    assert (status, out) == (0, f"{mean_iou([HALVES] * 2, [HALVES] * 2, num_classes=2)}\n")


def test_void_in_one_bit_beside_labels_in_a_palette(save, score):
    save("truth/a.png", HALVES, depth=1)
    save("truth/b.png", HALVES, palette=[0, 1])
    save("pred/a.png", 0 * HALVES)
    save("pred/b.png", HALVES)
    with pytest.raises(InputError, match=r"1-bit gray image, but .*b\.png has a palette"):
        score()
    assert float(score(pixel_values="displayed")) == 1


@pytest.mark.parametrize("pred_depth", [1, 8])
@pytest.mark.parametrize("depth", [1, 2, 4])
def test_a_folder_of_one_depth_is_read_as_stored(save, score, depth, pred_depth):
    for name in "a", "b":
        save(f"truth/{name}.png", HALVES, depth)
        save(f"pred/{name}.png", HALVES, pred_depth)
    assert score().confusion_matrix.tolist() == [[4, 0], [0, 4]]


def test_a_black_image_may_have_any_depth(save, score):
    for folder in "truth", "pred":
        save(f"{folder}/a.png", 0 * HALVES, depth=1)
        save(f"{folder}/b.png", HALVES)
    assert score().confusion_matrix.tolist() == [[6, 0], [0, 2]]


def test_binary_masks_with_a_black_and_white_palette_are_read_as_stored(save, score):
    for folder in "truth", "pred":
        save(f"{folder}/a.png", 0 * HALVES, palette=[0, 255])
        save(f"{folder}/b.png", HALVES, palette=[0, 255])
    assert score().confusion_matrix.tolist() == [[6, 0], [0, 2]]


@pytest.mark.parametrize("num_classes", [None, 3])
def test_labels_that_an_optimizer_moved_into_the_palette(save, score, num_classes):
    save("truth/a.png", [[0, 1, 2, 0]], palette=[2, 255, 0])
    save("pred/a.png", [[2, 1, 0, 2]])
    with pytest.raises(InputError, match=r"a\.png: both the palette indices and their gray levels"):
        score(num_classes=num_classes)
    assert float(score(num_classes=num_classes, pixel_values="displayed")) == 1
    assert float(score(num_classes=num_classes, pixel_values="stored")) == 1 / 3


def test_gray_levels_that_cannot_be_labels_draw_a_warning(save, score):
    save("truth/a.png", [[0, 1, 2]], palette=[0, 100, 200])
    save("pred/a.png", [[0, 1, 2]])
    with pytest.warns(InputWarning, match="truth: palette indices were taken as the labels"):
        assert float(score(num_classes=3)) == 1


def test_an_unknown_reading_is_an_error(score):
    with pytest.raises(InputError, match="pixel_values must be one of"):
        score(pixel_values="gray")

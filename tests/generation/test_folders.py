import json
import os

import numpy as np
import pytest
from PIL import Image

from boxscore import InputError, InputWarning
from boxscore.generation import extract_features, feature_statistics, fid, kid
from generation.samples import channel_means, features


def test_images_as_users_save_them(threads, tmp_path):
    palette = Image.new("P", (3, 3), 1)
    palette.putpalette([0, 0, 0, 7, 8, 9])
    Image.new("RGBA", (4, 3), (1, 2, 3, 4)).save(tmp_path / "a.png")
    Image.new("L", (4, 3), 5).save(tmp_path / "b.BMP")
    Image.new("I;16", (2, 2), 6 * 257).save(tmp_path / "c.png")
    palette.save(tmp_path / "d.gif")
    (tmp_path / "._a.png").write_text("a resource fork")
    (tmp_path / "notes.txt").write_text("not an image")
    extracted = extract_features(tmp_path, extractor=channel_means)
    assert extracted.tolist() == [[1, 2, 3], [5, 5, 5], [6, 6, 6], [7, 8, 9]]


def test_subfolders_count_only_where_a_folder_has_no_images(tmp_path):
    with pytest.raises(InputError, match="no images"):
        extract_features(tmp_path, extractor=channel_means)
    for level in (1, 2):
        (tmp_path / str(level)).mkdir()
        Image.new("L", (2, 2), level).save(tmp_path / str(level) / "a.png")
    assert extract_features(tmp_path, extractor=channel_means)[:, 0].tolist() == [1, 2]
    Image.new("L", (2, 2), 3).save(tmp_path / "a.png")
    with pytest.warns(InputWarning, match="took 1 images, and skipped 2"):
        assert extract_features(tmp_path, extractor=channel_means)[:, 0].tolist() == [3]


def test_a_folder_beside_floats_draws_a_warning(tmp_path):
    for level in range(9):
        Image.new("L", (2, 2), level).save(tmp_path / f"{level}.png")
    with pytest.warns(InputWarning, match="some images as floats and some as integers"):
        fid(tmp_path, np.random.default_rng(0).random((9, 3, 2, 2)), extractor=channel_means)


def test_every_format_that_pillow_reads_counts(tmp_path):
    Image.new("L", (8, 8), 100).save(tmp_path / "a.png")
    Image.new("L", (8, 8), 200).save(tmp_path / "b.jfif")
    (tmp_path / "c.dng").write_bytes(b"")
    with pytest.warns(InputWarning, match=r"took 2 images, and skipped 1 .*c\.dng"):
        assert extract_features(tmp_path, extractor=channel_means)[:, 0].tolist() == [100, 200]


def test_many_images_keep_their_order_under_names_that_are_not_utf8(threads, tmp_path):
    folder = tmp_path / os.fsdecode(b"donn\xe9es")
    folder.mkdir()
    for level in range(40):
        Image.new("L", (2, 2), level).save(folder / os.fsdecode(b"\xe9t\xe9 %02d.png" % level))
    assert extract_features(folder, extractor=channel_means)[:, 0].tolist() == list(range(40))


def test_an_unreadable_image_is_named(tmp_path):
    Image.effect_noise((64, 64), 50).save(tmp_path / "a.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:900])
    with pytest.raises(InputError, match=r"cut\.jpg: cannot read the image"):
        fid(tmp_path, tmp_path, extractor=channel_means)
    Image.new("F", (2, 2)).save(tmp_path / "b.tif")
    with pytest.raises(InputError, match=r"b\.tif: mode F has no known range"):
        fid(tmp_path, tmp_path, extractor=channel_means)


@pytest.mark.parametrize(
    ("extractor", "message"),
    [
        (lambda images: images, r"output must have shape \(N, D\)"),
        (lambda images: np.eye(3), "3 rows for 2 images"),
        ("inception", "must be callable"),
    ],
)
def test_a_bad_extractor_is_named(extractor, message):
    with pytest.raises(InputError, match=message):
        extract_features(np.zeros((2, 3, 2, 2)), extractor=extractor)


def test_the_command_on_files(command, tmp_path):
    real, fake = tmp_path / "real.npz", tmp_path / "fake.npz"
    np.savez(real, feats=features(40, 4))
    np.savez(fake, feats=features(30, 4, seed=1))
    saved = tmp_path / "saved.npz"
    assert command("fid", real, "--save-real", saved) == (0, "", "")
    assert feature_statistics(saved).count == 40

    result = fid(saved, fake)
    options = "--intervals", "--seed", 3, "--json", "-"
    document = json.loads(command("fid", saved, fake, *options)[1])
    assert document == {**result.to_dict(), "intervals": result.intervals(seed=3).to_dict()}
    assert command("fid", saved, fake)[1] == f"{result}\n"
    document = json.loads(command("fid", real, fake, "--kid", *options)[1])
    assert document["kid"]["intervals"] == kid(real, fake).intervals(seed=3).to_dict()

    for arguments, message in [
        ([real], "give FAKE too"),
        ([saved, fake, "--kid"], "saved.npz holds only statistics"),
        ([real, tmp_path / "absent"], "absent: No such file"),
        ([real, fake, "--save-fake", tmp_path / "absent/a.npz"], "cannot be written"),
    ]:
        status, _, error = command("fid", *arguments)
        assert status == 2
        assert message in error


def test_the_output_of_a_pooling_layer_is_features_not_images():
    a, b = features(20, 8), features(20, 8, seed=1)
    assert fid(a[..., None, None], b[..., None, None]).metrics == fid(a, b).metrics
    extracted = extract_features(np.zeros((20, 3, 1, 1)), extractor=lambda _: a[..., None, None])
    assert np.array_equal(extracted, a)

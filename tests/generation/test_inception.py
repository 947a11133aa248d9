import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from boxscore import InputError, InputWarning
from boxscore.generation import (
    FeatureStatistics,
    FrechetDistance,
    Inception,
    extract_features,
    feature_statistics,
    fid,
    resizing,
)
from generation.samples import exact_fid
from generation.stand_in import save_weights

torch = pytest.importorskip("torch")
torch_fidelity = pytest.importorskip("torch_fidelity")
pytest.importorskip("huggingface_hub")
pytest.importorskip("safetensors")
pytestmark = pytest.mark.filterwarnings("ignore:.*too few for a covariance")

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return save_weights(tmp_path_factory.mktemp("inception") / "weights.pth")


@pytest.fixture(scope="module")
def inception(weights):
    return Inception(weights=weights, device="cpu", value_range=(-1, 1))


@pytest.fixture(scope="module")
def folders(shared, tmp_path_factory):
    """Two folders of three photos, in their own sizes."""
    photos = sorted((shared / "data/coco-photos-ccby/images").iterdir())
    pair = tmp_path_factory.mktemp("real"), tmp_path_factory.mktemp("fake")
    for index, photo in enumerate(photos[:6]):
        (pair[index % 2] / photo.name).symlink_to(photo)
    return pair


@pytest.fixture(scope="module")
def pixels():
    return np.random.default_rng(0).integers(256, size=(2, 3, 20, 31), dtype=np.uint8)


@pytest.mark.parametrize("device", DEVICES)
def test_the_command_agrees_with_torch_fidelity(command, weights, folders, tmp_path, device):
    from torch_fidelity import metric_isc, metric_kid, utils

    settings = {"cuda": False, "verbose": False, "batch_size": 1, "save_cpu_ram": True}
    network = utils.create_feature_extractor(
        "inception-v3-compat",
        ["2048", "logits_unbiased"],
        feature_extractor_weights_path=weights,
        **settings,
    )
    of_real, of_fake = (
        utils.extract_featuresdict_from_input_id(1, network, input1=str(folder), **settings)
        for folder in folders
    )
    real, fake = of_real["2048"], of_fake["2048"]
    expected_score = metric_isc.isc_features_to_metric(of_fake["logits_unbiased"], splits=1)
    expected_kid = metric_kid.kid_features_to_metric(real, fake, kid_subset_size=3, verbose=False)

    options = "--weights", weights, "--device", device, "--save-real", tmp_path / "real.npz"
    metrics = "--metrics", "fid,kid,is", "--splits", 1
    status, out, _ = command("fid", *folders, *options, *metrics, "--json", "-")
    document = json.loads(out)
    tolerance = 1e-5 if device == "cpu" else 1e-2  # float32 in another order, or TF32
    assert status == 0
    assert real.std(dim=0).mean() > 0.1  # The features are alive.
    assert document["metrics"]["FID"] == pytest.approx(exact_fid(real, fake), rel=tolerance)
    assert document["kid"]["metrics"]["KID"] == pytest.approx(
        expected_kid[metric_kid.KEY_METRIC_KID_MEAN], abs=tolerance
    )
    assert document["is"]["metrics"]["IS"] > 1.5
    assert document["is"]["metrics"]["IS"] == pytest.approx(
        expected_score[metric_isc.KEY_METRIC_ISC_MEAN], rel=tolerance
    )
    with np.load(tmp_path / "real.npz") as saved:
        assert np.allclose(saved["mu"], real.mean(dim=0), atol=tolerance)
        assert np.allclose(saved["sigma"], torch.cov(real.T), atol=10 * tolerance)


def test_resizing_as_pytorch_fid(monkeypatch, weights, pixels):
    reference = pytest.importorskip("pytorch_fid.inception")
    monkeypatch.setattr(reference, "load_state_dict_from_url", lambda *_, **__: torch.load(weights))
    expected = reference.InceptionV3().eval()(torch.tensor(pixels) / 255)[0].flatten(1)
    actual = Inception(weights=weights, device="cpu", resize="pytorch-fid")(pixels)
    assert np.allclose(actual, expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_resizing_as_clean_fid(pixels):
    resize = pytest.importorskip("cleanfid.resize").build_resizer("clean")
    expected = (resize(pixels[0].transpose(1, 2, 0)) - 128) / 128
    actual = resizing.like_clean_fid(torch.tensor(pixels[0]), "cpu")
    assert np.array_equal(actual[0].permute(1, 2, 0), expected)


def test_every_form_of_an_image_gives_the_same_features(inception, pixels, tmp_path):
    image = pixels[:1]
    expected = inception(image)
    floats = (torch.tensor(image) + 0.4) / 127.5 - 1
    Image.fromarray(image[0].transpose(1, 2, 0)).save(tmp_path / "image.png")
    with torch.autocast("cpu"):
        assert np.array_equal(inception(floats.requires_grad_()), expected)
    assert np.array_equal(inception(image.transpose(0, 2, 3, 1)), expected)
    assert np.array_equal(extract_features(tmp_path, extractor=inception), expected)
    assert np.array_equal(inception(image[:, :1]), inception(image[:, [0, 0, 0]]))


def test_a_pickled_stream_holds_no_weights_and_goes_on(inception, pixels):
    metric = FrechetDistance(extractor=inception)
    metric.update(torch.tensor(pixels), real=True)
    saved = pickle.dumps(metric)
    assert len(saved) < 50_000
    restored, random_state = pickle.loads(saved), torch.get_rng_state()
    restored.update(pixels[::-1], real=False)
    assert float(restored.compute()) == pytest.approx(0, abs=1e-6)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_statistics_of_another_or_an_unknown_pipeline(inception, pixels):
    moments = np.zeros(2048), np.eye(2048)
    for change in ({"resize": "clean-fid"}, {"weights": "0123"}):
        saved = FeatureStatistics(*moments, extractor=inception.record | change)
        with pytest.raises(InputError, match="different extractors"):
            fid(saved, pixels, extractor=inception)
    with pytest.warns(InputWarning) as caught:
        fid(FeatureStatistics(*moments), pixels, extractor=inception)
    assert "does not record how its images were resized" in str(caught[0].message)


@pytest.mark.parametrize(
    ("images", "value_range", "message"),
    [
        (np.zeros((2, 3, 4, 4)), None, "must be uint8, got torch.float64"),
        (np.full((2, 3, 4, 4), -0.5), (0, 1), "within value_range"),
        (np.full((2, 3, 4, 4), np.nan), (0, 1), "got nan"),
        (np.zeros((2, 4, 5, 5), np.uint8), None, "must have shape"),
        (np.zeros((3, 5, 5), np.uint8), None, "must have shape"),
        (np.zeros((2, 3, 4, 4)), (1, 0), "value_range must be"),
    ],
)
def test_bad_images_are_named(weights, images, value_range, message):
    with pytest.raises(InputError, match=message):
        Inception(weights=weights, value_range=value_range)(images)


def test_bad_weights_and_devices_are_named(tmp_path, pixels):
    path = tmp_path / "weights.pth"
    for content, message in [
        ({"path": Path()}, "named tensors only"),
        ({"fc.bias": torch.zeros(3)}, "not weights of the 2015 Inception"),
    ]:
        torch.save(content, path)
        with pytest.raises(InputError, match=rf"weights\.pth: .*{message}"):
            Inception(weights=path)(pixels)
    with pytest.raises(InputError, match="cannot use the device 'cuda:99'"):
        Inception(weights=path, device="cuda:99")(pixels)


def test_the_standard_weights_are_downloaded_once(monkeypatch, weights, inception, tmp_path):
    from torch_fidelity import feature_extractor_inceptionv3 as reference

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "served").mkdir()
    served = tmp_path / "served" / "standard.pth"
    monkeypatch.setattr(reference, "URL_INCEPTION_V3", served.as_uri())
    with pytest.raises(InputError, match="cannot download"):
        Inception().record  # noqa: B018
    served.symlink_to(weights)
    assert Inception().record == inception.record
    served.unlink()
    assert Inception().record == inception.record


def test_a_module_gets_tensors(pixels):
    assert np.array_equal(
        extract_features(pixels, extractor=torch.nn.Flatten().eval()), pixels.reshape(2, -1)
    )


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_frozen_and_exported_networks_take_flipped_views():
    images = np.random.default_rng(0).random((5, 3, 2, 2), np.float32)[:, ::-1]
    network, example = torch.nn.Sequential(torch.nn.Flatten()).eval(), torch.tensor(images.copy())
    frozen = torch.jit.freeze(torch.jit.trace(network, example))
    for extractor in frozen, torch.export.export(network, (example,)).module():
        assert np.array_equal(extract_features(images, extractor=extractor), images.reshape(5, -1))


def test_a_network_in_training_mode_is_an_error_before_it_learns_from_the_images():
    network = torch.nn.Sequential(torch.nn.BatchNorm2d(3), torch.nn.Flatten())
    with pytest.raises(InputError, match=r"call its eval\(\) first"):
        extract_features(torch.ones(2, 3, 2, 2), extractor=network)
    assert not network[0].running_mean.any()


def test_two_networks_of_one_class_are_told_apart_at_any_precision(tmp_path):
    class Network(torch.nn.Linear):
        def forward(self, images):
            return super().forward(images.flatten(1).to(self.weight.dtype) / 255)

    torch.manual_seed(0)
    first, second = (Network(48, 2).eval() for _ in range(2))
    images = torch.randint(256, (20, 3, 4, 4), dtype=torch.uint8)
    feature_statistics(images, extractor=first).save(saved := tmp_path / "first.npz")
    with pytest.raises(InputError, match="different extractors"):
        fid(saved, images, extractor=second)
    for dtype in torch.float32, torch.float16, torch.bfloat16:
        assert float(fid(saved, images, extractor=first.to(dtype))) < 1e-3

    by_name = feature_statistics(saved)
    del by_name.extractor["weights"]
    assert "weights" in fid(by_name, images, extractor=first).protocol["extractor"]


@pytest.mark.parametrize("value_range", [(-1, 1), (0, 255)])
def test_images_from_0_to_1_in_a_wider_range_draw_a_warning(weights, value_range):
    inception = Inception(weights=weights, device="cpu", value_range=value_range)
    with pytest.warns(InputWarning, match="lies from 0 to 1, but value_range is"):
        inception(np.random.default_rng(0).random((1, 3, 8, 8)))


def test_a_stream_clips_what_a_generator_overshoots(inception, pixels):
    images = pixels / 100 - 1.2
    metric = FrechetDistance(extractor=inception)
    metric.update(images.clip(-1, 1), real=True)
    with pytest.warns(InputWarning, match="clipped"):
        metric.update(images, real=False)
    assert float(metric.compute()) == pytest.approx(0, abs=1e-6)
    with pytest.raises(InputError, match="got nan"):
        metric.update(np.full_like(images, np.nan), real=False)

"""DINOv2 on its real weights, and Hugging Face models as extractors."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image

from boxscore import Dinov2, InputError, extract_features, prdc
from generation.samples import exact_fid

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore:.*too few for a covariance")

SMALL = "facebook/dinov2-small"


@pytest.fixture(scope="module")
def dinov2():
    return Dinov2(weights=SMALL, device="cpu", value_range=(0, 1))


@pytest.fixture(scope="module")
def pixels():
    return np.random.default_rng(0).integers(256, size=(1, 20, 31, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def tiny_model():
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    torch.manual_seed(0)
    return transformers.Dinov2Model(transformers.Dinov2Config(**sizes, image_size=224)).eval()


def test_the_features_are_those_of_dinov2s_own_code(dinov2, pixels):
    # From `dinov2_vits14` of facebookresearch/dinov2, after the transform of dgm-eval.
    expected = [1.0991, -0.5979, 0.1698, -1.2621, -2.7602, 0.8325]
    features = dinov2(pixels)
    assert features.shape == (1, 384)
    assert features[0, :6] == pytest.approx(expected, abs=3e-4)
    assert dinov2(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255) == pytest.approx(features)


def test_a_pickle_leaves_the_network_out(dinov2):
    record = dinov2.record
    pickled = pickle.dumps(dinov2)
    assert len(pickled) < 1000
    assert pickle.loads(pickled).record == record


def test_the_command_extracts_once_for_all_metrics(command, monkeypatch, tiny_model, tmp_path):
    tiny_model.save_pretrained(tmp_path / "model")
    rng = np.random.default_rng(0)
    folders = tmp_path / "real", tmp_path / "fake"
    for folder in folders:
        folder.mkdir()
        for index in range(4):
            picture = Image.fromarray(rng.integers(256, size=(2, 2 + index, 3), dtype=np.uint8))
            picture.save(folder / f"{index}.png")
    extractor = Dinov2(weights=tmp_path / "model")
    real, fake = (extract_features(folder, extractor=extractor) for folder in folders)

    seen, preprocess = [], Dinov2._preprocess
    monkeypatch.setattr(Dinov2, "_preprocess", lambda *both: seen.append(1) or preprocess(*both))
    options = "--extractor", "dinov2", "--weights", tmp_path / "model", "--neighbors", 2
    _, out, _ = command("fid", *folders, *options, "--metrics", "prdc,kid,fid", "--json", "-")
    document = json.loads(out)
    assert len(seen) == 8
    assert document["metrics"]["FD"] == pytest.approx(exact_fid(real, fake), rel=1e-5)
    assert document["prdc"]["metrics"] == prdc(real, fake, 2).metrics
    assert document["kid"]["protocol"]["extractor"]["name"] == "dinov2"

    status, _, error = command("fid", *folders, *options, "--metrics", "fid,is")
    assert (status, len(seen)) == (2, 8)
    assert "needs a classifier" in error


def test_a_folder_that_is_no_whole_dinov2_is_an_error(tiny_model, pixels, tmp_path):
    transformers.ViTConfig().save_pretrained(tmp_path / "vit")
    with pytest.raises(InputError, match=r"vit: cannot load this as a DINOv2 model.*'vit'"):
        Dinov2(weights=tmp_path / "vit")(pixels)

    weights = {k: v for k, v in tiny_model.state_dict().items() if k != "layernorm.bias"}
    tiny_model.save_pretrained(tmp_path / "part", state_dict=weights)
    with pytest.raises(InputError, match=r"part: the weights lack layernorm\.bias"):
        Dinov2(weights=tmp_path / "part")(pixels)


def test_a_hugging_face_model_is_told_which_output_to_pick(tiny_model):
    images = torch.rand(2, 3, 28, 28)
    with pytest.raises(InputError, match=r"Dinov2Model needs preprocessed .* pooler_output"):
        extract_features(images, extractor=tiny_model)
    with pytest.raises(InputError, match=r"last_hidden_state \(2, 5, 8\), pooler_output \(2, 8\)"):
        extract_features(images, extractor=lambda batch: tiny_model(batch))
    features = extract_features(images, extractor=lambda batch: tiny_model(batch).pooler_output)
    assert features.shape == (2, 8)

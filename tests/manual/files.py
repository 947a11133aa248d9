"""Small made-up files under the names that each page's commands use, in the current folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


def save_images(folder, images):
    Path(folder).mkdir()
    for number, pixels in enumerate(images):
        Image.fromarray(pixels.astype(np.uint8)).save(f"{folder}/{number}.png")


def report(rng):
    shutil.copy("examples/truth.json", "instances_val2017.json")
    shutil.copy("examples/results.json", ".")
    segmentation(rng)
    save_images("photos", rng.integers(256, size=(8, 16, 16, 3)))
    Path("val2017").mkdir()
    for image in json.loads(Path("examples/truth.json").read_bytes())["images"]:
        Image.new("RGB", (64, 48)).save(f"val2017/{image['file_name']}")


def segmentation(rng):
    for folder in "truth", "pred":
        save_images(folder, rng.integers(21, size=(8, 16, 16)))


def panoptic(rng):
    segments = [{"id": 1, "category_id": 17}]
    content = {
        "annotations": [{"image_id": 0, "file_name": "0.png", "segments_info": segments}],
        "categories": [{"id": 17, "name": "cat", "isthing": 1}],
    }
    for name in "panoptic_val2017", "predictions":
        save_images(name, [np.tile([1, 0, 0], (4, 4, 1))])
        Path(f"{name}.json").write_text(json.dumps(content))


def calibration(rng):
    for name in "val", "test":
        logits = 5 * rng.standard_normal((500, 10))
        np.savez(name, logits=logits, labels=(logits + rng.gumbel(size=logits.shape)).argmax(1))


def fid(rng):
    """Stand-in weights lie where the standard ones would be downloaded to, under TORCH_HOME."""
    inception = pytest.importorskip("torch_fidelity.feature_extractor_inceptionv3")
    pytest.importorskip("huggingface_hub")
    pytest.importorskip("safetensors")
    from generation.stand_in import save_weights

    (checkpoints := Path("hub/checkpoints")).mkdir(parents=True)
    save_weights(checkpoints / inception.URL_INCEPTION_V3.rpartition("/")[2])
    for folder in "real", "generated":
        save_images(folder, rng.integers(256, size=(8, 8, 8, 3)))


BY_PAGE = {f.__name__: f for f in (report, segmentation, panoptic, calibration, fid)}

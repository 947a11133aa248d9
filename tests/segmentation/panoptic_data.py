"""Small panoptic inputs, as arrays and as files."""

import json

import numpy as np
from PIL import Image

from boxscore import panoptic_quality

CATEGORIES = [{"id": i, "name": f"class {i}", "isthing": i < 3} for i in range(1, 6)]


def segment(id, category=1, **fields):
    return {"id": id, "category_id": category, **fields}


def score(pred, pred_segments, target, target_segments):
    records = {"pred_segments": pred_segments, "target_segments": target_segments}
    return panoptic_quality(pred, target, **records, categories=CATEGORIES)


def random_images(seed, images=30):
    """Maps and records of the prediction, then of the truth: tiny, so that ties are common."""
    rng = np.random.default_rng(seed)
    pred, pred_segments, target, target_segments = [], [], [], []
    for _ in range(images):
        regions = rng.integers(7, size=(3, 3)).repeat(2, axis=0).repeat(rng.integers(1, 3), axis=1)
        guessed = np.where(rng.random(regions.shape) < 0.3, rng.integers(8), regions)
        categories = rng.integers(1, 5, size=8).tolist()
        for maps, lists, drawn in (
            (pred, pred_segments, guessed),
            (target, target_segments, regions),
        ):
            ids = [0, *(1 + rng.choice(2**24 - 1, 7, replace=False)).tolist()]
            maps.append(np.array(ids, np.uint32)[drawn])
            lists.append(
                [
                    segment(ids[i], categories[i], area=area, iscrowd=i == 1 and maps is target)
                    for i, area in enumerate(np.bincount(drawn.ravel()).tolist())
                    if i and area
                ]
            )
    return pred, pred_segments, target, target_segments


def write(path, maps, segments):
    path.with_suffix("").mkdir()
    annotations = []
    for index, (ids, records) in enumerate(zip(maps, segments, strict=True)):
        colors = np.dstack([ids % 256, ids // 256 % 256, ids // 65536]).astype(np.uint8)
        Image.fromarray(colors).save(path.with_suffix("") / f"{index}.png")
        annotations.append(
            {"image_id": index, "file_name": f"{index}.png", "segments_info": records}
        )
    path.write_text(json.dumps({"annotations": annotations, "categories": CATEGORIES}))
    return path


def files(folder, pred, pred_segments, target, target_segments):
    truth_json = write(folder / "truth.json", target, target_segments)
    return truth_json, write(folder / "pred.json", pred, pred_segments)

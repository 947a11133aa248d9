"""Panoptic quality, from arrays and from COCO panoptic files."""

import json
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from itertools import cycle

import numpy as np

import boxscore
from bench.harness import DATA, OURS, Case
from bench.label_maps import REGIONS, region_maps

TITLE = "Panoptic quality"

CATEGORIES = [{"id": i, "name": f"class {i}", "isthing": i <= 80} for i in range(1, 134)]


def cases(seed):
    for images, height, width in (1, 480, 640), (100, 480, 640), (8, 1024, 2048):
        data = cache(partial(_images, seed, images, height, width))
        size = f"{images} x {height} x {width}"
        contenders = {OURS: ours, "vernier": vernier}
        yield Case(
            f"PQ from id maps, {size}",
            {name: partial(run, data) for name, run in contenders.items()},
        )
        if images > 1:
            files = partial(_files, DATA / f"panoptic-{seed}-{images}-{height}-{width}", data)
            contenders = {OURS: ours_png, "hotcoco": hotcoco_png, "vernier": vernier_png}
            yield Case(
                f"PQ from JSON and PNG folders, {size}",
                {name: partial(run, files) for name, run in contenders.items()},
                floor=1,
            )
    yield from _boundary_cases(seed)
    if find_spec("panopticapi"):  # It is not on PyPI: put its repository on PYTHONPATH.
        contenders = {OURS: "boxscore.compat.panopticapi", "panopticapi": "panopticapi"}
        for images in 1000, 5000:
            yield Case(
                f"The drop-in's pq_compute, {images:,} x 480 x 640",
                {name: partial(drop_in, home, seed, images) for name, home in contenders.items()},
                floor=3,
                fresh_process=True,
            )


def _boundary_cases(seed):
    """The images are square, since on others vernier 0.5.4 swaps the height and the width."""
    for images, side in (1, 560), (100, 560), (8, 1440):
        data = cache(partial(_images, seed, images, side, side))
        size = f"{images} x {side} x {side}"
        contenders = {OURS: ours, "vernier": vernier}
        yield Case(
            f"Boundary PQ from id maps, {size}",
            {name: partial(run, data, boundary=True) for name, run in contenders.items()},
        )
        if images > 1:
            files = partial(_files, DATA / f"panoptic-{seed}-{images}-{side}-{side}", data)
            contenders = {OURS: ours_png, "vernier": vernier_png}
            yield Case(
                f"Boundary PQ from JSON and PNG folders, {size}",
                {name: partial(run, files, boundary=True) for name, run in contenders.items()},
            )


def drop_in(package, seed, images):
    """Score JSON files that list the same 100 PNG files again and again."""
    pq_compute = import_module(f"{package}.evaluation").pq_compute
    root = DATA / f"panoptic-{seed}-100-480-640"
    sources = _files(root, partial(_images, seed, 100, 480, 640))
    paths = [root / f"{images}-{source.name}" for source in sources]
    for source, path in zip(sources, paths, strict=True):
        content = json.loads(source.read_bytes())
        records = cycle(content["annotations"])
        content["annotations"] = [{**next(records), "image_id": index} for index in range(images)]
        path.write_bytes(_encoded(content))
    folders = [source.with_suffix("") for source in sources]
    return lambda: pq_compute(*paths, *folders)["All"]["pq"]


def ours(data, boundary=False):
    (truth, truth_segments), (pred, pred_segments) = data()
    records = {"pred_segments": pred_segments, "target_segments": truth_segments}
    options = {"categories": CATEGORIES, "boundary": boundary}
    return lambda: float(boxscore.panoptic_quality(pred, truth, **records, **options))


def vernier(data, boundary=False):
    from vernier.panoptic import Dataset, Evaluator, Predictions

    # It takes its records as JSON; encoding them is not timed.
    truth, pred = (
        (dict(enumerate(maps)), _encoded(dict(enumerate(segments)))) for maps, segments in data()
    )
    categories = _encoded(CATEGORIES)
    threads = boxscore.build_info()["threads"] if len(truth[0]) > 1 else None

    def call():
        inputs = Dataset.from_arrays(*truth, categories), Predictions.from_arrays(*pred)
        return Evaluator(boundary=boundary).evaluate(*inputs, num_threads=threads).pq

    return call


def ours_png(files, boundary=False):
    paths = files()
    return lambda: float(boxscore.panoptic_quality_from_files(*paths, boundary=boundary))


def hotcoco_png(files):
    from hotcoco.panoptic import PanopticEval

    paths = files()

    def call():
        evaluation = PanopticEval(*paths)
        evaluation.evaluate()
        return evaluation.stats[0]

    return call


def vernier_png(files, boundary=False):
    from vernier.panoptic import Evaluator

    paths = files()

    def read(path, record):
        png = (path.with_suffix("") / record["file_name"]).read_bytes()
        return png, _encoded(record["segments_info"])

    def call():
        truth, pred = (json.loads(path.read_bytes()) for path in paths)
        options = {"num_threads": boxscore.build_info()["threads"], "worker_nice": 0}
        settings = Evaluator(boundary=boundary)
        with settings.background(_encoded(truth["categories"]), **options) as evaluator:
            for true, guess in zip(truth["annotations"], pred["annotations"], strict=True):
                evaluator.submit_png(
                    true["image_id"], *read(paths[0], true), *read(paths[1], guess)
                )
            return evaluator.finalize().pq

    return call


def _images(seed, images, height, width):
    """Return the id maps and segment records of the truth, then those of the prediction."""
    rng = np.random.default_rng(seed)
    truth_and_pred = ([], []), ([], [])
    for _ in range(images):
        true_categories = rng.integers(1, len(CATEGORIES) + 1, REGIONS)
        guesses = np.where(rng.random(REGIONS) < 0.15, 1, true_categories)
        drawn = zip(region_maps(rng, height, width), (true_categories, guesses), strict=True)
        for (maps, segments), (regions, categories) in zip(truth_and_pred, drawn, strict=True):
            ids = np.append(0, 1 + rng.choice(2**24 - 1, REGIONS - 1, replace=False))
            areas = np.bincount(regions.ravel(), minlength=REGIONS)
            rows = np.column_stack([ids, categories, areas])[1:].tolist()
            maps.append(ids.astype(np.uint32)[regions])
            segments.append(
                [{"id": i, "category_id": c, "area": a, "iscrowd": False} for i, c, a in rows if a]
            )
    return truth_and_pred


def _files(root, data):
    from PIL import Image

    paths = root / "truth.json", root / "pred.json"
    if not paths[1].exists():
        for path, (maps, segments) in zip(paths, data(), strict=True):
            path.with_suffix("").mkdir(parents=True, exist_ok=True)
            annotations = [
                {"image_id": index, "file_name": f"{index}.png", "segments_info": records}
                for index, records in enumerate(segments)
            ]
            for ids, record in zip(maps, annotations, strict=True):
                colors = ids[..., None].view(np.uint8)[..., :3]
                Image.fromarray(colors).save(path.with_suffix("") / record["file_name"])
            path.write_bytes(_encoded({"annotations": annotations, "categories": CATEGORIES}))
    return paths


def _encoded(value):
    return json.dumps(value).encode()

"""Run-length masks, through `boxscore.cocoapi.mask` wherever the rivals share that interface."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bench.harness import OURS, Case, Contender
from boxscore import mask_iou, masks
from boxscore.cocoapi import mask

TITLE = "Masks"

MODULES = {
    OURS: "boxscore.cocoapi:mask",
    "hotcoco": "hotcoco:mask",
    "ultrafast-pycocotools": "ultrafast_pycocotools:mask",
    "faster-coco-eval": "faster_coco_eval.core:mask",
    "pycocotools": "pycocotools:mask",
}
SLOW = ("faster-coco-eval", "pycocotools")


class Shapes:
    """Wavy outlines of COCO's mix of sizes, and the same objects in each other form."""

    def __init__(self, count: int, height: int, width: int, seed: int) -> None:
        self.count, self.size, self.seed = count, (height, width), seed

    def __str__(self) -> str:
        return f"{self.count:,} of {self.size[0]} x {self.size[1]}"

    @functools.cached_property
    def parts(self) -> list[list[float]]:
        rng, image_size = np.random.default_rng(self.seed), np.array(self.size[::-1])
        parts = []
        for _ in range(self.count):
            angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(8, 48)))
            radii = np.exp(rng.uniform(-4, -1)) * rng.uniform(0.7, 1, (len(angles), 1))
            points = rng.uniform(0.1, 0.9, 2) + radii * np.c_[np.cos(angles), np.sin(angles)]
            parts.append((points.clip(0, 1) * image_size).round(2).ravel().tolist())
        return parts

    @functools.cached_property
    def rles(self) -> list[dict[str, Any]]:
        return mask.frPyObjects(self.parts, *self.size)

    def boxes(self) -> np.ndarray:
        return mask.toBbox(self.rles)


def same(ours: Any, rival: Any) -> bool:
    return np.array_equal(ours, rival)


def load(name: str) -> Any:
    package, module = MODULES[name].split(":")
    return getattr(__import__(package, fromlist=[module]), module)


def shared_call(name: str, function: str, arguments: Callable[[], tuple], **options: Any) -> Case:
    """Time the same call to each package's `mask` module."""

    def contender(package: str) -> Contender:
        return lambda: functools.partial(getattr(load(package), function), *arguments())

    contenders = {package: contender(package) for package in MODULES}
    return Case(name, contenders, agree=same, slow=SLOW, **options)


def rle_cases(shapes: Shapes) -> Iterator[Case]:
    def pairs() -> tuple:
        return shapes.rles, shapes.rles[::-1], [0] * shapes.count

    yield shared_call(
        f"From polygons, {shapes}", "frPyObjects", lambda: (shapes.parts, *shapes.size)
    )
    yield shared_call(f"IoU of all pairs, {shapes}", "iou", pairs)
    yield shared_call(f"Bounding boxes, {shapes}", "toBbox", lambda: (shapes.rles,))
    yield shared_call(f"Union, {shapes}", "merge", lambda: (shapes.rles,))


def boundary_case(shapes: Shapes) -> Case:
    def faster() -> Callable[[], Any]:
        trace = load("faster-coco-eval").rleToBoundary
        return lambda: [trace(rle) for rle in shapes.rles]

    contenders = {
        OURS: lambda: functools.partial(masks.boundary, shapes.rles),
        "ultrafast-pycocotools": lambda: functools.partial(
            load("ultrafast-pycocotools").toBoundary, shapes.rles
        ),
        "faster-coco-eval": faster,
    }

    def agree(ours: Any, rival: Any) -> bool:
        return ours == masks.encode(rival)

    return Case(f"Boundary bands, {shapes}", contenders, agree=agree, slow=SLOW)


def annotation_case(shapes: Shapes) -> Case:
    """Time one call for each polygon, as `COCO.annToRLE` and data loaders make."""

    def contender(package: str) -> Callable[[], Any]:
        module, parts, size = load(package), shapes.parts, shapes.size
        return lambda: [module.merge(module.frPyObjects([part], *size)) for part in parts]

    contenders = {package: functools.partial(contender, package) for package in MODULES}
    return Case(f"From polygons one call each, {shapes}", contenders, agree=same, slow=SLOW)


def pixel_cases(shapes: Shapes) -> Iterator[Case]:
    """Time work on pixels. Memory limits encoding and decoding, so they need only be ahead."""
    encode = shared_call(
        f"Encode, {shapes}", "encode", lambda: (mask.decode(shapes.rles),), floor=1
    )
    read = {"a bare read": lambda: mask.decode(shapes.rles).max}
    yield dataclasses.replace(encode, contenders={**encode.contenders, **read}, context=read)
    yield shared_call(f"Decode, {shapes}", "decode", lambda: (shapes.rles,), floor=1)

    def through_rles(package: str) -> Callable[[], Any]:
        module, stack = load(package), masks.decode(shapes.rles, dtype="uint8")
        a, b = (half.transpose(1, 2, 0) for half in np.array_split(stack, 2))
        prepare = np.asarray if package == "hotcoco" else np.asfortranarray
        crowds = [0] * b.shape[2]
        return lambda: module.iou(module.encode(prepare(a)), module.encode(prepare(b)), crowds)

    contenders = {package: functools.partial(through_rles, package) for package in MODULES}
    contenders[OURS] = lambda: functools.partial(
        mask_iou, *np.array_split(masks.decode(shapes.rles), 2)
    )
    yield Case(f"IoU of two (N, H, W) stacks, {shapes}", contenders, agree=same, slow=SLOW)


def cases(seed: int) -> Iterator[Case]:
    usual, large = Shapes(100, 480, 640, seed), Shapes(8, 2160, 3840, seed)
    for shapes in (usual, Shapes(500, 1080, 1920, seed)):
        yield from rle_cases(shapes)
    for shapes in (usual, large):
        yield from pixel_cases(shapes)
    yield boundary_case(Shapes(20, 480, 640, seed))
    yield annotation_case(usual)
    many = Shapes(1000, 480, 640, seed)
    yield shared_call(
        "Box IoU in the mask module, 1,000 x 1,000",
        "iou",
        lambda: (many.boxes(), many.boxes()[::-1].copy(), [0] * many.count),
    )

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


class Scene:
    """Wavy outlines of COCO's mix of sizes, and the same objects in each other form."""

    def __init__(self, count: int, height: int, width: int, seed: int) -> None:
        self.count, self.size, self.seed = count, (height, width), seed

    def __str__(self) -> str:
        return f"{self.count:,} of {self.size[0]} x {self.size[1]}"

    @functools.cached_property
    def parts(self) -> list[list[float]]:
        rng, sides = np.random.default_rng(self.seed), np.array(self.size[::-1])
        parts = []
        for _ in range(self.count):
            angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(8, 48)))
            radii = np.exp(rng.uniform(-4, -1)) * rng.uniform(0.7, 1, (len(angles), 1))
            points = rng.uniform(0.1, 0.9, 2) + radii * np.c_[np.cos(angles), np.sin(angles)]
            parts.append((points.clip(0, 1) * sides).round(2).ravel().tolist())
        return parts

    @functools.cached_property
    def rles(self) -> list[dict[str, Any]]:
        return mask.frPyObjects(self.parts, *self.size)

    def boxes(self) -> np.ndarray:
        return mask.toBbox(self.rles)


def same(ours: Any, theirs: Any) -> bool:
    return np.array_equal(ours, theirs)


def load(name: str) -> Any:
    package, module = MODULES[name].split(":")
    return getattr(__import__(package, fromlist=[module]), module)


def shared_call(name: str, function: str, arguments: Callable[[], tuple], **options: Any) -> Case:
    """The same call to each package's `mask` module."""

    def contender(package: str) -> Contender:
        return lambda: functools.partial(getattr(load(package), function), *arguments())

    contenders = {package: contender(package) for package in MODULES}
    return Case(name, contenders, agree=same, slow=SLOW, **options)


def scene_cases(scene: Scene) -> Iterator[Case]:
    def pairs() -> tuple:
        return scene.rles, scene.rles[::-1], [0] * scene.count

    yield shared_call(f"From polygons, {scene}", "frPyObjects", lambda: (scene.parts, *scene.size))
    yield shared_call(f"IoU of all pairs, {scene}", "iou", pairs)
    yield shared_call(f"Bounding boxes, {scene}", "toBbox", lambda: (scene.rles,))
    yield shared_call(f"Union, {scene}", "merge", lambda: (scene.rles,))


def boundary_case(scene: Scene) -> Case:
    def faster() -> Callable[[], Any]:
        trace = load("faster-coco-eval").rleToBoundary
        return lambda: [trace(rle) for rle in scene.rles]

    contenders = {
        OURS: lambda: functools.partial(masks.boundary, scene.rles),
        "ultrafast-pycocotools": lambda: functools.partial(
            load("ultrafast-pycocotools").toBoundary, scene.rles
        ),
        "faster-coco-eval": faster,
    }

    def agree(ours: Any, theirs: Any) -> bool:
        return ours == masks.encode(theirs)

    return Case(f"Boundary bands, {scene}", contenders, agree=agree, slow=SLOW)


def annotation_case(scene: Scene) -> Case:
    """What `COCO.annToRLE` and data loaders do."""

    def contender(package: str) -> Callable[[], Any]:
        module, parts, size = load(package), scene.parts, scene.size
        return lambda: [module.merge(module.frPyObjects([part], *size)) for part in parts]

    contenders = {package: functools.partial(contender, package) for package in MODULES}
    return Case(f"From polygons one call each, {scene}", contenders, agree=same, slow=SLOW)


def pixel_cases(scene: Scene) -> Iterator[Case]:
    """Memory is the limit of encoding and decoding, so their floor is to be ahead."""
    encode = shared_call(f"Encode, {scene}", "encode", lambda: (mask.decode(scene.rles),), floor=1)
    read = {"a bare read": lambda: mask.decode(scene.rles).max}
    yield dataclasses.replace(encode, contenders={**encode.contenders, **read}, context=read)
    yield shared_call(f"Decode, {scene}", "decode", lambda: (scene.rles,), floor=1)

    def through_rles(package: str) -> Callable[[], Any]:
        module, stack = load(package), masks.decode(scene.rles, dtype="uint8")
        a, b = (half.transpose(1, 2, 0) for half in np.array_split(stack, 2))
        prepare = np.asarray if package == "hotcoco" else np.asfortranarray
        crowds = [0] * b.shape[2]
        return lambda: module.iou(module.encode(prepare(a)), module.encode(prepare(b)), crowds)

    contenders = {package: functools.partial(through_rles, package) for package in MODULES}
    contenders[OURS] = lambda: functools.partial(
        mask_iou, *np.array_split(masks.decode(scene.rles), 2)
    )
    yield Case(f"IoU of two (N, H, W) stacks, {scene}", contenders, agree=same, slow=SLOW)


def cases(seed: int) -> Iterator[Case]:
    usual, large = Scene(100, 480, 640, seed), Scene(8, 2160, 3840, seed)
    for scene in (Scene(5, 480, 640, seed), usual, Scene(500, 1080, 1920, seed)):
        yield from scene_cases(scene)
    for scene in (Scene(2, 480, 640, seed), usual, large):
        yield from pixel_cases(scene)
    for scene in (Scene(10, 120, 160, seed), Scene(20, 480, 640, seed)):
        yield boundary_case(scene)
    yield annotation_case(usual)
    yield shared_call(
        "Box IoU in the mask module, 100 x 100",
        "iou",
        lambda: (usual.boxes(), usual.boxes()[::-1].copy(), [0] * usual.count),
    )

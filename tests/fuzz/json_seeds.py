"""Write starting inputs for the JSON fuzzer into FOLDER/json."""

import json
import random
import sys
from pathlib import Path


def record(rng):
    numbers = [round(rng.uniform(0, 640), rng.choice([0, 2, 16])) for _ in range(14)]
    fields = {
        "id": rng.choice([7, -3, 2**70, 7.0, "frame é😀", None]),
        "score": rng.choice([rng.random(), 1e-7 * rng.random(), float("nan")]),
        "iscrowd": rng.choice([0, True]),
        "bbox": numbers[:4],
        "keypoints": numbers[:6],
        "attributes": rng.choice([{"occluded": False, "rotation": numbers[0]}, ["red"]]),
        "segmentation": rng.choice(
            [[numbers], {"size": [4, 5], "counts": rng.choice(["a\\b", [9, 11]])}]
        ),
        "unused": rng.choice([[numbers], 'a "}, {" b', [{"id": 1}, {"id": 2}]]),
    }
    return dict(rng.sample([*fields.items()], rng.randint(3, 6)))


def write_seeds(folder):
    rng = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(48):
        records = [record(rng) for _ in range(seed % 5)]
        if seed % 3 == 1:  # These follow a pattern.
            records += [{"id": n, "bbox": [rng.random(), -n], "score": n / 8} for n in range(6)]
        document = records if seed % 2 else {"annotations": records, "categories": [{"id": 1}]}
        text = json.dumps(document, indent=rng.choice([None, 1]), ensure_ascii=seed % 3 == 0)
        (folder / str(seed)).write_bytes(bytes([seed, rng.randrange(256)]) + text.encode())


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]) / "json")

"""The packed state of MeanAveragePrecision, against numpy and on damaged bytes."""

import contextlib

import numpy as np
import pytest

from boxscore import InputError
from boxscore._core import streaming as core
from boxscore.boxes.formats import BOX_FORMATS

XYWH = BOX_FORMATS.index("xywh")


def random_objects(rng):
    """Return labels, boxes, areas and crowd flags in any precision, the last three maybe None."""
    count = rng.integers(6)
    columns = [
        rng.normal(size=(count, 4)).astype(rng.choice(["f4", "f8"])),
        rng.normal(size=count).astype(rng.choice(["f4", "f8"])),
        rng.integers(2, size=count),
    ]
    labels = rng.choice([-(2**31), 0, 7, 2**31 - 1], count)
    return labels, *(column if rng.random() < 0.7 else None for column in columns)


@pytest.mark.parametrize("seed", range(20))
def test_unpacking_gives_back_what_was_packed(seed):
    rng = np.random.default_rng(seed)
    images = [random_objects(rng) for _ in range(rng.integers(1, 6))]
    unpacked = core.unpack(tuple(core.pack_objects(*image, XYWH) for image in images))

    labels, boxes, areas, is_crowd = zip(*images, strict=True)
    counts = [len(each) for each in labels]
    assert unpacked["image_indices"].tolist() == np.repeat(range(len(images)), counts).tolist()
    codes = unpacked["label_codes"]
    assert [unpacked["labels"][code] for code in codes] == np.concatenate(labels).tolist()
    columns = [("boxes_xywh", boxes, 4), ("values", areas, 1), ("is_crowd", is_crowd, 1)]
    for name, parts, width in columns:
        filled = [
            np.zeros(count * width) if part is None else part.ravel()
            for part, count in zip(parts, counts, strict=True)
        ]
        is_present = any(part is not None and part.size for part in parts)
        assert unpacked[name].tolist() == (np.concatenate(filled).tolist() if is_present else [])


def test_damaged_bytes_raise_or_give_columns_of_one_length():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        intact = core.pack_objects(*random_objects(rng), XYWH)
        with pytest.raises(InputError, match="damaged"):
            core.unpack((intact[: rng.integers(len(intact))],))

        damaged = bytearray(intact)
        damaged[rng.integers(8)] = rng.choice([0, 1, 2, 4, 8, 255])
        with contextlib.suppress(InputError):
            unpacked = core.unpack((intact, bytes(damaged)))
            rows = len(unpacked["image_indices"])
            assert len(unpacked["boxes_xywh"]) in (0, 4 * rows)
            assert {len(unpacked["values"]), len(unpacked["is_crowd"])} <= {0, rows}

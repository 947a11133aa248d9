"""Runs of records of one shape, which are read in batches, bit for bit against Python's `json`."""

import json
import random
import struct

import numpy as np
import pytest

from boxscore._core import reading
from boxscore.detection.data.columns import Columns, Origin

FIELDS = {"image_id": "id", "score": "number", "bbox": "numbers"}

SHAPES = [
    '{"image_id": ID, "bbox": [#, #, #, #], "score": #}',
    '{"image_id": ID, "bbox": [#, #, #, #], "score": #, "extra": #}',
    '{"image_id": ID, "bbox": [#, #, #], "score": #}',
    '{"image_id": ID, "bbox": [#, #, #, #], "scorE": #}',
    '{"image_id": ID, "bbox": [], "score": null}',
    '{"score":#,"bbox":[#,#,#,#],"image_id":ID}',
    '{"image_id": ID, "score": #, "bbox": [#], "score": #}',
    '{"image_id": "ID", "bbox": [#, #, #, #], "score": #}',
    '{"image_id": "frame 1.5", "note": "}, {", "score": #}',
    '{"image_id": ID, "inner": {"score": 3, "bbox": [1]}, "score": #}',
    '{\n\t"image_id" : ID ,' + " " * 70 + '"score" : #\r\n}',
    '{"image_id": ID, "bbox": [' + ", ".join("#" * 51) + "]}",
    "{}",
]

# Most are just inside or just outside what a batch takes: 8 digits, a point, and 23 more.
AWKWARD = [
    *("0", "0.0", "-0.0", "1e-05", "1E+2", "2.5e0", "5e-324", "1e400", "NaN", "-Infinity"),
    *("99999999", "100000000", "-99999999.99999999999999999999999", "9007199254740993"),
    *("0." + "0" * 22 + "1", "0." + "0" * 23 + "1", "0." + "9" * 23, "1." + "0" * 40 + "1"),
    *("67108864.000000007450580596923828125", "67108864.00000000745058059692382"),
    *("67108864.00000000745058059692383", "16777.216", "16777.217", "16777217", "0.0005"),
]

WRITERS = {
    "float32": lambda value: repr(struct.unpack("f", struct.pack("f", value))[0]),
    "rounded": lambda value: repr(round(value, 3)),
    "float64": repr,
}


def make_text(rng, write, awkward_share):
    """A list whose records change their shape and their separator after runs of any length."""

    def number():
        if rng.random() < awkward_share:
            return rng.choice(AWKWARD)
        return write(rng.uniform(-1, 9) * 10.0 ** rng.randint(-2, 3))

    def record(shape):
        image = rng.choice([7, 7, 7, "7.0", 0, -3, 99_999_999, 2**31, 2**53 + 1])
        first, *rest = shape.replace("ID", str(image if rng.random() < 0.1 else 7)).split("#")
        return first + "".join(number() + text for text in rest)

    runs = [
        rng.choice([", ", ",", ",\n"]).join(map(record, [shape] * rng.choice([1, 2, 17, 120])))
        for shape in rng.choices(SHAPES, k=20)
    ]
    return f"[{', '.join(runs)}]".encode()


def assert_same_bits(values, expected):
    np.testing.assert_array_equal(values.view(np.uint64), np.array(expected, float).view(np.uint64))


def assert_reads_as_python(text, piece_sizes):
    records = json.loads(text)
    boxes = [record.get("bbox", []) for record in records]
    scores = [record.get("score") for record in records]
    for chunk_bytes in piece_sizes:
        table = reading.read_json(text, {"": FIELDS}, set(), chunk_bytes)[""]
        read = Columns.from_core(table, Origin("file", "records"))
        codes, ids = read.columns["image_id"].codes, [*read.columns["image_id"].values, None]
        assert [ids[code] for code in codes] == [record.get("image_id") for record in records]
        assert read.has("score").tolist() == [score is not None for score in scores]
        assert_same_bits(read.columns["score"], [0 if each is None else each for each in scores])
        assert read.columns["bbox"].lengths.tolist() == [len(box) for box in boxes]
        assert_same_bits(read.columns["bbox"].values, [value for box in boxes for value in box])


@pytest.mark.parametrize("awkward_share", [0, 0.001, 0.05])
@pytest.mark.parametrize("writer", WRITERS)
def test_records_that_change_their_shape(simd_target, threads, writer, awkward_share):
    text = make_text(random.Random(f"{writer} {awkward_share}"), WRITERS[writer], awkward_share)
    assert_reads_as_python(text, [333, 4096, 1 << 17])


def test_a_piece_may_end_anywhere_in_a_record(simd_target, threads):
    record = '{"image_id": %d, "bbox": [-12.5, 0.30000001192092896, %s, 4], "score": 0.125}'
    records = [record % (row // 9, AWKWARD[row % len(AWKWARD)]) for row in range(100)]
    assert_reads_as_python(f"[{', '.join(records)}]".encode(), range(900, 1020))

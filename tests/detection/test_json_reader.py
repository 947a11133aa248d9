"""The core's JSON reader against Python's, with chunks so small that threads split every list."""

import json
import math
import random
import struct
from decimal import Context, Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from boxscore._core import reading
from boxscore.detection.data.columns import Lists, Masks

FIELDS = {"id": "id", "score": "number", "crowd": "flag", "box": "numbers", "mask": "mask"}


def read(text, chunk_bytes=1 << 18):
    return reading.read_json(text, {"": FIELDS, "records": FIELDS}, {"extra"}, chunk_bytes)


def cells(table):
    """Rows, faults and the value of each cell, whichever way the core stored them."""
    size, columns, faults = table
    by_field = {}
    for name, (parts, missing) in columns.items():
        if name == "id":
            values = [parts[1][code] if code >= 0 else None for code in parts[0]]
        elif name == "box":
            numbers, lengths = Lists.from_core(*parts)
            values = [box.tolist() for box in np.split(numbers, np.cumsum(lengths)[:-1])]
        elif name == "mask":
            entries, numbers, text = Masks.from_core(*parts)
            values = [
                [form, height, width, (text if form == 3 else numbers)[begin:end].tolist()]
                for form, height, width, begin, end in entries.tolist()
            ]
        else:
            values = parts[0].tolist()
        by_field[name] = values, missing.tolist()
    return size, by_field, faults


def assert_reads_as_python(text, chunk_bytes):
    expected = reading.read_records(json.loads(text), FIELDS, "records")
    np.testing.assert_equal(cells(read(text, chunk_bytes)[""]), cells(expected))


def assert_numbers_exact(words):
    text = ('[{"box": [' + ", ".join(words) + "]}]").encode()
    alone = ("[" + ", ".join(f'{{"score": {word}}}' for word in words) + "]").encode()
    expected = np.array([float(word) for word in words]).tobytes()
    assert read(text)[""][1]["box"][0][0].tobytes() == expected
    assert read(alone)[""][1]["score"][0][0].tobytes() == expected


def test_numbers_as_detectors_write_them(simd_target):
    rng = np.random.default_rng(0)
    values = rng.random(40_000) * 10.0 ** rng.integers(-7, 7, 40_000) * rng.choice([1, -1], 40_000)
    assert_numbers_exact([repr(value) for value in values.tolist()])
    assert_numbers_exact([repr(abs(value)) for value in values.tolist()])
    assert_numbers_exact([str(n % 10 ** (n % 3)) for n in range(2000)])
    assert_numbers_exact([repr(value) for value in values.astype(np.float32).tolist()])
    assert_numbers_exact([f"{value:.{n % 22}f}" for n, value in enumerate(values.tolist())])


def test_numbers_of_every_length_with_the_point_at_every_position(simd_target):
    words = []
    for digits in "9" * 23, "1" + "0" * 22, "18446744073709551615123":
        for length in range(1, 24):
            words += [digits[:length], f"0.{digits[:length]}"]
            words += [f"{digits[:point]}.{digits[point:length]}" for point in range(1, length)]
    assert_numbers_exact(words)


def test_numbers_at_and_beside_the_middle_of_two_doubles(simd_target):
    rng = random.Random(0)
    words = []
    for _ in range(4000):
        low = rng.uniform(1, 10) * 10.0 ** rng.randint(-6, 18)
        middle = (Decimal(low) + Decimal(math.nextafter(low, math.inf))) / 2
        words += [f"{middle:f}", *(f"{Decimal(f'{middle:.{n}e}'):f}" for n in (16, 17, 18))]
    assert_numbers_exact(words)


def test_numbers_beside_the_middle_of_two_doubles_in_records_that_repeat(simd_target):
    """None is too long for a batch, so that nearly all are converted in one."""
    rng = random.Random(3)
    words = []
    for _ in range(4000):
        low = rng.uniform(1, 10) * 10.0 ** rng.randint(-9, 6)
        with localcontext(Context(prec=99)):
            middle = (Decimal(low) + Decimal(math.nextafter(low, math.inf))) / 2
        words += [f"{middle:.{decimals}f}" for decimals in range(9, 24)]
    assert_numbers_exact(words)


def test_numbers_of_any_size():
    rng = random.Random(1)
    doubles = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(5000)]
    assert_numbers_exact([repr(value) for value in doubles if math.isfinite(value)])
    edges = "0 -0.0 0e9 1E+2 1e999 -1e999 1e-999 4.9e-324 9007199254740993 18446744073709551616"
    assert_numbers_exact([*edges.split(), "0." + "0" * 19, "1" * 400, "1e" + "9" * 30, "-Infinity"])


def test_cells_hold_what_the_records_say():
    text = rb"""[
      {"id": "a\u00e9\ud83d\ude00\n", "score": 1, "score": 0.5, "box": [9], "box": [1, 2.5]},
      {"\u0069d": 7.0, "crowd": true, "score": null, "mask": {"counts": "a\\b", "size": [2, 3]}},
      {"id": -12345678901234567890123, "box": [], "mask": [[1, 2], [3]]}
    ]"""
    assert cells(read(text)[""]) == (
        3,
        {
            "id": (["aé😀\n", 7, -12345678901234567890123], []),
            "score": ([0.5, 0, 0], [1, 2]),
            "crowd": ([0, 1, 0], [0, 2]),
            "box": ([[1, 2.5], [], []], [1]),
            "mask": ([[0, 0, 0, []], [3, 2, 3, [*b"a\\b"]], [1, 0, 0, [2, 1, 2, 1, 3]]], [0]),
        },
        {},
    )


texts = st.text() | st.sampled_from(['}, {"id": 1}, {"id": 2', '"}, {', "\\", "}]", "\ud800"])
numbers = st.integers(-(2**70), 2**70) | st.floats() | st.integers(0, 99)
anything = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(texts | st.just("id"), inner, max_size=3)
    ),
    max_leaves=8,
)
number_lists = st.lists(numbers, max_size=6)
records = st.fixed_dictionaries(
    {},
    optional={
        "id": st.integers() | texts | st.none(),
        "score": numbers,
        "crowd": st.booleans() | numbers | anything,
        "box": number_lists,
        "mask": st.lists(number_lists, max_size=3)
        | st.fixed_dictionaries({"size": st.just([4, 5]), "counts": texts | number_lists}),
        "other": anything,
        "parts": st.just([{"id": 1}, {"id": 2}, {"id": 3}]),
    },
)
styles = st.fixed_dictionaries(
    {
        "indent": st.sampled_from([None, 0, 4, 40, "\t"]),
        "separators": st.sampled_from([None, (",", ":"), (" ,\r\n", " : ")]),
        "ensure_ascii": st.booleans(),
        "sort_keys": st.booleans(),
    }
)


@settings(max_examples=150)
@given(st.lists(records, max_size=8), styles, st.sampled_from([1, 7, 50, 1 << 18]))
def test_any_records_read_as_in_python(threads, values, style, chunk_bytes):
    assert_reads_as_python(
        json.dumps(values, **style).encode("utf-8", "surrogatepass"), chunk_bytes
    )


SAMPLE = json.dumps(
    [
        {
            "id": number,
            "note": 'a "quoted" }, { \\ \u00e9',
            "polygon": [
                [round(0.37 * i * number - 9, 2) for i in range(30)],
                [-1, 2e-9, True, None],
            ],
            "box": [-10.25, 0.30000001192092896, 300, -4],
            "parts": [{"id": 5}, {"id": 6}],
            "score": 0.5,
        }
        for number in range(5)
    ]
).encode()


REPEATS = json.dumps(
    [
        {
            "id": 90 + n,
            "a long key that nothing reads at all": [n, "7"],
            "box": [-n / 7 - 21, 10, 0.5],
        }
        for n in range(12)
    ]
).encode()


@settings(max_examples=60)
@given(st.lists(records, max_size=4), styles, st.sampled_from([300, 1 << 18]), st.randoms())
def test_records_that_differ_only_in_numbers_read_as_in_python(
    threads, shapes, style, chunk_bytes, rng
):
    draws = random.Random(rng.random())

    def varied(value):
        if isinstance(value, dict):
            return {key: each if key == "mask" else varied(each) for key, each in value.items()}
        if isinstance(value, list):
            return [varied(each) for each in value]
        if type(value) is float:
            return draws.uniform(-1, 9) * 10.0 ** draws.randint(-3, 7)
        return draws.randint(-9, 10 ** draws.randint(1, 8)) if type(value) is int else value

    values = [varied(shape) for shape in shapes for _ in range(30)]
    assert_reads_as_python(
        json.dumps(values, **style).encode("utf-8", "surrogatepass"), chunk_bytes
    )


@pytest.mark.parametrize("sample", [SAMPLE, REPEATS], ids=["nested", "repeats"])
def test_mutated_files_are_accepted_exactly_when_python_accepts_them(simd_target, threads, sample):
    rng = random.Random(2)
    accepted = 0
    for _ in range(750):
        text = bytearray(sample)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 2)] = rng.choices(
                b'{}[],:"\\ \n\x0000159.e-', k=rng.randint(0, 2)
            )
        chunk_bytes = rng.choice([16, 200, 1 << 18])
        try:
            is_valid = all(isinstance(record, dict) for record in json.loads(text.decode()))
        except ValueError:
            is_valid = False
        if is_valid:
            assert_reads_as_python(bytes(text), chunk_bytes)
            accepted += 1
        else:
            with pytest.raises(boxscore.InputError):
                read(bytes(text), chunk_bytes)
    assert 50 < accepted < 700


def test_every_truncation_is_an_error(threads):
    whole = b'{"extra": {"a": 1.5}, "records": ' + SAMPLE + b', "last": 12345}'
    assert read(whole, 64)["extra"] == b'{"a": 1.5}'
    for size in range(len(whole)):
        with pytest.raises(boxscore.InputError, match=r"truncated|invalid JSON|empty"):
            read(whole[:size], 64)


def test_an_error_names_its_record_however_the_list_is_split(threads):
    text = json.dumps([{"id": n} for n in range(900)], indent=1).replace('"id": 700', '"id": 7 0')
    for chunk_bytes in 32, 1000, 1 << 18:
        with pytest.raises(boxscore.InputError, match=r"records\[700\]: invalid JSON at line 2103"):
            read(text.encode(), chunk_bytes)


def test_an_id_with_a_fraction_is_a_fault_among_records_that_repeat(simd_target):
    ids = [7.0] * 50 + [7.5] + [8.0] * 50
    _, _, faults = read(json.dumps([{"id": value} for value in ids]).encode())[""]
    assert faults == {"id": (50, "a number that is not an exact integer")}


def test_a_column_that_outgrows_its_first_records_keeps_its_values(threads):
    values = [{"id": n, "box": [n] * (n // 100), "score": n % 9 or None} for n in range(3000)]
    assert_reads_as_python(json.dumps(values).encode(), 256)


@pytest.mark.parametrize(
    ("first", "last", "divisor"),
    [
        ([0.1, -0.0, 16777.215], [12.34, 7], 1000),
        ([float(np.float32(0.1)), -0.0], [2.0**100, 7], 1),
        ([0.1], [0.0001], None),
        ([0.1], [16777.217], None),
        ([0.5], [0.1], None),
        ([0.5], [math.inf], None),
        ([0.5], [math.nan], None),
        ([0.5], [1e300], None),
        ([0.5], [1e-300], None),
    ],
)
def test_lists_are_packed_only_where_nothing_is_lost(simd_target, threads, first, last, divisor):
    boxes = [first] * 300 + [last] + [first] * 300
    parts, _ = read(json.dumps([{"box": box} for box in boxes]).encode(), 256)[""][1]["box"]
    lists = Lists.from_core(*parts)
    assert getattr(lists.stored, "divisor", None) == divisor
    assert lists.values.tobytes() == np.concatenate(boxes, dtype=np.float64).tobytes()


def test_sections_and_records_longer_than_any_window(threads):
    long = {"info": "x" * 100_000, "records": [{"box": [n] * 20_000} for n in range(5)]}
    parts, _ = read(json.dumps(long).encode(), 512)["records"][1]["box"]
    values, lengths = Lists.from_core(*parts)
    assert lengths.tolist() == [20_000] * 5
    np.testing.assert_array_equal(values, np.repeat(range(5), 20_000))


def test_a_file_that_shrinks_is_an_error(tmp_path):
    (path := tmp_path / "results.json").write_bytes(SAMPLE[:100])
    with path.open("rb") as stream, pytest.raises(boxscore.InputError, match="shrank"):
        read((stream.fileno(), len(SAMPLE)))


@pytest.mark.parametrize("chunk_bytes", [16, 1 << 18])
def test_a_replacement_for_the_box_is_read_only_where_there_is_no_box(threads, chunk_bytes):
    records = [
        {"box": [1], "bbox": [0, 0, 1, 1]},
        {"box": [2]},
        {"bbox": [], "box": [3]},
        {},
        {"box": [4], "bbox": None},
        {"bbox": [0, 0, 1, 1], "box": "unused"},
    ]
    fields = {"bbox": "numbers", "box": "numbers if no bbox"}
    text = json.dumps(records).encode()
    from_text = reading.read_json(text, {"": fields}, set(), chunk_bytes)[""]
    for columns in from_text, reading.read_records(records, fields, "records"):
        _, by_field, faults = cells(columns)
        assert (by_field["box"][0], faults) == ([[], [2], [3], [], [4], []], {})

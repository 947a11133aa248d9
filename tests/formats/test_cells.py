"""The core's reader of label lines, against Python's own ways to split and convert."""

import math
import os
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxscore import InputError, read_voc, read_yolo
from boxscore.detection.formats.common.lines import read_lines
from formats import samples as s


def cells(lines):
    """For each row: its file, its line number and the text of its cells."""
    columns = [lines.labels(cell, cell + 1) for cell in range(lines.widths.max(initial=0))]
    return [
        (file, number, [values[codes[row]] for codes, values in columns[:width]])
        for row, (file, number, width, _) in enumerate(lines.rows.tolist())
    ]


def lines_of(folder, text):
    return read_lines(folder, [str(s.write(folder, {"a.txt": text}) / "a.txt")])


def assert_split_as_in_python(folder, text):
    lines = enumerate(text.splitlines(), 1)
    expected = [(0, number, line.split()) for number, line in lines if line.split()]
    assert cells(lines_of(folder, "\ufeff" + text)) == expected


def test_every_kind_of_space(tmp_path):
    letters = [chr(code) for code in (*range(1, 0x3100), 0xFEFF, 0x1F431)]
    assert_split_as_in_python(tmp_path, "".join(f"a{letter}b\n" for letter in letters))


@given(st.text("a1 \t\r\n\x0b\x1f\x85\xa0\u2028\u3000猫"))
def test_runs_of_spaces(tmp_path, text):
    assert_split_as_in_python(tmp_path, text)


def as_in_python(word):
    try:
        return float(word) if math.isfinite(float(word)) else math.inf
    except ValueError:
        return math.nan


def test_numbers(tmp_path):
    rng = np.random.default_rng(0)
    parts = [*"0123456789", "00", "4503599627370497", ".", ".", "-", "+", "e", "E-", "x", "iNf"]
    words = ["".join(rng.choice(parts, size)) for size in rng.integers(1, 7, 20_000)]
    words += map(repr, rng.integers(2**63, size=2000).view(float).tolist())
    words += ["NaN", "-nan", "-Infinity", "infinit", "-1e999", "-0", "." + "0" * 400 + "1e400"]
    numbers = lines_of(tmp_path, " ".join(words)).numbers
    assert [*map(repr, numbers.tolist())] == [repr(as_in_python(word)) for word in words]


def test_a_large_document(tmp_path):
    objects = "".join(s.voc_object("cat", [x, 0, 1, 1]) for x in range(50_000))
    dataset = read_voc(s.write(tmp_path, {"a.xml": f"<annotation>{objects}</annotation>"}))
    assert np.array_equal(dataset.annotations.lists("bbox").values[::4], np.arange(50_000))


def test_threads_keep_the_order_of_rows_and_of_errors(tmp_path, threads):
    files = {f"{stem:03}.txt": f"{stem} 1\n" * (stem % 3 * 100) for stem in range(200)}
    lines = read_lines(s.write(tmp_path, files), [str(tmp_path / name) for name in files])
    expected = np.repeat(np.arange(200), np.arange(200) % 3 * 100)
    assert np.array_equal(lines.numbers[::2], expected)
    assert np.array_equal(lines.origin.files, expected)

    files = {f"{stem:03}.xml": "<annotation/>" if stem < 70 else "<" for stem in range(200)}
    with pytest.raises(InputError, match=r"070\.xml"):
        read_voc(s.write(tmp_path, files))


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, and names that are not text")
def test_errors_name_the_file(tmp_path):
    name = os.fsdecode(b"\xe9.xml")
    with pytest.raises(InputError, match=name):
        read_voc(s.write(tmp_path, {name: "<"}))
    (tmp_path / "a.txt").symlink_to("gone")
    with pytest.raises(FileNotFoundError, match=r"a\.txt"):
        read_yolo(tmp_path)

"""Tables of columns: printing them, and handing them to pandas and to spreadsheets."""

import csv
import math

import numpy as np
import pytest

from boxscore._utils.column_tables import ColumnTable, id_column, object_column


def read_back(table, tmp_path):
    table.write_csv(tmp_path / "table.csv")
    with open(tmp_path / "table.csv", encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def test_numbers_keep_their_digits_and_missing_values_are_empty(tmp_path):
    scores = np.random.default_rng(0).normal(size=40_000)
    scores[:2] = math.nan, -math.inf
    partners = object_column([None, *range(-5, len(scores) - 6)])
    header, first, *others = read_back(ColumnTable(score=scores, object=partners), tmp_path)
    assert (header, first) == (["score", "object"], ["", ""])
    assert [float(row[0]) for row in others] == scores[1:].tolist()
    assert [int(row[1]) for row in others] == partners[1:].tolist()


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *[(text, f"'{text}") for text in ("=1+1", "+1", "-A1", "@SUM(A1)", " =1", '"=1"')],
        ("a;=1", "a;'=1"),
        ("\t=1", "\t'=1"),
        ("caf\udce9", r"caf\udce9"),
        ("a\0b", r"a\x00b"),
        *[(text, text) for text in ("t-shirt", 'a, "b"\nc', "猫", "it's")],
    ],
)
def test_text_stays_text(text, cell, tmp_path):
    assert read_back(ColumnTable({text: object_column([text])}), tmp_path) == [[cell], [cell]]


def test_only_text_beyond_ascii_brings_a_byte_order_mark(tmp_path):
    for name, start in ("cat", b"name"), ("猫", b"\xef\xbb\xbfname"):
        ColumnTable(name=object_column([name])).write_csv(tmp_path / "table.csv")
        assert (tmp_path / "table.csv").read_bytes().startswith(start)


@pytest.mark.parametrize("ids", [[], [1, -2], [1, "1"], ["007"], [2**63, -1]])
def test_ids_keep_their_values(ids):
    assert id_column(ids).tolist() == ids


def test_it_prints_its_first_rows():
    lines = str(ColumnTable(image_id=np.arange(1000))).splitlines()
    assert (lines[0], lines[-1].strip()) == ("The first 20 of 1,000 rows", "19")
    assert str(ColumnTable(fp=np.array([3]))).splitlines()[0] == "1 row"
    assert str(ColumnTable(image_id=np.arange(0))).split() == ["0", "rows", "image_id"]


def test_it_goes_into_pandas():
    pandas = pytest.importorskip("pandas")
    table = ColumnTable(image_id=id_column([4, 5]), name=object_column(["cat", "dog"]))
    assert pandas.DataFrame(table).to_dict("records") == table.rows()

"""The one reader of tables, against Python's `csv` and on files as spreadsheets save them."""

import csv
import gzip
import io
import random

import pytest

from boxscore import InputError
from boxscore._utils.csv_files import read_csv


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_csv(tmp_path / name, ["name", "x_min"])

    return read


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_reads_what_the_csv_module_writes(read, delimiter, line_end):
    rng = random.Random(0)
    names = ["a" + "".join(rng.choices('é ,;|"\tb', k=rng.randrange(6))) + "z" for _ in range(200)]
    numbers = [rng.uniform(-1, 1) * 10 ** rng.randrange(-8, 8) for _ in names]
    for quoting in csv.QUOTE_MINIMAL, csv.QUOTE_ALL:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
        writer.writerows([("name", "x_min"), *zip(names, numbers, strict=True)])
        table = read(text.getvalue())
        assert table.texts("name") == names
        assert table.numbers("x_min").tolist() == numbers
        assert table.lines.tolist() == list(range(2, 202))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffName,XMin\na,0.5\nb,20",
        "sep=;\nName;X min (px)\na;0,5\nb;20\n",
        'Boxes, of "May\n,,\nname,xmin,\n,,\n a , 0.5 ,\n\nb,20,,\n,,\n',
        'name,xmin\na,"0,5"\n# checked, 2\nname,xmin\nb,2e1\n',
        ",name,xmin\n0,a,.5\n1,b,+20\n",
    ],
)
def test_forms_of_one_table(read, text):
    for table in read(text), read(gzip.compress(text.encode()), "table.csv.gz"):
        assert table.texts(table.require("label", "name")) == ["a", "b"]
        assert table.numbers(table.require("x_min")).tolist() == [0.5, 20]


def test_short_rows_have_empty_cells(read):
    table = read('name,xmin\n"two\nlines"\nb,TRUE\nc')
    assert table.texts("name") == ["two lines", "b", "c"]
    assert table.numbers("xmin", empty=-1).tolist() == [-1, 1, -1]
    assert table.lines.tolist() == [2, 4, 5]


def test_a_header_alone(read):
    table = read("name,xmin\n")
    assert len(table) == len(table.numbers("xmin")) == len(table.texts("name")) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("title\nname,xmin\n\na,left", "line 4: xmin must be a finite number, got 'left'"),
        ("name,xmin\na,1\nb,nan", "line 3: xmin must be a finite number, got 'nan'"),
        ("name,xmin\na,", "line 2: .* got an empty cell"),
        ("name,xmin\na,0,5", "line 2: has more cells than the 2 of the header"),
        ('name,xmin\na,1\n"b,2\n', "line 3: a quote is opened and never closed"),
        ('name,xmin\na,20\nb,"1,234"', "line 3: .* may mark decimals or thousands"),
        ("name;xmin\na;20\nb;1.234", "line 3: .* may mark decimals or thousands"),
        ("name,xmin,xmin\na,1,2", "several columns named 'xmin'"),
        ("a,1\nb,2", "needs a header row with a column xmin, but has 'a, 1'"),
        ("name,xmin\né,1".encode("cp1252"), "line 2: is not UTF-8"),
    ],
)
def test_faults(read, text, message):
    def read_numbers():
        table = read(text)
        return table.numbers(table.require("xmin"))

    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read_numbers()


def test_compressed_files_have_a_limit(read):
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(gzip.compress(bytes(1 << 20)) * 65, "table.csv.gz")
    with pytest.raises(InputError, match="cannot be unpacked as gzip"):
        read(gzip.compress(b"name,xmin\na,1")[:-6], "table.csv.gz")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_long_table_keeps_its_line_numbers(read, line_end):
    count = 90_000
    lines = ["name,xmin", *(f" row {k},{k}" if k % 7 else ",," for k in range(2, count))]
    table = read(line_end.join([*lines, f'"la\nst",{count}']))
    expected = [k for k in range(2, count) if k % 7]
    assert table.numbers("xmin").tolist() == table.lines.tolist() == [*expected, count]
    assert table.texts("name") == [*(f"row {k}" for k in expected), "la st"]
    with pytest.raises(InputError, match=f"line {count}: a quote is opened"):
        read(line_end.join([*lines, '"last']))


@pytest.mark.parametrize("first_broken_cell", [0, 30_000])
def test_a_long_table_may_have_line_ends_in_any_cell(read, first_broken_cell):
    """Threads each take some lines, which may then begin inside a cell and look like rows."""
    count = 45_000
    names = [
        "plain name" if k < first_broken_cell else 'a\n"b",7\n' * 3 + "c" for k in range(count)
    ]
    text = io.StringIO()
    csv.writer(text).writerows([("name", "xmin"), *zip(names, range(count), strict=True)])
    table = read(text.getvalue())
    assert table.numbers("xmin").tolist() == list(range(count))
    assert table.texts("name") == [name.replace("\n", " ") for name in names]
    assert table.lines[-1] == text.getvalue().count("\n") - 6


def test_texts_are_numbered_in_order_of_appearance_across_threads(read):
    rng = random.Random(0)
    names = [f"n{rng.randrange(1 + row // 100)}" for row in range(90_000)]
    codes, distinct = read("\n".join(["name", *names])).encoded("name")
    assert distinct == list(dict.fromkeys(names))
    assert [distinct[code] for code in codes] == names


def test_columns_have_a_limit(read):
    with pytest.raises(InputError, match="limit of 65,536 columns"):
        read("name" + "," * 65_536)

"""Files of class names, as labeling tools and spreadsheets write them."""

import pytest

from boxscore import InputError
from boxscore._utils.class_names import read_class_names

NAMES = {0: "background", 1: "foot path", 2: "bench"}


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return read_class_names(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "background\nfoot path\nbench\n\n"),
        ("a.txt", "\ufeffbackground \r\nfoot path\r\nbench"),
        ("a.txt", "0 background\n1 foot path\n2 bench"),
        ("a.txt", "0: background\n2: bench\n1: foot path"),
        ("a.txt", "__ignore__\nbackground\nfoot path\nbench"),
        ("a.txt", "Idx\tRatio\tName\n0\t0.5\tbackground\n1\t0.3\tfoot path\n2\t0.2\tbench"),
        ("a.txt", "# label:color_rgb:parts\nbackground:0,0,0:\nfoot path:9,0,0:\nbench:0,9,0:"),
        ("a.csv", "Pixel Value, Class\n0, background\n1, foot path\n2, bench"),
        ("a.csv", 'Wert;Klasse;\n0;background;\n;;\n1;"foot path";\n2;bench;\n'),
        ("a.csv", "name,r,g,b\nbackground,0,0,0\nfoot path,1,2,3\nbench,2,0,0"),
        ("a.csv", "class,name\n2,bench\n1,foot path\n0,background"),
        ("a.csv", "background,0\nfoot path,1\nbench,2"),
        ("a.csv", "class_name\nbackground\nfoot path\nbench"),
        ("a.csv", "sep=,\nMy classes,\n,\nid,name\n0,background\n1,foot path\n2,bench"),
        ("a.txt", "# Exported in May\nClass names\nbackground\nfoot path\nbench"),
        ("a.txt", "id name\n0 background\n1 foot path\n2 bench"),
        ("a.txt", "class_id class_name\n2 bench\n0 background\n1 foot path"),
        ("a.csv", "name,trainId\nbench,2\nbackground,0\nfoot path,1"),
        ("a.csv", ",name\n2,bench\n0,background\n1,foot path"),
        ("a.csv", ",id,name\n0,2,bench\n1,0,background\n2,1,foot path"),
        ("a.csv", "name,train,valid\nbackground,7,3\nfoot path,9,4\nbench,8,5"),
        ("a.yaml", "names: [background, foot path, bench]"),
        ("a.json", '[\n"background",\n"foot path",\n"bench"\n]'),
        ("a.json", '{"2": "bench", "0": "background", "1": "foot path"}'),
    ],
)
def test_every_layout_gives_the_same_names(tmp_path, name, text):
    assert read(tmp_path, name, text) == NAMES


@pytest.mark.parametrize(
    "names",
    [
        ["name", "date of birth"],
        ["1 euro", "2 euros", "5 euros"],
        ["tench, Tinca tinca", "goldfish, Carassius auratus"],
        ["30", "50", "label"],
        ["1,000", "2,000", "5,000"],
        ["label, tag", "box", "bottle, flask"],
        ["4:3", "16:9"],
        ['"', ",", ";", "a"],
    ],
)
def test_a_plain_list_is_not_taken_for_a_table(tmp_path, names):
    assert read(tmp_path, "a.txt", "\n".join(names)) == dict(enumerate(names))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cat\n\ndog", "line 2 is blank"),
        ("id,name\n0,cat\n0,dog", "class 0 is both 'cat' and 'dog'"),
        ("id,name\n0,cat\n1,", "class 1 has no name"),
        ("id,name\n0,cat\nx,dog", "the column 'id' must hold class numbers, got 'x'"),
        ("", "must list the name of each class"),
    ],
)
def test_unclear_numbers_are_an_error(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "a.txt", text)


def test_an_unclosed_quote_in_a_table_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv: line 2: a quote is opened"):
        read(tmp_path, "a.csv", 'id,name\n0,"cat\n1,dog')


def test_a_table_without_a_column_of_names_is_an_error(tmp_path):
    with pytest.raises(InputError, match="cannot tell which column"):
        read(tmp_path, "a.csv", "Klasse,r,g,b\ncat,0,0,0")


@pytest.mark.parametrize("text", ['["cat",', '{"categories": []}', "7"])
def test_other_json_is_an_error(tmp_path, text):
    with pytest.raises(InputError, match=r"a\.json"):
        read(tmp_path, "a.json", text)

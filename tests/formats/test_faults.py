"""Faulty files give a message that names the file, the place and the cause."""

import gzip
import math
import os
import subprocess
import sys
import threading
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boxscore import InputError, evaluate, read_dota, read_text, read_voc, read_yolo
from formats import samples as s

xyxy = partial(read_text, box_format="xyxy")
YOLO, TEXT, DOTA = "0 .5 .5 .2 .2\n", "cat 1 2 30 40\n", "0 0 9 0 9 9 0 9 plane 0\n"
CAT = s.voc_object("cat", [1, 2, 30, 40])


def bare(path):
    return evaluate(path, [])


def xml(*objects):
    return f"<annotation>{''.join(objects)}</annotation>"


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_yolo, YOLO + "\n0 .5 .5 .2", "line 3: expected a class, then cx"),
        (read_yolo, YOLO + "0 .5 .5 0,2 .2", "line 2: expected a number, got '0,2'. .* points"),
        (read_yolo, YOLO + "0 .5 nan .2 .2", "line 2: got nan, but numbers must be finite"),
        (read_yolo, YOLO + "0 50 50 20 20", "line 2: got 50, but .* For pixels"),
        (read_yolo, YOLO + "0 .5 .5 .2 .2 .1 .1 2 .1 .1 2", "line 2: got 2, .* kpt_shape"),
        (read_yolo, YOLO + "cat .5 .5 .2 .2", "line 2: a YOLO line begins with the number"),
        (read_yolo, YOLO + "0.9 .5 .5 .2 .2", "line 2: a class is a whole number"),
        (read_yolo, YOLO + "0 .5 .5 .2 .2 .9\n" + YOLO, "line 2: .* has a score, unlike most"),
        (read_yolo, "0 .5 .5 .2 .2 7", "line 1: the last number .* is its score"),
        (read_yolo, YOLO + "0 .5 .5 .2 0_1", "line 2: expected a number, got '0_1'"),
        (xyxy, (TEXT + "é 1 2 30 40").encode("latin-1"), "line 2: is not UTF-8"),
        (read_yolo, YOLO.encode("utf-16"), "UTF-16"),
        (read_yolo, YOLO.encode("utf-16-le"), "UTF-16"),
        (read_yolo, gzip.compress(b""), "compressed"),
        (xyxy, TEXT + "cat .9 1 2 30 40", "line 2: expected no score, as on the first line"),
        (xyxy, TEXT + "cat,1,2,30,40", "line 2: expected a class, .* spaces between"),
        (xyxy, "cat .9 1 2 30 40 0", "line 1: .* must be listed by the option names"),
        (xyxy, "cat 5 2 30 40 .9", "line 1: the score seems to be last"),
        (xyxy, "cat 50 50 9 9\n" * 2, "line 1: read as xyxy, .* box_format"),
        (xyxy, YOLO.replace(".2", ".7"), "look like fractions .* option normalized"),
        (partial(xyxy, normalized=True), TEXT, "line 1: got 2, but with the option normalized"),
        (lambda path: bare(xyxy(path)), "cat 1 2 30 40 50", "line 1: ground truth .* here are 5"),
        (
            lambda path: bare(read_yolo(path, names=["a"], image_size=(9, 9))),
            "1" + YOLO[1:],
            "line 1: category_id 1 is not",
        ),
        (read_dota, DOTA + "0 0 9 0 9 9 plane", "line 2: expected a number, got 'plane'"),
        (read_dota, DOTA + "0 0 9 0 9 9 0 9", "line 2: expected x1 y1"),
        (read_dota, "gsd:1\n0 0 9 0 9 9 0 9 plane 0.8", "line 2: the difficult flag"),
        (read_voc, "image .9 1 2 3 4\n.9 1 2 3 4", "line 2: expected: image score xmin"),
        (bare, TEXT, "does not say what the four numbers .* box_format"),
        (bare, "0 .9 .5 .5 .2 .2", "six columns can be read in several ways"),
        (bare, "P1 .9 0 0 9 0 9 9 0 9", "line 1: .* Task1_CLASS.txt"),
        (bare, "\nnotes on this folder", "line 2: expected a class and numbers"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_faulty_lines(tmp_path, read, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(s.write(tmp_path, {"a.txt": "", "b.txt": content}))
    assert str(caught.value).startswith(str(tmp_path / "b.txt" if "line " in message else tmp_path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (xml(CAT)[:-3], "cannot be read as XML .* line 2"),
        ("<annotations/>", "root element must be <annotation>, got <annotations>"),
        ('<?xml version="1.0" encoding="GBK"?><annotation/>', "cannot be read as XML in UTF-8"),
        (xml(CAT, CAT.replace(">2<", ">2,5<")), "object 2: <ymin>: expected a number"),
        (xml(CAT, CAT.replace(">2<", ">nan<")), "object 2: <ymin>: got nan, but .* finite"),
        (xml(CAT.replace("xmax", "right")), "object 1: has no <xmax>"),
        (xml(CAT.replace("bndbox", "robndbox")), "object 1: has no <xmin> in a <bndbox>"),
        (xml(CAT.replace("cat", " ")), "object 1: has no <name>"),
        (xml(CAT.replace("<name>", "<score>1</score><name>"), CAT), "object 2: has no <score>"),
        ("\n\n" + xml(CAT)[:-3], "unclosed token: line 4"),
        ("", "no element found"),
        ('<?xml version="1.0" encoding="none"?><annotation/>', "unknown encoding"),
        (xml(CAT.replace("cat", "é")).encode("latin-1"), "cannot be read as XML in UTF-8"),
        (xml(CAT.replace("<name>", "<difficult>no</difficult><name>")), "<difficult>: .* got 'no'"),
        (xml(CAT.replace("<name>", "<confidence>9%</confidence><name>")), "<confidence>: .* '9%'"),
        ('<!DOCTYPE a SYSTEM "a.dtd">' + xml(CAT.replace("cat", "c&e;t")), "undefined entity"),
        ('<!DOCTYPE a [<!ENTITY e "cat">]>' + xml(CAT), "declares an XML entity"),
        (
            ('<!DOCTYPE a [<!ENTITY e "cat">]>' + xml(CAT)).encode("utf-16"),
            "declares an XML entity",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_faulty_xml(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"b\.xml: .*{message}"):
        bare(s.write(tmp_path, {"a.xml": xml(), "b.xml": content}))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x.json": []}, "holds no data.yaml, XML files or text files. For COCO JSON"),
        ({"comp3_det_val_cat.txt": "", "comp4_det_val_cat.txt": ""}, "both hold results"),
        ({"a.txt": YOLO, "classes.txt": "cat\n\ndog"}, "classes.txt: line 2 is blank"),
        ({"a.txt": YOLO, "classes.txt": b"cat\n\xe9"}, "classes.txt: line 2: is not UTF-8"),
    ],
)
def test_faulty_folders(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        bare(s.write(tmp_path, files))


def test_yaml_tags_do_nothing(tmp_path):
    tagged = f"names: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']\nval: images/val"
    dataset = read_yolo(s.write(tmp_path, s.yolo_dataset() | {"data.yaml": tagged}))
    assert dataset.class_names() == {0: str(tmp_path / "made")}
    assert not (tmp_path / "made").exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_names_may_come_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "names")
    writer = threading.Thread(target=pipe.write_text, args=["cat\ndog\n"])
    writer.start()
    dataset = read_yolo(s.write(tmp_path / "labels", {"a.txt": YOLO}), names=pipe)
    writer.join()
    assert dataset.class_names() == {0: "cat", 1: "dog"}


WITH_LIMITS = """
import resource, sys, boxscore
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print(boxscore.evaluate(path, []).metrics["AP"])
    except boxscore.InputError as error:
        print(error)
"""


@pytest.mark.limits_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads its size from /proc")
def test_limits_hold_under_a_limit_on_memory_and_time(tmp_path):
    aliases = "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(60))
    cases = {
        "deep.yaml": ("names: " + "[" * 10**5, "nesting"),
        "steps.yaml": ("- " * 10**5, "nesting"),
        "large.yaml": ("#" * 2**21, "larger than the limit of 1 MiB"),
        "alias.yaml": (f"a0: &a0 [x]\n{aliases}val: images\nnames: *a60", "must give text"),
        "count.yaml": ("val: images\nnc: 1000000000000", "0.0"),
        "image.yaml": ("val: huge\nnc: 1", "exceeds limit"),
        "deep.xml": (xml("<a>" * 10**5, "</a>" * 10**5, CAT), "0.0"),
        "large.xml": ("", "larger than the limit of 64 MiB"),
    }
    s.write(tmp_path, {name: content for name, (content, _) in cases.items()})
    s.write(tmp_path, {"images/a.png": (4, 4), "labels/a.txt": YOLO, "huge/a.txt": YOLO})
    s.write(tmp_path, {"huge/a.pgm": "P5 900000 900000 255 "})
    os.truncate(tmp_path / "large.xml", 2**31)
    paths = [tmp_path / name for name in cases]
    done = subprocess.run(
        [sys.executable, "-c", WITH_LIMITS, *paths], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for line, (_, expected) in zip(done.stdout.splitlines(), cases.values(), strict=True):
        assert expected in line


WORDS = st.sampled_from(["0", "1", ".5", ".25", "-3", "40", "1e308", "cat", "gsd:1", "²", "inf"])
LINES = st.lists(st.lists(st.just(".5") | WORDS, max_size=11), max_size=3)


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@settings(max_examples=60)
@given(LINES, st.sampled_from(["z", "Task1_cat", "comp4_det_val_cat"]))
def test_any_lines_give_a_result_or_a_message(tmp_path_factory, lines, stem):
    folder = s.write(tmp_path_factory.mktemp("lines"), {f"{stem}.txt": lines})
    for read in str, xyxy, read_yolo, read_dota, read_voc:
        for is_truth in True, False:
            try:
                dataset = read(folder)
                result = evaluate(dataset, []) if is_truth else evaluate(s.coco_truth(), dataset)
            except InputError as error:
                assert str(folder) in str(error)  # noqa: PT017 (an error is not required)
                continue
            if any(row["objects"] for row in result.per_class):
                assert 0 <= result.metrics["AP"] <= 1
            else:
                assert math.isnan(result.metrics["AP"])

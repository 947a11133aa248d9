import base64
import io
import re

import numpy as np
import pytest

from analysis.variants import box, make_variant
from boxscore import InputError, InputWarning, evaluate, masks
from boxscore.report.pictures.cards import SHOWN_AT_FIRST, USUAL_CARDS
from boxscore.report.pictures.failures import failure_galleries
from boxscore.report.pictures.outlines import make_tracers
from boxscore.report.pictures.photos import PhotoFolder
from boxscore.report.pictures.shapes import Painter
from formats.samples import voc_object

Image = pytest.importorskip("PIL.Image")


def galleries_at_all_scores(result, photos=None):
    return failure_galleries(result, None, result.errors(), Painter(result.evaluation, photos))


def galleries_of(result, folder):
    photos = PhotoFolder(folder)
    galleries = galleries_at_all_scores(result, photos)
    photos.warn_of_errors()
    return galleries


def missed_card(folder, **image):
    """The card of one missed object, which lies at the top left of its image."""
    result = evaluate({"images": [{"id": 1, **image}], "annotations": [box(0)]}, [])
    return galleries_of(result, folder)[1].cards[0]


def pixels_of(card):
    return np.asarray(
        Image.open(io.BytesIO(base64.b64decode(card.pictures[0].url.partition(",")[2])))
    )


def marked_photo(width=200, height=100, mark=30):
    """White at the top left, and black elsewhere."""
    pixels = np.zeros((height, width), np.uint8)
    pixels[:mark, :mark] = 255
    return Image.fromarray(pixels)


@pytest.mark.parametrize(
    "name", ["../private.png", "..\\private.png", "{outside}", "link.png", "gone.png", "a\0b", "."]
)
def test_a_name_never_leads_outside_the_folder(name, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    marked_photo().save(outside := tmp_path / "private.png")
    (folder / "link.png").symlink_to(outside)
    with pytest.warns(InputWarning, match="lacks 1 of its photos.*is not a file inside"):
        assert missed_card(folder, file_name=name.format(outside=outside)).pictures == []


@pytest.mark.parametrize("name", ["../private.png", "{outside}", "linked/../private.png"])
def test_following_links_lets_no_name_lead_outside(name, tmp_path):
    for folder in "photos", "store":
        (tmp_path / folder).mkdir()
    marked_photo().save(outside := tmp_path / "private.png")
    (tmp_path / "photos/linked").symlink_to(tmp_path / "store")
    photos = PhotoFolder(tmp_path / "photos", follow_links=True)
    assert photos.open([name.format(outside=outside)], np.zeros(2)) is None


def test_a_broken_photo_is_named_and_a_wrong_folder_is_an_error(tmp_path):
    (tmp_path / "a.png").write_text("no photo")
    with pytest.warns(InputWarning, match=r"a\.png: cannot read the image"):
        assert missed_card(tmp_path, file_name="a.png").pictures == []
    with pytest.raises(InputError, match="not a folder"):
        missed_card(tmp_path / "a.png")


def test_without_a_file_name_the_id_names_the_photo(tmp_path):
    marked_photo().save(tmp_path / "1.png")
    assert missed_card(tmp_path).pictures


def test_a_photo_is_found_past_backslashes_and_a_stale_extension(tmp_path):
    (tmp_path / "sub").mkdir()
    marked_photo().save(tmp_path / "sub" / "a.PNG")
    assert missed_card(tmp_path, file_name="sub\\a.PNG").pictures
    cat = voc_object("cat", [0, 0, 9, 9])
    (tmp_path / "a.xml").write_text(f"<annotation><filename>a.jpg</filename>{cat}</annotation>")
    assert galleries_of(evaluate(tmp_path / "a.xml", []), tmp_path / "sub")[1].cards[0].pictures


def test_shapes_carry_their_class_and_score(tmp_path):
    marked_photo().save(tmp_path / "1.png")
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    truth = {"annotations": [box(20)], "categories": categories}
    result = evaluate(truth, [box(20, category=2, score=0.875)], class_map={2: 2})
    (picture,) = galleries_of(result, tmp_path)[0].cards[0].pictures
    x, _, width, height = picture.frame
    left = pytest.approx((20 - x) / width)
    assert picture.labels == [("cat", left, 10 / height, "object"), ("dog 0.875", left, 0, "wrong")]


def test_many_classes_do_not_crowd_out_a_rare_kind():
    truth = [box(0, category=k) for k in range(100)]
    detections = [box(50, category=k, score=0.9) for k in range(100)] + [box(6, score=0.1)]
    result = evaluate(truth, detections)
    cards = galleries_at_all_scores(result)[0].cards
    assert cards[-1].kind == "location"


def test_each_class_has_a_card_however_far_down_its_failures_are():
    truth = [box(0, image=i, category=0) for i in range(3000)]
    truth += [{**box(20, category=k), "bbox": [20, 0, 2, 2]} for k in range(1, 90)]
    wrong = [{**each, "bbox": [50, 0, 9, 9], "score": 1 / (1 + i)} for i, each in enumerate(truth)]
    result = evaluate(truth, wrong)
    for gallery in galleries_at_all_scores(result)[:2]:
        assert {card.classes[0] for card in gallery.cards} == set(map(str, range(90)))
        assert (len(gallery.cards), gallery.total) == (SHOWN_AT_FIRST + 89, len(truth))


def test_a_rare_class_and_a_rare_kind_get_cards_beside_the_worst():
    truth = [box(0, image=i, category=k) for i in range(200) for k in (1, 2)]
    common = [box(50, image=i, score=0.9 - i / 1000) for i in range(200)]
    rare = [box(50, category=2, score=0.2), box(0, score=0.95), box(0, score=0.1)]
    result = evaluate(truth, common + rare)
    cards = galleries_at_all_scores(result)[0].cards
    assert len(cards) == USUAL_CARDS
    assert [card.source for card in cards[:SHOWN_AT_FIRST]] == [f"image {i}" for i in range(12)]
    assert [card.heading for card in cards[-2:]] == ["2 0.200", "1 0.100"]


@pytest.mark.parametrize(
    ("variant", "field", "other"),
    [("segm", "segmentation", []), ("keypoints", "keypoints", [1] * 3)],
)
def test_outlines_pass_over_the_records_that_are_left_out(variant, field, other):
    truth, results, options = make_variant(variant)
    kept = truth["categories"][1]["id"]
    rows = [row for row, record in enumerate(results) if record["category_id"] == kept]
    mixed = [r if r["category_id"] == kept else {**r, field: other} for r in results]
    whole, part = (
        make_tracers(evaluate(truth, detections, categories=kept, **options).evaluation).detection
        for detections in (results, mixed)
    )
    assert rows
    assert [part(row)[::2] for row in rows] == [whole(row)[::2] for row in rows]


@pytest.mark.parametrize("form", ["plain", "halved", "turned", "tag ignored", "16 bits"])
def test_the_close_up_shows_the_object_however_the_photo_is_stored(form, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6 if form in ("turned", "tag ignored") else 1  # 6: to be turned clockwise
    photo = {
        "halved": marked_photo(100, 50, 15),
        "turned": marked_photo().rotate(90, expand=True),
        "16 bits": Image.fromarray(np.asarray(marked_photo()).astype(np.uint16) * 9 + 500),
    }.get(form, marked_photo())
    (tmp_path / "sub").mkdir()
    photo.save(tmp_path / "sub" / "a.png", exif=exif)
    picture_card = missed_card(tmp_path, file_name="sub/a.png", width=200, height=100)
    assert picture_card.pictures[0].frame == pytest.approx([0, 0, 80 / 3, 20])
    assert pixels_of(picture_card).min() > 200


def test_a_mask_is_traced_along_the_edges_of_its_pixels():
    rle = masks.encode([[0, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 0]])
    truth = [{"image_id": 1, "category_id": 1, "segmentation": rle}]
    outline = make_tracers(evaluate(truth, [], iou_type="segm").evaluation).object(0)
    edges = {"M1 1h2", "M2 2h1", "M1 3h1", "M1 1v2", "M2 2v1", "M3 1v1"}
    assert {*re.findall("M[^M]*", outline.path)} == edges


def test_a_pose_has_all_its_points_under_one_sigma_and_none_if_it_lacks_the_field():
    pose = box(0, keypoints=[1, 2, 2, 3, 4, 2, 5, 6, 0])
    result = evaluate([box(20), pose], [{**pose, "score": 1}], iou_type="keypoints", sigmas=[0.1])
    trace_object, trace_detection = make_tracers(result.evaluation)
    assert [trace_object(row).dots for row in (0, 1)] == ["", "M1 2h0M3 4h0"]
    assert trace_detection(0).dots == "M1 2h0M3 4h0M5 6h0"


@pytest.mark.parametrize("variant", ["bbox", "segm", "keypoints", "rotated"])
def test_every_outline_lies_on_its_object(variant):
    truth, results, options = make_variant(variant)
    trace_object, trace_detection = make_tracers(evaluate(truth, results, **options).evaluation)
    for row, record in enumerate(truth["annotations"]):
        x, y, width, height = record["bbox"]
        outline = trace_object(row)
        center = (outline.corners.min(axis=0) + outline.corners.max(axis=0)) / 2
        assert center == pytest.approx([x + width / 2, y + height / 2], abs=15)
        assert outline.dots.count("M") == record.get("num_keypoints", 0)
    assert trace_detection(3).dots.count("M") == (17 if variant == "keypoints" else 0)

"""COCO's tables, queries and extras."""

import numpy as np
import pytest

from boxscore import InputError
from boxscore.cocoapi import COCO
from cocoapi.driving import OURS, REFERENCE, assert_alike, assigned, from_files, written
from detection.synthetic import make_coco

TABLES = ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs")


def test_every_public_name_is_there():
    for ours, reference in zip(OURS, REFERENCE, strict=True):
        assert {name for name in dir(reference()) if "__" not in name} <= {*dir(ours())}


@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
def test_tables(tmp_path, kind):
    def script(library):
        datasets = from_files(library.COCO, tmp_path, *make_coco(0, kind))
        for coco in datasets:
            first = coco.dataset["annotations"][0]
            assert first is coco.anns[first["id"]] is coco.imgToAnns[first["image_id"]][0]
            assert coco.imgToAnns["absent"] == coco.catToImgs["absent"] == []
        return [getattr(coco, name) for coco in datasets for name in TABLES]

    assert_alike(script)


def test_queries(tmp_path):
    truth = make_coco(1, "segm")[0]
    for category in truth["categories"]:
        category["supercategory"] = "even" if category["id"] % 2 else "odd"
    images, categories = ([x["id"] for x in truth[key]] for key in ("images", "categories"))

    def script(library):
        dataset = library.COCO(written(tmp_path / "truth.json", truth))
        return [
            dataset.getImgIds(),
            dataset.getCatIds(),
            dataset.getImgIds(catIds=categories[:2]),
            dataset.getImgIds(images[2:], categories[0]),
            dataset.getImgIds([999, *images]),
            dataset.getCatIds(catNms=[truth["categories"][1]["name"], "absent"]),
            dataset.getCatIds(supNms="odd", catIds=categories[1:]),
            dataset.getAnnIds(),
            dataset.getAnnIds(np.array(images[::-1]), categories[0]),
            dataset.getAnnIds(areaRng=[256, 1024], iscrowd=False),
            dataset.getAnnIds(999),
            dataset.loadImgs(images[0]),
            dataset.loadCats(categories),
            [dataset.annToRLE(record) for record in dataset.loadAnns(range(1, 20))],
            dataset.annToMask(dataset.loadAnns(3)[0]),
        ]

    assert_alike(script)


def test_one_id_of_any_type():
    dataset = assigned(
        COCO, {"images": [{"id": "ab"}, {"id": 7}], "annotations": [{"id": 1, "image_id": "ab"}]}
    )
    assert dataset.getAnnIds("ab") == [1]
    assert dataset.loadImgs("ab") + dataset.loadImgs(np.int64(7)) == dataset.dataset["images"]
    with pytest.raises(InputError, match=r"annotations\[1\]: the field id is missing"):
        assigned(COCO, {"annotations": [{"id": 1, "image_id": 1}, {"image_id": 1}]})


def test_other_schemas(capsys, tmp_path):
    images = [{"id": 1}, {"id": 2}]
    captions = {"info": {"year": 2014}, "images": images}
    captions["annotations"] = [{"id": 5, "image_id": 2, "caption": "A cat."}]
    panoptic = {"images": images, "categories": [{"id": 1}]}
    panoptic["annotations"] = [{"image_id": 1, "segments_info": [{"id": 9}]}]

    def script(library):
        class Panoptic(library.COCO):
            def createIndex(self):
                self.anns = {9: self.dataset["annotations"][0]["segments_info"]}

        results = [{"image_id": 2, "caption": "A dog."}]
        dataset, detections = from_files(library.COCO, tmp_path, captions, results)
        capsys.readouterr()
        dataset.info()
        detections.showAnns(detections.loadAnns(1))
        return [
            capsys.readouterr().out,
            detections.dataset,
            Panoptic(written(tmp_path / "panoptic.json", panoptic)).anns,
            library.COCO(written(tmp_path / "test.json", {"images": images})).getImgIds(),
        ]

    assert_alike(script)


def test_deleting_a_table_keeps_the_others(tmp_path):
    dataset = COCO(written(tmp_path / "truth.json", make_coco(2)[0]))
    del dataset.dataset
    assert not hasattr(dataset, "dataset")
    assert dataset.anns[1]["id"] == 1


def test_show_anns_draws_what_pycocotools_draws():
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    truth = make_coco(3, "keypoints")[0]
    truth["annotations"][0]["segmentation"] = make_coco(3, "segm")[1][0]["segmentation"]
    for category in truth["categories"]:
        category["skeleton"] = [[1, 2], [2, 17]]

    def script(library):
        axes = pyplot.figure().gca()
        assigned(library.COCO, truth).showAnns(truth["annotations"][:6], draw_bbox=True)
        pyplot.close()
        return [
            [
                np.unique(path.vertices, axis=0)
                for shapes in axes.collections
                for path in shapes.get_paths()
            ],
            [line.get_xydata() for line in axes.lines],
            [np.asarray(image.get_array()[..., 3]) for image in axes.images],
        ]

    assert_alike(script)


def test_download_stays_in_its_folder(tmp_path):
    (tmp_path / "source.jpg").write_bytes(b"pixels")
    url = (tmp_path / "source.jpg").as_uri()
    names = {1: "a.jpg", 2: "../b.jpg"}
    images = [{"id": key, "file_name": name, "coco_url": url} for key, name in names.items()]
    dataset = assigned(COCO, {"images": images})
    with pytest.raises(InputError, match="lies outside"):
        dataset.download(tmp_path / "images")
    assert (tmp_path / "images" / "a.jpg").read_bytes() == b"pixels"
    assert not (tmp_path / "b.jpg").exists()

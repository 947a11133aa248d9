"""Files in version 1 of the stored format, written here as the docs lay it out, stay readable."""

import json
import zipfile

import numpy as np

from boxscore import load_result


def load(path, fields, arrays):
    document = {"format": "boxscore result", "version": 1, "written_by": "0.2.0", **fields}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("result.json", json.dumps(document))
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, values)
    return load_result(path)


def test_a_file_of_mean_iou_is_read(tmp_path):
    protocol = {
        "num_classes": 2,
        "ignore_index": 255,
        "exclude": [],
        "reduce_zero_label": False,
        "remap_target": {"7": 1},
        "remap_pred": {},
        "dilation_ratio": 0.02,
    }
    fields = {
        "kind": "mIoU",
        "protocol": protocol,
        "class_names": ["road", "car"],
        "image_ids": ["a.npy"],
        "image_records": [{"file_name": "a.npy"}],
    }
    for side in "truth", "pred":
        fields |= {f"{side}_folder": str(tmp_path), f"{side}_files": [f"{side}.npy"]}
        fields[f"{side}_suffix"] = ""
    arrays = {
        "image": [0, 0],
        "class_id": [0, 1],
        "intersection": [1, 2],
        "truth": [2, 2],
        "predicted": [1, 3],
        "band_intersection": [1, 2],
        "band_union": [2, 3],
        "image_pixels": [4],
        "confusion_cells": [0, 1, 4],
        "confusion_pixels": [1, 1, 2],
        "truth_colors": [9, 9 * 256],
        "truth_labels": np.array([0, 7], np.int32),
    }
    np.save(tmp_path / "pred.npy", [[0, 1], [1, 1]])
    np.save(tmp_path / "truth.npy", [[[9, 0, 0]] * 2, [[0, 9, 0]] * 2])
    result = load(tmp_path / "result", fields, arrays)
    assert result.iou.tolist() == [1 / 2, 2 / 3]
    assert result.per_class[1]["name"] == "car"
    assert result.metrics["boundary_mIoU"] == float(result)
    assert result.confusion_matrix.tolist() == [[1, 1], [0, 2]]
    assert result._read_maps(["a.npy"])[0].truth.tolist() == [[0, 0], [1, 1]]


def test_a_file_of_panoptic_quality_is_read(tmp_path):
    fields = {
        "kind": "panoptic",
        "protocol": {},
        "categories": [{"id": i, "name": str(i), "isthing": i == 17} for i in (17, 187)],
        "image_ids": [4, 2],
        "image_records": None,
    }
    arrays = {
        "image": [0, 1, 1],
        "category": [0, 1, 0],
        "tp": [1, 0, 0],
        "fp": [0, 1, 0],
        "fn": [0, 0, 1],
        "confused_with": [-1, 0, 1],
        "true_area": [40, 0, 25],
        "iou": [0.75, 0, 0],
    }
    result = load(tmp_path / "result", fields, arrays)
    assert (result.metrics["PQ_things"], result.metrics["PQ_stuff"]) == (0.5, 0)
    assert result.confusion_matrix.tolist() == [[1, 1, 0], [0, 0, 0], [0, 0, 0]]
    assert result.image_table()["image_id"].tolist() == [4, 2]

"""Telling what a file that was taken for COCO JSON seems to be instead."""

import re

from boxscore._utils.file_kinds import describe_kind

_EXPORT = "Export the labels as COCO JSON"
_CONVERT = "Write it as COCO results, or as a table with a row for each box"

_JSON_KINDS = (
    (("relative_coordinates",), "Darknet's results", "Use read_darknet (--format darknet)"),
    (("shapes",), "a LabelMe file", "Use read_labelme (--format labelme)"),
    (("from_name", "to_name"), "Label Studio's own format", _EXPORT),
    (("rectanglelabels",), "Label Studio's own format", _EXPORT),
    (("shape_attributes",), "a file of the VGG Image Annotator", _EXPORT),
    (("_via_settings",), "a file of the VGG Image Annotator", _EXPORT),
    (("classTitle",), "a Supervisely file", _EXPORT),
    (("image", "coordinates"), "a CreateML file", _EXPORT),
    (("box2d",), "in BDD100K's format", "Convert it to COCO JSON"),
    (("gtboxes",), "in CrowdHuman's format", "Convert it to COCO JSON"),
    (("box", "confidence", "x1"), "Ultralytics' results for one image", _CONVERT),
    (("predictions", "confidence"), "the response of an inference service", _CONVERT),
    (("instances", "image_id"), "a list of predictions for each image", _CONVERT),
)
"""Keys that a file has near its start, what the file then is, and what to do with it."""


def describe_other_format(head: bytes) -> str | None:
    """Say what a file that begins with these bytes is and what to do, if that can be told."""
    if description := describe_kind(head):
        return description
    text = head.decode("utf-8-sig", "replace").lstrip()
    if text.startswith(("[", "{")):
        keys = set(re.findall(r'"(\w+)"\s*:', text))
        if keys & {"images", "category_id"} and "instances" not in keys:
            return None
        for needed, kind, advice in _JSON_KINDS:
            if keys.issuperset(needed):
                return f"seems to be {kind}. {advice}"
        return None
    if text.startswith("<"):
        return "seems to be XML. Use read_voc (--format voc) or read_cvat (--format cvat)"
    if "\0" not in text and re.match(r"[^\n]*([,;\t][^\n]*){3}", text[:500]):
        return "seems to be a table. Use read_table (--format table)"
    return None

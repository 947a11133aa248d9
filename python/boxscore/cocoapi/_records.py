"""The annotations of a `COCO` that an evaluation sees, as columns or as dicts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from operator import is_, itemgetter
from typing import Any

from boxscore._utils.errors import InputError, warn
from boxscore.cocoapi import mask
from boxscore.cocoapi._columns import CocoColumns, NamedOrigin
from boxscore.cocoapi._hooks import is_replaced
from boxscore.cocoapi._params import ids_of
from boxscore.cocoapi._results import Record
from boxscore.cocoapi._sealed import SealedIndex
from boxscore.cocoapi.coco import known_images, sealed_data
from boxscore.detection.data.columns import Columns, Id
from boxscore.detection.formats.memory import load_from_memory

_QUERIES = ("getAnnIds", "loadAnns")


def current_columns(coco: Any, name: str, params: Any, shapes: Collection[str]) -> CocoColumns:
    """CocoColumns that hold at least the annotations of the images in `params`."""
    draws_masks = params.iouType == "segm" and is_replaced(coco, "annToRLE")
    sealed = None if draws_masks or is_replaced(coco, *_QUERIES) else sealed_data(coco)
    if sealed and (columns := sealed.columns(params.iouType)):
        return columns
    ids: Sequence[Any]
    if isinstance(sealed, SealedIndex) and len(params.imgIds) >= len(coco.imgs):
        records, ids = sealed.records, sealed.ids
    else:
        records, ids = current_records(coco, name, params)
    if draws_masks:
        records = [{**record, "segmentation": coco.annToRLE(record)} for record in records]
    images = [coco.imgs[image] for image in params.imgIds if image in coco.imgs]
    return read_columns(records, ids, name, shapes, images)


def read_columns(
    records: list[Record],
    ids: Sequence[Any],
    name: str,
    shapes: Collection[str],
    images: list[Record] | None = None,
) -> CocoColumns:
    dataset = load_from_memory({"annotations": records, "images": images}, name, shapes)
    table = replace(dataset.annotations, origin=NamedOrigin(name, "annotation", ids))
    return CocoColumns(table, dataset.images, ids)


def current_records(coco: Any, name: str, params: Any) -> tuple[list[Record], list[Any]]:
    """The annotations of the images in `params`, and their ids.

    As in pycocotools, `imgToAnns` says which there are and `anns` what they hold. But where an id
    is used twice, `anns` has lost a record, and `imgToAnns` gives each.
    """
    if is_replaced(coco, *_QUERIES):
        categories = {"catIds": params.catIds} if params.useCats else {}
        records = coco.loadAnns(coco.getAnnIds(imgIds=params.imgIds, **categories))
        return [*records], [record["id"] for record in records]
    by_image, by_id = coco.imgToAnns, coco.anns
    try:
        records = [*chain.from_iterable(by_image.get(image, ()) for image in params.imgIds)]
        ids = [*map(itemgetter("id"), records)]
        if not all(map(is_, records, map(by_id.__getitem__, ids))):
            uses = Counter(record["id"] for listed in by_image.values() for record in listed)
            records = [
                x if uses[key] > 1 else by_id[key] for x, key in zip(records, ids, strict=True)
            ]
    except KeyError as error:
        raise InputError(
            f"{name}: imgToAnns and anns disagree about {error}. Call createIndex() after adding "
            "or removing annotations, or changing their ids"
        ) from None
    return records, ids


def grouped_copies(
    truth: Any, results: Any, params: Any, *, of_truth: bool
) -> dict[Any, list[Record]]:
    """What pycocotools keeps in `_gts` or `_dts` by image and category: copies, for hooks."""
    coco, name = (truth, "cocoGt") if of_truth else (results, "cocoDt")
    records, ids = current_records(coco, name, params)
    table = read_columns(records, ids, name, ()).annotations
    table.ids("category_id")
    if not of_truth:
        table.numbers("score")
        check_categories(table, truth, params)

    chosen = set(ids_of(params, "catIds"))
    groups = defaultdict(list)
    for row, original in enumerate(records):
        if params.useCats and original["category_id"] not in chosen:
            continue
        record = dict(original)
        try:
            _complete(record, coco, params.iouType, is_object=of_truth)
        except KeyError as error:
            raise table.error(row, f"the field {error.args[0]} is missing") from None
        except InputError as error:
            raise table.error(row, str(error)) from None
        groups[record["image_id"], record["category_id"]].append(record)
    return groups


def _complete(record: Record, coco: Any, iou_type: str, *, is_object: bool) -> None:
    if iou_type == "segm":
        record["segmentation"] = coco.annToRLE(record)
    if record.get("area") is None or (is_object and record["area"] < 0):
        if iou_type == "segm":
            record["area"] = mask.area(record["segmentation"])
        else:
            record["area"] = max(record["bbox"][2], 0) * max(record["bbox"][3], 0)
    elif record["area"] < 0:
        record["area"] = 0
    if not is_object:
        return
    record["ignore"] = record["iscrowd"] = record.get("iscrowd") or 0
    if iou_type == "keypoints":
        labelled = sum(flag > 0 for flag in record.get("keypoints", ())[2::3])
        record["ignore"] = record.setdefault("num_keypoints", labelled) == 0 or record["ignore"]


def check_categories(detections: Columns, truth: Any, params: Any) -> None:
    """Detections of a category that the ground truth lacks are left out, which may be a mistake."""
    ids = detections.ids("category_id")
    unknown: set[Id] = set(ids.values).difference(params.catIds)
    if unknown:
        unknown.difference_update(truth.getCatIds())
    if not unknown:
        return
    first = next(code for code, value in enumerate(ids.values) if value in unknown)
    cause = f"category_id {ids.values[first]!r} is not among the categories of the ground truth"
    # In a batch of a few images, having no known category can be chance.
    if len(unknown) == len(ids.values) and len(params.imgIds) >= len(known_images(truth)):
        raise detections.error(
            ids.first_row(first), f"{cause}, and nor is that of any other result"
        )
    # Without the record, so that Python does not repeat the warning for each batch.
    warn(f"{detections.origin.source}: {cause}. Results of unknown categories are left out")

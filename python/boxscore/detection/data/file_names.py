"""The file names of a dataset's images, and the option `images` given as such names."""

from collections.abc import Sequence

import numpy as np

from boxscore._utils.errors import InputError
from boxscore._utils.stems import StemIndex
from boxscore.detection.data.columns import Id
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.ids import format_ids

_FORMATS_WITH_FILE_NAMES = ("coco", "ultralytics", "table", "cvat")


def file_names(dataset: Dataset) -> dict[Id, Id]:
    """Return the file name of each image id that has one, from the list of images or the records.

    In formats whose ids are stems already, there are none.
    """
    if dataset.images:
        columns, id_field = dataset.images, "id"
    else:
        columns, id_field = dataset.annotations, "image_id"
    if "file_name" not in columns.columns or dataset.format not in _FORMATS_WITH_FILE_NAMES:
        return {}
    if "file_name" in columns.faults and not dataset.images:  # In a record it is only a hint.
        return {}
    ids, names = columns.ids(id_field), columns.optional_ids("file_name")
    name_codes = np.full(len(ids.values), -1)
    name_codes[ids.codes] = names.codes
    pairs = zip(ids.values, name_codes.tolist(), strict=True)
    return {image: names.values[code] for image, code in pairs if code >= 0}


def with_ids_for_file_names(chosen: Sequence[Id], truth: Dataset) -> list[Id]:
    """Read the option `images`, in which text that is not an id may be the name of a file.

    Raises:
        InputError: A name fits several images.
    """
    ids = (truth.images.ids("id") if truth.images else truth.annotations.ids("image_id")).values
    unknown = set(chosen).difference(ids)
    # Digits as text, against ids that are numbers, are an error of their own.
    wanted = [name for name in chosen if name in unknown and not str(name).isdecimal()]
    if not wanted:
        return list(chosen)
    names = file_names(truth)
    index = StemIndex({image: names.get(image, image) for image in ids})
    id_of_name = {}
    for name in wanted:
        found = index.find_file(name)
        if len(found) > 1:
            options = format_ids([index.names[image] for image in found], 4)
            raise InputError(f"images holds {name!r}, which may be any of {options}")
        id_of_name[name] = found[0] if found else name
    return list(dict.fromkeys(id_of_name.get(value, value) for value in chosen))

"""CVAT's own XML: the shapes in each image, or tracks through the frames of a video."""

import os
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from boxscore._utils.class_names import Names
from boxscore._utils.errors import InputError, option
from boxscore._utils.files import PathLike, list_files
from boxscore.detection.data.dataset import Dataset, image_columns
from boxscore.detection.formats.common.images import ids_of_files, known_length
from boxscore.detection.formats.common.names import as_categories, normalize_name, read_names
from boxscore.detection.formats.common.xml_files import child_text, read_xml
from boxscore.detection.formats.labeling_tools.cvat_shapes import read_shape
from boxscore.detection.formats.labeling_tools.drawings import Shape, object_columns


def read_cvat(path: PathLike, *, split: str | None = None, names: Names | None = None) -> Dataset:
    """Read an export of CVAT, for images or for video.

    Args:
        path: The XML file, or a folder that holds it as `annotations.xml` or as its only XML file.
        split: The subset to read, if a project has several, or "all".
        names: The list of classes, which also gives them numbers.

    Returns:
        The boxes, polygons, ellipses and masks. A video's frames are `frame_000000` and so on.

    Raises:
        InputError: If the file is malformed, or has several subsets and none is chosen.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> image = '<image name="a.jpg"><box label="pear" xtl="2" ytl="2" xbr="5" ybr="6"/></image>'
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "annotations.xml").write_text(f"<annotations>{image}</annotations>")
    ...     len(read_cvat(folder))
    1
    """
    file = os.fspath(path)
    if os.path.isdir(path):
        files = list_files(path, [".xml"])
        file = os.path.join(path, files[0].name if len(files) == 1 else "annotations.xml")
    root = read_xml(file, "annotations")
    _keep_subset(root, split, file)
    images = [*root.findall("image"), *_frames(root, file)]
    file_names = [image.get("name", "") for image in images]
    if not all(file_names) or len(set(file_names)) < len(file_names):
        raise InputError(f"{file}: each <image> needs a name of its own, by which images pair")
    ids = ids_of_files(file_names)
    sizes = [[known_length(image.get(side)) for side in ("width", "height")] for image in images]

    shapes: list[Shape] = []
    for image, image_id, size in zip(images, ids, sizes, strict=True):
        for element in image:
            if element.tag != "tag":
                shapes.append(read_shape(element, image_id, size, file, len(shapes) + 1))
    class_names = read_names(names)
    labels = [normalize_name(name.text or "") for name in root.iterfind("meta/*/labels/label/name")]
    declared = [{"id": label, "name": label} for label in dict.fromkeys(labels)] or None
    return Dataset(
        object_columns(file, [file], shapes, class_names),
        image_columns(file, ids, np.array(sizes), file_names) if images else None,
        as_categories(class_names) or declared,
        "cvat",
        omits_backgrounds=root.find("track") is not None,
    )


def _keep_subset(root: Element, split: str | None, file: str) -> None:
    """Remove the images and tracks of other subsets."""
    subsets = sorted({element.attrib["subset"] for element in root if "subset" in element.attrib})
    if split == "all" or (split is None and len(subsets) <= 1):
        return
    if split not in subsets:
        choices = ", ".join([*subsets, "all"])
        raise InputError(f"{file}: choose its subset with {option('split')}, among: {choices}")
    root[:] = [element for element in root if element.get("subset", split) == split]


def _frames(root: Element, file: str) -> Iterator[Element]:
    """Rearrange tracks as an <image> for each frame in which one can be seen."""
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1:
        raise InputError(f"{file}: holds the videos of several tasks. Export it as CVAT for images")
    size = {side: child_text(root.find(".//original_size"), side) for side in ("width", "height")}
    frames: dict[str, Element] = {}
    for track in tracks:
        for shape in track:
            if shape.get("outside") == "1":
                continue
            name = "frame_" + shape.get("frame", "").zfill(6)
            shape.attrib = {**track.attrib, **shape.attrib}
            frames.setdefault(name, Element("image", size, name=name)).append(shape)
    yield from frames.values()

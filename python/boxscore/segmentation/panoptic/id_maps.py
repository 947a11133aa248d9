"""Read a map of segment ids from an image file."""

from collections.abc import Collection, Iterator

from boxscore._utils.arrays import Array, as_array
from boxscore._utils.errors import InputError
from boxscore.segmentation.id_tables import color_ids
from boxscore.segmentation.inputs import as_labels
from boxscore.segmentation.label_files import LabelImage, read_label_image
from boxscore.segmentation.panoptic.records import VOID


def read_id_map(path: str, listed_ids: Collection[int]) -> Array:
    """Read the id of each pixel: its color, or else its gray level or palette index.

    Colors are returned as they are, with a void dtype whose elements are whole pixels. The core
    turns them into ids as it counts, since a second map would cost as much as the decoding.

    An optimizer may have moved the ids into a palette, or stored them in fewer bits. That shows in
    the displayed colors being exactly the `listed_ids` of the image's records.
    """
    image = read_label_image(path)
    if image.is_color:
        return image.color_pixels()
    if image.values.ndim > 2:
        raise InputError(f"{path}: must hold one map of ids (H, W), got {image.values.shape}")
    expected = {VOID, *listed_ids}
    for id_of_value in _displayed_ids(image):
        if not expected <= {VOID, *id_of_value.tolist()}:  # This spares most images a pass.
            continue
        used = id_of_value[image.used_values()].tolist()
        if len(set(used)) == len(used) and {VOID, *used} == expected:
            return id_of_value[image.values]
    return as_labels(as_array(image.values, path), path)


def _displayed_ids(image: LabelImage) -> Iterator[Array]:
    """Yield the ids of the stored values: those in an RGB image, then those in 8-bit gray."""
    colors = image.displayed_colors()
    if colors is not None:
        yield color_ids(colors)
    is_8_bit_gray = image.bit_depth == 8 and len(image.palette) == 0
    if not is_8_bit_gray and (grays := image.displayed_grays()) is not None:
        yield grays

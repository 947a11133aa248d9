"""Binary masks as COCO run-length encodings (RLEs), with the results of pycocotools.

Wherever a function takes `masks`, it takes one RLE, a list of RLEs, or pixels of shape (H, W) or
(N, H, W), in which nonzero is foreground. One mask gives one result, and a list or stack gives one
for each. RLEs come back with `counts` as str, ready for `json.dump`.
"""

from boxscore.masks.operations import (
    area,
    bbox,
    boundary,
    decode,
    encode,
    from_polygons,
    mask_iou,
    merge,
)

__all__ = ["area", "bbox", "boundary", "decode", "encode", "from_polygons", "mask_iou", "merge"]

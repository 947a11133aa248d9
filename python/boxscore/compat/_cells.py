"""The matches of single images, which callers gather from batches and ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxscore._utils.errors import InputError
from boxscore.cocoapi._matches import MatchedImages
from boxscore.detection.engine.joining import MatchesByImage, join_matches
from boxscore.detection.engine.matching import Matches


@dataclass(eq=False)
class Cell:
    """The matches of one image, in all categories and area ranges."""

    image_id: Any
    batch: MatchesByImage
    """The evaluation that it was part of, which its cells share, also after pickling."""
    index: int
    """The image's index in that evaluation."""


def cells_of(matched: MatchedImages) -> list[Cell]:
    """Return a cell for each image of an evaluation."""
    batch = MatchesByImage.from_matches(matched.prepared.inputs, matched.matches)
    return [Cell(image_id, batch, index) for index, image_id in enumerate(matched.layout.images)]


def join_cells(cells: Sequence[Cell]) -> Matches:
    """Join the cells of one or more different images. Their order breaks ties between scores."""
    batches = {id(cell.batch): cell.batch for cell in cells}
    grids = {(b.matches.object_counts.shape, b.matches.threshold_count) for b in batches.values()}
    if len(grids) > 1:
        raise InputError("the batches were evaluated with different catIds, areaRng or iouThrs")
    positions = {key: np.full(batch.images, -1, np.int32) for key, batch in batches.items()}
    for position, cell in enumerate(cells):
        positions[id(cell.batch)][cell.index] = position
    return join_matches(list(batches.values()), list(positions.values()))

"""Ground truth and detections, from what the readers return to what the engine takes.

- `columns` and `dataset` hold what a reader read.
- `align` gives the detections the ground truth's ids and units, through `images`, `classes` and
  `units`. `numbering` lists the usual ways to number classes, and `ids` has what all ids share.
- `pairing` chooses the images and categories to score, and turns their ids into indices.
"""

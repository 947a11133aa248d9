"""Panoptic quality. `matching` pairs the segments of an image, and `metrics` holds the formulas."""

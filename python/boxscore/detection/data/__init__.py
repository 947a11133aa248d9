"""Ground truth and detections as columns, with common ids and units, and the checks on them."""

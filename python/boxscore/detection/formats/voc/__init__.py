"""Pascal VOC's annotations and results."""

"""The formats with a line of text for each box, apart from YOLO's."""

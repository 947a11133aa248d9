"""COCO's layout, in JSON files and in memory."""

"""Scoring detections: files, dicts or arrays -> columns -> matches -> curves -> result."""

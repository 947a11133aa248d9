"""Scoring detections: files, dicts or arrays -> columns -> matches -> curves -> result.

Start reading at evaluate.py, which names the steps. docs/architecture.md maps the folders.
"""

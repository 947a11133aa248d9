"""The release of faster-coco-eval whose interface and figures the drop-in has."""

__version__ = "1.8.1"

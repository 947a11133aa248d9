"""A drop-in for pycocotools."""

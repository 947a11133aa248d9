"""A drop-in for panopticapi, with its modules `evaluation` and `utils`."""

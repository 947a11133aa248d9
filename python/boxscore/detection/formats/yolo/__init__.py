"""The datasets and predictions of Ultralytics and Darknet."""

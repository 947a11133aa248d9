"""The files of CVAT and LabelMe, which hold the shapes that people draw."""

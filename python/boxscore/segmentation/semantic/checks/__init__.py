"""The checks of mean IoU, for labels that mean something other than the options say.

Malformed maps are always an error. Strong evidence of a mix-up is an error that names the option
which settles it, but only a warning in `MeanIoU`. A weaker suspicion is a warning. A weak model
is always scored.

- `maps`: one pair of maps, for labels out of range and one-hot channels.
- `counts`: the counts of all images, for classes that are numbered otherwise.
- `image_files`: how a file stores its labels, in gray levels or in a palette.
"""

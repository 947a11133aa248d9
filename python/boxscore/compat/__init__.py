"""Drop-ins for faster_coco_eval, lvis, xtcocotools and panopticapi.

Each has the original's modules and names, and translates them to boxscore's own evaluation.
`boxscore.install_as` and `boxscore run` make them import under the originals' names.
"""

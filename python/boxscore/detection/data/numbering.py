"""The usual ways in which a detector's class numbers differ from those of the ground truth."""

from collections.abc import Callable, Collection

from boxscore.detection.data.columns import Id

_COCO_IDS = sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})

RENUMBERINGS: dict[str, Callable[[int], int | None]] = {
    "same": lambda number: number,
    "+1": lambda number: number + 1,
    "-1": lambda number: number - 1,
    "coco80-to-91": dict(enumerate(_COCO_IDS)).get,
    "coco91-to-80": {coco_id: index for index, coco_id in enumerate(_COCO_IDS)}.get,
}
"""The function for each named `class_map`. It returns None for a number that it does not know."""


def mapping_advice(used: Collection[Id], known: Collection[Id]) -> str:
    """Say how to map the ids `used`, and which renumberings would make all of them `known`."""
    fitting = [
        repr(name)
        for name, renumber in RENUMBERINGS.items()
        if all(isinstance(value, int) and renumber(value) in known for value in used)
    ]
    advice = (
        "Name the classes with the option names (--names), or map them with the option class_map "
        "(--class-map)"
    )
    if fitting:
        advice += f", if in the same order by {' or '.join(fitting)}"
    return advice

"""The rows of a summary that average only LVIS's rare, common or frequent categories."""

from collections.abc import Mapping

from boxscore._utils.arrays import Array, Floats
from boxscore.cocoapi._corrections import Notices
from boxscore.cocoapi._params import Params
from boxscore.cocoapi._summary import ReadValues, SummaryRow, average_rows


def precision_by_frequency(
    groups: Mapping[str, Array], params: Params, read_values: ReadValues, notices: Notices
) -> dict[str, float]:
    """Return the AP of each group of classes, or -1 if the classes are pooled."""
    row = SummaryRow("precision", params.maxDets[-1])

    def precision_of(classes: Array) -> float:
        def read_classes(table: str, range_index: int, limit_index: int) -> Floats:
            return read_values(table, range_index, limit_index)[..., classes]

        return average_rows([row], params, read_classes, notices)[0]

    return {key: precision_of(classes) if params.useCats else -1 for key, classes in groups.items()}

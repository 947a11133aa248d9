"""The results of parts of a test set, side by side."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from boxscore._core import __version__
from boxscore._utils.progress import with_progress
from boxscore._utils.results import Result, document
from boxscore._utils.tables import Rows, Table
from boxscore.resampling.groups import GroupLabels, number_clusters
from boxscore.resampling.intervals import Intervals, Resampling
from boxscore.resampling.results import ResultT
from boxscore.resampling.slice_choice import SliceChoice

FIGURES_SHOWN = 6


class _Summary(NamedTuple):
    counts: dict[str, int]
    metrics: dict[str, float]


class Slices(Result, Mapping[Hashable, ResultT]):
    """The result of each slice of the images, by name. `result.slices(by)` returns it.

    A slice is a whole result, equal to an evaluation of its images alone, with `metrics`,
    `per_class`, `intervals` and every analysis. It is built whenever it is looked up, so that many
    slices do not fill the memory.

    Attributes:
        metrics: The figures of each slice, by its name.
        rows: A row for each slice: its name, its counts, the headline figure with its `low` and
            `high`, and the other figures.
        protocol: What the slices were chosen `by`, the options of their intervals, and the
            settings of the evaluation.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(3)]
    >>> slices = evaluate(truth, [{**truth[0], "score": 1}]).slices(["day", "night", "night"])
    >>> {name: part.metrics["AR100"] for name, part in slices.items()}
    {'day': 1.0, 'night': 0.0}
    """

    # Two sets of slices are not compared by value, as a mapping's would be.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(
        self, whole: ResultT, choice: SliceChoice, options: Resampling, groups: GroupLabels | None
    ) -> None:
        self._whole = whole
        self._members = choice.members
        self._options = options
        self._clusters = None if groups is None else number_clusters(groups, whole._image_ids())
        self.protocol = {
            "metric": "slices",
            "by": choice.title,
            **options._asdict(),
            "evaluation": whole._settings(),
            "version": __version__,
        }

    def __getitem__(self, name: Hashable) -> ResultT:
        return self._whole._of_images(self._members[name])

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def image_ids(self, name: Hashable) -> list[Hashable]:
        """List the images of a slice.

        Args:
            name: The name of the slice.

        Returns:
            Their ids, in the order they were scored.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(3)]
        >>> slices = evaluate(truth, [{**truth[0], "score": 1}]).slices(["day", "night", "night"])
        >>> slices.image_ids("night")
        [1, 2]
        """
        ids = self._whole._image_ids()
        return [ids[index] for index in self._members[name].tolist()]

    def intervals(self) -> dict[Hashable, Intervals]:
        """Compute the intervals of each slice, with the options that `slices` was given.

        Returns:
            The intervals of each slice, by its name.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(3)]
        >>> slices = evaluate(truth, [{**truth[0], "score": 1}]).slices(["day", "night", "night"])
        >>> slices.intervals()["day"].reasons["AP"]
        'it rests on fewer than 5 images'
        """
        return dict(self._intervals)

    @cached_property
    def metrics(self) -> dict[Hashable, dict[str, float]]:  # type: ignore[override]
        return {name: summary.metrics for name, summary in self._summaries.items()}

    @cached_property
    def rows(self) -> Rows:
        rows = Rows()
        for name, (counts, metrics) in self._summaries.items():
            headline = next(iter(metrics))
            estimate, low, high = self._intervals[name][headline]
            figure = {headline: estimate, "low": low, "high": high}
            rows.append({"slice": name, **counts, **figure, **metrics})
        return rows

    def to_dict(self) -> dict[str, Any]:
        """Convert the result for `json.dump`.

        Returns:
            Plain values, with None for a figure that is undefined. `intervals` has the interval of
            each figure of each slice.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(3)]
        >>> slices = evaluate(truth, [{**truth[0], "score": 1}]).slices(["day", "night", "night"])
        >>> list(slices.to_dict())
        ['format', 'metrics', 'rows', 'intervals', 'per_class', 'protocol']
        """
        return document(
            metrics={str(name): metrics for name, metrics in self.metrics.items()},
            rows=[{**row, "slice": str(row["slice"])} for row in self.rows],
            intervals={
                str(name): each.to_dict()["metrics"] for name, each in self._intervals.items()
            },
            per_class=self.per_class,
            protocol=self.protocol,
        )

    @cached_property
    def _summaries(self) -> dict[Hashable, _Summary]:
        return {
            name: _Summary({key: part.protocol[key] for key in part._count_names}, part.metrics)
            for name, part in self.items()
        }

    @cached_property
    def _intervals(self) -> dict[Hashable, Intervals]:
        return {
            name: self[name].intervals(
                *self._options, groups=None if self._clusters is None else self._clusters[images]
            )
            for name, images in with_progress(self._members.items(), len(self), "slice", show=True)
        }

    def _tables(self) -> Sequence[Table]:
        counts = self._whole._count_names
        headline, *others = list(self._whole.metrics)[:FIGURES_SHOWN]
        keys = (*counts, headline, "low", "high", *others)
        rows = [[str(row["slice"]), *(row[key] for key in keys)] for row in self.rows]
        title = f"Slices, with {100 * self._options.level:g}% intervals of {headline}"
        return [Table((self.protocol["by"], *keys), rows, title)]

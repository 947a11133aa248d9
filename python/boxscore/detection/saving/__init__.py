"""Saving an evaluation, and building it again from what was saved.

A file holds the paired ground truth and detections with the options of the protocol, under the
names that users know. It holds no matches or curves, whose layout is the engine's own: matching
again takes less time than reading the original files. docs/saved-results.md describes the fields.
"""

from dataclasses import replace

from boxscore._utils.result_files import Contents, SavedResult
from boxscore.detection.data.blanking import blank_other_images
from boxscore.detection.data.pairing import number_records
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import check_frequencies, prepare
from boxscore.detection.engine.summary import summarize
from boxscore.detection.saving.datasets import restore_dataset, store_dataset
from boxscore.detection.saving.protocols import restore_protocol


def store_evaluation(evaluation: Evaluation) -> Contents:
    """Return what `restore_evaluation` needs beside the result's `protocol`."""
    data, protocol = evaluation.data, evaluation.protocol
    contents = Contents({}, {})
    contents.fields["scored_images"] = data.image_ids
    contents.fields["scored_categories"] = [category["id"] for category in data.categories]
    store_dataset(contents, "truth", blank_other_images(data.objects.dataset, data.image_ids))

    # No analysis reads the detections' own image records, which pairing does not renumber.
    detections = replace(data.detections.dataset, image_source=None)
    # Under a limit for the whole dataset, the detections of other images compete too.
    keep = () if protocol.max_per_category is None else ("category_id", "score")
    store_dataset(contents, "detections", blank_other_images(detections, data.image_ids, keep))
    return contents


def restore_evaluation(saved: SavedResult) -> tuple[dict[str, float], Evaluation]:
    """Run the steps of `evaluate` on saved data. Its warnings were given the first time."""
    protocol = restore_protocol(saved.section("protocol"))
    truth, detections = restore_dataset(saved, "truth"), restore_dataset(saved, "detections")
    images = saved.list_of("scored_images", int | str)
    categories = saved.list_of("scored_categories", int | str)
    data = number_records(truth, detections, images, categories)
    if protocol.by_frequency:
        check_frequencies(data.categories, truth.source)

    inputs = prepare(data, protocol, strict=False, warn=lambda topic, message: None)
    matches = match_detections(inputs)
    curves = accumulate(matches, protocol.interpolation, protocol.detection_limits)
    evaluation = Evaluation(data, protocol, inputs, matches, curves)
    return summarize(evaluation), evaluation

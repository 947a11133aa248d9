"""ECE from confidences and from logits, and the fit of a temperature."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

import boxscore
from bench.harness import OURS, Case

TITLE = "Calibration"
BINS = 15


@cache
def confidences(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    confidence = rng.random(count) ** 0.2
    return confidence, rng.random(count) < confidence**2


@cache
def logits(count: int, classes: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the logits of an overconfident classifier that is right three times in four."""
    rng = np.random.default_rng(seed)
    scores = 2 * rng.standard_normal((count, classes), np.float32)
    labels = rng.integers(classes, size=count)
    scores[np.arange(count), labels] += rng.normal(2 + np.log(classes), 3, count)
    return scores * np.float32(2.5), labels


def agree(ours: float, reference: float) -> bool:
    """Compare loosely, because the rivals that work in float32 drift in the third digit."""
    return bool(np.isclose(ours, float(reference), rtol=1e-2))


def vector_case(count: int, seed: int, strategy: str = "uniform") -> Case:
    data = partial(confidences, count, seed)

    def ours():
        confidence, correct = data()
        return lambda: float(boxscore.ece(confidence, correct, strategy=strategy))

    def hotcoco():
        from hotcoco.metrics import calibration_error

        confidence, correct = data()
        return lambda: calibration_error(confidence, correct, BINS)[0]

    def torchmetrics():
        import torch
        from torchmetrics.functional.classification import binary_calibration_error

        confidence, correct = map(torch.from_numpy, data())
        return partial(binary_calibration_error, confidence, correct, BINS, validate_args=False)

    def scikit_learn():
        from sklearn.calibration import calibration_curve

        confidence, correct = data()

        def call():
            accuracy, mean = calibration_curve(correct, confidence, n_bins=BINS, strategy=strategy)
            return abs(accuracy - mean).mean()  # quantile bins weigh the same

        return call

    if strategy == "quantile":
        return Case(f"ECE of {count:,}, equal mass", {OURS: ours, "scikit-learn": scikit_learn})
    contenders = {OURS: ours, "hotcoco": hotcoco, "torchmetrics": torchmetrics}
    return Case(f"ECE of {count:,}", contenders, agree=agree)


def matrix_cases(count: int, classes: int, seed: int) -> Iterator[Case]:
    data = partial(logits, count, classes, seed)

    def our_ece():
        scores, labels = data()
        return lambda: float(boxscore.ece(scores, labels, logits=True))

    def torchmetrics():
        import torch
        from torchmetrics.functional.classification import multiclass_calibration_error

        scores, labels = map(torch.from_numpy, data())
        return partial(multiclass_calibration_error, scores, labels, classes, validate_args=False)

    def scikit_learn():
        # What CalibratedClassifierCV(method="temperature") runs, without a classifier around it.
        from sklearn.calibration import _TemperatureScaling

        return lambda: 1 / _TemperatureScaling().fit(*data()).beta_

    def our_fit():
        return partial(boxscore.fit_temperature, *data())

    shape = f"{count:,} x {classes:,} logits"
    yield Case(f"ECE of {shape}", {OURS: our_ece, "torchmetrics": torchmetrics}, agree=agree)
    contenders = {OURS: our_fit, "scikit-learn": scikit_learn}
    yield Case(f"Temperature of {shape}", contenders, agree=agree)


def cases(seed: int) -> Iterator[Case]:
    for count in (50_000, 5_000_000):
        yield vector_case(count, seed)
    yield vector_case(1_000_000, seed, "quantile")
    for count, classes in ((200_000, 10), (50_000, 1_000)):
        yield from matrix_cases(count, classes, seed)

"""FID from features, saved statistics and folders of images; KID, prdc and the Inception Score."""

import warnings
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

import boxscore
from bench.harness import DATA, OURS, Case

TITLE = "FID and KID"
PRODUCTS = "the matrix products alone"
BARE = "each subset's matrix products alone"


def agree(ours: float, reference: float) -> bool:
    """Compare loosely, because the rivals take roots of rounding errors in singular covariances."""
    return bool(np.isclose(ours, float(reference), rtol=1e-4, atol=1e-6))


def quietly(function, *arguments, **options) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", boxscore.InputWarning)  # of too few samples
        return float(function(*arguments, **options))


@cache
def features(count: int, dimensions: int, seed: int) -> list[np.ndarray]:
    """Return two sets that are correlated and not negative, as pooled activations are."""
    rng = np.random.default_rng(seed)
    mixing = rng.standard_normal((64, dimensions), np.float32) / 8
    shared = rng.standard_normal((2, count, 64), np.float32) @ mixing
    own = rng.random((2, count, dimensions), np.float32)
    return [np.maximum(shared[i] + own[i] * (1 + i / 4), 0) for i in (0, 1)]


def feature_case(count: int, dimensions: int, seed: int) -> Case:
    data = partial(features, count, dimensions, seed)

    def torchmetrics():
        import torch
        from torchmetrics.image.fid import FrechetInceptionDistance

        identity = torch.nn.Identity()
        identity.num_features = dimensions

        def call():
            metric = FrechetInceptionDistance(feature=identity)
            for x, real in zip(data(), (True, False), strict=True):
                metric.update(torch.from_numpy(x), real=real)
            return metric.compute()

        return call

    def torch_fidelity():
        import torch
        from torch_fidelity import metric_fid

        def call():
            statistics = [
                metric_fid.fid_features_to_statistics(torch.from_numpy(x)) for x in data()
            ]
            return metric_fid.fid_statistics_to_metric(*statistics, False)[
                metric_fid.KEY_METRIC_FID
            ]

        return call

    contenders = {
        OURS: lambda: partial(quietly, boxscore.fid, *data()),
        "torchmetrics": torchmetrics,
        "torch-fidelity": torch_fidelity,
    }
    name = f"FID of {count:,} x {dimensions:,} features"
    return Case(name, contenders, agree=agree, slow=["torchmetrics"])


def statistics_case(count: int, dimensions: int, floor: float, seed: int) -> Case:
    @cache
    def moments() -> list[tuple[np.ndarray, np.ndarray]]:
        both = features(count, dimensions, seed)
        return [(x.mean(axis=0, dtype=float), np.cov(x, rowvar=False)) for x in both]

    def ours():
        a, b = moments()
        load = boxscore.FeatureStatistics
        return lambda: float(boxscore.fid(load(*a), load(*b)))

    def torch_fidelity():
        from torch_fidelity import metric_fid

        statistics = [{"mu": mean, "sigma": covariance} for mean, covariance in moments()]
        return lambda: metric_fid.fid_statistics_to_metric(*statistics, False)[
            metric_fid.KEY_METRIC_FID
        ]

    def torchmetrics():
        import torch
        from torchmetrics.image.fid import _compute_fid

        return partial(_compute_fid, *(torch.from_numpy(x) for pair in moments() for x in pair))

    def pytorch_fid():
        from pytorch_fid.fid_score import calculate_frechet_distance

        return partial(calculate_frechet_distance, *moments()[0], *moments()[1])

    contenders = {
        OURS: ours,
        "torch-fidelity": torch_fidelity,
        "torchmetrics": torchmetrics,
        "pytorch-fid": pytorch_fid,
    }
    name = f"FID from statistics of {count:,} x {dimensions:,}"
    return Case(name, contenders, floor, agree, slow=["torchmetrics", "pytorch-fid"])


def kid_case(count: int, subsets: int, seed: int) -> Case:
    data = partial(features, count, 2048, seed)

    def torch_fidelity():
        import torch
        from torch_fidelity import metric_kid

        tensors = [torch.from_numpy(x) for x in data()]
        score = partial(metric_kid.kid_features_to_metric, kid_subsets=subsets, verbose=False)
        return lambda: score(*tensors)[metric_kid.KEY_METRIC_KID_MEAN]

    def bare_products():
        x, y = (each[:1000] for each in data())
        product = partial(np.matmul, out=np.empty((1000, 1000), np.float32))
        return lambda: [product(a, b.T) for a, b in [(x, x), (x, y), (y, y)] * subsets]

    contenders = {
        OURS: lambda: partial(quietly, boxscore.kid, *data(), subsets=subsets),
        "torch-fidelity": torch_fidelity,
        BARE: bare_products,
    }
    name = f"KID of {count:,} x 2,048, {subsets} subsets"
    return Case(name, contenders, floor=None, agree=agree, context=[BARE])


def folders(count: int, seed: int) -> tuple[list[str], Path]:
    """Write two folders of smooth 256 x 256 PNGs, and weights to score them with."""
    from PIL import Image

    rng, paths = np.random.default_rng(seed), []
    for name, detail in (("real", 24), ("fake", 12)):
        folder = DATA / f"fid-{count}-{seed}" / name
        folder.mkdir(parents=True, exist_ok=True)
        for index in range(count):
            coarse = rng.integers(256, size=(detail, detail, 3), dtype=np.uint8)
            if not (path := folder / f"{index}.png").exists():
                Image.fromarray(coarse).resize((256, 256)).save(path)
        paths.append(str(folder))
    return paths, seeded_weights(seed)


def seeded_weights(seed: int) -> Path:
    """Write random weights, which are as fast as any. He's scale keeps the features nonzero."""
    import torch
    from torchvision.models import Inception3

    if not (path := DATA / f"inception-{seed}.pth").exists():
        torch.manual_seed(seed)
        weights = Inception3(1008, aux_logits=False, init_weights=False).state_dict()
        for name, value in weights.items():
            if name.endswith("conv.weight"):
                torch.nn.init.kaiming_normal_(value)
        torch.save(weights, path)
    return path


def folder_cases(count: int, seed: int) -> Iterator[Case]:
    """Yield a row for each rival, since each resizes in its own way. Loading is timed too."""

    def ours(resize: str):
        import torch_fidelity  # noqa: F401

        paths, weights = folders(count, seed)
        network = partial(boxscore.Inception, weights=weights, device="cpu", resize=resize)
        return lambda: quietly(boxscore.fid, *paths, extractor=network())

    def torch_fidelity():
        from torch_fidelity import KEY_METRIC_FID, calculate_metrics

        (real, fake), weights = folders(count, seed)
        options = {"feature_extractor_weights_path": weights, "batch_size": 4, "save_cpu_ram": True}
        options |= {"fid": True, "cuda": False, "verbose": False}
        return lambda: calculate_metrics(input1=real, input2=fake, **options)[KEY_METRIC_FID]

    def pytorch_fid():
        import torch
        from pytorch_fid import fid_score, inception

        paths, weights = folders(count, seed)
        inception.load_state_dict_from_url = lambda *_, **__: torch.load(weights)
        fid_score.tqdm = iter
        return partial(fid_score.calculate_fid_given_paths, paths, 4, "cpu", 2048, 0)

    for resize, name, rival in (
        ("tensorflow", "torch-fidelity", torch_fidelity),
        ("pytorch-fid", "pytorch-fid", pytorch_fid),
    ):
        contenders = {OURS: partial(ours, resize), name: rival}
        yield Case(f"FID of 2 x {count} images, resized as {resize}", contenders, 1, agree)


def prdc_case(count: int, dimensions: int, seed: int) -> Case:
    data = partial(features, count, dimensions, seed)

    def reference():
        from prdc import compute_prdc

        return lambda: [*compute_prdc(*data(), 5).values()]

    def products():
        """Multiply each set by the other, and by itself with half the work, in float32."""
        real, generated = data()
        return lambda: (real @ real.T, generated @ generated.T, real @ generated.T)

    contenders = {
        OURS: lambda: lambda: [*boxscore.prdc(*data()).metrics.values()],
        "prdc": reference,
        PRODUCTS: products,
    }
    return Case(f"prdc of {count:,} x {dimensions:,} features", contenders, context=[PRODUCTS])


def inception_score_case(count: int, seed: int) -> Case:
    @cache
    def logits() -> np.ndarray:
        return 3 * np.random.default_rng(seed).standard_normal((count, 1008), np.float32)

    def torch_fidelity():
        import torch
        from torch_fidelity.metric_isc import KEY_METRIC_ISC_MEAN, isc_features_to_metric

        return lambda: isc_features_to_metric(torch.from_numpy(logits()))[KEY_METRIC_ISC_MEAN]

    contenders = {
        OURS: lambda: lambda: float(boxscore.inception_score(logits())),
        "torch-fidelity": torch_fidelity,
    }
    return Case(f"Inception Score of {count:,} rows of logits", contenders)


def cases(seed: int) -> Iterator[Case]:
    for count, dimensions in ((500, 2048), (10_000, 2048)):
        yield feature_case(count, dimensions, seed)
    yield statistics_case(10_000, 2048, 3, seed)
    yield statistics_case(500, 768, 2, seed)  # singular
    yield kid_case(2_000, 50, seed)
    for subsets in (10, 100):  # These share few pairs, so all contenders compute the same products.
        yield kid_case(10_000, subsets, seed)
    for count, dimensions in ((2_000, 2048), (5_000, 2048), (5_000, 64)):
        yield prdc_case(count, dimensions, seed)
    yield inception_score_case(50_000, seed)
    yield from folder_cases(8, seed)

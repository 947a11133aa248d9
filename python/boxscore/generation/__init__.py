"""The metrics of generated images: FID, KID, `prdc` and the Inception Score."""

from boxscore.generation.classifier_score import InceptionScoreResult, inception_score
from boxscore.generation.dinov2 import Dinov2
from boxscore.generation.frechet import FrechetResult, fid
from boxscore.generation.inception import Inception
from boxscore.generation.kernel import KernelResult, kid
from boxscore.generation.manifolds import ManifoldResult, prdc
from boxscore.generation.sources import extract_features, feature_statistics
from boxscore.generation.statistics import FeatureStatistics
from boxscore.generation.streaming import FrechetDistance

__all__ = [
    "Dinov2",
    "FeatureStatistics",
    "FrechetDistance",
    "FrechetResult",
    "Inception",
    "InceptionScoreResult",
    "KernelResult",
    "ManifoldResult",
    "extract_features",
    "feature_statistics",
    "fid",
    "inception_score",
    "kid",
    "prdc",
]

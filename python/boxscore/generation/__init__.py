"""How far generated images lie from real ones: FID and KID."""

from boxscore.generation.frechet import FrechetDistance, FrechetResult, fid
from boxscore.generation.inception import Inception
from boxscore.generation.kernel import KernelResult, kid
from boxscore.generation.sources import extract_features, feature_statistics
from boxscore.generation.statistics import FeatureStatistics

__all__ = [
    "FeatureStatistics",
    "FrechetDistance",
    "FrechetResult",
    "Inception",
    "KernelResult",
    "extract_features",
    "feature_statistics",
    "fid",
    "kid",
]

"""How far generated images lie from real ones: FID and KID."""

from boxscore.generation.frechet import FrechetResult, fid
from boxscore.generation.inception import Inception
from boxscore.generation.kernel import KernelResult, kid
from boxscore.generation.sources import extract_features, feature_statistics
from boxscore.generation.statistics import FeatureStatistics
from boxscore.generation.streaming import FrechetDistance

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

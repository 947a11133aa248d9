"""Ranks simulated in one process, for tests that need no torch."""

import math
import pickle


def sampler_shares(samples, ranks):
    """Return the indices that `DistributedSampler` gives each rank, without shuffling."""
    padded = [position % samples for position in range(math.ceil(samples / ranks) * ranks)]
    return [padded[rank::ranks] for rank in range(ranks)]


def gathered(metrics):
    """Return the metric that `compute` would score if each of `metrics` were on its own rank."""
    shares = [_sent(metric._shares()) for metric in metrics]
    return metrics[0]._combine(map(_sent, metrics), shares)


def _sent(value):
    return pickle.loads(pickle.dumps(value))

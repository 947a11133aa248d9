"""Confidence intervals and paired comparisons, for every metric."""

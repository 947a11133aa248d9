"""Confidence intervals, paired comparisons and slices, for every metric."""

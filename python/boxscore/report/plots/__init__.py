"""Plots of results. Each is a matplotlib figure."""

"""Plots of results. They need the `report` extra."""

from boxscore.report.reliability import plot_reliability

__all__ = ["plot_reliability"]

"""Plots of results, and the HTML report. They need the `report` extra."""

from boxscore.report.detection import (
    plot_class_ap,
    plot_confusion_matrix,
    plot_errors,
    plot_pr_curves,
)
from boxscore.report.page import write_report
from boxscore.report.reliability import plot_reliability

__all__ = [
    "plot_class_ap",
    "plot_confusion_matrix",
    "plot_errors",
    "plot_pr_curves",
    "plot_reliability",
    "write_report",
]

"""Plots of results, and the HTML report. They need the `report` extra."""

from boxscore.report.plots.classes import plot_class_ap, plot_comparison
from boxscore.report.plots.confusion import plot_confusion_matrix
from boxscore.report.plots.curves import plot_pr_curves, plot_score_curves
from boxscore.report.plots.errors import plot_errors
from boxscore.report.plots.reliability import plot_reliability
from boxscore.report.write import write_report

__all__ = [
    "plot_class_ap",
    "plot_comparison",
    "plot_confusion_matrix",
    "plot_errors",
    "plot_pr_curves",
    "plot_reliability",
    "plot_score_curves",
    "write_report",
]

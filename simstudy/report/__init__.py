"""Figures, tables and the HTML page, drawn from saved results."""

from simstudy.report.designs import design_plot
from simstudy.report.layout import panels
from simstudy.report.lines import plot
from simstudy.report.overviews import heat_map, lollipop, mcse_plot, measure_plot, nested_loop
from simstudy.report.page import Page
from simstudy.report.replicates import against_truth, cv_curve, distributions, method_against_method, zip_plot
from simstudy.report.tables import Table, table
from simstudy.report.text import with_mcse
from simstudy.report.writing import Report, clear_report, write_report

__all__ = [
    "Page", "Report", "Table", "against_truth", "clear_report", "cv_curve", "design_plot", "distributions",
    "heat_map", "lollipop", "mcse_plot", "measure_plot", "method_against_method", "nested_loop", "panels",
    "plot", "table", "with_mcse", "write_report", "zip_plot",
]  # fmt: skip

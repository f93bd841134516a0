"""A finished run, shown: as one HTML page, as a workbook, as single plots, and in a notebook."""

from relcon_dask.explain.report.facts import Facts
from relcon_dask.explain.report.page import notebook_card, plot, write_report

__all__ = ["Facts", "notebook_card", "plot", "write_report"]

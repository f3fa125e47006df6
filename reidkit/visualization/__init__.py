"""Figures, and the page that shows them."""

from reidkit.visualization.page import Labelled, render_report

__all__ = ['Labelled', 'render_report']

"""Plots and the HTML report: the only users of Matplotlib and the templates.

The public modules are `figures`, `plots`, `page` and `identification`. Nothing is imported here, so
that a fit can start its report's process without loading Matplotlib itself.
"""

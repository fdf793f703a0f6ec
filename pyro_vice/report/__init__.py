"""Plots and the HTML report: the only users of Matplotlib and the templates."""

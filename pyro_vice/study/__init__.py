"""Analyses made of several fits: seeds, tuning, learning curves, comparisons."""

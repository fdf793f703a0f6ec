"""Triplet judgments: their one form, and how they are read, split and simulated."""

"""A finished analysis, and its folder on disk."""

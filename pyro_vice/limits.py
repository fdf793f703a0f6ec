"""Sizes beyond which input is refused before anything large is allocated."""

MAX_ITEMS = 100_000
MAX_ROWS = 50_000_000
MAX_DIMENSIONS = 1_000
MAX_WEIGHTS = 20_000_000  # items x dimensions

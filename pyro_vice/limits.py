"""Sizes beyond which input is refused before anything large is allocated."""

MAX_ITEMS = 100_000
MAX_ROWS = 50_000_000
MAX_JUDGMENTS = 2_000_000_000  # counting votes, which are held in 32 bits
MAX_PROPERTIES = 100  # columns of a hypothesis
MAX_CATEGORIES = 200  # in one such column
MAX_PLANNED_PAIRS = 15_000_000  # trials x pairs of items in one: 5 million triplets
MAX_DIMENSIONS = 1_000
MAX_WEIGHTS = 20_000_000  # items x dimensions

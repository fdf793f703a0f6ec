"""Stage 3: the columns become a `TrialTable`, and its usable rows `Judgments`."""

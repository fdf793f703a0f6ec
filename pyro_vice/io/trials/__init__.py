"""Stage 3: the columns become `Trials`, and the usable ones `Judgments`."""

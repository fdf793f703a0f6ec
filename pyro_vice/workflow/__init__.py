"""Running fits: preparation, folds, seeds, tuning, jobs and resuming."""

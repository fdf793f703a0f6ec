"""Minibatches as a function of the step, so that a resumed fit sees the same ones."""

import math

import numpy as np
import torch
from torch import Tensor

from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.models.trials import trials_of

MIN_STEPS_A_SHUFFLE = 100  # with few, large batches a shuffle would cost more than a step


class Batches:
    """Each task's trials, and random partitions of them into about `size` rows in all."""

    def __init__(
        self, judgments: Judgments, design: Design, size: int, seed: int, device: torch.device
    ) -> None:
        # In order of their first item, so that its row is still in the cache for the next trial.
        first = judgments.indices[:, 0].astype(np.min_scalar_type(len(judgments.items)))
        in_order = judgments[np.argsort(first, kind="stable")]
        self.trials = [trials for _, trials in trials_of(in_order, design, device)]
        self.total, self.seed, self.device = judgments.total, seed, device
        self.per_epoch = math.ceil(len(judgments) / size)
        self._period = self.per_epoch * math.ceil(MIN_STEPS_A_SHUFFLE / self.per_epoch)
        self._shuffle = -1
        self._batches: list[tuple[Tensor, ...]] = []

    def __getitem__(self, step: int) -> list[Tensor]:
        """The rows of each task."""
        if step // self._period != self._shuffle:
            self._shuffle = step // self._period
            random = np.random.default_rng([self.seed, self._shuffle])
            self._batches = [self._partition(len(trials), random) for trials in self.trials]
        return [batches[step % len(batches)] for batches in self._batches]

    def _partition(self, n_rows: int, random: np.random.Generator) -> tuple[Tensor, ...]:
        count = min(self.per_epoch, n_rows)
        batch = np.resize(np.arange(count, dtype=np.min_scalar_type(count)), n_rows)
        # Batches of one size need one recording. The few rows left over wait for the next shuffle.
        used = n_rows - n_rows % count
        batch[used:] = count
        random.shuffle(batch)
        # Rows ascend within a batch, so the kernel reads memory in order.
        rows = torch.from_numpy(np.argsort(batch, kind="stable")).to(self.device)
        return rows[:used].tensor_split(count)

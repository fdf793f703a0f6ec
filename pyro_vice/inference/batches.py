"""Minibatches as a function of the step, so that a resumed fit sees the same ones."""

import math

import numpy as np
import torch
from torch import Tensor

MIN_STEPS_A_SHUFFLE = 100  # with few, large batches a shuffle would cost more than a step


class Batches:
    """Random partitions of the trials into batches of at most `size` rows."""

    def __init__(self, n_trials: int, size: int, seed: int, device: torch.device) -> None:
        self.n_trials, self.seed, self.device = n_trials, seed, device
        self.per_epoch = math.ceil(n_trials / size)
        self._period = self.per_epoch * math.ceil(MIN_STEPS_A_SHUFFLE / self.per_epoch)
        self._shuffle = -1
        self._batches: tuple[Tensor, ...] = ()

    def __getitem__(self, step: int) -> Tensor:
        if step // self._period != self._shuffle:
            self._shuffle = step // self._period
            batch = np.arange(self.n_trials) % self.per_epoch
            batch = batch.astype(np.min_scalar_type(self.per_epoch))
            np.random.default_rng([self.seed, self._shuffle]).shuffle(batch)
            # Rows ascend within a batch, so the kernel reads memory in order.
            rows = torch.from_numpy(np.argsort(batch, kind="stable")).to(self.device)
            self._batches = rows.tensor_split(self.per_epoch)
        return self._batches[step % self.per_epoch]

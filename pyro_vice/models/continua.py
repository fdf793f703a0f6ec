"""Continua and circles: dimensions along which items are alike as far as they are near."""

from collections.abc import Sequence

import pyro
import torch
from torch import Tensor

from pyro_vice.models.lean import Scales
from pyro_vice.models.rule import Along

GAIN, REACH = (1.0, 1.0), (3.0, 1.0)  # each a LogNormal's median and spread
SITES = ("continuum_gain", "continuum_reach")  # each has a value for every continuum and circle


def along(positions: Tensor, closed: Sequence[bool]) -> Along:
    """The similarity that items x continua `positions` give. Those that are `closed` are circles.

    gain ~ LogNormal(0, 1)                  what one unit of distance costs
    reach ~ LogNormal(log 3, 1)             beyond it, further distance counts for less
    distance = |position - position|, or the chord between angles of 2 x position
    similarity = -gain x log(1 + distance / reach) / log(1 + 1 / reach)
    """
    count, device = len(closed), positions.device
    gain = pyro.sample("continuum_gain", Scales(*GAIN, count, device))
    shrink = pyro.sample("continuum_reach", Scales(*REACH, count, device)).reciprocal()
    x, y = positions * shrink, torch.zeros_like(positions)
    if any(closed):
        # Twice a standard Normal, wrapped, is all but uniform round the circle.
        angles, is_circle = 2 * positions, torch.tensor(closed, device=device)
        x, y = torch.where(is_circle, angles.cos() * shrink, x), angles.sin() * shrink * is_circle
    return Along(torch.cat([x, y], dim=-1), gains=gain / shrink.log1p())

"""What a part of the likelihood can say about its sites, beyond their distributions."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from torch import Tensor

Move = Callable[[dict[str, Tensor]], dict[str, Tensor]]  # from all sites' values to some new ones


class Declared(NamedTuple):
    """Each field maps the names of some sites to a fact about them."""

    axes: Mapping[str, tuple[str, ...]] = {}  # the names of its last axes
    start: Mapping[str, tuple[float, float]] = {}  # the centre and spread where a chain begins
    rival_start: Mapping[str, float] = {}  # a second beginning that is worth a try
    moves: Mapping[str, Move] = {}  # that help a chain to settle


class Declaring:
    """A part of the likelihood that has something to declare."""

    declared = Declared()

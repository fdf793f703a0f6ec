"""Inference on some sites while others stay at their fitted values."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from pyro import poutine
from torch import Tensor

from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.guides.sites import sites_of
from pyro_vice.inference.devices import isolated, reseed
from pyro_vice.inference.langevin import Chain, large_batches, starting_point
from pyro_vice.models.model import observe
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.trials import Trials
from pyro_vice.posterior.frozen import Draw

_CPU = torch.device("cpu")


class Inferred(NamedTuple):
    """One draw of the free sites, and the choice rule that it gives."""

    values: dict[str, Tensor]
    rule: ChoiceRule


def infer(
    program: Callable[[dict[str, Tensor]], ChoiceRule],
    judgments: Judgments,
    design: Design,
    *,
    fixed: Sequence[Draw],
    start: dict[str, tuple[float, float]],
    steps: tuple[int, int],
    seed: int,
    replay: bool,
) -> list[Inferred]:
    """For each of the `fixed` draws, draw the sites that `program(draw)` samples.

    One chain serves them all. It begins around `start`, and takes `steps` to settle and then for
    each draw. The judgments tell it nothing about the fixed values.
    """
    with isolated(_CPU):
        reseed(_CPU, seed, 0, stream=1)
        # Changed in place, so that one recording of the step serves every draw.
        now = {name: torch.tensor(values).float() for name, values in fixed[0].items()}

        def model(trials: Sequence[Trials], rows: Any) -> None:
            observe(program(now), trials, rows)

        sites = sites_of(lambda: program(now))
        chain = Chain(model, sites, starting_point(sites, start, {}), seed, replay, [*now.values()])
        chain.use(large_batches(judgments, design, chain))
        drawn: list[Inferred] = []
        for draw in fixed:
            for name, values in draw.items():
                now[name].copy_(torch.tensor(values))
            list(chain.run(steps[1] if drawn else steps[0]))
            free = chain.values()
            drawn.append(Inferred(free, poutine.condition(program, free)(now)))
        return drawn

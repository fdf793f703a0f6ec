"""A posterior's draws as choice rules, by running the likelihood that was fitted.

This needs torch, so the other modules here import it on first use.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyro
import torch
from pyro.poutine.messenger import Messenger

from pyro_vice.data.judgments import Design, Judgments, Rows
from pyro_vice.errors import InputError
from pyro_vice.models.kernel import fused_prediction, suits_kernel, with_similarities
from pyro_vice.models.likelihoods import Likelihood
from pyro_vice.models.model import rule_from
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.trials import Trials, trials_of
from pyro_vice.posterior.frozen import Draw, Floats, Posterior
from pyro_vice.settings import CIRCLE, FEATURE, is_built_in
from pyro_vice.speed.tape import Replayed
from pyro_vice.threads import usual_torch

_CHUNK_VALUES = 4_000_000


class _FromDraw(Messenger):
    """Gives each site its drawn value. Unlike `condition`, it never falls back on the prior."""

    def __init__(self, draw: Mapping[str, Any]) -> None:
        super().__init__()
        self.draw = draw

    def _pyro_sample(self, message: Any) -> None:
        if message["value"] is None and not pyro.poutine.util.site_is_subsample(message):
            if message["name"] not in self.draw:
                raise InputError(
                    f"The likelihood samples {message['name']!r}, which the run did not fit. Give "
                    "the likelihood that it was fitted with."
                )
            message["value"] = _tensor(self.draw[message["name"]])
        message["stop"] = True


@usual_torch()
@torch.no_grad()
def rule_of(posterior: Posterior, draw: Mapping[str, Any]) -> ChoiceRule:
    return as_fitted(posterior, draw)


def read_each(
    posterior: Posterior,
    read: Callable[[ChoiceRule], Sequence[torch.Tensor]],
    draws: Iterable[Draw],
) -> Iterator[Sequence[torch.Tensor]]:
    """What `read` takes from each draw's rule, recorded unless the likelihood is a user's own."""
    sites: list[str] = []

    def step(*values: torch.Tensor) -> Sequence[torch.Tensor]:
        return read(rule_of(posterior, dict(zip(sites, values, strict=True))))

    run = Replayed(step, ()) if is_built_in(posterior.likelihood) else step
    for draw in draws:
        sites = sites or list(draw)
        with usual_torch():  # a recording borrows the random state, which another thread may use
            results = run(*(_tensor(draw[name]) for name in sites))
        yield results


def as_fitted(posterior: Posterior, draw: Mapping[str, Any]) -> ChoiceRule:
    """The posterior's model at `draw`, whose sites are hidden from any Pyro program around it."""
    with pyro.validation_enabled(False), _FromDraw(draw):
        values = _tensor(draw["weights"])
        closed = [kind == CIRCLE for kind in posterior.kinds if kind != FEATURE]
        if closed:
            values = values[:, np.argsort(posterior.is_feature, kind="stable").tolist()]
        rule = rule_from(
            values[:, len(closed) :], values[:, : len(closed)], closed, posterior.design
        )
        return Likelihood(posterior.likelihood)(rule)


def _tensor(values: Any) -> torch.Tensor:
    if isinstance(values, torch.Tensor):
        return values
    return torch.from_numpy(np.require(values, np.float32, ["C", "W"]))


class Asked:
    """Judgments made ready to be put to many rules of one design."""

    def __init__(self, judgments: Judgments, design: Design) -> None:
        self.shape = len(judgments), judgments.n_options
        self._parts = [
            (rows, replace(x, votes=None)) for rows, x in trials_of(judgments, design) if len(x)
        ]
        self._n_people = len(design.people)

    def parts(self, turn: int = 0) -> Iterator[tuple[Rows, Trials]]:
        """Someone the model does not know is each known person in `turn`, and so their mixture."""
        for rows, trials in self._parts:
            if trials.people is not None and (unknown := trials.people < 0).any():
                stand_in = turn * 1_000_003 % self._n_people  # a prime, to range over them all
                trials = replace(trials, people=trials.people.masked_fill(unknown, stand_in))
            yield rows, trials

    @torch.no_grad()
    def predict(self, rule: ChoiceRule, turn: int = 0) -> tuple[Floats, Floats]:
        """The fields of `Predictions`: what is expected, and each answer's log probability."""
        return self._joined(self._by_task(rule, turn))

    def predict_each(
        self, posterior: Posterior, draws: Iterable[Draw]
    ) -> Iterator[tuple[Floats, Floats]]:
        """The same for each draw. Beside the kernel, building a rule would be most of the work."""
        for turn, draw in enumerate(later := iter(draws)):
            yield self.predict(rule := rule_of(posterior, draw), turn)
            if not self._n_people and all(suits_kernel(rule, x) for _, x in self._parts):
                yield from map(self._joined, read_each(posterior, self._by_task, later))

    def _by_task(self, rule: ChoiceRule, turn: int = 0) -> list[torch.Tensor]:
        results: list[torch.Tensor] = []
        for _, trials in self.parts(turn):
            way = fused_prediction if suits_kernel(rule, trials) else _unfused_prediction
            results += way(rule, trials)
        return results

    def _joined(self, results: Sequence[torch.Tensor]) -> tuple[Floats, Floats]:
        chances, log_answers = np.zeros(self.shape, np.float32), np.zeros(self.shape[0], np.float32)
        for (rows, _), first, whole in zip(self._parts, results[::2], results[1::2], strict=True):
            chances[rows, : first.shape[1]], log_answers[rows] = first.numpy(), whole.numpy()
        if np.isnan(log_answers).any():
            raise InputError("The likelihood gave NaN for some trials. Check its arithmetic.")
        return chances, log_answers


def _unfused_prediction(rule: ChoiceRule, trials: Trials) -> tuple[torch.Tensor, torch.Tensor]:
    response, chunks = trials.task.response, list(in_chunks(rule, trials))
    quick = with_similarities(rule, trials, torch.arange(len(trials)))
    # What is expected of a number is the population's mean, which needs its own similarities.
    if quick and not any(term.weights is not None for term in rule.terms):
        first = response.expected(quick, trials)
    else:
        first = torch.cat([response.expected(rule, chunk) for chunk in chunks])
    if response.is_numeric and trials.values is None:  # questions without answers
        return first, torch.zeros(len(trials))
    whole = [quick.log_answer(trials)] if quick else map(rule.log_answer, chunks)
    return first, torch.cat(list(whole))


def in_chunks(rule: ChoiceRule, trials: Trials) -> Iterator[Trials]:
    """Small enough for the plain rule's memory."""
    width = max(term.vectors.shape[-1] for term in rule.terms) * len(trials.task.pairs)
    step = max(1, _CHUNK_VALUES // max(1, width))
    return (trials[start : start + step] for start in range(0, len(trials), step))

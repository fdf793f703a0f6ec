"""People's choices as other descriptions of the items predict them, by the one choice rule."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from pyro_vice.analyses.item_statistics import LeftOut, LinearMaps
from pyro_vice.data.judgments import Judgments
from pyro_vice.models.rule import ChoiceRule, Term
from pyro_vice.models.trials import Trials
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.rules import in_chunks, rule_of

DRAWS = 16

Scored = tuple[ChoiceRule, list[torch.Tensor]]  # a rule, and its scores for each task's trials


def rules_among(model: Posterior, rows: ArrayLike) -> list[ChoiceRule]:
    """Typical draws of a model, for only some of its items."""
    chosen = torch.as_tensor(rows)
    rules = (rule_of(model, draw) for draw in model.typical(DRAWS))
    return [_with_vectors(rule, [term.vectors[chosen] for term in rule.terms]) for rule in rules]


def vectors_of(rules: Sequence[ChoiceRule]) -> Floats:
    """Items x the columns of every term of every rule."""
    return torch.cat([term.vectors for rule in rules for term in rule.terms], 1).double().numpy()


def rule_from(similarities: Floats) -> ChoiceRule:
    """The plain rule, on a given items x items matrix."""
    matrix = torch.as_tensor(similarities, dtype=torch.float64)
    positions = torch.arange(len(matrix))[:, None]
    return ChoiceRule((Term(positions, lambda left, right: matrix[left[..., 0], right[..., 0]]),))


def chances_as_given(rules: Sequence[ChoiceRule], judgments: Judgments) -> Floats:
    """Rows x options, averaged over `rules`."""
    parts = [Trials(task, torch.as_tensor(items)) for task, _, items in judgments.parts()]
    return _sharpened([(rule, [_scores(rule, x) for x in parts]) for rule in rules], judgments)


def chances_after_map(
    maps: LinearMaps, rules: Sequence[ChoiceRule], judgments: Judgments
) -> Floats:
    """Rows x options, when the features stand in for the items' vectors in each of `rules`.

    Each trial has its own map from features to vectors, which is fitted without its items.
    """
    maker = maps.residual_maker()
    parts = [(task, LeftOut(maker, items)) for task, _, items in judgments.parts()]

    def scores(rule: ChoiceRule) -> Iterator[torch.Tensor]:
        widths = [term.vectors.shape[1] for term in rule.terms]
        for task, left_out in parts:
            predicted = torch.as_tensor(left_out.predict(vectors_of([rule]))).flatten(0, 1)
            trials = Trials(task, torch.arange(len(predicted)).view(-1, task.size))
            yield _scores(_with_vectors(rule, predicted.split(widths, 1)), trials)

    return _sharpened([(rule, list(scores(rule))) for rule in rules], judgments)


def _with_vectors(rule: ChoiceRule, vectors: Iterable[torch.Tensor]) -> ChoiceRule:
    pairs = zip(rule.terms, vectors, strict=True)
    return rule.replace(terms=tuple(replace(term, vectors=new) for term, new in pairs))


def _scores(rule: ChoiceRule, trials: Trials) -> torch.Tensor:
    return torch.cat([rule.scores(chunk) for chunk in in_chunks(rule, trials)]).double()


def _sharpened(scored: list[Scored], judgments: Judgments) -> Floats:
    """The mean chances at the one sharpness that suits the choices, as features have no scale.

    For answers that are numbers, it is the mean score, which suits them up to a linear change.
    """
    task, _ = judgments.by_response()[0]
    if task.response.is_numeric:
        return task.response.sign * np.mean([parts[0].numpy() for _, parts in scored], axis=0)
    spread = max(float(scores.std(1).mean()) for scores in scored[0][1]) or 1.0
    places = [rows for _, rows, _ in judgments.parts()]

    def chances(log_sharpness: float) -> Floats:
        total = np.zeros((len(judgments), judgments.n_options))
        for rule, parts in scored:
            for rows, scores in zip(places, parts, strict=True):
                logs = rule.log_choice(scores * (np.exp(log_sharpness) / spread))
                total[rows, : logs.shape[1]] += logs.exp().numpy()
        return total / len(scored)

    def loss(log_sharpness: float) -> float:
        return -float(judgments.weights @ np.log(chances(log_sharpness)[:, 0] + 1e-30))

    return chances(minimize_scalar(loss, bounds=(-6, 4), options={"xatol": 0.01}).x)

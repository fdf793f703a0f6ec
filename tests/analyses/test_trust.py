from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from pyro_vice.analyses.agreement import consensus, likeness
from pyro_vice.analyses.trust import assess, shares
from pyro_vice.data.splits import halved
from pyro_vice.posterior.ablation import Ablation


def noisy(posterior, spreads, seed):
    noise = np.random.default_rng(seed).normal(0, spreads, posterior.loc.shape)
    return replace(posterior, loc=posterior.loc + noise)


def mirrored(posterior):
    """The same model, with its continuum reversed and its circle reversed and turned."""
    return replace(posterior, loc=posterior.loc * [-1, -1, 1, 1] + [0.5, 1, 0, 0])


def fit_of(posterior, refits=(), is_sure=True, ablation=None):
    parts = {"refits": refits, "is_sure": is_sure, "ablation": ablation}
    return SimpleNamespace(posterior=posterior, kept=posterior.kinds, **parts)


def test_likeness_ignores_direction_and_turn_but_not_kind(mixture):
    whole = mixture.posterior
    r = likeness(whole, mirrored(whole))
    np.testing.assert_allclose(r.diagonal(), 1, atol=1e-5)
    assert r[2, 3] == pytest.approx(np.corrcoef(whole.embedding[:, 2:].T)[0, 1])
    assert likeness(whole, replace(whole, kinds=("feature",) * 4))[0, 0] == 0


def test_a_dimension_is_established_if_its_halves_agree_and_it_is_found_again(mixture):
    whole = mixture.posterior
    first, second = (noisy(whole, [0.03, 0.03, 0.03, 1.5], seed) for seed in (1, 2))
    fit = fit_of(whole, [first, mirrored(second)])
    trust = assess(fit, [whole.select([2, 3]), mirrored(whole).select([0])])
    assert list(trust.established) == [True, False, True, False]
    assert trust.reliability[0] == pytest.approx(
        np.corrcoef(first.loc[:, 0], second.loc[:, 0])[0, 1]
    )
    assert not assess(fit_of(whole, fit.refits, is_sure=False), [whole]).established.any()
    assert np.isnan(assess(fit_of(whole), []).reliability).all()


def test_intervals_widen_as_far_as_the_halves_disagree(mixture):
    whole = mixture.posterior  # its scales are 0.03
    halves = [noisy(whole, [0.02, 0.07, 0.02, 0.02], seed) for seed in (1, 2)]
    widening = assess(fit_of(whole, halves), []).widening
    assert widening == pytest.approx([1.1, 0.07 / 0.03, 1.1, 1.1], rel=0.25)
    lower, upper = replace(whole, widening=(2, 2, 1, 1)).interval(0.9)
    reach = 2 * 1.645 * 0.03
    assert (upper - lower).max(0) == pytest.approx(
        [2 * reach, np.degrees(4 * reach), reach, reach], rel=1e-3
    )


def test_a_share_pools_the_folds_that_have_the_dimension(mixture):
    first = fit_of(mixture.posterior.select([0, 2]), ablation=Ablation([6, 3], [-20, -13, -10]))
    second = fit_of(mixture.posterior.select([1, 2]), ablation=Ablation([9, 1], [-40, -12, -10]))
    assert shares([first, second]) == pytest.approx([6 / 10, (3 + 1) / (10 + 30)])


def test_a_consensus_keeps_the_reported_names_whatever_the_seeds_order(mixture):
    whole = mixture.posterior
    others = [mirrored(whole).select([3, 1, 0, 2]), whole.select([0, 3, 1])]
    found = consensus(whole.select([0, 1, 2]), others)
    assert found.dimensions == ("dim_1", "dim_2", "dim_3", "extra_1")
    np.testing.assert_allclose(found.loc, whole.loc, atol=1e-4)


def test_halves_share_no_person_and_are_balanced(judgments):
    people = np.repeat(np.arange(6), [2400, 600, 500, 500, 500, 500])
    first, second = halved(replace(judgments, participants=people), "participants", 0)
    assert set(first.people).isdisjoint(second.people)
    assert sorted([len(first), len(second)]) == [2400, 2600]

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pyro_vice import InputError, tune_prior
from pyro_vice.analyses.agreement import consensus, reproducibility
from pyro_vice.posterior import Posterior
from pyro_vice.workflow.curve import summarise_curve
from pyro_vice.workflow.preparation import prepare
from pyro_vice.workflow.tuning import candidates


def test_reproducibility_is_the_mean_best_correlation():
    random = np.random.default_rng(0)
    runs = [random.random((20, width)) for width in (2, 3, 4)]
    best = [max(stats.pearsonr(runs[0][:, 1], x)[0] for x in other.T) for other in runs[1:]]
    assert reproducibility([Posterior(x, x, tuple(map(str, range(20)))) for x in runs])[0][
        1
    ] == pytest.approx(np.mean(best))


def test_the_consensus_undoes_order_and_drops_a_lone_dimension(planted):
    truth, random = planted.to_numpy(), np.random.default_rng(0)
    locs = [truth[:, random.permutation(4)] + shift for shift in (0.0, 0.1, 0.2)]
    locs[0] = np.column_stack([locs[0], random.random(24)])
    first, *others = (Posterior(x, np.full_like(x, 0.1), tuple(planted.index)) for x in locs)
    found = consensus(first, others)
    assert found.dimensions == first.dimensions[:4]
    np.testing.assert_allclose(
        found.loc[:, np.argsort(found.loc.argmax(0))], truth + 0.1, atol=1e-6
    )


def test_halves_of_the_participants_agree_only_on_what_they_share(fit_plain, planted, judgments):
    people = replace(judgments, participants=np.arange(5000) % 10)
    assert fit_plain(people, halves="participants", jobs=1).summary["halves"]["reliable"] == 1
    indices = judgments.indices.copy()
    indices[1::2] = np.random.default_rng(0).permutation(24)[indices[1::2]]
    at_odds = replace(judgments, indices=indices, participants=np.arange(5000) % 2)
    assert fit_plain(at_odds, halves="participants", jobs=1).summary["halves"]["reliable"] < 0.3
    with pytest.raises(InputError, match="`participant`"):
        fit_plain(judgments, halves="participants")


def test_the_default_grids_are_the_papers_size(judgments):
    assert len(candidates(prepare(judgments))) == 180
    assert {"l1": 5.75} in candidates(prepare(judgments, method="spose"))


def test_the_quick_search_fits_few_settings_and_finds_a_good_one(judgments, plain):
    run = tune_prior(judgments, method="spose", jobs=1, folds=0, halves="none")
    assert sum(fit["fit"] == "full" for fit in run.summary["tuning"]["fits"]) <= 8
    ours, usual = (x.summary["scores"]["validation"]["cross_entropy"] for x in (run, plain))
    assert ours < usual + 0.01


def test_curve_intervals_are_t_intervals_across_subsets():
    values = [0.50, 0.52, 0.55, 0.57, 0.60, 0.58]
    fits = pd.DataFrame(
        {"method": "VICE", "rows": 10, "subset": [0, 0, 1, 1, 2, 2], "seed": [0, 1] * 3}
    )
    row = summarise_curve(fits.assign(accuracy=values, cross_entropy=1, kl=1, dimensions=1)).iloc[0]
    expected = stats.ttest_1samp([0.51, 0.56, 0.59], 0).confidence_interval()
    assert (row["accuracy_lower"], row["accuracy_upper"]) == pytest.approx(expected)

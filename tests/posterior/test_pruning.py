import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, norm

from pyro_vice import simulate_choices
from pyro_vice.posterior import (
    Posterior,
    best_cluster_subset,
    cluster_importances,
    importance,
    prune_by_evidence,
    prune_by_threshold,
)


@given(st.integers(0, 1000), st.integers(3, 200), st.sampled_from([0.01, 0.05, 0.2]))
def test_importance_is_scipys_benjamini_hochberg_count(seed, n_items, fdr):
    random = np.random.default_rng(seed)
    loc, scale = random.normal(0.3, 0.6, (n_items, 5)), random.uniform(0.05, 1, (n_items, 5))
    posterior = Posterior(loc, scale, tuple(map(str, range(n_items))))
    adjusted = false_discovery_control(norm.cdf(-loc / scale), axis=0)
    assert importance(posterior, fdr).tolist() == (adjusted <= fdr).sum(0).tolist()


def test_clusters_separate_idle_dimensions_from_used_ones():
    clusters = cluster_importances(np.array([0] * 20 + [1] * 3 + [200, 210, 190, 205]))
    assert clusters[:23].max() < clusters[23:].min()
    assert cluster_importances(np.array([4, 4, 4])).tolist() == [0, 0, 0]


def with_extras(planted):
    """The truth, then a confident but false dimension, then an idle one."""
    false = np.where(np.arange(24) % 6 == 3, 1.8, 0)
    loc = np.column_stack([planted, false, np.zeros(24)])
    return Posterior(loc, np.full_like(loc, 0.1), tuple(planted.index))


def test_the_best_subset_drops_a_cluster_that_harms(planted, judgments):
    posterior = with_extras(planted).select(range(5))
    kept = best_cluster_subset(posterior, np.array([2, 2, 1, 1, 0]), judgments)
    assert sorted(kept) == [0, 1, 2, 3]


def test_the_threshold_is_strict(planted):
    assert sorted(prune_by_threshold(with_extras(planted), 3)) == [0, 1, 2, 3, 4]
    assert sorted(prune_by_threshold(with_extras(planted), 4)) == [0, 1, 2, 3]


def test_evidence_drops_a_dimension_that_the_choices_do_not_show(planted, judgments):
    held_out = simulate_choices(planted, 500, seed=1)
    assert sorted(prune_by_evidence(with_extras(planted), judgments, held_out)) == [0, 1, 2, 3]

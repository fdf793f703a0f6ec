import numpy as np
import pytest

from pyro_vice.inference.growth import LEVELS, SHARES, _faint_groups

SIZE = 600


def found_in_noise(weights, noise, random):
    """The groups in residuals whose mean is `noise`**2 times the weights' centred products."""
    centred, errors = weights - weights.mean(), np.triu(random.normal(size=(SIZE, SIZE)), 1)
    residuals = noise**2 * np.outer(centred, centred) + noise * (errors + errors.T)
    masks = np.ones((SIZE, 4), np.float32)
    return residuals, _faint_groups(residuals.astype(np.float32), masks, random)


@pytest.mark.parametrize("seed", range(3))
def test_a_faint_group_is_found_more_clearly_than_by_the_leading_eigenvector(seed):
    random = np.random.default_rng(seed)
    weights = random.permutation(np.repeat(LEVELS, (SHARES * SIZE).round().astype(int)))
    residuals, groups = found_in_noise(weights, 1.2, random)
    leading = np.linalg.eigh(residuals)[1][:, -1]
    ours, theirs = np.corrcoef([weights, groups[:, 0], leading])[0, 1:]
    assert ours > max(0.75, abs(theirs) + 0.1)


def test_noise_alone_gives_no_group():
    assert not found_in_noise(np.zeros(SIZE), 0.7, np.random.default_rng(0))[1].size

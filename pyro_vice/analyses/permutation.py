"""Whether groups differ, with the person as the unit: permutation tests on the largest t."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.posterior.frozen import Floats

ALPHA = 0.05
PERMUTATIONS, _AT_A_TIME = 9999, 1111

# From a group's means (labellings x columns) to what is tested, which stands for the first columns.
Measure = Callable[[Floats], Floats]


class Sample(NamedTuple):
    """The rows of two groups. Rows `first[k]` and `second[k]` are of one person."""

    values: Floats  # rows x measures
    in_first: NDArray[np.bool_]
    first: NDArray[np.intp]
    second: NDArray[np.intp]

    @classmethod
    def of(cls, values: Floats, people: NDArray[Any], in_first: NDArray[np.bool_]) -> "Sample":
        rows = np.flatnonzero(in_first), np.flatnonzero(~in_first)
        _, a, b = np.intersect1d(people[rows[0]], people[rows[1]], return_indices=True)
        return cls(values, in_first, rows[0][a], rows[1][b])

    @property
    def sizes(self) -> tuple[int, int]:
        return int(self.in_first.sum()), int((~self.in_first).sum())

    @property
    def least_p(self) -> float:
        """The smallest that any data could give. One person shows no spread, and so no test."""
        a, b = (size - len(self.first) for size in self.sizes)
        ways = 2 ** len(self.first) * math.comb(a + b, a)
        return 1.0 if min(self.sizes) < 2 else (1 + (a == b)) / ways

    def relabelled(self, count: int, random: np.random.Generator) -> NDArray[np.bool_]:
        """Count x rows. Someone in both groups swaps their own labels; the others trade theirs."""
        labels = np.tile(self.in_first, (count, 1))
        once = np.setdiff1d(np.arange(len(self.values)), [*self.first, *self.second])
        labels[:, once] = random.permuted(labels[:, once], axis=1)
        labels[:, self.first] = random.random((count, len(self.first))) < 0.5
        labels[:, self.second] = ~labels[:, self.first]
        return labels

    def statistics(self, labels: NDArray[np.bool_], measure: Measure) -> tuple[Floats, ...]:
        """For each labelling, the two means and the standard error of their difference.

        That is Welch's for separate people, and the paired one for the same people.
        """
        values, chosen, (n_a, n_b) = self.values, labels.astype(float), self.sizes
        a, b = chosen @ values / n_a, (1 - chosen) @ values / n_b
        scale_a, scale_b = (max(1, n * (n - 1)) for n in self.sizes)
        variance = (chosen @ values**2 - n_a * a**2) / scale_a
        variance += ((1 - chosen) @ values**2 - n_b * b**2) / scale_b
        twice = np.concatenate([self.first, self.second])
        sum_a, sum_b = chosen[:, twice] @ values[twice], (1 - chosen[:, twice]) @ values[twice]
        products = (values[self.first] * values[self.second]).sum(0)
        shared = products - b * sum_a - a * sum_b + len(self.first) * a * b
        variance -= 2 * shared / (scale_a * scale_b) ** 0.5
        a, b = measure(a), measure(b)
        return a, b, np.sqrt(np.maximum(variance[:, : a.shape[1]], 1e-12))


def compare_groups(
    values: pd.DataFrame,
    people: Sequence[Any] | NDArray[Any],
    groups: Sequence[str] | NDArray[Any],
    measure: Measure = lambda means: means,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each column of `values` and pair of groups; `values` has one a person and group.

    The p values and the intervals hold for all rows at once.
    """
    person, group = pd.factorize(np.asarray(people))[0], np.asarray(groups)
    samples = {}
    for pair in itertools.combinations(pd.unique(group), 2):
        rows = np.isin(group, pair)
        samples[pair] = Sample.of(
            values.to_numpy(float)[rows], person[rows], group[rows] == pair[0]
        )
    n_tests = max(1, sum(sample.least_p <= ALPHA for sample in samples.values()))
    random, tables = np.random.default_rng(seed), []
    for pair, sample in samples.items():
        a, b, error = (x[0] for x in sample.statistics(sample.in_first[None], measure))
        p = reach = np.full(len(a), np.nan)
        if is_tested := sample.least_p * n_tests <= ALPHA:
            largest = _largest_t(sample, measure, random)
            # The observed labelling, when it is drawn again, must count despite rounding.
            beyond = (largest[:, None] >= np.abs(a - b) / error * (1 - 1e-9)).sum(0)
            p = np.minimum(1, n_tests * (1 + beyond) / (1 + PERMUTATIONS))
            reach = error * largest[-int(ALPHA * (1 + PERMUTATIONS) / n_tests)] * (1 + 1e-9)
        table = {"measure": values.columns[: len(a)], "group_a": pair[0], "group_b": pair[1]}
        table |= {"people_a": sample.sizes[0], "people_b": sample.sizes[1], "a": a, "b": b}
        table |= {"difference": a - b, "low": a - b - reach, "high": a - b + reach}
        tables.append(pd.DataFrame(table | {"p": p, "differs": p <= ALPHA, "tested": is_tested}))
    return pd.concat(tables, ignore_index=True)


def _largest_t(sample: Sample, measure: Measure, random: np.random.Generator) -> Floats:
    """For each random labelling, in ascending order."""
    parts = []
    for _ in range(PERMUTATIONS // _AT_A_TIME):
        a, b, error = sample.statistics(sample.relabelled(_AT_A_TIME, random), measure)
        parts.append((np.abs(a - b) / error).max(1))
    return np.sort(np.concatenate(parts))

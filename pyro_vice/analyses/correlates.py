"""Which properties of the items, and which words of their captions, go with each dimension."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.analyses.correlator import Correlator
from pyro_vice.errors import InputError
from pyro_vice.io.cells import lacks_category
from pyro_vice.io.labels import positions_of
from pyro_vice.io.properties import Cells, UnusableError, is_free_text
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.runs.run import Run

BINARY, GRADED, CATEGORY, WORD = "binary", "graded", "category", "word"
SHUFFLES, LEVEL = 499, 0.05
FEWEST_CAPTIONS, MOST_WORDS, WORDS_KEPT = 3, 1000, 10
_COLUMNS = ["dimension", "property", "kind", "r", "p", "clear", "collocation", "items"]


def dimension_correlates(run: Run, tables: Any) -> pd.DataFrame:
    """Relate each of a run's dimensions to each property in one table of the items, or in a list.

    A table may mix yes and no, ratings, categories and free text, and may lack items or values.
    Columns of one name in several tables are averaged, as raters' are. There is a row for each
    dimension and property, the most telling first:

        kind          "binary", "graded", "category", or "word" for a word of the free text
        r             Pearson's r, with its sign; with a circle it has none
        p             how often shuffled items give as strong a correlate anywhere in the table
        clear         whether p is at most 0.05
        collocation   from 0 to 1, of a feature with a binary property or a category
        items         how many items have a value

    Words are tested apart from the properties, and only a dimension's ten best are listed.
    """
    values, parts = read_properties(tables, run.items), []
    is_word = values.columns.get_level_values("kind") == WORD
    for family in (values.loc[:, ~is_word], values.loc[:, is_word]):
        if family.size and run.dimensions:
            parts.append(_correlates(run, family))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=_COLUMNS)


def best_correlates(table: pd.DataFrame) -> pd.DataFrame:
    """Each dimension's row with the strongest clear r, if it has one. A word is the last resort."""
    clear = table[table["clear"].astype(bool)]
    order = np.lexsort((-clear["r"].abs().round(6), clear["kind"] == WORD))
    return clear.iloc[order].drop_duplicates("dimension").set_index("dimension")


def hints_from(table: pd.DataFrame, top: int = 5) -> dict[str, list[tuple[str, float]]]:
    """For the report's cards: collocations as they are, and the clear correlates marked with r."""
    hints: dict[str, list[tuple[str, float]]] = {}
    for name, rows in table.groupby("dimension", sort=False):
        shown = rows[_goes_by_collocation(rows) | rows["clear"]]
        shown = shown.groupby(shown["kind"] == WORD).head(top)
        hints[str(name)] = [
            (row["property"], row["collocation"])
            if collocates
            else (
                f"“{row['property']}” r =" if row["kind"] == WORD else f"{row['property']} r =",
                row["r"],
            )
            for (_, row), collocates in zip(
                shown.iterrows(), _goes_by_collocation(shown), strict=True
            )
        ]
    return hints


def read_properties(tables: Any, items: Sequence[str]) -> pd.DataFrame:
    """Items x (kind, property), with NaN where no table says."""
    # Not at the top: they bring in scikit-learn, which a report without hints should not wait for.
    from pyro_vice.identification.hints import check_coverage, shares_of
    from pyro_vice.identification.ratings import is_yes, read_ratings

    raters, parts, covered = {}, [], np.zeros(len(items), dtype=bool)
    labels: list[str] = []
    sources = list(tables) if isinstance(tables, list | tuple) else [tables]
    for number, source in enumerate(sources):
        table = Cells.read(source, items, complete=False)
        if not (table.rows and table.columns):
            raise InputError(
                f"{table.where} needs a header, and a first column of the items' labels."
            )
        places = np.array(positions_of(items, table.rows, table.where))
        covered, labels = covered | (places >= 0), [*labels, *table.rows]
        found = pd.concat(table.usable(partial(_column, table)), axis=1)
        found = found.reindex(places).set_axis(list(items))
        if BINARY in found and found[BINARY][places >= 0].map(is_yes).to_numpy().any():
            name = table.where if table.where not in raters else f"{table.where} ({number + 1})"
            raters[name] = found[BINARY][places >= 0]
        parts.append(found.drop(columns=[x for x in found if x[0] == BINARY]).astype(float))
    check_coverage(items, covered, "the tables", labels)
    if raters:
        parts.append(pd.concat({BINARY: shares_of(read_ratings(raters), items)}, axis=1))
    joined = pd.concat(parts, axis=1).T.groupby(level=[0, 1], sort=False).mean().T
    return joined.rename_axis(columns=["kind", "property"])


def _column(table: Cells, at: int) -> pd.DataFrame:
    """One column of a table as columns by kind and name. Yes and no stay text."""
    from pyro_vice.identification.ratings import is_yes_or_no

    name, texts = (table.columns or ())[at], table.texts(at)
    if is_yes_or_no(texts):
        return pd.DataFrame({(BINARY, name): texts}, dtype=object)
    if is_free_text(texts):
        return pd.concat({WORD: _words(texts)}, axis=1)
    found = table.property(at, gaps=True)
    values = pd.DataFrame(found.values, columns=list(found.dimensions))
    return pd.concat({CATEGORY if found.categories else GRADED: values}, axis=1)


def _words(captions: Sequence[str]) -> pd.DataFrame:
    """Whether each caption has each word, of those that several have."""
    used = [set(re.findall(r"[^\W\d_]{2,}", text.casefold())) for text in captions]
    common = Counter(word for own in used for word in sorted(own)).most_common(MOST_WORDS)
    words = [word for word, count in common if count >= FEWEST_CAPTIONS]
    if not words:
        raise UnusableError(f"is text with no word that {FEWEST_CAPTIONS} items share")
    table = pd.DataFrame(
        [[word in own for word in words] for own in used], columns=words, dtype=float
    )
    table.loc[list(map(lacks_category, captions))] = np.nan
    return table


def _correlates(run: Run, family: pd.DataFrame) -> pd.DataFrame:
    from pyro_vice.identification.hints import collocations

    posterior, values = run.posterior, family.to_numpy(float)
    kinds, names = (family.columns.get_level_values(level).to_numpy() for level in (0, 1))
    r, p = _tested(posterior, values)
    together, is_set = np.full(r.shape, np.nan), np.isin(kinds, (BINARY, CATEGORY))
    together[np.ix_(posterior.is_feature, is_set)] = collocations(
        posterior.embedding[:, posterior.is_feature], values[:, is_set]
    )
    parts = []
    for at, dimension in enumerate(run.dimensions):
        columns = dimension, names, kinds, r[at], p[at], p[at] <= LEVEL, together[at]
        rows = pd.DataFrame(dict(zip(_COLUMNS, (*columns, family.count().to_numpy()), strict=True)))
        # A collocation is a squared cosine, so its root compares with an r.
        strength = np.where(_goes_by_collocation(rows), np.sqrt(together[at]), abs(r[at]))
        rows = rows.iloc[np.argsort(-strength, kind="stable")]
        if kinds[0] == WORD:  # a word that a feature's items lack says little about it
            rows = rows[(rows["r"] > 0) | ~posterior.is_feature[at]][:WORDS_KEPT]
        parts.append(rows)
    return pd.concat(parts)


def _goes_by_collocation(rows: pd.DataFrame) -> "pd.Series[bool]":
    return (rows["kind"] == BINARY) & (rows["collocation"] > 0) & (rows["r"] > -1e-9)


def _tested(posterior: Posterior, values: Floats) -> tuple[Floats, Floats]:
    """Each r, and its p against the strongest of all in each shuffle of the items."""
    rows = np.flatnonzero(~np.isnan(values).all(1))
    correlate, random = Correlator(posterior, values[rows]), np.random.default_rng(0)
    r, weights = correlate(rows), np.sqrt(correlate.counts)
    by_chance = [abs(correlate(random.permutation(rows)) * weights).max() for _ in range(SHUFFLES)]
    below = np.searchsorted(np.sort(by_chance), abs(r) * weights - 1e-9)
    return r, (1 + SHUFFLES - below) / (1 + SHUFFLES)

"""Word-by-feature tables, one a rater, matched by label."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from pyro_vice.errors import InputError, warn
from pyro_vice.identification.collocation import Floats, Indices
from pyro_vice.io.cells import is_number
from pyro_vice.io.files import is_path
from pyro_vice.io.tables import read_labelled_table
from pyro_vice.phrases import counted, quoted, suggestion

_YES = ("yes", "y", "true", "t", "x", "\N{CHECK MARK}")
_NO = ("no", "n", "false", "f")
_UNKNOWN = ("na", "n/a", "#n/a", "nan", "null", "?", ".")
_BLANK, _OTHER = -1.0, -2.0
_MAX_SHARE_OF_SLIPS = 0.05
_SLIPS_SHOWN = 10


@dataclass(frozen=True)
class Ratings:
    """Holds the raters' answers. In `values`, 1 is yes, 0 is no and NaN is unknown."""

    values: Floats  # raters x words x features
    raters: tuple[str, ...]
    words: tuple[str, ...]
    features: tuple[str, ...]

    def instances(self) -> tuple[Floats, Indices, Indices]:
        """Return a row for each word that a rater judged, and the positions of both."""
        raters, words = np.nonzero(~np.isnan(self.values).all(axis=2))
        return self.values[raters, words], words, raters

    def counts(self) -> tuple[Floats, Floats]:
        """Count the raters who said yes, and those who answered, as words x features."""
        return np.nansum(self.values, axis=0), (~np.isnan(self.values)).sum(axis=0, dtype=float)

    def sets(self) -> list["Ratings"]:
        """Split the tables into groups that share no word, such as animals and tools."""
        known = ~np.isnan(self.values)
        judged = np.asarray(known.any(axis=2))
        count, set_of = connected_components(judged @ judged.T, directed=False)
        sets = []
        for raters in (np.flatnonzero(set_of == number) for number in range(count)):
            words = np.flatnonzero(judged[raters].any(axis=0))
            features = np.flatnonzero(known[raters].any(axis=(0, 1)))
            sets.append(
                Ratings(
                    self.values[np.ix_(raters, words, features)],
                    tuple(self.raters[rater] for rater in raters),
                    tuple(self.words[word] for word in words),
                    tuple(self.features[feature] for feature in features),
                )
            )
        return sets


def label_key(label: object) -> str:
    """A label as it is matched: `Wire_Brush` is `wire brush`."""
    text = unicodedata.normalize("NFKC", str(label)).casefold()
    return " ".join(text.replace("_", " ").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())


def read_ratings(sources: Any) -> Ratings:
    """Read one table or a list of them (files or DataFrames) or a dict by name, with words in rows.

    A cell that is neither yes nor no is logged with its place and counts as unknown. So does a
    word or a feature that a table lacks.
    """
    given = list(sources) if isinstance(sources, dict) else []
    sources = list(sources.values()) if given else sources
    sources = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not sources:
        raise InputError("No feature table was given. Give one word-by-feature table a rater.")
    names = given or [
        str(source) if is_path(source) else f"table {number}"
        for number, source in enumerate(sources, start=1)
    ]
    paths = [Path(source).resolve() for source in sources if is_path(source)]
    if repeated := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"{repeated[0]} is given twice. Give each rater's table once.")
    tables = [_read_answers(source, name) for source, name in zip(sources, names, strict=True)]
    words = _merged(table.index for table in tables)
    features = _merged(table.columns for table in tables)
    aligned = [
        table.rename(index=label_key, columns=label_key).reindex(
            list(words), columns=list(features)
        )
        for table in tables
    ]
    ratings = Ratings(
        np.stack([table.to_numpy(dtype=float) for table in aligned]),
        tuple(names),
        tuple(words.values()),
        tuple(features.values()),
    )
    for some in ratings.sets():
        _warn_of_gaps_and_copies(some)
    return ratings


def _merged(label_lists: Iterable[Iterable[str]]) -> dict[str, str]:
    """Each label's first spelling, sorted so that no result depends on a table's order."""
    spellings: dict[str, str] = {}
    for labels in label_lists:
        for label in labels:
            spellings.setdefault(label_key(label), label)
    return dict(sorted(spellings.items()))


def _read_answers(source: Any, name: str) -> pd.DataFrame:
    table = read_labelled_table(source)
    for kind, labels in (("rows", table.index), ("columns", table.columns)):
        if len(alike := labels[labels.map(label_key).duplicated(keep=False)]):
            raise InputError(
                f"In {name}, the {kind} {quoted(alike)} differ only in case or spacing. "
                "Give each its own label."
            )
    codes, texts = pd.factorize(table.to_numpy().ravel())
    values = np.array([_answer(text) for text in texts])[codes].reshape(table.shape)

    slips = values == _OTHER
    places = [
        f"{name}, row {table.index[row]!r}, column {table.columns[column]!r} holds "
        f"{quoted([table.iat[row, column]])}"
        for row, column in np.argwhere(slips)[:_SLIPS_SHOWN]
    ]
    if slips.sum() > max(1, _MAX_SHARE_OF_SLIPS * slips.size):
        raise InputError(
            f"{places[0]}, and {slips.sum():,} of {slips.size:,} cells are neither yes nor no. "
            "Give words in the first column and a column for each feature, holding yes/no, "
            "TRUE/FALSE or 1/0. Recode counts or ratings first. For `identify`, a table of "
            "domains goes in `domains`."
        )
    for place in places:
        warn(f"{place}, which is neither yes nor no. It counts as unknown.")
    if more := slips.sum() - len(places):
        warn(f"{name} has {counted(more, 'more such cell')}, which count as unknown too.")
    if not (values == 1).any():
        raise InputError(f"{name} has no yes in it. Mark a word's features with 1, yes or TRUE.")
    _resolve_blanks(values, name)
    return pd.DataFrame(np.where(values < 0, np.nan, values), table.index, table.columns)


def is_yes_or_no(texts: Sequence[str]) -> bool:
    """Whether a column holds yes and no, apart from gaps and a few slips that are not numbers."""
    others = [text for text in texts if _answer(text) == _OTHER]
    is_tidy = len(others) <= max(1, _MAX_SHARE_OF_SLIPS * len(texts))
    is_count = sum(map(is_number, others)) > (len(texts) > 20)
    return is_tidy and not is_count and any(_answer(text) >= 0 for text in texts)


def is_yes(text: str) -> bool:
    return _answer(text) == 1


def _answer(text: str) -> float:
    text = text.casefold()
    if not text:
        return _BLANK
    if text in _YES or text in _NO:
        return float(text in _YES)
    if text in _UNKNOWN:
        return np.nan
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return _OTHER
    return number if number in (0, 1) else _OTHER


def _resolve_blanks(values: Floats, name: str) -> None:
    """Blanks mean no in a table of ticks alone, and unknown among explicit answers."""
    blank = values == _BLANK
    if not blank.any():
        return
    noes = (values == 0).sum()
    # A row or column left wholly blank was skipped, and says nothing of what a blank means.
    scattered = blank[np.ix_(~blank.all(axis=1), ~blank.all(axis=0))].sum()
    if not noes:
        warn(f"{name} holds only ticks and blanks, so a blank counts as no.")
        values[blank & ~blank.all(axis=1, keepdims=True)] = 0
    elif scattered > noes:
        raise InputError(
            f"{name} has {counted(scattered, 'blank cell')} but only {noes:,} saying no, so a "
            "blank could mean either no or unknown. Fill them with 0 for no or NA for unknown."
        )
    else:
        warn(f"{name} has {counted(blank.sum(), 'blank cell')}; a blank counts as unknown.")


def _warn_of_gaps_and_copies(ratings: Ratings) -> None:
    unknown = np.isnan(ratings.values)
    for kind, labels, axis in (("word", ratings.words, 2), ("feature", ratings.features, 1)):
        names = np.array(labels, dtype=object)
        gaps = np.asarray(unknown.all(axis=axis))
        for rater, lacks in zip(ratings.raters, gaps, strict=True):
            if lacks.any():
                # A misspelt label is one that this table has and some other lacks.
                odd_ones = names[~lacks & gaps.any(axis=0)]
                warn(
                    f"{rater} has no answers for {counted(lacks.sum(), kind)} of the other "
                    f"tables: {quoted(names[lacks])}.{suggestion(names[lacks][0], odd_ones)}"
                )
    for first, second in combinations(range(len(ratings.raters)), 2):
        if np.array_equal(ratings.values[first], ratings.values[second], equal_nan=True):
            warn(
                f"{ratings.raters[first]} and {ratings.raters[second]} hold the same answers. "
                "If one is a copy, leave it out: it would inflate the accuracy."
            )

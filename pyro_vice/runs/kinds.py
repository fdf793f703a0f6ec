"""Keep a table of continua or circles from being read back as a matrix of dot products."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pyro_vice.errors import InputError, warn
from pyro_vice.io.files import is_path
from pyro_vice.io.tables import read_labelled_table
from pyro_vice.phrases import quoted
from pyro_vice.posterior.frozen import Floats
from pyro_vice.settings import FEATURE

_OF_A_RUN = ("embedding.csv", "consensus.csv", "pruned_params.npz")


def kinds_file(embedding: str | os.PathLike[str]) -> Path:
    """The table of the dimensions' kinds, which a run or an export keeps beside its embedding."""
    path = Path(embedding)
    own = path.with_name(f"{path.stem}_kinds.csv")
    return path.with_name("dimensions.csv") if path.name in _OF_A_RUN and not own.exists() else own


def stated_kinds(source: Any) -> dict[str, str]:
    """Each dimension's kind, as far as a file's neighbour or a DataFrame says."""
    kinds: Any = source.attrs.get("kinds", {}) if isinstance(source, pd.DataFrame) else {}
    if is_path(source) and (file := kinds_file(source)).is_file():
        kinds = read_labelled_table(file).get("kind", {})
    return dict(kinds)


def other_kinds(source: Any) -> list[str]:
    """The dimensions that are known not to be features."""
    return [name for name, kind in stated_kinds(source).items() if kind != FEATURE]


def require_features(source: Any, values: Floats, columns: Sequence[str] | None) -> None:
    """Refuse a matrix that is known to hold other kinds, and warn of one that seems to."""
    name = source if is_path(source) else "The embedding"
    advice = "Give the run itself, which knows how they make items alike, or leave them out."
    if others := [x for x in other_kinds(source) if columns is None or x in columns]:
        raise InputError(
            f"{name} holds continua or circles ({quoted(others)}), whose dot products mean "
            f"nothing. {advice}"
        )
    if isinstance(source, pd.DataFrame) and "kinds" in source.attrs:
        return
    # A feature is zero for many items, a continuum for one, and a circle's degrees pass 100.
    named = zip(columns or (), values.T, strict=False)
    seeming = [
        column
        for column, own in named
        if re.fullmatch(r"dim_\d+", column)
        and own.min() >= 0
        and ((len(own) > 7 and (own == 0).sum() == 1) or 100 < own.max() <= 360)
    ]
    if seeming and not (is_path(source) and kinds_file(source).is_file()):
        warn(
            f"{name} is read as features, but {quoted(seeming)} may be continua or circles. "
            f"If so, their dot products mean nothing. {advice}"
        )

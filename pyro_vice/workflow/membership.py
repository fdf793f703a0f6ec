"""Before a fit of people: does every row say who answered, and in which group?"""

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import NO_NAME, Judgments
from pyro_vice.errors import InputError
from pyro_vice.io.cells import lacks_category
from pyro_vice.io.files import is_path
from pyro_vice.io.labels import as_meant
from pyro_vice.phrases import counted, quoted

MAX_GROUPS = 20
_NO_PERSON = ("", NO_NAME)


def check_people(judgments: Judgments, asker: str) -> list[str]:
    """Returns warnings."""
    source = judgments.reading.source or "the data"
    if judgments.participants is None:
        raise InputError(
            f"{asker} needs to know who answered, but no participant column was found in {source}. "
            "Name it with `participant`, or give one file for each person."
        )
    if not (count := int(pd.Series(judgments.participants).isin(_NO_PERSON).sum())):
        return []
    blank = f"In {source}, the participant is blank for {counted(count, 'trial')}"
    if asker == "`group`":
        raise InputError(f"{blank}, and `group` counts people. Fill it in, or `drop` those rows.")
    return [f"{blank}, which are modelled as if one further person had given them."]


def check_groups(judgments: Judgments, column: str, table: object = None) -> None:
    assert judgments.participants is not None
    source = table if is_path(table) else judgments.reading.source or "the data"
    where = f"The column {column!r} of {source}"
    codes, distinct = pd.factorize(judgments.columns[column], use_na_sentinel=False)
    names = pd.Series(["" if pd.isna(name) else str(name) for name in distinct])
    plain = names.str.strip().str.casefold()
    is_sign = set(plain) == {"+", "-"}
    if (is_missing := plain.map(lacks_category).to_numpy()).any() and not is_sign:
        rows = np.flatnonzero(is_missing[codes])
        people = map(str, pd.unique(judgments.participants[rows]))
        raise InputError(
            f"{where} gives no group for {counted(len(rows), 'trial')} by {quoted(people)}. Give "
            "one for every trial, or for every person in a `group_table`, or leave those rows out "
            "with `drop`."
        )
    if (is_repeated := names.map(as_meant).duplicated(keep=False)).any():
        raise InputError(
            f"{where} has labels that differ only in case, spacing or a final period: "
            f"{quoted(names[is_repeated])}. Spell each group in one way."
        )
    if len(names) == 1:
        raise InputError(
            f"{where} holds only one group, {names[0]!r}, so there is nothing to compare. Name "
            "another column, or use `people` without `group`."
        )
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"{where} has {len(names):,} different values ({quoted(names, 3)}), and `group` "
            f"compares at most {MAX_GROUPS}. Gather them into a few groups, or use `people` and "
            "relate participants.csv to that column yourself."
        )

"""Trial lists as `design` writes them, whole: catch trials and further columns included."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io.labels import positions_of
from pyro_vice.io.sources.table import open_table
from pyro_vice.phrases import plain_name, quoted, suggestion


def read_lists(source: Any, items: Sequence[str]) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """The table as text, and the positions in `items` of what each trial shows."""
    table = open_table(source)
    header, *body = table.cells()
    places = {
        int(found[1]): column
        for column, name in enumerate(header)
        if (found := re.fullmatch(r"item(\d\d?)", plain_name(name)))
    }
    if len(places) < 2 or not body:
        raise InputError(
            f"{table.name} needs trials in the columns item_1, item_2, item_3 and so on, as "
            "`pyro-vice design` writes them."
        )
    labels = np.array(body)[:, [places[place] for place in sorted(places)]]
    shown = np.reshape(positions_of(labels.ravel().tolist(), items, table.name), labels.shape)
    if unknown := list(dict.fromkeys(labels[shown < 0])):
        raise InputError(
            f"{table.name} shows items that the embedding lacks: {quoted(unknown)}."
            f"{suggestion(unknown[0], items)}"
        )
    return pd.DataFrame(body, columns=header), shown.astype(np.int64)

"""The small file in which a user names dimensions: a header, then `dimension,name` rows."""

import os
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from pyro_vice.errors import InputError
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.io.tables import read_labelled_table
from pyro_vice.phrases import quoted


def read_names(
    path: str | os.PathLike[str], dimensions: Sequence[str], earlier: dict[str, str] | None = None
) -> dict[str, str]:
    """The names that are filled in, and the `earlier` ones of the other dimensions.

    A dimension's own label takes its name away. Further columns, such as notes, are passed over.
    """
    table = read_labelled_table(path)
    columns = [column.lower() for column in table.columns]
    if columns.count("name") != 1:
        raise InputError(f"{path} must start with the header line: dimension,name")
    if unknown := [label for label in table.index if label not in dimensions]:
        raise InputError(
            f"{path} names {quoted(unknown)}, but the run's dimensions are {quoted(dimensions)}. "
            "Mend its first column."
        )
    written = table.iloc[:, columns.index("name")]
    given = (earlier or {}) | {str(label): name for label, name in written.items() if name}
    names = {label: given[label] for label in dimensions if given.get(label, label) != label}
    final = Counter(names.get(label, label) for label in dimensions)
    if repeated := [name for name, count in final.items() if count > 1]:
        clash = " and ".join(
            label for label in dimensions if names.get(label, label) == repeated[0]
        )
        raise InputError(
            f"With {path}, two dimensions have the name {repeated[0]!r}: {clash}. Change one."
        )
    return names


def write_names(names: dict[str, str], path: str | os.PathLike[str]) -> None:
    write_csv(pd.DataFrame({"dimension": list(names), "name": list(names.values())}), path)

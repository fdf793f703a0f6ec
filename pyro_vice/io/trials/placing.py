"""Find where the labels in a source of judgments stand in the list of items."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pyro_vice.errors import InputError
from pyro_vice.io.items import ItemList, Labels, id_base_of
from pyro_vice.io.labels import in_natural_order, is_integer, positions_of
from pyro_vice.phrases import quoted, suggestion

UNKNOWN_ITEM = "item unknown to the model"


@dataclass
class Wanted:
    """What the caller reads for."""

    items: ItemList
    unknown: str | None = None  # what to do with other items, if these are a model's
    needs_choice: bool = True

    @property
    def known(self) -> Labels:
        """The texts that are known to be items."""
        return sum(self.items.keys, self.items.names)


@dataclass
class Placing:
    """How the labels in a source name the items."""

    items: Labels
    id_base: int | None = None  # as positions in the list
    ids: Labels = ()  # or by another label for each item
    positions: list[int] = field(default_factory=list)  # for each label; -1 if it is unknown
    warnings: list[str] = field(default_factory=list)


def place_labels(source: str, used: Sequence[str], wanted: Wanted, id_base: int | None) -> Placing:
    """Labels are names if they can be; else ids in the table of items; else positions."""
    (names, keys, _), labels = wanted.items, set(used)
    placing = Placing(names or in_natural_order(used))
    are_numbers = 2 * sum(map(is_integer, used)) >= len(used)
    best = max((names, *keys), key=lambda key: len(labels.intersection(key)))
    if wanted.unknown is not None:
        placing.ids = () if best is names else best
        placing.id_base = id_base if are_numbers and best is names else None
    elif names and are_numbers and id_base is not None:
        placing.id_base = _count_from(source, used, wanted.items, placing.warnings, id_base)
    elif names and not labels <= set(names):
        best = keys[0] if are_numbers and keys and is_integer(keys[0][0]) else best
        if best is not names:
            placing.id_base = id_base_of(best)
            placing.ids = best if placing.id_base is None else ()
        elif all(map(is_integer, used)):
            placing.id_base = _count_from(source, used, wanted.items, placing.warnings)
    if placing.id_base is None:
        listed = placing.ids or placing.items
        placing.positions = positions_of(used, listed, source, placing.warnings.append)
    else:
        ids = [int(label) - placing.id_base if is_integer(label) else -1 for label in used]
        placing.positions = [one if 0 <= one < len(names) else -1 for one in ids]
    return placing


def _count_from(
    source: str, used: Sequence[str], items: ItemList, warnings: list[str], given: int | None = None
) -> int:
    """Return the id of the list's first item, which the ids' range must show unless it is given."""
    ids, size = [int(label) for label in used if is_integer(label)], len(items.names)
    low, high = min(ids, default=0), max(ids, default=0)
    span = f"The ids in {source} run from {low} to {high}, and `items` lists {size:,} items"
    header = f"If {items.names[0]!r} is a header, which would shift every name, remove that line."
    bases = [b for b in (0, 1) if low >= b and high < size + b] if given is None else [given]
    if not bases:
        raise InputError(
            f"{span}, so they count it neither from 0 nor from 1. Check that the list is complete "
            "and that the columns hold items. If an id stands for no answer, add `missing=ID`."
        )
    if len(bases) == 2:
        raise InputError(
            f"{span}, so the first item, {items.names[0]!r}, could be 0 or 1. "
            f"{f'{header} Otherwise say' if items.file else 'Say'} which with "
            "`id_base=0` or `id_base=1`."
        )
    if items.file and 1 <= (n_left := size - (high - bases[0] + 1)) <= 3:
        doubt = f"{span}, so {quoted(items.names[-n_left:])} would never be shown. {header}"
        if given is None and len(ids) == size - n_left:
            raise InputError(f"{doubt} If it is the first item, add `id_base={bases[0]}`.")
        warnings.append(doubt)
    return bases[0]


def unknown_items(place: str, absent: list[str], placing: Placing, wanted: Wanted) -> InputError:
    """Make the error for labels that are not among the items."""
    items, base = placing.items, placing.id_base
    owner = "`items` does not list" if wanted.unknown is None else "the model does not know"
    fixes = {
        None: "Mend the file or the list.",
        "error": "To set such rows aside: `unknown='skip'`.",
    }
    fix = fixes.get(wanted.unknown, "No row is left to use.")
    if base is not None:
        hint = f" Ids are read as positions from {base} to {len(items) - 1 + base}."
    elif placing.ids:
        hint = f" The items' ids are {quoted(placing.ids, 3)}."
    elif all(map(is_integer, absent)) and not any(map(is_integer, items)):
        hint = f" The items have names, such as {items[0]!r}."
        fix = "Use those, or add `id_base=0` or `id_base=1` if the ids are positions in their list."
    elif absent == [str(len(items))] and id_base_of(items) == 0:
        hint = " The model's ids count from 0; if the file's count from 1, add `id_base=1`."
    else:
        hint = suggestion(absent[0], items) or f" Its items are {quoted(items, 3)}."
    fact = f"{place} shows an item that {owner}. Unknown in all: {quoted(absent)}."
    return InputError(f"{fact}{hint} {fix}")

"""The flags that say how to read judgments, shared by every command that reads them."""

import argparse
from typing import Any

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import TASKS, Task
from pyro_vice.phrases import counted

_FLAGS: dict[str, dict[str, Any]] = {
    "task": {
        "choices": TASKS,
        "help": "default: what the header and the answers show, or else odd-one-out",
    },
    "items": {
        "metavar": "FILE",
        "help": "item names, one a line in id order, or a table of ids and names",
    },
    "id_base": {"type": int, "choices": (0, 1), "help": "the id of the first name in --items"},
    "columns": {
        "metavar": "A,B,C",
        "help": "the columns of items, by name or number from 1, an anchor first; without --choice "
        "in the order pair, pair, odd or anchor, chosen, other; the last may hold a list; "
        "for ratings item, item, rating",
    },
    "choice": {
        "metavar": "COLUMN",
        "help": "the column with the odd item or the chosen option; for a ranking, one for each "
        "choice in turn, or one with a list",
    },
    "choice_as": {
        "choices": ("item", "from-0", "from-1", "column", "ranks"),
        "help": "whether the choice is the item, its position, its column's name, or each option's "
        "rank, where that is unclear",
    },
    "counts": {
        "metavar": "A,B",
        "help": "a column of votes for each option, or one that says how often the row occurred",
    },
    "total": {"metavar": "COLUMN", "help": "the total of votes, if one option has no count"},
    "rating_scale": {
        "metavar": "LOW,HIGH",
        "help": "the ends of a rating scale, and optionally its step",
    },
    "keys": {"metavar": "K1,K2", "help": "the response key for each option, in order"},
    "odd_first": {"action": "store_true", "help": "the odd item is in the first column"},
    "side_by_side": {"action": "store_true", "help": "the trial's columns recur to the right"},
    "mirrored": {
        "metavar": "COLUMN=V1,V2",
        "help": "such rows showed the options in reverse order",
    },
    "participant": {
        "metavar": "COLUMN",
        "help": "the column that names participants; SITE,ID or file,ID keeps apart ids that recur",
    },
    "keep": {"metavar": "COLUMN=V1,V2", "action": "append", "help": "use only such rows"},
    "drop": {"metavar": "COLUMN=V1,V2", "action": "append", "help": "leave out such rows"},
    "min_catch_accuracy": {
        "type": float,
        "metavar": "SHARE",
        "help": "exclude participants who pass a smaller share of catch trials",
    },
    "min_rt": {
        "type": float,
        "metavar": "TIME",
        "help": "exclude participants with a shorter median response time, in the file's unit",
    },
    "max_rt": {"type": float, "metavar": "TIME", "help": "likewise, with a longer one"},
    "rt": {"metavar": "COLUMN", "help": "the column of response times"},
    "missing": {"metavar": "V1,V2", "help": "values that stand for no item or no answer"},
    "unreadable": {
        "choices": ("error", "skip"),
        "help": "skip sets aside and counts the rows that cannot be read, however many",
    },
    "header": {
        "action": argparse.BooleanOptionalAction,
        "help": "whether the first row is a header, where that is unclear",
    },
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "encoding": {"metavar": "NAME", "help": "for text that is not Unicode or Windows-1252"},
}


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the judgments")
    for name, settings in _FLAGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", default=None, **settings)


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, as keywords for `read_triplets`."""
    return {name: value for name in _FLAGS if (value := getattr(args, name, None)) is not None}


def _unit(task: Task) -> str:
    return "trial" if task.response.is_posed else "pair"


def describe_reading(triplets: Judgments) -> str:
    """What was read and what was set aside, in a few lines."""
    reading = triplets.reading
    unit = f"{triplets.task} {max(map(_unit, triplets.tasks))}"
    counts = f"{counted(triplets.total, unit)} of {len(triplets.items):,} items"
    if triplets.participants is not None:
        counts += f" by {counted(len(triplets.people), 'participant')}"
    lines = [f"Read {reading.source}: {counts}" if reading.source else counts]
    if reading.layout:
        lines.append(f"  Layout: {reading.layout}")
    if reading.id_base is not None:
        lines.append(f"  Ids count the items from {reading.id_base}, which is {triplets.items[0]}")
    if triplets.kinds is not None:
        for task, rows, _ in triplets.parts():
            picks = f", the best {task.picks} chosen" * (task.picks > 1)
            number = counted(int(triplets.weights[rows].sum()), f"{task.name} {_unit(task)}")
            lines.append(f"  {number} of {task.size} items{picks}")
    if reading.set_aside:
        total = sum(reading.set_aside.values())
        lines.append(f"  Set aside {total:,} of {counted(reading.rows_read, 'row')}:")
        lines += [f"  {number:>9,}  {reason}" for reason, number in reading.set_aside.items()]
    if excluded := reading.excluded_participants:
        lines.append(f"  Excluded {counted(len(excluded), 'participant')}:")
        lines += [f"    {person}: {why}" for person, why in excluded.items()]
    return "\n".join(lines)

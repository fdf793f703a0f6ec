"""`pyro-vice inspect`: show how a file of judgments is read, without fitting."""

import argparse
import logging
import math
import sys

import numpy as np

from pyro_vice.cli.reading import add_reading_arguments, describe_reading, reading_options
from pyro_vice.data.consistency import self_agreement
from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import Task
from pyro_vice.phrases import as_ranges, counted, quoted
from pyro_vice.report.sentences.scores import describe_ceiling

log = logging.getLogger(__name__)

_EXAMPLES = 5
_MOST_PEOPLE = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "triplets", nargs="+", metavar="FILE", help="files of judgments, or a folder"
    )
    add_reading_arguments(parser)
    add = parser.add_argument_group("groups").add_argument
    add("--group", metavar="COLUMN", help="also count the people and trials in these groups")
    add("--group-table", metavar="FILE", help="take that column from this table of participants")


def run(args: argparse.Namespace) -> None:
    from pyro_vice.io.misreading import misreading_signs
    from pyro_vice.io.reading import read_triplets
    from pyro_vice.workflow.membership import check_groups, check_people

    options = {"carry": args.group, "group_table": args.group_table, **reading_options(args)}
    triplets = read_triplets(args.triplets, **options)
    parts = describe_reading, _examples, _coverage, _repeats, _self_agreement, _sessions
    sections = [text for part in parts if (text := part(triplets))]
    if args.group is not None:
        check_people(triplets, "`group`")
        check_groups(triplets, args.group, args.group_table)
        sections.append(_groups(triplets, args.group))
    print("\n\n".join(sections))
    sys.stdout.flush()  # so that the warnings come last in a log file too
    for warning in (*triplets.reading.warnings, *misreading_signs(triplets)):
        log.warning(warning)


def _examples(triplets: Judgments) -> str:
    lines, parts = ["First trials"], list(triplets.parts())
    for task, rows, part in parts:
        some = part[: max(1, _EXAMPLES // len(parts))]
        for row, at in zip(some, np.arange(len(triplets))[rows], strict=False):
            items = [triplets.items[item] for item in row]
            if task.response.is_numeric and triplets.values is not None:
                lines.append(f"  {' and '.join(items)}: {_number(task, triplets.values[at])}")
                continue
            tally = (
                "" if triplets.votes is None else f" ({counted(int(triplets.votes[at]), 'vote')})"
            )
            lines.append(f"  {_in_words(task, items)}{tally}")
    return "\n".join(lines)


def _number(task: Task, value: float) -> str:
    if task.name == "sort":
        return "in one pile" if value else "in different piles"
    return f"{'distance' if task.name == 'arrangement' else task.name} {value:.4g}"


def _in_words(task: Task, items: list[str]) -> str:
    first, *rest = items
    if task.name == "odd-one-out":
        return f"{', '.join(items[:-2])} and {items[-2]} were kept; {items[-1]} was odd"
    if task.name == "pairs":
        return "{} and {} were judged more alike than {} and {}".format(*items)
    if task.size == 3:
        return f"{rest[0]} was judged more like {first} than {rest[1]} was"
    chosen, others = ", then ".join(rest[: task.picks]), ", ".join(rest[task.picks :])
    left = "not chosen" if task.size - task.picks > 2 else "last"
    return f"most like {first}: {chosen}; {left}: {others}"


def _coverage(triplets: Judgments) -> str:
    counts = triplets.times_shown()
    seen = [item for item in np.argsort(counts, kind="stable") if counts[item]]
    lines = ["Trials for each item", f"  median: {np.median(counts[seen]):,.0f}"]
    for title, some in (("fewest", seen[:3]), ("most", seen[:-4:-1])):
        listing = ", ".join(f"{triplets.items[item]} ({counts[item]:,})" for item in some)
        lines.append(f"  {title}: {listing}")
    if unseen := [triplets.items[item] for item in np.flatnonzero(counts == 0)]:
        lines.append(f"  never shown: {quoted(unseen)}")
    return "\n".join(lines)


def _groups(triplets: Judgments, column: str) -> str:
    lines, labels = [f"Groups by {column}"], triplets.columns[column]
    for name in dict.fromkeys(labels):
        own = triplets[labels == name]
        sizes = counted(len(own.people), "participant"), counted(own.total, "trial")
        lines.append(f"  {name}: {', '.join(sizes)}")
    return "\n".join(lines)


def _repeats(triplets: Judgments) -> str:
    times = triplets.distinct.counts.sum(axis=1)
    lines = ["Repeats", f"  {counted(len(times), 'distinct question')}"]
    if len(triplets.tasks) == 1 and triplets.tasks[0].size == 3:
        possible = math.comb(len(triplets.items), 3) * (1 if triplets.task == "odd-one-out" else 3)
        lines[1] = f"  {counted(len(times), 'distinct triplet')} of {possible:,} possible"
    if times.max() < 2:
        return "\n".join([*lines, "  none was asked twice, so there is no noise ceiling"])
    repeats = times[times > 1]
    lines.append(
        f"  {len(repeats):,} asked more than once (median {np.median(repeats):,.0f} times, "
        f"most {repeats.max():,})"
    )
    for task, rows in (kinds := triplets.by_response()):
        ceiling = describe_ceiling(task.response.ceiling(triplets[rows] if kinds[1:] else triplets))
        which = f"{task.name}{', as r' * task.response.is_numeric}: "
        lines.append(f"  {which * (triplets.values is not None)}{ceiling}")
    return "\n".join(lines)


def _self_agreement(triplets: Judgments) -> str:
    table = self_agreement(triplets).sort_values("agreement", kind="stable")
    if table.empty:
        return ""
    lines = [f"Agreement with themselves, the lowest first (chance is {triplets.chance:.2f})"]
    for person, questions, share in table[:_MOST_PEOPLE].itertuples():
        lines.append(f"  {person}: {share:.2f} on {counted(questions, 'repeated question')}")
    if len(table) > _MOST_PEOPLE:
        lines.append(f"  and {len(table) - _MOST_PEOPLE:,} more")
    return "\n".join(lines)


def _sessions(triplets: Judgments) -> str:
    sessions = sorted(triplets.reading.sessions, key=lambda one: one.list)
    if not sessions:
        return ""
    finished = sum(one.is_finished for one in sessions)
    lines = [f"Sessions: {finished:,} of {len(sessions):,} finished"]
    for one in sessions:
        state = "finished" if one.is_finished else f"stopped after {one.answered} of {one.length}"
        state += "" if one.is_used else ", left out"
        lines.append(f"  list {one.list}: {one.participant} {state}")
    lines.append(f"  lists still open: {as_ranges(triplets.reading.open_lists) or 'none'}")
    return "\n".join(lines)

"""`pyro-vice inspect`: show how a file of judgments is read, without fitting."""

import argparse
import logging
import math
import sys

import numpy as np

from pyro_vice.cli.reading import add_reading_arguments, describe_reading, reading_options
from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import Task
from pyro_vice.phrases import counted, quoted

log = logging.getLogger(__name__)

_EXAMPLES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "triplets", nargs="+", metavar="FILE", help="files of judgments, or a folder"
    )
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from pyro_vice.io.reading import misreading_signs, read_triplets

    triplets = read_triplets(args.triplets, **reading_options(args))
    sections = [describe_reading, _examples, _coverage, _repeats]
    print("\n\n".join(section(triplets) for section in sections))
    sys.stdout.flush()  # so that the warnings come last in a log file too
    for warning in (*triplets.reading.warnings, *misreading_signs(triplets)):
        log.warning(warning)


def _examples(triplets: Judgments) -> str:
    sentence = (
        "  {1} was judged more like {0} than {2} was"
        if triplets.task == "anchor"
        else "  {0} and {1} were kept; {2} was odd"
    )
    rows = [[triplets.items[item] for item in row] for row in triplets.indices[:_EXAMPLES]]
    return "\n".join(["First trials", *(sentence.format(*row) for row in rows)])


def _coverage(triplets: Judgments) -> str:
    counts = np.bincount(triplets.indices.ravel(), minlength=len(triplets.items))
    seen = [item for item in np.argsort(counts, kind="stable") if counts[item]]
    lines = ["Trials for each item", f"  median: {np.median(counts[seen]):,.0f}"]
    for title, some in (("fewest", seen[:3]), ("most", seen[:-4:-1])):
        listing = ", ".join(f"{triplets.items[item]} ({counts[item]:,})" for item in some)
        lines.append(f"  {title}: {listing}")
    if unseen := [triplets.items[item] for item in np.flatnonzero(counts == 0)]:
        lines.append(f"  never shown: {quoted(unseen)}")
    return "\n".join(lines)


def _repeats(triplets: Judgments) -> str:
    times = triplets.distinct.counts.sum(axis=1)
    possible = math.comb(len(triplets.items), 3) * (3 if triplets.task == "anchor" else 1)
    lines = ["Repeats", f"  {counted(len(times), 'distinct triplet')} of {possible:,} possible"]
    ceiling = triplets.noise_ceiling()
    if ceiling is None:
        return "\n".join([*lines, "  none was asked twice, so there is no noise ceiling"])
    repeats = times[times > 1]
    lines.append(
        f"  {len(repeats):,} asked more than once (median {np.median(repeats):,.0f} times, "
        f"most {repeats.max():,})"
    )
    chance = 1 / len(Task(triplets.task).options)
    lines.append(f"  noise ceiling on those: {ceiling:.4f} (chance is {chance:.2f})")
    if np.median(repeats) < 10:
        lines.append("  with so few repeats, that overstates the accuracy that a model can reach")
    return "\n".join(lines)

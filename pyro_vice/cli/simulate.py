"""`pyro-vice simulate`: choices from an embedding or a feature matrix."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.cli.opening import add_model_argument, open_run
from pyro_vice.cli.output import add_overwrite_argument, check_outputs, csv_target
from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import TASKS, Task
from pyro_vice.errors import InputError
from pyro_vice.io.properties import table_source
from pyro_vice.io.spreadsheet import write_csv

_HEADERS = {
    Task("odd-one-out"): ["similar_1", "similar_2", "odd"],
    Task("anchor"): ["anchor", "chosen", "other"],
}
_PERSONAL = ("within", "spread", "careless")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "embedding",
        type=table_source,
        metavar="EMBEDDING",
        help="a run, or any matrix or table of the items' properties; FILE:a,b picks columns",
    )
    asked = parser.add_mutually_exclusive_group(required=True).add_argument
    asked("--trials", type=int, metavar="N", help="how many random trials")
    asked("--lists", metavar="FILE", help="or answer these lists from `design`")
    add("--out", metavar="FILE", help="a CSV file (default: print)")
    add("--task", choices=TASKS, help="default: the run's, or odd-one-out")
    add("--shown", type=int, metavar="N", help="items a trial (default: the run's, or the fewest)")
    add("--picks", type=int, metavar="N", help="choices in a ranking (default: the run's, or 1)")
    add("--items", metavar="FILE", help="names for the rows of a bare matrix")
    add("--noise-free", action="store_true", help="always keep the most similar pair")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_model_argument(parser)

    add = parser.add_argument_group("people who differ").add_argument
    add("--people", type=int, metavar="N", help="N people, who answer --trials each")
    add(
        "--group",
        action="append",
        metavar="NAME[:DIM=X,...]",
        help="once for each group, with factors on dimensions or precision, as in "
        "patients:2=1.5,precision=0.7",
    )
    add("--within", action="store_true", default=None, help="everyone is in every group")
    add("--spread", type=float, metavar="X", help="of people's log weights (default: 0.3)")
    add("--careless", type=int, metavar="N", help="how many people answer at random")
    add("--truth", metavar="FILE", help="a CSV file for each person's true values")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    from pyro_vice.planning.simulation import answer_lists, simulate_choices

    source = Path(args.embedding)
    is_run = source.is_dir() or source.suffix == ".npz"
    taskless = argparse.Namespace(**vars(args) | {"task": None})
    embedding = open_run(taskless, args.embedding) if is_run else args.embedding
    check_outputs(args, map(csv_target, (args.out, args.truth)), embedding if is_run else None)
    options = {name: getattr(args, name) for name in ("task", "picks", "items", "seed")}
    if args.people is not None:
        table, kind = _study_of_people(args, embedding, options), "trials"
    elif given := [x for x in (*_PERSONAL, "group", "truth") if getattr(args, x) is not None]:
        raise InputError(f"--{given[0]} goes with --people N.")
    elif args.lists is None:
        options |= {"shown": args.shown, "noise_free": args.noise_free}
        judgments = simulate_choices(embedding, args.trials, **options)
        table, kind = _table(judgments), f"{judgments.task} trials"
    elif args.shown or args.noise_free:
        raise InputError("--shown and --noise-free go with --trials, not with --lists.")
    else:
        table, kind = answer_lists(embedding, args.lists, **options), "answers"
    write_csv(table, args.out or sys.stdout)
    if args.out:
        print(f"Wrote {len(table):,} simulated {kind} to {args.out}")


def _study_of_people(
    args: argparse.Namespace, embedding: Any, options: dict[str, Any]
) -> pd.DataFrame:
    from pyro_vice.planning.people import simulate_people

    if args.lists or args.noise_free:
        raise InputError("--people goes with --trials, and not with --lists or --noise-free.")
    groups = dict(map(_group, args.group or ()))
    if len(groups) < len(args.group or ()):
        raise InputError("--group names a group twice. Give all its factors at once.")
    given = {name: value for name in _PERSONAL if (value := getattr(args, name)) is not None}
    judgments, truth = simulate_people(
        embedding, args.people, args.trials, groups=groups, shown=args.shown, **options | given
    )
    if args.truth:
        write_csv(truth.round(4), args.truth)
    who = pd.DataFrame({"participant": judgments.participants, **judgments.columns})
    return who.join(_table(judgments))


def _group(text: str) -> tuple[str, dict[str | int, float]]:
    name, _, changes = (part.strip() for part in text.partition(":"))
    pairs = [change.rpartition("=") for change in changes.split(",") if changes]
    with suppress(ValueError):
        if name and "=" not in name:
            return name, {key.strip(): float(factor) for key, _, factor in pairs}
    raise InputError(
        f"--group takes a name and any factors, as in patients:2=1.5,precision=0.7; not {text!r}."
    )


def _table(judgments: Judgments) -> pd.DataFrame:
    """Triplets in answer order; any other task as it was shown, with columns for the answer."""
    (task,), labels = judgments.tasks, np.array(judgments.items, dtype=object)
    if task in _HEADERS:
        return pd.DataFrame(labels[judgments.indices], columns=_HEADERS[task])
    table = pd.DataFrame(labels[judgments.shown()], columns=task.headings[0])
    if judgments.values is not None:
        return table.assign(**{task.name: judgments.values.astype(float).round(6)})
    places = judgments.question_order()[:, task.listed].argsort(1) + 1
    return table.assign(**{f"choice_{pick + 1}": places[:, pick] for pick in range(task.picks)})

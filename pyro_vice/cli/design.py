"""`pyro-vice design`: the trials to show."""

import argparse
import shlex
import sys

import pandas as pd

from pyro_vice.atomic import atomic_path
from pyro_vice.cli.output import add_overwrite_argument, check_outputs, csv_target
from pyro_vice.data.judgments import SAMPLING
from pyro_vice.data.tasks import TASKS, Task
from pyro_vice.errors import InputError, warn
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.phrases import by_reason, counted, quoted
from pyro_vice.planning.active import RANDOM_SHARE, design_batch
from pyro_vice.planning.lists import changed_by_psychopy, design_trials
from pyro_vice.runs.opening import load_run

_COUNTS = {
    "participants": "how many lists (default: 1)",
    "shown": "items a trial, an anchor included (default: the run's, or the fewest)",
    "shared": "add trials that everyone answers, for the noise ceiling",
    "repeats": "add second showings of a person's trials",
    "catch": "add trials that show one item twice",
    "first_participant": "the first list's number (default: 1, or after the run's)",
    "seed": "default: 0",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, source = parser.add_argument, parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "items", nargs="?", metavar="ITEMS", help="a list, a table, or a folder of pictures"
    )
    source.add_argument(
        "--from", dest="run", metavar="RUN", help="choose the trials that would teach this run most"
    )
    add("--trials", type=int, required=True, metavar="N", help="for each participant")
    add("--out", metavar="FILE", help="a .csv file, or .json for jsPsych (default: print)")
    posed = [name for name in TASKS if Task(name).response.is_posed]
    add("--task", choices=posed, help="default: the run's, or odd-one-out")
    for name, purpose in _COUNTS.items():
        add(f"--{name.replace('_', '-')}", type=int, metavar="N", help=purpose)
    add(
        "--random-share",
        type=float,
        metavar="SHARE",
        help=f"with --from: trials left random, for a fair score (default: {RANDOM_SHARE})",
    )
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    fitted = args.run and load_run(args.run)
    check_outputs(args, [target := csv_target(args.out)], fitted)
    names = (*_COUNTS, "trials", "task", "random_share")
    options = {name: value for name in names if (value := getattr(args, name)) is not None}
    options.setdefault("participants", 1)
    if fitted:
        lists = design_batch(fitted, **options, progress=True)
        task = args.task or fitted.posterior.design.tasks[0].name
    elif "random_share" in options:
        raise InputError("--random-share goes with --from RUN. Without it, all trials are random.")
    else:
        lists, task = design_trials(args.items, **options), args.task or "odd-one-out"
    is_json = target and target.suffix.lower() == ".json"
    if not is_json and (changed := changed_by_psychopy(lists)):
        warn(
            f"PsychoPy would change the names {quoted(changed)} when it reads the lists. If you "
            "use it, rename them, as to 'item_007'. `pyro-vice experiment` shows them as they are."
        )
    if not target:
        write_csv(lists, sys.stdout)
        return
    if is_json:
        with atomic_path(target) as partial:
            partial.write_text(lists.to_json(orient="records"), encoding="utf-8")
    else:
        write_csv(lists, target)
    print(_describe(lists, task, args.out))


def _describe(lists: pd.DataFrame, task: str, out: str) -> str:
    people, shown = lists["participant"], lists.filter(like="item_")
    kinds = lists.loc[people == people.iloc[0], SAMPLING].value_counts()
    own = shown[lists[SAMPLING].isin(["random", "active"])]
    times = own.melt()["value"].value_counts()
    anchor = " item_1 is the anchor." if task in ("anchor", "rank") else ""
    answer = "1 or 2, for the more similar pair," if task == "pairs" else "the chosen item"
    answer = "the rating" if Task(task).response.is_numeric else answer
    return (
        f"Wrote {counted(people.nunique(), 'list')} of {counted(kinds.sum(), f'{task} trial')} to "
        f"{out}: {by_reason(kinds.to_dict())}.{anchor}\n"
        f"  Without the added trials, {len(times):,} items appear {times.min():,} to "
        f"{times.max():,} times each.\n"
        f"  To run them in a browser: pyro-vice experiment {shlex.quote(out)} --out site\n"
        f"  In an experiment of your own, keep every column, and record {answer} in a column "
        "'answer'."
    )

"""What `fit`, `tune`, `curve` and `example` share: their flags, and the way to a run folder."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyro_vice.cli.output import add_overwrite_argument, named_inputs
from pyro_vice.cli.printing import describe_run
from pyro_vice.cli.reading import add_reading_arguments, describe_reading, reading_options
from pyro_vice.cli.report import add_content_arguments, hints_for
from pyro_vice.errors import warn
from pyro_vice.io.properties import table_source
from pyro_vice.report.pictures import find_pictures
from pyro_vice.runs.folder import REPORT, OutputFolder, check_folder
from pyro_vice.runs.run import Run
from pyro_vice.settings import Settings
from pyro_vice.workers import started, usable_cores
from pyro_vice.workflow.preparation import Study, prepare

if TYPE_CHECKING:
    from pyro_vice.workflow.jobs import Runner


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("triplets", nargs="+", metavar="TRIPLETS", help="files of judgments, or a folder")
    add("--out", required=True, metavar="DIR", help="the folder for the result")
    add("--validation", metavar="FILE", help="held-out judgments (default: a split of TRIPLETS)")
    add_reading_arguments(parser)

    add = parser.add_argument_group("the model and its training").add_argument
    table: Any = {"type": table_source, "metavar": "FILE[:A,B]"}
    add("--hypothesis", **table, help="a table of the items' properties, each to be tested")
    add("--features", **table, help="a matrix or table about the items, for the prior")
    for setting in fields(Settings):
        kind, choices = setting.metadata["kind"], setting.metadata["choices"] or None
        default = "" if setting.default is None else f" (default: {setting.default})"
        add(
            f"--{setting.name.replace('_', '-')}",
            type=kind,
            choices=choices,
            metavar=None if choices else {int: "N", float: "X", str: "NAME"}[kind],
            help=setting.metadata["help"] + default,
        )

    add_overwrite_argument(running := parser.add_argument_group("running"))
    add = running.add_argument
    add("--resume", action="store_true", help="continue an interrupted run")
    add("--jobs", type=int, metavar="N", help="fits at a time (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="send the fits to this Dask scheduler")
    add(
        "--checkpoint-every",
        type=float,
        default=10.0,
        metavar="SECONDS",
        help="time between checkpoints (default: 10)",
    )


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("people and groups").add_argument
    add("--people", action="store_true", help="model each person, and write participants.csv")
    add("--group", metavar="COLUMN", help="also compare these groups or conditions, in groups.csv")
    add("--group-table", metavar="FILE", help="take that column from this table of participants")
    add = parser.add_argument_group("reproducibility").add_argument
    add("--seeds", type=int, default=1, metavar="N", help="fit N seeds and keep their median")
    group = parser.add_argument_group("the report")
    group.add_argument("--no-report", action="store_true", help=f"do not write {REPORT}")
    add_content_arguments(group)


def read_study(args: argparse.Namespace) -> Study:
    """Read and check everything, and say what was read."""
    check_folder(Path(args.out), named_inputs(args), overwrite=True)
    settings = {setting.name: getattr(args, setting.name) for setting in fields(Settings)}
    study = prepare(
        args.triplets,
        args.validation,
        reading=reading_options(args),
        hypothesis=args.hypothesis,
        features=args.features,
        people=getattr(args, "people", False),
        group=getattr(args, "group", None),
        group_table=getattr(args, "group_table", None),
        **settings,
    )
    print(describe_reading(study.judgments), flush=True)
    warn(*study.warnings)
    if (
        study.problem.resolved().folds > 1
        and not args.scheduler
        and (args.jobs or usable_cores()) > 1
    ):
        with suppress(Exception):  # in a daemonic process, say; then this one works alone
            started(1)  # it loads torch while this process does
    return study


def runner_for(args: argparse.Namespace) -> Runner:
    from pyro_vice.workflow.jobs import Runner

    return Runner(args.jobs, args.scheduler, True, checkpoint_every=args.checkpoint_every)


def make_run(args: argparse.Namespace, study: Study, work: Callable[..., Run], **how: Any) -> None:
    """Do `work`, store its run, write the report and print the result. `how` are its options."""
    from pyro_vice.workflow.resuming import run_in

    if not args.no_report:  # now, while a worker can get on with the fits
        from pyro_vice.report.page import write_report
    if args.images:
        find_pictures(args.images, ())  # a wrong path should fail before the fit
    hints_for(args.hints, items=study.judgments.items)
    how = {"seeds": args.seeds, **how}
    plan = study.plan(command=args.command, **how)
    folder = OutputFolder(args.out, args.resume, args.overwrite)
    run = run_in(folder, study, runner_for(args), partial(work, **how), plan)
    page = folder.path / REPORT
    if not args.no_report:
        write_report(run, page, images=args.images, hints=hints_for(args.hints, run))
    print(f"\n{args.as_flags(describe_run(run))}\n")
    print(f"Saved in {args.out}" + ("" if args.no_report else f"; open {page}"), flush=True)
    warn(*(warning for warning in run.summary["warnings"] if warning not in study.warnings))

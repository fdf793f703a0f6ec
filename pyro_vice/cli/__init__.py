"""The `pyro-vice` command.

A command is a module here with `add_arguments(parser)` and `run(args)`. Only the chosen command's
module is imported, and it imports torch inside `run`, so that help and `inspect` start at once.
"""

import argparse
import gc
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial

from pyro_vice._version import __version__
from pyro_vice.cli.spelling import as_flags
from pyro_vice.errors import ViceError
from pyro_vice.workers import stop_workers

__all__ = ["main"]

STAGES = {
    "To try it": {
        "example": "write a simulated study and fit it",
    },
    "To plan a study and collect the answers": {
        "design": "write balanced trial lists, or the batch that would teach a run most",
        "experiment": "write a site that runs the lists in a browser and saves the answers",
        "plan": "forecast what more trials would buy, from a pilot or from assumed dimensions",
        "simulate": "simulate choices from an embedding or features",
    },
    "To read and fit them": {
        "inspect": "show how a file of judgments is read, without fitting",
        "fit": "find the dimensions behind similarity judgments",
        "tune": "choose the prior's settings, and fit at the best",
    },
    "To check the fit": {
        "diagnose": "check a fit, and say how far to trust it",
        "evaluate": "score a run on judgments",
        "compare": "test which of several runs predicts best",
        "curve": "show whether more data would help",
    },
    "To interpret and publish it": {
        "report": "make a run's report again",
        "hints": "list the properties and words that go with each dimension",
        "align": "compare a run with a network, ratings or another run",
        "figure": "draw the top items, or another plot, at print size",
        "export": "write the embedding or a similarity matrix for another tool",
    },
    "To use it further": {
        "predict": "predict the answers to any trials",
        "place": "add new items to a fitted space",
        "identify": "name a concept from its features",
    },
}
COMMANDS = {name: purpose for stage in STAGES.values() for name, purpose in stage.items()}


def program(*command: str) -> int:
    """`main`, in a process of its own."""
    # Python would search torch's many objects for garbage as they load, and again at the exit.
    gc.set_threshold(200_000)
    status = main([*command, *sys.argv[1:]])
    stop_workers()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="pyro-vice",
        usage="%(prog)s COMMAND ...",
        description=_overview(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pyro-vice {__version__}")
    commands = parser.add_subparsers(
        dest="command", metavar="COMMAND", required=True, prog=parser.prog, help=argparse.SUPPRESS
    )
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, description=purpose, allow_abbrev=False)
        if arguments[:1] == [name]:
            module = importlib.import_module(f"pyro_vice.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(as_flags=partial(as_flags, parser=command))
            if overview := getattr(module, "OVERVIEW", None):
                command.usage, command.description = overview.split("\n\n", 1)
                command.formatter_class = argparse.RawDescriptionHelpFormatter
    try:
        args = parser.parse_args(arguments)
    except SystemExit as stop:
        if stop.code and any(argument.endswith(",") for argument in arguments):
            print("Write a list without spaces, as in a,b,c, or put it in quotes.", file=sys.stderr)
        raise

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected output is a file like any other of ours, though Windows would use cp1252.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    log = logging.getLogger("pyro_vice")
    handler = logging.StreamHandler()
    handler.setFormatter(_MessageFormatter(args.as_flags))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        module.run(args)
    except ViceError as error:
        print(f"error: {args.as_flags(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        hint = " Add --resume to the same command to continue." if "resume" in args else ""
        print(f"\nInterrupted.{hint}", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader (`head`, say) has left; without this, the flush at exit fails again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        signal.signal(signal.SIGTERM, previous)
        log.removeHandler(handler)
    return 0


def _overview() -> str:
    lines = ["Find the dimensions behind similarity judgments. Each command has its own --help."]
    for stage, commands in STAGES.items():
        lines += ["", f"{stage}:", *(f"  {name:<12}{text}" for name, text in commands.items())]
    return "\n".join(lines)


class _MessageFormatter(logging.Formatter):
    def __init__(self, respell: Callable[[str], str]) -> None:
        super().__init__()
        self._respell = respell

    def format(self, record: logging.LogRecord) -> str:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        return prefix + self._respell(record.getMessage())

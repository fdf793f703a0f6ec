"""`released_api.txt` lists what the first release offered. Never remove a line."""

import importlib
import inspect
from argparse import _SubParsersAction
from functools import reduce
from pathlib import Path

import pytest

from pyro_vice.cli import main

LINES = [
    line.split() for line in Path(__file__).with_name("released_api.txt").read_text().splitlines()
]


@pytest.mark.parametrize("line", [x for x in LINES if x[0] != "pyro-vice"], ids=lambda x: x[0])
def test_a_released_name_takes_its_released_arguments(line):
    (module, _, name), arguments = line[0].partition(":"), line[1:]
    module = importlib.import_module(module)
    assert name.split(".")[0] in module.__all__
    value = reduce(getattr, name.split("."), module)
    if arguments:
        positional = arguments[: arguments.index("*")] if "*" in arguments else arguments
        now = [name for name in inspect.signature(value).parameters if name != "self"]
        assert now[: len(positional)] == positional
        assert set(arguments) - {"*"} <= set(now)


@pytest.mark.parametrize("line", [x for x in LINES if x[0] == "pyro-vice"], ids=lambda x: x[1])
def test_a_released_command_has_its_released_flags(line, monkeypatch):
    flags = set()

    def collect(parser, arguments=None):
        for action in parser._actions:
            flags.update(action.option_strings)
            for inner in action.choices.values() if isinstance(action, _SubParsersAction) else ():
                collect(inner)
        if arguments:
            raise SystemExit

    monkeypatch.setattr("argparse.ArgumentParser.parse_args", collect)
    with pytest.raises(SystemExit):
        main([line[1]])
    assert set(line[2:]) <= flags

"""Python users read keywords, and users of the command line read flags."""

import argparse
import ast
import re
from pathlib import Path

import pytest

import pyro_vice
from pyro_vice.cli import curve
from pyro_vice.cli.spelling import as_flags


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ("Raise `batch_size`.", "Raise --batch-size."),
        ("`overwrite=True` or `header=False`", "--overwrite or --no-header"),
        ('`task="anchor", id_base=1`', "--task anchor --id-base 1"),
        ("`columns=['left item', 'b']`", "--columns 'left item,b'"),
        ("`missing=[-1, 'NA']`", "--missing=-1,NA"),
        ("`drop={'block': [0, 'x']}`", "--drop block=0,x"),
        ("`fractions=[0.5, 1]`", "--fractions 0.5 1"),
        ("`test=FILE`", "--test FILE"),
    ],
)
def test_keywords_become_flags_that_the_command_takes(keywords, flags):
    curve.add_arguments(parser := argparse.ArgumentParser())
    assert as_flags(keywords, parser) == flags


@pytest.mark.parametrize("text", ["`people`", "`pyro-vice fit`", "`task=)`", "`task='a', top=1`"])
def test_anything_else_stays(text):
    curve.add_arguments(parser := argparse.ArgumentParser())
    assert as_flags(text, parser) == text


def test_no_text_of_the_library_names_a_flag():
    package, flag = Path(pyro_vice.__file__).parent, re.compile(r"(?<![\w-])--([a-z]|$)")
    found = [
        f"{file.relative_to(package)}:{node.lineno}"
        for file in package.rglob("*.py")
        if file.parent.name != "cli"
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        # "--" alone is a dashed line, and a whole command is the same for everyone.
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value != "--"
        if flag.search(re.sub(r"`pyro-vice [^`]*`", "", node.value))
    ]
    assert not found

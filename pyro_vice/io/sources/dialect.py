"""Find, from the first lines of a text, its separator and where its table starts."""

import csv
import re
from collections import Counter
from contextlib import suppress
from statistics import median_high
from typing import NamedTuple

from pyro_vice.errors import InputError

RECIPES = "The manual's page on input has a few lines of pandas for that, under Other shapes."
WHITESPACE = r"\s+"
# On a tie the earlier one wins: a comma may be a decimal mark, a tab is never part of a cell.
_SEPARATORS = ("\t", ";", "|", ",")
_COMMENT = re.compile(r"#+\s|#+$|```|sep=.\s*$")
_NOT_A_TABLE = re.compile(
    r"""([^,;\t"]*\{\s*("[^"]*"\s*:|$))|(?i:(<\?xml|<!doctype|<html))|(\*\*\* Header Start)"""
)
_OTHER_TEXTS = {
    1: f"JSON that is not one list of trials, or has other text around it. {RECIPES}",
    3: "markup, not a table. Export it as CSV.",
    4: "an E-Prime log, not a table. Export it from E-DataAid as tab-separated text.",
}
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]++|"")*+"')
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


class Dialect(NamedTuple):
    separator: str
    lines_above: int  # titles, comments and blank lines
    rows: list[list[str]]  # the table's first rows, stripped, without the blank ones
    fields: int  # the most in any of these rows, empty trailing ones included


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_dialect(name: str, lines: list[str]) -> Dialect:
    comments = 0
    while comments < len(lines) and _is_comment(lines[comments]):
        comments += 1
    lines = lines[comments:]
    if lines and (other := _NOT_A_TABLE.match(lines[0].lstrip())):
        raise InputError(f"{name} holds {_OTHER_TEXTS[other.lastindex or 0]}")
    separator = _find_separator(lines)
    rows = _split(lines, separator)
    if not rows:
        raise InputError(f"{name} is empty.")
    table = list(rows.values())
    start = find_start(table, separator)
    table = table[start:]
    return Dialect(separator, comments + list(rows)[start], table, max(map(len, table)))


def _is_comment(line: str) -> bool:
    return not line.strip() or (bool(_COMMENT.match(line)) and not line.startswith("#\t"))


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The rows that are not blank, by the line on which each starts."""
    if separator == WHITESPACE:
        lines, separator = [line.replace("\t", " ").strip() for line in lines], " "
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = {}, 0
    with suppress(csv.Error):  # a huge cell ends the sample; pandas has no such limit
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                rows[line] = cells
            line = reader.line_num
    return rows


def _find_separator(lines: list[str]) -> str:
    """The one that splits the most rows into the same number of cells."""
    unquoted = _QUOTED.sub("q", "".join(lines)).splitlines()
    lines = [line for line in unquoted if line.strip(" \t;|,")]
    best, most_alike = WHITESPACE, 0
    for separator in (*_SEPARATORS, WHITESPACE):
        if separator == WHITESPACE:
            rows = [line.split() for line in lines]
            if any(word.endswith(best) for row in rows[-2:] for word in row):
                break  # the spaces only follow the separator
        else:
            rows = [line.split(separator) for line in lines]
        widths = [len(row) if "".join(row[1:]).strip() else 0 for row in rows]
        counts = Counter(filter(None, widths))
        is_even = len(set(map(len, rows))) == 1 and counts.total() > 1  # if mostly left empty
        is_table = counts and (2 * counts.total() > len(rows) or widths[-1] or is_even)
        if is_table and max(counts.values()) > most_alike:
            best, most_alike = separator, max(counts.values())
    return best


def find_start(rows: list[list[str]], separator: str | None = None) -> int:
    """The first row that is about as full as the rest. A title fills few cells."""
    # The first cell always counts, since a header may leave the column of row labels unnamed.
    filled = [1 + sum(map(bool, row[1:])) for row in rows]
    usual = median_high(filled)
    for start, (row, count) in enumerate(zip(rows, filled, strict=True)):
        if separator == WHITESPACE:
            fits = count == usual or (count == usual - 1 >= 3)
        else:
            fits = count >= min(usual, max(3, 0.75 * usual))
        if fits or (count > 1 and all(is_number(cell) for cell in row if cell)):
            return start
        # R writes no cell at all above the row labels.
        label, *values = rows[min(start + 1, len(rows) - 1)]
        if len(row) == len(values) > 1 and not is_number(label) and all(map(is_number, values)):
            return start
    return 0

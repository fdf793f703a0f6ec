"""Find, from the first lines of a text, its separator and where its table starts."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import takewhile
from statistics import median_high

from pyro_vice.errors import InputError
from pyro_vice.io.cells import is_number

RECIPES = "The manual's page on input has a few lines of pandas for that, under Other shapes."
BY_PERSON = f"Does each person have a column? {RECIPES}"
WHITESPACE = r"\s+"
# On a tie the earlier one wins: a comma may be a decimal mark, a tab is never part of a cell.
_SEPARATORS = ("\t", ";", "|", ",")
_COMMENT = re.compile(r"\s*$|(?!#\t)#+(\s|$)|```|sep=.\s*$")
_NOT_TABLES = {
    r'[^,;\t"]*\{\s*("[^"]*"\s*:|$)': f"JSON that is not one list of trials. {RECIPES}",
    r"(?i)<\?xml|<!doctype|<html": "markup, not a table. Export it as CSV.",
    r"\*\*\* Header Start": "an E-Prime log. Export it from E-DataAid as tab-separated text.",
}
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]++|"")*+"')


def find_dialect(name: str, lines: list[str]) -> tuple[str, int, list[list[str]]]:
    """Return the separator, the number of lines above the table, and its rows that are filled."""
    comments = len(list(takewhile(_COMMENT.match, lines)))
    lines = lines[comments:]
    for pattern, content in _NOT_TABLES.items():
        if lines and re.match(pattern, lines[0].lstrip()):
            raise InputError(f"{name} holds {content}")
    separator = _find_separator(lines)
    if not (rows := _split(lines, separator)):
        raise InputError(f"{name} is empty.")
    start = find_start(list(rows.values()), separator)
    return separator, comments + list(rows)[start], list(rows.values())[start:]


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

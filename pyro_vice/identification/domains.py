"""The table that puts words into domains, such as birds and tools."""

from collections.abc import Sequence
from typing import Any

from pyro_vice.errors import InputError, warn
from pyro_vice.identification.ratings import label_key
from pyro_vice.io.sources.table import open_table
from pyro_vice.phrases import counted, plain_name, quoted

NO_DOMAIN = "(no domain)"


def read_domains(source: Any, words: Sequence[str]) -> dict[str, list[str]]:
    """Read each domain's words from a table with the words first and a column named `domain`.

    A word in two domains takes two rows, which is why `read_labelled_table` cannot serve.
    """
    table = open_table(source)
    header, *rows = table.cells().tolist()
    headings = [plain_name(str(heading)) for heading in header]
    if "domain" not in headings[1:] and len(header) != 2:
        raise InputError(
            f"{table.name} needs words in its first column and a column named 'domain'. "
            f"Its columns are {quoted(map(str, header))}."
        )
    column = headings.index("domain", 1) if "domain" in headings[1:] else 1
    spelling = {label_key(word): word for word in words}
    domains: dict[str, list[str]] = {}
    names: dict[str, str] = {}
    for row in rows:
        if row[column] and (word := spelling.get(label_key(row[0]))):
            members = domains.setdefault(names.setdefault(label_key(row[column]), row[column]), [])
            if word not in members:
                members.append(word)
    if not domains:
        raise InputError(
            f"{table.name} gives no domain for any of the rated words ({quoted(words)}). "
            "Its first column must hold those words."
        )
    placed = set().union(*domains.values())
    if others := [word for word in words if word not in placed]:
        warn(f"{table.name} has no domain for {counted(len(others), 'word')}: {quoted(others)}.")
        domains[NO_DOMAIN] = others
    return domains

"""The paper's table of the dimensions, for a spreadsheet, for Word and for LaTeX."""

import io
import os
import re
import zipfile
from html import escape
from pathlib import Path

import pandas as pd

from pyro_vice.atomic import atomic_path
from pyro_vice.errors import InputError
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.report.sentences.dimensions import in_words, measures_explained
from pyro_vice.runs.run import Run

ITEMS = 5
_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or it would be an argument of the line break before it
    "*": "{*}",
}
_WORD_WIDTHS = {"Dimension": 1.3, "Items": 3, "Share": 0.7, "Best correlate": 1.5, "r": 0.6}
_OPEN_XML = "http://schemas.openxmlformats.org"
_CONTROLS = re.compile(r"[\x00-\x1f]")  # which XML cannot hold


def paper_table(run: Run, best: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row of text for each dimension. `best` is from `best_correlates`."""
    words = in_words(run, ITEMS)
    if "Status" in words:
        words["Reliability"] += words.pop("Status").map({"established": "", "tentative": "†"})
    words.insert(2, "Items", words.pop("Items"))
    if best is not None:
        words["Best correlate"] = [best["property"].get(name, "none") for name in run.dimensions]
        words["r"] = [f"{best['r'][x]:.2f}" if x in best.index else "" for x in run.dimensions]
    return words


def table_note(run: Run) -> str:
    is_marked = "†" in "".join(paper_table(run)["Reliability"])
    return f"{measures_explained(run)}{' † Tentative.' * is_marked}"


def as_csv(run: Run, best: pd.DataFrame | None = None) -> bytes:
    """With numbers as numbers."""
    table = run.dimension_table
    table.insert(2, "top_items", list(run.outlines(ITEMS).values()))
    if best is not None:
        own = best[["property", "r"]].round(4).set_axis(["best_correlate", "r"], axis="columns")
        table = table.join(own, on="dimension")
    write_csv(table, stream := io.StringIO())
    return stream.getvalue().encode()


def as_latex(run: Run, best: pd.DataFrame | None = None) -> bytes:
    def text(cell: str) -> str:
        return "".join(_LATEX.get(sign, sign) for sign in cell)

    table = paper_table(run, best)
    wrapped = r">{\raggedright\arraybackslash}"
    columns = {"Items": f"{wrapped}X", "Share": "r", "r": "r"}
    columns |= dict.fromkeys(("Dimension", "Best correlate"), wrapped + r"p{0.16\linewidth}")
    head, *rows = (" & ".join(map(text, row)) + r" \\" for row in [table.columns, *table.values])
    lines = [
        r"% Needs \usepackage{booktabs,tabularx}",
        r"\begin{table}\footnotesize",
        r"\caption{The dimensions.}\smallskip",
        rf"\begin{{tabularx}}{{\linewidth}}{{{''.join(columns.get(x, 'l') for x in table)}}}",
        *(r"\toprule", head, r"\midrule", "\n\\addlinespace\n".join(rows), r"\bottomrule"),
        r"\end{tabularx}",
        rf"\par\smallskip {text(table_note(run))}",
        r"\end{table}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def as_word(run: Run, best: pd.DataFrame | None = None) -> bytes:
    """The least that makes a .docx file: one table with a journal's three rules, and its note."""

    def paragraph(text: str) -> str:
        words = f'<w:rPr><w:sz w:val="18"/></w:rPr><w:t>{escape(_CONTROLS.sub(" ", text))}</w:t>'
        return (
            f'<w:p><w:pPr><w:spacing w:before="30" w:after="30"/></w:pPr><w:r>{words}</w:r></w:p>'
        )

    def row(cells: list[str], style: str = "") -> str:
        return f"<w:tr>{''.join(f'<w:tc>{style}{paragraph(x)}</w:tc>' for x in cells)}</w:tr>"

    table, rule = paper_table(run, best), 'w:val="single" w:sz="6"'
    shares = [_WORD_WIDTHS.get(x, 1) for x in table]
    grid = "".join(f'<w:gridCol w:w="{9000 * x / sum(shares):.0f}"/>' for x in shares)
    body = (
        f'<w:tbl><w:tblPr><w:tblW w:w="9000" w:type="dxa"/><w:tblBorders><w:top {rule}/>'
        f'<w:bottom {rule}/></w:tblBorders><w:tblLayout w:type="fixed"/><w:tblCellMar>'
        f'<w:right w:w="100" w:type="dxa"/></w:tblCellMar></w:tblPr><w:tblGrid>{grid}</w:tblGrid>'
        + row(list(table), f"<w:tcPr><w:tcBorders><w:bottom {rule}/></w:tcBorders></w:tcPr>")
        + "".join(map(row, table.to_numpy().tolist()))
        + f"</w:tbl>{paragraph(table_note(run))}"
    )
    kind = "application/vnd.openxmlformats-"
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_OPEN_XML}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{kind}package.relationships+xml"/>'
        '<Override PartName="/word/document.xml" '
        f'ContentType="{kind}officedocument.wordprocessingml.document.main+xml"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{_OPEN_XML}/package/2006/relationships">'
        f'<Relationship Id="r1" Type="{_OPEN_XML}/officeDocument/2006/relationships/'
        'officeDocument" Target="word/document.xml"/></Relationships>',
        "word/document.xml": f'<w:document xmlns:w="{_OPEN_XML}/wordprocessingml/2006/main">'
        f"<w:body>{body}</w:body></w:document>",
    }
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, xml in parts.items():
            archive.writestr(zipfile.ZipInfo(name), f'<?xml version="1.0" encoding="UTF-8"?>{xml}')
    return stream.getvalue()


FORMATS = {".csv": as_csv, ".docx": as_word, ".tex": as_latex}


def check_table(run: Run, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"{path} must end in one of {', '.join(FORMATS)}, which sets the format.")
    if not run.dimensions:
        raise InputError("The run found no dimension, so it has no table. Leave out `table`.")


def save_table(run: Run, path: Path, best: pd.DataFrame | None = None) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(FORMATS[path.suffix.lower()](run, best))

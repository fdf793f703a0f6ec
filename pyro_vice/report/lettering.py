"""Users' labels in a figure: fonts that have their characters, and lines that fit a width."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

MM_A_POINT = 25.4 / 72
LINE_SPACING = 1.25
MISSING_GLYPH = "Glyph|Matplotlib currently does not support"  # Matplotlib's warnings


class Label(NamedTuple):
    """Text that is broken into lines. Lengths are in millimetres."""

    lines: tuple[str, ...]
    size: float  # points
    weight: str = "normal"

    @property
    def width(self) -> float:
        return max(_width(line, self.size, self.weight) for line in self.lines)

    @property
    def height(self) -> float:
        return len(self.lines) * self.size * LINE_SPACING * MM_A_POINT

    def draw(self, ax: Axes, x: float, y: float, **style: Any) -> Text:
        style |= {"size": self.size, "weight": self.weight, "linespacing": LINE_SPACING}
        # In users' text, dollar signs are not mathematics.
        return ax.text(x, y, "\n".join(self.lines), parse_math=False, **style)


def fitted(
    text: str, width: float, size: float = 7, weight: str = "normal", most: int = 6
) -> Label:
    """`text` within `width`: on more lines, and then with its words broken.

    What takes more than `most` lines loses its middle, as labels often differ only at their end.
    """
    text = " ".join(text.split())
    pieces = [
        piece
        for word in _words(text[:200] + text[200:][-200:])
        for piece in ([word] if _width(word, size, weight) <= width else _letters(word))
    ]
    lines = _lines(pieces, width, size, weight)
    if len(lines) > most:
        lines = (*lines[: most - 1], shortened(" ".join(lines[most - 1 :]), width, size, weight))
    return Label(lines, size, weight)


def widest_word(texts: Iterable[str], size: float = 7) -> float:
    """The width in which none of these has a word broken."""
    return max(_width(word, size, "normal") for text in texts for word in _words(text[:200]))


def shortened(text: str, width: float, size: float, weight: str = "normal") -> str:
    """`text` on one line, without as much of its middle as is needed."""
    letters = _letters(" ".join(text.split()))
    line, kept = "".join(letters), min(len(letters) // 2, 100)
    while kept and (excess := _width(line, size, weight) / width) > 1:
        kept = max(0, min(kept - 1, int(len(line) / excess / 2)))
        line = "".join([*letters[:kept], "…", *letters[len(letters) - kept :]])
    return line


def families_for(text: str) -> list[str]:
    """The current font, followed by installed ones for the characters that it lacks."""
    others = (_family_with(character) for character in text if not character.isascii())
    return list(dict.fromkeys([*matplotlib.rcParams["font.family"], *filter(None, others)]))


def unprintable(text: str) -> set[str]:
    """The characters that no installed font has."""
    visible = {c for c in text if not c.isascii() and unicodedata.category(c)[0] not in "CZ"}
    return {character for character in visible if _family_with(character) is None}


def _words(text: str) -> list[str]:
    return re.findall(r"[^ _/\\-]*[ _/\\-]?", text)


def _lines(pieces: list[str], width: float, size: float, weight: str) -> tuple[str, ...]:
    lines = [""]
    for piece in pieces:
        if lines[-1] and piece and _width(lines[-1] + piece, size, weight) > width:
            lines.append("")
        lines[-1] += piece
    return tuple(line.strip() for line in lines)


def _letters(word: str) -> list[str]:
    """Each character together with the marks that belong to it."""
    letters: list[str] = []
    for character in word:
        if letters and unicodedata.category(character).startswith("M"):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def _width(line: str, size: float, weight: str) -> float:
    font = font_manager.FontProperties(family=families_for(line), size=size, weight=weight)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", MISSING_GLYPH)
        points = text_to_path.get_text_width_height_descent(line.strip(), font, ismath=False)[0]
    return float(points) * MM_A_POINT


@cache
def _family_with(character: str) -> str | None:
    own = font_manager.findfont("DejaVu Sans")  # comes with Matplotlib
    if font_manager.get_font(own).get_char_index(ord(character)):
        return "DejaVu Sans"
    for file, name, characters in _installed_fonts():
        if ord(character) in characters:
            font_manager.fontManager.addfont(file)  # its own list may be older than the font
            return name
    return None


@cache
def _installed_fonts() -> list[tuple[str, str, frozenset[int]]]:
    """The upright ones, best first: TrueType, which embeds best, then sans-serif, then large."""
    fonts = []
    for file in sorted(font_manager.findSystemFonts()):
        try:
            font = FT2Font(file)
        except (OSError, RuntimeError):
            continue
        name = font.family_name
        if font.scalable and font.style_name in ("Regular", "Book") and "Emoji" not in name:
            rank = not file.lower().endswith(".ttf") or "Resort" in name, "Serif" in name
            fonts.append(((*rank, -font.num_glyphs), file, name, frozenset(font.get_charmap())))
    return [entry[1:] for entry in sorted(fonts, key=lambda entry: entry[0])]

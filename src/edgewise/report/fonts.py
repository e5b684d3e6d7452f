"""Fonts for names in any script, and the room that a name takes."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

OWN_FONT = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))  # Latin, Greek, Cyrillic and more
UNKNOWN_WIDTH = 0.7  # of a letter from another font, in ems
REGULAR = 400  # a font's weight


def choose_fonts(figure: Figure) -> None:
    """Let each of the user's texts fall back on installed fonts that have its letters."""
    for text, letters in _foreign_texts(figure):
        text.set_fontfamily(["sans-serif", *dict.fromkeys(filter(None, map(_family_with, letters)))])


def fallbacks(figure: Figure) -> set[str | None]:
    """The other fonts that a figure needs. None stands for a letter that no installed font has."""
    return {_family_with(letter) for _, letters in _foreign_texts(figure) for letter in letters}


def text_width(text: str) -> float:
    """Of the longest line, in ems. Our font is wide, so a browser's own fits in the same room."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


@cache
def _letter_width(letter: str) -> float:
    if ord(letter) not in _letters_of(OWN_FONT):
        return 1 if unicodedata.east_asian_width(letter) in "WF" else UNKNOWN_WIDTH
    font = FT2Font(OWN_FONT)
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 2**16 / 100


def _foreign_texts(figure: Figure) -> Iterator[tuple[Text, list[str]]]:
    for text in figure.findobj(Text):
        letters = [letter for letter in text.get_text().replace("\n", "") if ord(letter) not in _letters_of(OWN_FONT)]
        if letters and not text.get_parse_math():  # which tells our texts from any others in a user's figure
            yield text, letters


@cache
def _letters_of(path: str) -> frozenset[int]:
    return frozenset(FT2Font(path).get_charmap())


@cache
def _family_with(letter: str) -> str | None:
    for entry in _installed():
        if ord(letter) in _letters_of(entry.fname):
            if entry.name not in font_manager.get_font_names():  # installed since Matplotlib listed its fonts
                font_manager.fontManager.addfont(entry.fname)
            return entry.name
    return None


@cache
def _installed() -> list[font_manager.FontEntry]:
    """Upright fonts, the plainest first. Matplotlib refuses those of bitmaps, such as coloured emoji."""
    entries = []
    for path in font_manager.findSystemFonts():
        with suppress(OSError, RuntimeError):
            entries.append(font_manager.ttfFontProperty(FT2Font(path)))
    upright = [
        entry for entry in entries if entry.style == "normal" and "LastResort" not in entry.name.replace(" ", "")
    ]
    return sorted(upright, key=lambda entry: (entry.weight != REGULAR, "Sans" not in entry.name, entry.name))

"""Users' text, made safe for a terminal or for Markdown, and tables of it."""

import html
import re
import unicodedata
from collections.abc import Sequence

_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*\[\]|~$!#@:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")


def printable(text: str) -> str:
    """With an escape for each character that would move the cursor or reorder the line."""
    return _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def markdown(text: str) -> str:
    """A colon is markup only where it could make a link."""

    def escaped(found: re.Match[str]) -> str:
        harmless = found[0] == ":" and found.string[found.end() : found.end() + 1] != "/"
        return found[0] if harmless else "\\" + found[0]

    return html.escape(_MARKUP.sub(escaped, printable(text)), quote=False)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.combining(character) > 0 for character in text)


def text_table(rows: Sequence[Sequence[str]], alignment: str) -> str:
    """``alignment`` has "<" or ">" for each column."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        padding = " " * (width - _width(cell))
        return cell + padding if side == "<" else padding + cell

    return "\n".join("  ".join(map(padded, row, widths, alignment)).rstrip() for row in rows)


def markdown_table(rows: Sequence[Sequence[str]], alignment: str) -> str:
    header, *body = [list(map(markdown, row)) for row in rows]
    rule = ["---" if side == "<" else "---:" for side in alignment]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))

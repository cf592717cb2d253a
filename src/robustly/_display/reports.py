"""A table with a headline and notes, for a terminal or for Markdown."""

from collections.abc import Sequence
from typing import NamedTuple

from .text import markdown, markdown_table, printable, text_table


class Report(NamedTuple):
    """Every part is plain text, which is escaped when it is laid out."""

    headline: str
    rows: Sequence[Sequence[str]]  # The first is the header.
    alignment: str
    notes: Sequence[str]

    def as_text(self) -> str:
        table = text_table(self.rows, self.alignment) if len(self.rows) > 1 else ""
        notes = "\n".join(map(printable, self.notes))
        return "\n\n".join(filter(None, [printable(self.headline), table, notes]))

    def as_markdown(self) -> str:
        table = markdown_table(self.rows, self.alignment) if len(self.rows) > 1 else ""
        notes = "\n".join(f"- {markdown(note)}" for note in self.notes)
        return "\n\n".join(filter(None, [table, markdown(self.headline), notes]))

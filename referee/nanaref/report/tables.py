"""One table, written for a terminal, as Markdown or as CSV. A cell is only ever text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rich.cells import cell_len, chop_cells

from nanaref.sheets import Cell, csv_line

_MIN_WRAP_WIDTH = 13  # the longest made-up name


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left: Sequence[int] = field(default=(0,))
    """The left-aligned columns. The first of them wraps if the table is too wide."""

    def as_text(self, width: int = 80) -> str:
        rows = [[_cell_text(cell) for cell in row] for row in (self.headings, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        wrapped = self.left[0]
        gaps = len(widths) - 1
        fits_with_narrow_gaps = sum(widths) + gaps <= width
        fits_with_wide_gaps = sum(widths) + 2 * gaps <= width
        needs_narrow_gaps = fits_with_narrow_gaps and not fits_with_wide_gaps
        gap = " " if needs_narrow_gaps else "  "
        excess = sum(widths) + len(gap) * gaps - width
        widths[wrapped] = min(widths[wrapped], max(_MIN_WRAP_WIDTH, widths[wrapped] - excess))
        lines = []
        for row in rows:
            parts = chop_cells(row[wrapped], widths[wrapped]) or [""]
            row[wrapped] = parts[0]
            lines.append(self._line(row, widths, gap))
            blanks = [""] * wrapped
            lines += [self._line([*blanks, part], widths, gap) for part in parts[1:]]
        return "\n".join(lines)

    def as_markdown(self) -> str:
        rule = [":--" if index in self.left else "--:" for index in range(len(self.headings))]
        head = [markdown_text(heading) for heading in self.headings]
        rows = [[markdown_text(_cell_text(cell)) for cell in row] for row in self.rows]
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))

    def as_csv(self) -> str:
        return "\n".join(map(csv_line, (self.headings, *self.rows)))

    def _line(self, row: Sequence[str], widths: Sequence[int], gap: str) -> str:
        cells = []
        for index, (cell, width) in enumerate(zip(row, widths, strict=False)):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if index in self.left else padding + cell)
        return gap.join(cells).rstrip()


def markdown_text(text: str) -> str:
    """Escape whatever Markdown would take for markup, a mention, an emoji or a link."""
    return re.sub(r"[\\`*_\[\]<>|&~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text)


def _cell_text(cell: Cell) -> str:
    return "-" if cell is None else str(cell)

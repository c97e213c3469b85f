"""Everything that the pages are made from, read once for a build."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from indexspec.model.clauses import CHAPTERS, clauses
from specsite.cells import Cell, Row, Summary, cell, summary
from specsite.columns import Column, read_columns

# The real folders: the package's links to them are for editable installs alone.
ROOT = Path(__file__).resolve().parents[3]
SPEC = ROOT / "spec"


@dataclass(frozen=True)
class Chapter:
    name: str
    title: str
    rows: Sequence[Row]

    @property
    def summaries(self) -> list[Summary]:
        return [summary(cells) for cells in zip(*(row.cells for row in self.rows), strict=True)]


class Site:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.measured = [column for column in columns if column.report]
        self.portable = [own for own in self.measured if own.report and own.report.answers]
        self.rows = {
            id: Row(clause, [cell(column, clause) for column in columns])
            for id, clause in clauses().items()
        }
        self.chapters = [
            Chapter(name, _title(name), rows)
            for name in CHAPTERS
            if (rows := [row for row in self.rows.values() if row.clause.chapter == name])
        ]

    def column(self, slug: str) -> Column:
        return next(column for column in self.columns if column.slug == slug)

    def cells(self, column: Column) -> list[Cell]:
        place = self.columns.index(column)
        return [row.cells[place] for row in self.rows.values()]


def _title(chapter: str) -> str:
    return (SPEC / f"{chapter}.md").read_text("utf-8").partition("\n")[0].removeprefix("# ")


@cache
def read_site(reports: Path) -> Site:
    return Site(read_columns(reports))

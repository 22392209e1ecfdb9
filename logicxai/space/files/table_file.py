"""A table in a file, read a row at a time so that its length does not matter."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from itertools import dropwhile, islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from logicxai.arrays import Array
from logicxai.errors import InputError, listing, suggestion
from logicxai.space.domains import Category, Domain
from logicxai.space.files.formats import Line
from logicxai.space.files.layout import filled_lines, find_table, is_blank
from logicxai.space.files.spellings import MarkFor, decimal_marks, folded, is_gap, is_text, number, reader
from logicxai.space.table import Row, Table, default_names, identifier

Domains = Mapping[str, Domain | None]

_MARKS = {"point": ".", "comma": ","}
_TOTALS = frozenset(["total", "totals", "total:", "grand total", "sum", "summe", "gesamt", "totale"])
_LINES_FOR_MARK = 2000
_CELLS_REMEMBERED = 256


class TableFile:
    """A CSV, TSV, JSON Lines, Parquet or xlsx file.

    Args:
        path: The file, whose format is told by its content.
        names: Columns that are expected, by which the header is found.
        decimal: "point" or "comma", for a file whose numbers do not show which it uses.
        sheet: The worksheet, if several could hold the table.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        names: Collection[str] = (),
        *,
        decimal: str | None = None,
        sheet: str | None = None,
    ) -> None:
        if decimal is not None and decimal not in _MARKS:
            raise InputError(f"The decimal mark is 'point' or 'comma', not {decimal!r}.")
        self.path, self._mark = Path(path), _MARKS.get(decimal or "")
        self._sheet, header = find_table(self.path, names, sheet)
        self._header_line = header.number
        self._header = ["" if cell is None else str(cell) for cell in header.cells]
        self._width = max((at + 1 for at, name in enumerate(self._header) if name.strip()), default=0)
        self.names = [name.strip() for name in self._header if name.strip()]
        if next(self._lines(), None) is None:
            raise InputError(f"{path} needs a header line and at least one row.")

    @cached_property
    def _length(self) -> int:
        return sum(1 for _ in self._lines())

    def __len__(self) -> int:
        return self._length

    def present(self, names: Iterable[str]) -> list[str]:
        """Those of the names that the file has a column for."""
        own = set(map(folded, self.names))
        return [name for name in names if folded(name) in own]

    def by_position(self, width: int, id: str | None = None) -> list[str]:
        """The columns for a model that does not name its own, if it is clear which they are."""
        others = [name for name in self.names if id is None or folded(name) != folded(id)]
        choices = [others, self.present(default_names(width)), self.names]
        if all(len(names) != width for names in choices):
            sample = [line.cells for line in islice(self._lines(), _LINES_FOR_MARK) if not line.problem]
            columns = zip(self._header, zip_longest(*sample), strict=False)
            choices = [
                [
                    name.strip()
                    for name, cells in columns
                    if name.strip() in others and not any(map(is_text, cells))
                ]
            ]
        for names in choices:
            if len(names) == width:
                return names
        raise InputError(
            f"The model takes {width} columns and does not name them, but {self.path} has {len(self.names)}. "
            "Keep just the model's columns, in its order."
        )

    def rows(self, domains: Domains, positions: Iterable[int], id: str | None = None) -> Iterator[Row]:
        """The rows at these rising positions. One that cannot be read says why."""
        places, mark_for = self._places(domains), self._mark_finder(domains)
        readers: list[tuple[str, int, Callable[[Any], Any]]] = [
            (name, at, lru_cache(_CELLS_REMEMBERED, typed=True)(reader(domains[name], mark_for)))
            for name, at in places.items()
        ]
        id_at = None if id is None else self._places([id])[id]
        lines = enumerate(self._lines())
        chosen = ((position, self._line_at(lines, position)) for position in positions)
        return (self._row(position, line, readers, id_at) for position, line in chosen)

    def cells(self, names: Collection[str]) -> dict[str, list[Any]]:
        """These columns as they are written. A line that cannot be read is an error."""
        places = self._places(names)
        columns: dict[str, list[Any]] = {name: [] for name in places}
        for line in self._lines():
            if line.problem:
                raise InputError(f"{self._place(line)}: {line.problem}")
            for name, at in places.items():
                cell = line.cells[at]
                columns[name].append(sys.intern(cell) if type(cell) is str else cell)
        return columns

    def table(self, domains: Domains) -> Table:
        """These columns as a whole. A cell or line that cannot be read is an error."""
        places, mark_for, arrays = self._places(domains), self._mark_finder(domains), {}
        for name, cells in self.cells(domains).items():
            read = lru_cache(None, typed=True)(reader(domains[name], mark_for, set(cells)))
            try:
                arrays[name] = _array(list(map(read, cells)))
            except InputError:
                rows = (self._row(0, line, [(name, places[name], read)], None) for line in self._lines())
                raise InputError(next(f"{row.place}: {row.problem}" for row in rows if row.problem)) from None
        return Table(arrays)

    def stray_text(self, name: str) -> str | None:
        """Where a column that is mostly numbers first holds text."""
        at = self._places([name])[name]
        read = (number(line.cells[at], lambda _: ".") for line in self._lines() if not line.problem)
        kinds = Counter(isinstance(value, str) for value in read if value is not None)
        if not 0 < kinds[True] <= kinds[False]:
            return None
        line = next(line for line in self._lines() if not line.problem and is_text(line.cells[at]))
        return f"{self._place(line)}: Column {name!r}: {line.cells[at]!r} is not a number."

    def first_gap(self, name: str) -> str | None:
        """Where a column first lacks a value."""
        at = self._places([name])[name]
        gaps = (line for line in self._lines() if line.cells[at] is None or is_gap(str(line.cells[at])))
        return next(map(self._place, gaps), None)

    def _lines(self) -> Iterator[Line]:
        """The lines below the header, each as wide as it."""
        lines = dropwhile(lambda line: line.number <= self._header_line, filled_lines(self._sheet))
        line, totals = next(lines, None), 0
        while line is not None:
            following = next(lines, None)
            first = next((cell for cell in line.cells if not is_blank(cell)), None)
            totals += (is_total := isinstance(first, str) and first.strip().lower() in _TOTALS)
            if is_total and totals == 1 and following is None:
                line = line._replace(problem="This looks like a row of totals. Remove it.")
            yield line if len(line.cells) == self._width else self._fitted(line)
            line = following

    def _fitted(self, line: Line) -> Line:
        """A worksheet leaves out the empty cells at the end of a line, but delimited text does not."""
        count, problem = len(line.cells), line.problem
        astray = count < self._width or not all(map(is_blank, line.cells[len(self._header) :]))
        if astray and self._sheet.delimiter and not problem:
            problem = f"It has {count} cells, but the header has {self._width}."
        return Line(line.number, [*line.cells, *[None] * (self._width - count)], problem)

    def _line_at(self, lines: Iterator[tuple[int, Line]], position: int) -> Line:
        for at, line in lines:
            if at == position:
                return line
        raise InputError(f"{self.path} has no row {position}. Has it changed while it was being read?")

    def _row(
        self,
        position: int,
        line: Line,
        readers: list[tuple[str, int, Callable[[Any], Any]]],
        id_at: int | None,
    ) -> Row:
        values, problem = {}, line.problem
        for name, at, read in () if problem else readers:
            try:
                values[name] = read(line.cells[at])
            except InputError as error:
                problem = problem or f"Column {name!r}: {error}"
        cell = None if id_at is None else line.cells[id_at]
        id = identifier(cell.strip() or None if isinstance(cell, str) else cell)
        return Row(position, values, id, self._place(line), problem)

    def _place(self, line: Line) -> str:
        return f"{self._sheet.unit} {line.number} of {self.path.name}"

    def _places(self, names: Collection[str]) -> dict[str, int]:
        """Where each column is. An exact name comes first, and then one that differs in case or spacing."""
        alike: dict[str, list[int]] = {}
        for at, cell in enumerate(self._header):
            alike.setdefault(folded(cell), []).append(at)
        places: dict[str, int] = {}
        for name in names:
            near = alike.get(folded(name), [])
            found = [at for at in near if self._header[at].strip() == name.strip()] or [
                at for at in near if self._header[at].strip() not in names
            ]
            if len(found) > 1:
                raise InputError(f"{self.path} has more than one column called {name!r}.")
            places.update((name, at) for at in found)
        if absent := [name for name in names if name not in places]:
            others = [name for at, name in enumerate(self._header) if name and at not in places.values()]
            hint = suggestion(absent[0], others).replace("Choose from", "It has") if others else ""
            raise InputError(f"{self.path} has no column {listing(absent)}. {hint}".strip())
        return places

    def _mark_finder(self, domains: Domains) -> MarkFor:
        """The file's other numbers settle a case like 1.234. They are looked at only if one arises."""

        @cache
        def shown() -> set[str]:
            places = [
                at for name, at in self._places(domains).items() if not isinstance(domains[name], Category)
            ]
            cells = {line.cells[at] for line in islice(self._lines(), _LINES_FOR_MARK) for at in places}
            return decimal_marks(cell for cell in cells if isinstance(cell, str))

        def mark_for(text: str) -> str | None:
            between_commas = self._sheet.delimiter == ","
            if len(shown()) != 1:
                return self._mark or ("." if not shown() and between_commas and "." in text else None)
            [mark] = shown()
            # The option may be meant for the run's other table, so it never silently overrules this one.
            if self._mark not in (None, mark) and not (between_commas and mark == "."):
                raise InputError(
                    f"{text.strip()!r} is unclear: the decimal mark was given as {self._mark!r}, "
                    f"but other numbers in the file have {mark!r}."
                )
            return mark

        return mark_for


def _array(values: list[Any]) -> Array:
    """32-bit floats keep their type, since a scaler's arithmetic follows it."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {np.float32}:
        return np.array(values, np.float32)
    return np.fromiter(values, object, len(values))

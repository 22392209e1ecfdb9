"""One run of `explain`: the rows go from the table, through the workers, to the output."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from logicxai.api.batches.job import Job, Request
from logicxai.api.batches.progress import with_progress
from logicxai.api.batches.reporting import facts_about
from logicxai.api.batches.workers import in_order
from logicxai.cli.inputs.project import Project
from logicxai.cli.options import OutputOptions
from logicxai.cli.output import OVERWRITE_HINT, say, show, writing
from logicxai.cli.runs.formats import Form, form_of
from logicxai.cli.runs.journal import Journal, fingerprint
from logicxai.errors import InputError
from logicxai.results import Explanation
from logicxai.results.certificate import Certificate
from logicxai.results.display import counted
from logicxai.results.report import page, require_short
from logicxai.space import Category
from logicxai.space.files import TableFile
from logicxai.space.table import Row

PATIENCE_SECONDS = 20.0


class Entry(NamedTuple):
    """What a worker sends back for a row."""

    row: int
    text: str
    error: str | None
    certificate: Certificate | None


@dataclass
class Run:
    project: Project
    explainer: Any
    table: TableFile
    positions: Sequence[int]
    request: Request
    jobs: int
    scheduler: str | None
    format: str
    to: OutputOptions
    failures: int = 0
    first_error: str = ""

    def write(self) -> None:
        """Explain the rows, and say how many of them failed."""
        to = self.to
        begun = to.output and (_waiting(to.output) if self.format == "html" else to.output).exists()
        replacing = to.overwrite or (to.resume and begun)
        if to.certificates and not replacing and any(to.certificates.glob("row-*.json")):
            raise InputError(f"{to.certificates} has certificates already. Pass --overwrite to replace them.")
        form = form_of(self.format, self.explainer.space)
        if self.format == "html":
            self._report(form)
        elif to.output:
            self._fill(to.output, form).finish()
        else:
            self._print(form)
        if self.failures:
            count = f"{self.failures:,} of {counted(len(self.positions), 'row')}"
            say(f"Error: Not fully explained: {count}. {self.first_error}".strip())

    def _print(self, form: Form) -> None:
        entries = _started(self._entries(form))
        for text in chain([form.header.removeprefix("\ufeff")] if form.header else [], entries):
            show(text)

    def _fill(self, path: Path, form: Form) -> Journal:
        # Files count by their content, and a run may go on with more time.
        unchanging = vars(self.project) | dict.fromkeys([*self.project.files, "time_limit"])
        run = fingerprint(
            self.project.files.values(), (unchanging, self.request, self.positions, self.format)
        )
        journal = Journal(path, form, run)
        journal.prepare(self.to.overwrite, self.to.resume)
        if journal.done > len(self.positions):
            raise journal.refusal()
        if journal.unconfirmed and [journal.unconfirmed] != self._again(form, journal.done - 1):
            raise journal.refusal()
        if journal.unconfirmed:
            say(f"No run is unfinished, so only the last row of {path} was checked against these inputs.")
        if journal.done:
            say(f"Resuming after {journal.done:,} of {counted(len(self.positions), 'row')}.")
        self.failures = journal.failures
        entries = _started(self._entries(form, journal.done))
        with journal.appending() as write:
            for text in entries:
                write(text)
        return journal

    def _report(self, form: Form) -> None:
        """The rows' records wait in a file beside the report, so that it too can be resumed."""
        require_short(len(self.positions))
        to, journal, texts = self.to, None, self._entries(form)
        if to.output is None:
            sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        elif to.output.exists() and not (to.overwrite or (to.resume and _waiting(to.output).exists())):
            raise InputError(f"{to.output} exists already. {OVERWRITE_HINT}")
        else:
            journal = self._fill(_waiting(to.output), form)
            texts = (text for text, _ in journal.entries())
        options = {**self.request.why, **(self.request.why_not or {})}
        sources = {role.capitalize(): path.name for role, path in self.project.files.items()}
        report = page(list(map(json.loads, texts)), facts_about(self.explainer, options, to.title, sources))
        with writing(to.output, to.overwrite or to.resume) as write:
            write(report)
        if journal:
            journal.path.unlink()
            journal.finish()

    def _again(self, form: Form, index: int) -> list[str]:
        return [entry.text for entry in self._job(form)(list(self._rows([self.positions[index]])))]

    def _rows(self, positions: Sequence[int]) -> Iterator[Row]:
        labels = {self.request.label: Category(self.explainer.classes)} if self.request.label else {}
        return self.table.rows({**self.explainer.space, **labels}, positions, self.project.id)

    def _job(self, form: Form) -> Job[Entry]:
        return Job(self.explainer, self.request, _finisher(form))

    def _entries(self, form: Form, done: int = 0) -> Iterator[str]:
        positions = self.positions[done:]
        with closing(in_order(self._job(form), self._rows(positions), self.jobs, self.scheduler)) as entries:
            silent = self.format == "html" or self.to.output is not None  # no result shows that it is alive
            for entry in with_progress(self._advising(entries), "Explaining", len(positions), at_once=silent):
                if entry.error:
                    self.failures += 1
                    self.first_error = self.first_error or f"Row {entry.row}: {entry.error}"
                # The entry marks the row as done, so its certificate comes first.
                if entry.certificate and self.to.certificates:
                    _save(entry.certificate, self.to.certificates / f"row-{entry.row}.json")
                yield entry.text

    def _advising(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        """A report does slow work unasked, so one that drags on says how to leave that out."""
        slow = {"--no-widen": self.request.why.get("widen"), "--relevance 0": self.request.relevance}
        if self.format == "html" and (options := [option for option, on in slow.items() if on]):
            yield from islice(entries, 1)  # which may wait for compiling
            started = time.monotonic()
            for entry in entries:
                yield entry
                if time.monotonic() - started > PATIENCE_SECONDS:
                    say(f"This report would be quicker with {' '.join(options)}, or on fewer --rows.")
                    break
        yield from entries


def _finisher(form: Form) -> Callable[[Explanation], Entry]:
    return lambda each: Entry(each.row, form.entry(each), each.error, each.certificate)


def _save(certificate: Certificate, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path.parent}: {error.strerror}.") from None
    certificate.save(path)


def _started(entries: Iterator[str]) -> Iterable[str]:
    """A bad option shows on the first row, and nothing should be written before that."""
    return chain(list(islice(entries, 1)), entries)


def _waiting(report: Path) -> Path:
    return report.with_name(report.name + ".rows")

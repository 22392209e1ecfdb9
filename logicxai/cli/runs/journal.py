"""An output file that grows a row at a time, and that an interrupted run can go on with."""

import csv
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from logicxai.cli.output import OVERWRITE_HINT, say
from logicxai.cli.runs.formats import Form
from logicxai.errors import InputError
from logicxai.space.files import created, reading

_FORMAT = 1


def fingerprint(files: Iterable[Path], settings: object) -> str:
    """A text that changes if any of the files or settings does."""
    digest = hashlib.sha256(ascii(settings).encode())
    for path in files:
        with reading(path), path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return json.dumps({"format": _FORMAT, "run": digest.hexdigest()})


class Journal:
    """The entries in the file are the only record of progress, so even a killed run loses or repeats none.

    Until the run ends, a small marker file beside it says which run it belongs to.
    """

    def __init__(self, path: Path, form: Form, run: str) -> None:
        self.path, self._form, self._run = path, form, run
        self._marker = path.with_name(path.name + ".resume")
        self._mode, self._size = "x", 0
        self.done = self.failures = 0
        self.unconfirmed: str | None = None
        """The last entry of a file without a marker, which this run must be seen to reproduce."""

    def prepare(self, overwrite: bool, resume: bool) -> None:
        """Count what can be kept, or refuse an existing file. Nothing is changed yet."""
        if not self.path.exists():
            return
        if overwrite:
            self._mode = "w"
        elif resume and self.path.is_file():
            self._take_stock()
        else:
            hint = "It is unfinished: pass --resume to go on with it. " * self._marker.exists()
            raise InputError(f"{self.path} exists already. {hint}{OVERWRITE_HINT}")

    def refusal(self) -> InputError:
        return InputError(
            f"Cannot resume {self.path}: it comes from another model, table or options. {OVERWRITE_HINT}"
        )

    def _take_stock(self) -> None:
        with reading(self.path):
            if self._marker.exists() and self._marker.read_text() != self._run:
                raise self.refusal()
        last = None
        try:
            for last, self._size in self.entries():  # noqa: B020
                self.done += 1
                self.failures += self._form.failed(last)
        except (ValueError, LookupError, TypeError, StopIteration, csv.Error):
            raise self.refusal() from None
        if not self._marker.exists() and self.path.stat().st_size:
            if last is None:
                raise self.refusal()
            self.unconfirmed = last
        self._mode = "a"

    def entries(self) -> Iterator[tuple[str, int]]:
        """Each complete entry, with the size of the file up to its end."""
        with reading(self.path), self.path.open("rb") as file:
            size, lines = len(file.readline()) if self._form.header else 0, []
            for line in file:
                size += len(line)
                lines.append(line)
                if line == b"\n" if self._form.paragraphs else line.endswith(b"\n"):
                    yield b"".join(lines)[:-1].decode(), size
                    lines.clear()

    @contextmanager
    def appending(self) -> Iterator[Callable[[str], None]]:
        """A function that adds an entry, after the last complete one."""
        with created(self.path, self._mode, OVERWRITE_HINT) as file:
            if not self.path.is_file():  # such as a pipe, which cannot be resumed
                yield lambda entry: print(entry, file=file)
                return
            os.truncate(self.path, self._size)
            with created(self._marker, "w") as marker:
                marker.write(self._run)
            if self._form.header and not self._size:
                print(self._form.header, file=file)
            try:
                yield lambda entry: print(entry, file=file, flush=True)
            except BaseException:
                say("The rows so far are kept. To go on, run the same command with --resume.")
                raise

    def finish(self) -> None:
        self._marker.unlink(missing_ok=True)

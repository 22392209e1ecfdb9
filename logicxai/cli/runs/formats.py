"""The forms in which `explain` writes a row, and how a finished one is recognised in a file."""

import csv
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from logicxai.errors import InputError
from logicxai.results import Explanation, codes
from logicxai.results.report import record_of
from logicxai.space import Space

_SUFFIXES = {
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
}
_NOT_WRITTEN = (".xlsx", ".xls", ".parquet", ".tsv", ".pdf", ".docx", ".gz", ".zip")


@dataclass(frozen=True)
class Form:
    """A row's entry is one line or, if `paragraphs`, several lines and an empty one."""

    entry: Callable[[Explanation], str]
    failed: Callable[[str], bool]
    """Whether an entry reports an error."""
    header: str | None = None
    paragraphs: bool = False


def format_for(output: Path | None) -> str:
    """The format that a file's name suggests."""
    suffix = output.suffix.lower() if output else ""
    if suffix in _NOT_WRITTEN:
        raise InputError(
            f"Results cannot be written as {suffix}. Name the output .csv, .jsonl, .html or .txt."
        )
    return _SUFFIXES.get(suffix, "text")


def form_of(format: str, space: Space) -> Form:
    """A report's entries are the records that it is made from once they are all there."""
    if format == "text":
        return Form(lambda each: f"{each}\n", lambda entry: "\nError: " in entry, paragraphs=True)
    if format == "csv":
        at = list(Explanation(0).to_record()).index("error")
        return Form(
            lambda each: codes.line(each, len(space)),
            lambda entry: bool(next(csv.reader([entry]))[at]),
            codes.header(len(space)),
        )
    entry = Explanation.to_json if format == "json" else lambda each: json.dumps(record_of(each, space))
    return Form(entry, lambda entry: bool(json.loads(entry)["error"]))

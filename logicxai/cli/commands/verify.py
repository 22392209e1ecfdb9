"""`logicxai verify`."""

from dataclasses import replace
from pathlib import Path

from logicxai.cli.options import Flag, Format
from logicxai.cli.output import reported
from logicxai.errors import InputError


def verify(certificates: Path, model: Path, /, *, format: Format = "text", trust_pickle: Flag = False) -> int:
    """Check certificates against a model, without any search. Exits with 0 if all hold, and 1 if not.

    Args:
        certificates: A certificate, or a folder of them.
        model: The model's file.
        format: Text, or a line of JSON for each certificate.
        trust_pickle: Load a pickle or joblib file. It can run any code.
    """
    paths = sorted(certificates.glob("*.json")) if certificates.is_dir() else [certificates]
    if not paths or not certificates.exists():
        raise InputError(f"There is no certificate at {certificates}.")

    from logicxai.api.certificates.verification import Verifier

    verifier = Verifier(model, trust_pickle)
    verdicts = ((path, verifier.verdict(path)) for path in paths)
    return reported((replace(it, claim=f"in {path.name}, {it.claim}") for path, it in verdicts), format)

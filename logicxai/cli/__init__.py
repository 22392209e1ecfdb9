"""The `logicxai` command. Results go to stdout; progress and messages go to stderr."""

import atexit
import gc
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import entry_points

from cyclopts import App

from logicxai.cli.commands.ask import ask
from logicxai.cli.commands.audit import audit
from logicxai.cli.commands.check import check
from logicxai.cli.commands.demo import demo
from logicxai.cli.commands.explain import explain
from logicxai.cli.commands.init import init
from logicxai.cli.commands.verify import verify
from logicxai.errors import LogicXAIError

BAD_INPUT, INTERRUPTED = 2, 130

app = App(
    name="logicxai",
    help="Explain a classifier's decisions, with proofs.",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for command in (explain, check, verify, audit, ask, init, demo):
    app.command(command)
for plugin in entry_points(group="logicxai.commands"):
    app.command(plugin.load(), name=plugin.name)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    from cyclopts import CycloptsError

    from logicxai.cli.output import MessageHandler, say

    atexit.register(gc.freeze)  # a last collection of the libraries' objects would take a fifth of a second
    logging.getLogger("logicxai").handlers = [MessageHandler()]
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        try:
            return int(app(arguments, exit_on_error=False, print_error=False) or 0)
        except (CycloptsError, LogicXAIError) as error:
            say(f"Error: {error}")
            return BAD_INPUT
        except KeyboardInterrupt:
            say("Interrupted.")
            return INTERRUPTED
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0

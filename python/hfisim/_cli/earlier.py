"""Seeing that an earlier command's verdict never passes for that of one which is refused.

A regression, a sweep, a shrunk scenario and an RTL library stay, so that a slip costs no work.
"""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

from hfisim._cli.slips import WatchfulCommand
from hfisim._errors import InputError
from hfisim._files import head_of, write_file
from hfisim._trace_folder import set_report_aside

# By the option that names the file: how it begins if hfisim wrote it.
_OPENINGS = {
    "--junit": rb'<\?xml [^>]*>\s*<testsuites>\s*<testsuite name="hfisim"',
    "--result": rb'\{\s*"format": \d+,\s*"runs":',
}


def _withdraw(option: str, name: str) -> None:
    """Any other file stays as it is, since its name may be the very mistake."""
    if option == "--trace":
        set_report_aside(name)
    elif option in _OPENINGS and re.match(_OPENINGS[option], head_of(Path(name))):
        write_file(Path(name), b"")


def _withdraw_all(options: Iterable[tuple[str, str]]) -> None:
    with contextlib.ExitStack() as each:  # so that one which fails does not spare the rest
        for option, name in options:
            each.callback(_withdraw, option, name)


def _options_as_typed(args: list[str]) -> Iterator[tuple[str, str]]:
    """No parser, since one slip, such as an empty `--seed $SEED`, hides the rest from a parser."""
    words = itertools.takewhile(lambda word: word != "--", args)
    for word, following in itertools.pairwise([*words, ""]):
        option, has_value, value = word.partition("=")
        if name := value if has_value else following:
            yield option, name


class VerdictCommand(WatchfulCommand):
    """Withdraws what its options name before it looks at its input."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Also if the command line itself is wrong."""
        known = {option: parameter.name for parameter in self.params for option in parameter.opts}
        typed = [(option, name) for option, name in _options_as_typed(args) if option in known]
        try:
            rest = super().parse_args(ctx, args)
        except typer.Exit:  # --help
            raise
        except Exception:
            with contextlib.suppress(InputError):
                _withdraw_all(typed)
            raise
        if not ctx.allow_interspersed_args:  # the options of `exec`'s program are not ours
            parsed = ((option, ctx.params.get(known[option])) for option, _ in typed)
            typed = [(option, str(name)) for option, name in parsed if name]
        _withdraw_all(typed)
        return rest

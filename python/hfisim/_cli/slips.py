"""Warning of slips that the parser accepts: an option given twice, or without its value."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from hfisim._errors import warn


class WatchfulCommand(TyperCommand):
    """It only warns, since a wrapper script may rely on its caller's value coming last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Flags, and options that take several values, may repeat."""
        typed = list(args)
        rest = super().parse_args(ctx, args)
        values, _, in_order = self.make_parser(ctx).parse_args(typed)
        flags = {flag for parameter in self.params for flag in parameter.opts if flag[0] == "-"}
        for parameter, times in Counter(in_order).items():
            name, value = parameter.opts[0], values.get(parameter.name or "")
            if name not in flags or parameter.multiple or getattr(parameter, "is_flag", False):
                continue
            if times > 1:
                warn(f"{name} is given {times} times, and only the last counts")
            # As an unset variable leaves it, without and with quotes.
            if value in flags or value == "":
                warn(f'{name} takes "{value}" for its value; is one missing?')
        return rest

"""How the table and the plot spell things."""

_TIME_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "us"))


def printable(text: str) -> str:
    """A user's text, with nothing in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def number(value: float) -> str:
    """Four digits, and no exponent."""
    return f"{float(f'{value:.4g}'):.12f}".rstrip("0").rstrip(".")


def time(nanoseconds: float) -> str:
    """In the largest unit that leaves a whole part."""
    for size, unit in _TIME_UNITS:
        if abs(nanoseconds) >= size:
            return f"{number(nanoseconds / size)} {unit}"
    return f"{number(nanoseconds)} ns" if nanoseconds else "0"


def rate(gigabits_per_second: float) -> str:
    """Likewise."""
    for size, unit in ((1, "Gb/s"), (1e-3, "Mb/s")):
        if gigabits_per_second >= size:
            return f"{number(gigabits_per_second / size)} {unit}"
    return f"{number(gigabits_per_second * 1e6)} kb/s" if gigabits_per_second else "0"

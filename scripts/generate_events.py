"""Write docs/events.md from the events that the build has collected.

Run it with .venv/bin/python after changing an event. A test fails while its output is stale.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from hfisim import _native

PAGE = Path(__file__).resolve().parent.parent / "docs/events.md"
# By the folder that declares the events. A stack's are under its protocol's name.
TITLES = {
    "driver/api": "The HFI's user-space driver",
    "driver/kernel": "The HFI's kernel driver",
    "driver/soft": "The software HFI's link",
    "driver/usnic": "The usNIC's driver",
    "host/rxr/srd": "The reliable layer under rxr",
    "model/logic/receive": "The HFI's receive side",
    "model/logic/send": "The HFI's send side",
    "model/logic/usnic": "The usNIC",
    "model/systemc": "Links and the switch",
}


def lines() -> Iterator[str]:
    """One table for each folder that declares events."""
    folders: dict[str, dict[str, str]] = {}
    for name, folder, words in sorted(_native.events(), key=lambda event: event[1]):
        folders.setdefault(folder, {}).setdefault(name, re.sub(r"\{[^}]*\}", "_n_", words))
    yield "<!-- Written by scripts/generate_events.py from the C++ declarations. Do not edit. -->"
    yield from ("# Events", "")
    yield "[`order`](faults.md#expectations) and [`run_until`](python.md#bench) take these names."
    yield "`node1.NAME` is an event of that node or its NIC, and `NAME` alone one of any node."
    for folder, events in folders.items():
        title = TITLES.get(folder, folder.replace("host/", "Protocol "))
        yield from ("", f"## {title}", "", "| Event | The node or NIC |", "|---|---|")
        yield from (f"| `{name}` | {words} |" for name, words in events.items())


def page() -> str:
    """The text that the page should have."""
    return "\n".join(lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

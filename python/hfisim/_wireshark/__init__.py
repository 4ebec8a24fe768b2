"""The Wireshark dissector that goes with each capture."""

import os
from pathlib import Path

from hfisim import _native
from hfisim._files import write_file
from hfisim._trace_folder import DISSECTOR


def put_dissector(folder: str | os.PathLike[str]) -> None:
    """Write hfisim.lua into a trace folder, which then needs no hfisim. Raises InputError."""
    # Joined in this order, they are one script: each uses the locals of those before it. A protocol
    # that runs inside another, as CH3 does, shares that one's file.
    names = ("reader", *_native.protocols(), "frames")
    parts = (Path(__file__).with_name(f"{name}.lua") for name in names)
    script = b"\n".join(part.read_bytes() for part in parts if part.exists())
    write_file(Path(folder, DISSECTOR), script)

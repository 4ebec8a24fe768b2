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
    here = Path(__file__).parent
    protocols = [name for name in _native.protocols() if (here / f"{name}.lua").exists()]
    names = ("reader", *protocols, "frames")
    script = b"\n".join((here / f"{name}.lua").read_bytes() for name in names)
    write_file(Path(folder, DISSECTOR), script)

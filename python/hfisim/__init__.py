"""Run real host protocol code against a simulated NIC, and break things on purpose.

>>> import hfisim as hs
>>> lossy = hs.Scenario(
...     traffic=[hs.Message(src=0, dst=1, size="1MiB")],
...     faults=[hs.Drop(opcode="EXPTID", nth=4)],
... )
>>> hs.run(lossy).passed
True

Import only from `hfisim` itself: modules that begin with `_` may change.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from hfisim._errors import BackendUnavailableError, InputError
from hfisim._keys import (
    ActiveMessage,
    Atomic,
    Corrupt,
    Delay,
    Drop,
    Duplicate,
    Fault,
    Flag,
    Host,
    Inject,
    LinkDown,
    Mark,
    Message,
    Nic,
    PingPong,
    Read,
    Reset,
    Restart,
    Revoke,
    Stall,
    Switch,
    Timing,
    Traffic,
    Truncate,
    Write,
)
from hfisim._load import load
from hfisim._result import Failure, FaultReport, Recovery, Result
from hfisim._run import run
from hfisim._scenario import Hold, NodeSettings, Scenario
from hfisim._turns import BenchError

if TYPE_CHECKING:
    from hfisim._bench import Bench
    from hfisim._node import QueueEntry
    from hfisim._packet import Header, Packet
    from hfisim._words import Rhf, Tidflow
else:
    # Imported when first used, so that the command starts up without them.
    _SCRIPTING = {
        "Bench": "_bench",
        "Header": "_packet",
        "Packet": "_packet",
        "QueueEntry": "_node",
        "Rhf": "_words",
        "Tidflow": "_words",
    }

    def __getattr__(name: str) -> object:
        if name not in _SCRIPTING:
            raise AttributeError(f"module 'hfisim' has no attribute {name!r}")
        return getattr(_import_module(f"hfisim.{_SCRIPTING[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_SCRIPTING]


__all__ = [
    "ActiveMessage",
    "Atomic",
    "BackendUnavailableError",
    "Bench",
    "BenchError",
    "Corrupt",
    "Delay",
    "Drop",
    "Duplicate",
    "Failure",
    "Fault",
    "FaultReport",
    "Flag",
    "Header",
    "Hold",
    "Host",
    "Inject",
    "InputError",
    "LinkDown",
    "Mark",
    "Message",
    "Nic",
    "NodeSettings",
    "Packet",
    "PingPong",
    "QueueEntry",
    "Read",
    "Recovery",
    "Reset",
    "Restart",
    "Result",
    "Revoke",
    "Rhf",
    "Scenario",
    "Stall",
    "Switch",
    "Tidflow",
    "Timing",
    "Traffic",
    "Truncate",
    "Write",
    "load",
    "run",
]

"""Run real host protocol code against a simulated NIC, and break things on purpose.

>>> import hfisim as hs
>>> lossy = hs.Scenario(
...     traffic=[hs.Message(src=0, dst=1, size="1MiB")],
...     faults=[hs.Drop(opcode="EXPTID", nth=4)],
... )
>>> hs.run(lossy).passed
True
"""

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
from hfisim._scenario import NodeSettings, Scenario

__all__ = [
    "ActiveMessage",
    "Atomic",
    "BackendUnavailableError",
    "Corrupt",
    "Delay",
    "Drop",
    "Duplicate",
    "Failure",
    "Fault",
    "FaultReport",
    "Flag",
    "Host",
    "Inject",
    "InputError",
    "LinkDown",
    "Mark",
    "Message",
    "Nic",
    "NodeSettings",
    "PingPong",
    "Read",
    "Recovery",
    "Reset",
    "Restart",
    "Result",
    "Revoke",
    "Scenario",
    "Stall",
    "Switch",
    "Timing",
    "Traffic",
    "Truncate",
    "Write",
    "load",
    "run",
]

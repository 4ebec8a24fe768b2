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
    Reset,
    Restart,
    Revoke,
    Stall,
    Switch,
    Timing,
    Traffic,
    Truncate,
)
from hfisim._load import load
from hfisim._result import Failure, FaultReport, Recovery, Result
from hfisim._run import run
from hfisim._scenario import Scenario

__all__ = [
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
    "PingPong",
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
    "load",
    "run",
]

"""The environment in which a program finds the simulated device, and uses it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hfisim import _native
from hfisim._errors import BackendUnavailableError

_DEFAULTS = {
    # Without this, processes on one machine talk through shared memory.
    "PSM2_DEVICES": "self,hfi",
    # Each process has a context of its own.
    "PSM2_SHAREDCONTEXTS": "0",
    # libfabric uses libpsm2.
    "FI_PROVIDER": "psm2",
    "FI_PSM2_NAME_SERVER": "0",
    # Open MPI uses libpsm2, and has nothing to fall back on.
    "OMPI_MCA_pml": "cm",
    "OMPI_MCA_mtl": "psm2",
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_osc": "sm,pt2pt",
    # There may be more ranks than cores.
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # libfabric also loads the older PSM library, which writes a file when a process is terminated.
    "IPATH_NO_BACKTRACE": "1",
    # A program built with AddressSanitizer refuses to start behind any preloaded library.
    "ASAN_OPTIONS": "verify_asan_link_order=0",
}


@contextmanager
def preload_library() -> Iterator[str]:
    """A name for the library that LD_PRELOAD can hold."""
    path = Path(_native.__file__).with_name("hfisim_preload.so")
    if not path.exists():
        raise BackendUnavailableError(f"{path} is missing; build or install hfisim again")
    if not {" ", ":", "$"} & set(str(path)):
        yield str(path)
        return
    with path.open("rb") as file:  # the loader has no way to escape those
        yield f"/proc/{os.getpid()}/fd/{file.fileno()}"


def environment(library: str, socket_name: str) -> dict[str, str]:
    """This process's, with the device. What the user has set stays."""
    variables = _DEFAULTS | dict(os.environ)
    variables["LD_PRELOAD"] = f"{os.environ.get('LD_PRELOAD', '')} {library}".lstrip()
    variables["HFISIM_EXEC_SOCKET"] = socket_name
    variables.pop("HFI_SYSFS_PATH", None)  # it would describe another device
    return variables

"""A Dask cluster as a pool. Dask schedules, and runs again what a lost worker was running.

Each thread of a worker runs one seed at a time. Only the command touches `--out`, so workers need
no access to it.
"""

import contextlib
import logging
import os
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from hfisim._errors import BackendUnavailableError, InputError
from hfisim._regress.settings import Settings

_CONNECT_S = 10
_COUNT_EVERY_S = 2.0
_TASKS_PER_THREAD = 2
_MOST_LOSSES_IN_A_ROW = 1000


class _Call:
    """Unpickling it makes the call.

    A task is `pickle.loads` of one. So the scheduler needs no hfisim, and a worker that lacks ours
    answers with an error where it would otherwise fail to read the task.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call = (function, arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def _checked(settings: dict[str, Any], work: bytes) -> Any:
    Settings.from_data(settings).check_this_process()
    return pickle.loads(work)()


class ClusterPool:
    """Methods raise BackendUnavailableError once the cluster cannot go on."""

    def __init__(
        self, client: Any, settings: Settings, jobs: int | None, say: Callable[[str], None]
    ) -> None:
        self._client = client
        self._address = client.scheduler.address
        self._executor = client.get_executor(pure=False)
        self._settings = settings.to_data()
        self._jobs = jobs
        self._say = say
        self._threads: int | None = None
        self._counted_at = -_COUNT_EVERY_S
        self._losses = 0

    def room(self) -> int:
        if time.monotonic() - self._counted_at >= _COUNT_EVERY_S:
            with self._scheduler():
                threads = sum(self._client.nthreads().values())
            if threads == 0 and self._threads != 0:
                self._say(f"{self._address} has no workers; waiting for some")
            self._threads, self._counted_at = threads, time.monotonic()
        # Tasks that wait also tell an adaptive cluster to grow.
        return self._jobs or _TASKS_PER_THREAD * max(self._threads or 0, 1)

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        call = pickle.dumps(_Call(_checked, self._settings, pickle.dumps(work)))
        with self._scheduler():
            future: Future[Any] = self._executor.submit(pickle.loads, call)
        return future

    def is_lost(self, future: Future[Any]) -> bool:
        from distributed import KilledWorker

        if future.cancelled() or isinstance(future.exception(), KilledWorker):
            self._losses += 1
            if self._losses > _MOST_LOSSES_IN_A_ROW:
                raise BackendUnavailableError(f"{self._address} loses every task that it is given")
            return True
        self._losses = 0
        error = future.exception()
        if error is None or isinstance(error, InputError | BackendUnavailableError):
            return False
        raise BackendUnavailableError(
            f"a worker of {self._address} cannot run this hfisim ({type(error).__name__}: {error})"
            "; all must have the same build"
        )

    @contextlib.contextmanager
    def _scheduler(self) -> Iterator[None]:
        try:
            if self._client.status == "running":
                yield
                return
        except Exception:  # Dask has no one type for a connection that has gone
            pass
        raise BackendUnavailableError(
            f"the scheduler {self._address} has gone. The results so far are kept, and the same "
            "command resumes"
        )


@contextlib.contextmanager
def connect(
    address: str, settings: Settings, jobs: int | None, say: Callable[[str], None]
) -> Iterator[ClusterPool]:
    """Raises InputError for what is no address, and BackendUnavailableError."""
    os.environ.setdefault("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", f"{_CONNECT_S}s")
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise BackendUnavailableError(
            "--scheduler needs Dask: install hfisim with its `dask` extra, "
            "or `pip install distributed`"
        ) from None
    try:
        get_address_host_port(address, strict=False)
    except (ValueError, NotImplementedError):
        raise InputError(
            f"--scheduler {address}: expected an address such as tcp://HOST:8786"
        ) from None
    # Dask logs the tracebacks of what it then recovers from, or raises.
    logging.disable(logging.ERROR)
    try:
        client: Any = Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise BackendUnavailableError(
            f"--scheduler {address}: no Dask scheduler answers there ({cause})"
        ) from None
    try:
        yield ClusterPool(client, settings, jobs, say)
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=_CONNECT_S)

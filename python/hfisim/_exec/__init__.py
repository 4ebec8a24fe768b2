"""Running other programs on the model: the device's server, and the command beside it."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from hfisim import _native
from hfisim._exec import keeper
from hfisim._exec.environment import environment, preload_library

_SENT_BY_KERNEL = 0x80


def serve(
    command: Sequence[str], table: dict[str, Any], options: dict[str, Any]
) -> tuple[int, dict[str, Any]]:
    """Run the command with a device whose faults are in `table`.

    Returns its status, as `subprocess` gives one, and what the engine found. By then every process
    that it started has gone. Raises InputError before it starts any.
    """
    with ExitStack() as stack:
        library = stack.enter_context(preload_library())
        # An abstract name is no file, so nothing is left however this process ends.
        name = f"hfisim-{secrets.token_hex(16)}"
        listener = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind(f"\0{name}")
        listener.listen(socket.SOMAXCONN)
        listener.setblocking(False)
        stop = os.eventfd(0)
        stack.callback(os.close, stop)

        # The server's thread and the keeper both inherit the mask, so no signal is ever missed.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, keeper.AWAITED)
        stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)

        settled = threading.Event()
        options = options | {"listener": listener.fileno(), "stop": stop, "on_ready": settled.set}
        pool = stack.enter_context(ThreadPoolExecutor(1))
        server = pool.submit(_native.serve_programs, table, options)
        server.add_done_callback(lambda _: settled.set())
        try:
            settled.wait()
            if server.done():
                server.result()
            status = _run(command, environment(library, name), server)
        finally:
            os.eventfd_write(stop, 1)
        return status, server.result()


def _run(command: Sequence[str], variables: dict[str, str], server: Future[Any]) -> int:
    this_thread = threading.get_ident()
    server.add_done_callback(lambda _: signal.pthread_kill(this_thread, signal.SIGCHLD))
    child = subprocess.Popen(
        [sys.executable, "-I", "-S", keeper.__file__, str(os.getpid()), *command],
        env=variables,
        close_fds=False,
    )
    while child.poll() is None:
        if server.done():
            child.send_signal(keeper.END_ALL)
        received = signal.sigwaitinfo(keeper.AWAITED)
        # What the terminal sends, the command has had too.
        if received.si_signo in keeper.PASSED_ON and received.si_code != _SENT_BY_KERNEL:
            child.send_signal(received.si_signo)
    return child.returncode

"""A simulated run that a script steps, looks at and changes."""

import threading
import warnings
from collections.abc import Callable, Mapping
from typing import Self, overload

from hfisim import _native, _turns
from hfisim._backend import Backend, StrPath
from hfisim._errors import InputError
from hfisim._keys import Fault, Traffic
from hfisim._load import load
from hfisim._node import Node
from hfisim._packet import OnPacket, Packet, Script
from hfisim._result import Result, nanoseconds, to_result
from hfisim._run import report_if_traced
from hfisim._scenario import Scenario, Selector, Table, plain, to_table
from hfisim._trace_folder import set_report_aside
from hfisim._turns import BenchError

# Well inside the 2,562 hours that the engine's clock can count.
_MOST_HOURS = 1000
_PICOSECONDS_PER_HOUR = 3600 * 10**12


class Bench:
    """A run on `model` or `rtl` that has stopped where its nodes are connected.

    It takes what `run` takes, and its scenario needs no traffic. Steps alone do not change the run.
    Use it in a `with` block, from one thread; outside one, the next simulation closes it.
    Only `finish` gives a verdict, so a block that calls neither it nor `close` gives a
    RuntimeWarning. A Bench runs for at most 1,000 simulated hours.

    A scenario with no traffic, no `inject` rule and at most 32 nodes has them all connected to each
    other.
    """

    def __init__(
        self,
        scenario: Scenario | StrPath | None = None,
        backend: str = "model",
        *,
        seed: int | None = None,
        rtl: StrPath | None = None,
        trace: StrPath | None = None,
        on_packet: OnPacket | None = None,
        select: Mapping[str, Selector] | None = None,
    ) -> None:
        set_report_aside(trace)
        chosen = Backend(name=backend, rtl=rtl, trace=trace)
        if not isinstance(scenario, Scenario):
            scenario = Scenario() if scenario is None else load(scenario)
        self._name = scenario.name
        self._backend = chosen.anchored()
        self._table = to_table(scenario, seed)
        self._added: dict[int, Table] = {}
        self._thread = threading.current_thread()
        self._is_entered = False
        self._why_closed: str | None = "it has not been opened"
        self._result: Result | None = None
        self._script = Script(on_packet, select)
        options = chosen.native_options() | self._script.native_options()
        _turns.close_abandoned()
        # Named first, so that Ctrl-C cannot leave an open bench that nothing closes.
        _turns.call_before_each_run(self._close_if_abandoned)
        self._engine = _native.Bench(self._table, options)
        self._why_closed = None

    def __enter__(self) -> Self:
        self._use()
        self._is_entered = True
        return self

    def __exit__(self, raised: type[BaseException] | None, *details: object) -> None:
        self._is_entered = False
        try:
            if raised is None and self._is_open():
                self._left_without_verdict()
        finally:
            self.close()

    @property
    def time_ns(self) -> int:
        """The present time, counted from when all nodes were connected."""
        return nanoseconds(self._use().now())

    @property
    def counters(self) -> dict[str, int]:
        """The counters as they now stand, by a name such as "node0.host.nak_recv"."""
        return self._use().counters()

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Each node's view of its NIC: its `registers`, `tidflows` and `header_queue`.

        Writing a register or a tidflow stops the wire checker from judging that node.
        """
        return tuple(Node(self._use, number) for number in range(self._use().nodes()))

    def run_for(self, time: str) -> None:
        """Let a time such as "5us" pass."""
        self._use().run_for(self._span("time", time))

    @overload
    def run_until(self, *, event: str, nth: int = 1, within: str | None = None) -> None: ...  # type: ignore[overload-overlap]
    @overload
    def run_until(
        self,
        predicate: Callable[[Packet], object] | None = None,
        *,
        nth: int = 1,
        within: str | None = None,
        **selectors: Selector,
    ) -> Packet: ...
    def run_until(
        self,
        predicate: Callable[[Packet], object] | None = None,
        *,
        nth: int = 1,
        within: str | None = None,
        event: Selector | None = None,
        **selectors: Selector,
    ) -> Packet | None:
        """Run until a packet is sent that the selectors and the predicate accept, and return it.

        The packet has not yet arrived.

        With `event`, such as "node1.tidflow_gap" or "fault[0]", run until that instead. The
        predicate may look at the bench. Raises BenchError if the `nth` such packet or event never
        comes, or not `within` that time, or if the run fails first.
        """
        if type(nth) is not int or nth < 1:
            raise InputError(f"nth = {nth!r}: expected 1 or more")
        if predicate is not None and not callable(predicate):
            raise InputError(f'run_until({predicate!r}): write opcode="..." or event="..."')
        limit = None
        if within is not None:
            limit = self._use().now() + self._span("within", within)
        if event is None:
            while nth:
                packet = Packet(*self._use().run_until_packet(plain(selectors), limit))
                if predicate is None or predicate(packet):
                    nth -= 1
            return packet
        if predicate is not None or selectors:
            raise InputError("run_until: wait for an event or for a packet, not both")
        for _ in range(nth):
            self._use().run_until_event(plain(event), limit)
        return None

    def post(self, traffic: Traffic) -> None:
        """Add a traffic entry, whose times count from now."""
        if not isinstance(traffic, Traffic):
            raise InputError(f"post({traffic!r}): expected traffic, such as hs.Message(...)")
        self._use().post(plain(traffic))

    def add(self, fault: Fault) -> int:
        """Add a rule, whose times and counts start now, and return its place among the faults."""
        if not isinstance(fault, Fault):
            raise InputError(f"add({fault!r}): expected a fault, such as hs.Drop(...)")
        place = self._use().add(plain(fault))
        self._added[place] = plain(fault)
        return place

    def inject(
        self, opcode: str, *, dst: int, src: int | None = None, payload: bytes = b"", **fields: int
    ) -> None:
        """Send `dst` a packet with these header fields, as if from `src` or its first peer.

        Lengths, constants, addresses and CRCs are filled in unless given. Other fields are 0.
        """
        if not isinstance(payload, bytes | bytearray | memoryview):
            raise InputError(f"payload: expected bytes, not {type(payload).__name__}")
        packet: Table = {"opcode": opcode, "dst": dst} | ({} if src is None else {"src": src})
        packet |= {name: int(v) if isinstance(v, bool) else v for name, v in fields.items()}
        self._added[self._use().inject(packet, bytes(payload))] = {"do": "inject"}

    def finish(self) -> Result:
        """Run to the end, judge the run as `run` does, and close the bench.

        The data of a short traffic entry is not judged before then, since traffic that is posted
        later may match its receives.
        """
        if self._result is None:
            engine = self._use()
            try:
                found = engine.finish()
            except BaseException as error:
                self._shut(f"finish() was ended by {type(error).__name__}")
                raise
            self._shut("it has finished")
            found["recorded"] |= self._added
            self._result = to_result(self._name, self._table, self._backend.name, found)
            report_if_traced(self._result, found, self._table, self._backend)
            if self._result.passed:
                self._script.warn_if_never_called()
        return self._result

    def close(self) -> None:
        """Abandon the run without a verdict, unless it has finished."""
        if self._why_closed is None:
            self._check_turn()
            self._shut("close() was called, or its with block has ended")

    def _span(self, key: str, time: str) -> int:
        picoseconds = _native.picoseconds({key: time})
        if self._use().now() + picoseconds > _MOST_HOURS * _PICOSECONDS_PER_HOUR:
            raise InputError(f'{key} = "{time}": a Bench runs for at most {_MOST_HOURS} hours')
        return picoseconds

    def _left_without_verdict(self) -> None:
        warnings.warn(
            "the Bench's data, faults and expectations were not judged; "
            "assert finish().passed, or call close() to abandon the run",
            RuntimeWarning,
            stacklevel=3,
        )

    def _use(self) -> _native.Bench:
        if self._why_closed is None:
            self._check_turn()
        if not self._is_open():
            raise BenchError(f"the Bench is closed: {self._why_closed}")
        return self._engine

    def _check_turn(self) -> None:
        if threading.current_thread() is not self._thread:
            raise BenchError("a Bench belongs to the thread that opened it")
        if self._engine.is_busy():
            raise BenchError("the Bench is running, so on_packet cannot use it; try run_until")

    def _is_open(self) -> bool:
        """Ask only between calls of the engine. It closes a bench that can go no further."""
        if self._why_closed is None and not self._engine.is_usable():
            self._shut("its on_packet has raised an exception")
        return self._why_closed is None

    def _shut(self, why: str) -> None:
        self._why_closed = why
        self._engine.close()

    def _close_if_abandoned(self) -> None:
        is_ours = self._thread is threading.current_thread()
        if self._why_closed is not None and is_ours:
            _turns.forget(self._close_if_abandoned)
        if self._why_closed is not None or self._engine.is_busy():
            return
        if not self._thread.is_alive():
            self._shut("its thread has ended")
        elif is_ours and self._is_open() and not self._is_entered:
            self._give_way()

    def _give_way(self) -> None:
        self._shut("a later simulation has taken its place")

"""The keys of a scenario, as typed classes.

Written by scripts/generate_keys.py from the declarations in C++. Do not edit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

FORMAT = 1


@dataclass(kw_only=True, slots=True)
class TopKeys:
    """The keys outside any table."""

    description: str = ""
    """What the scenario shows, in one line."""
    protocol: str = "psm"
    """The host stack."""
    nodes: int | None = None
    """How many nodes there are, numbered from 0. Default: as many as the traffic names."""
    seed: int = 1
    """Decides every random choice."""
    watchdog: str | None = None
    """How long the nodes may go on sending packets without getting any further. Default: 60s times
    `timer_scale`, at least 1s, and more for delays and `unreachable`."""


@dataclass(kw_only=True, slots=True)
class Nic:
    """The NICs, as their kernel driver sets them up."""

    kind: str | None = None
    """The device. PSM on the usNIC runs over a software HFI with an MTU of 10KiB: faults act on
    that HFI's packets, and `[nic]` also takes its other keys. All nodes have the same. Default:
    usnic for rudp, else hfi."""
    nodes_per_nic: int | None = None
    """hfi: Consecutive nodes that share a NIC and its counters. Each has a context of its own,
    unless shared_context is set. All nodes have the same. Default: `1`. usnic: Consecutive
    nodes that share a NIC and its counters, each with a queue pair and a UDP port of its own.
    All nodes have the same. Default: `1`."""
    shared_context: bool | None = None
    """hfi: Makes the nodes of a NIC, at most 8, subcontexts of one context. All nodes have the
    same. Default: `false`."""
    mtu: int | str | None = None
    """hfi: The largest payload of a packet. Default: `"10KiB"`. usnic: The Ethernet MTU. A datagram
    carries 42 bytes less. Default: `1500`."""
    header_queue_entries: int | None = None
    """hfi: Entries in a context's header queue. One always stays empty. Default: `2048`."""
    header_queue_mode: str | None = None
    """hfi: Whether the host finds new entries by RcvSeq or by a copy of the tail in memory.
    Default: `"sequence"`."""
    header_entry_size: int | str | None = None
    """hfi: The size of a header queue entry. Default: `128`."""
    eager_buffers: int | None = None
    """hfi: Buffers in a context's eager ring. Default: `32`."""
    eager_buffer_size: int | str | None = None
    """hfi: The size of an eager buffer, which must be at least the MTU. Default: `"256KiB"`."""
    one_packet_per_buffer: bool | None = None
    """hfi: Gives each eager payload a buffer to itself. Default: `false`."""
    expected_entries: int | None = None
    """hfi: RcvArray entries that a context has for expected receives. Default: `2048`."""
    page_runs: int | Sequence[int] | None = None
    """hfi: Lengths, in 4 KiB pages, of the physically contiguous runs in a registered buffer. The
    list repeats from the start of each registration. Default: `[16]`."""
    pio_credits: int | None = None
    """hfi: Blocks of 64 bytes in a context's PIO ring. Default: `320`."""
    initial_pio_count: int | None = None
    """hfi: Where the counts of PIO blocks written and freed start. They wrap at 2048. Default:
    `0`."""
    sdma: bool | None = None
    """hfi: Offers SDMA. Without it every packet goes by PIO. Default: `true`."""
    sdma_ring_entries: int | None = None
    """hfi: Slots in a context's SDMA completion ring. Default: `128`."""
    initial_sdma_descriptor: int | None = None
    """hfi: Where each SDMA engine's head and tail start in its ring. They wrap at 2048. Default:
    `0`."""
    extended_psn: bool | None = None
    """hfi: Gives the PSN 31 bits rather than 24. All nodes have the same. Default: `true`."""
    header_suppression: bool | None = None
    """hfi: Lets the host ask the NIC to withhold the headers of in-order expected packets. Default:
    `true`."""
    ecc_erratum: bool | None = None
    """hfi: Models the erratum that hides an ECC error in a suppressed payload of up to 32 bytes.
    Default: `false`."""
    work_queue_entries: int | None = None
    """usnic: Descriptors in a work queue. One always stays empty. Default: `1024`."""
    receive_queue_entries: int | None = None
    """usnic: Descriptors in a receive queue. One always stays empty. Default: `1024`."""
    completion_queue_entries: int | None = None
    """usnic: Entries in each of a queue pair's two completion queues. The NIC can overwrite one
    that is smaller than the queue it serves. Default: as many as the larger queue, and at least
    64."""
    receive_buffer_size: int | str | None = None
    """usnic: The size of a receive buffer. Below the MTU, a frame is scattered over up to 8.
    Default: the MTU."""


@dataclass(kw_only=True, slots=True)
class Host:
    """The host stack."""

    timer_scale: float | None = None
    """Multiplies every protocol timeout. Default: `1.0`."""
    initial_psn: int | None = None
    """psm: The first PSN of both go-back-N flows, both ways, cut to 24 bits without `extended_psn`.
    All nodes have the same. Default: `0`."""
    window: int | str | None = None
    """psm: The most bytes that the endpoint grants in one expected-TID window. It also cuts other
    data into SDMA requests of about this size. Default: `"128KiB"`. rudp, ch3: Packets that a
    connection may have unacknowledged. Default: `256`. rxr: The most packets on the wire to one
    peer. The peer allows at most half of its receive queue: on an HFI (`nic.eager_buffers` - 3)
    / 2, which is 14 by default. Default: `64`."""
    retry_limit: int | None = None
    """psm: Unanswered probes of one flow in a row, after which the peer is unreachable. They must
    outlast the peer's `ack_timeout`, since only the peer can resend a lost completion. Default:
    `100`. rudp, ch3: Retries in a row that draw no ACK, after which the peer is unreachable. A
    peer that merely has no receive posted still answers. Default: `300`. rxd: Retries of one
    transfer in a row that get no further, after which the peer is unreachable. Those that it
    answers with "not yet" do not count, nor does a wait behind other transfers that move.
    Default: `300`. rxr: Resends or probes in a row that draw no answer, after which the peer is
    unreachable. Default: `300`."""
    expected_tid: bool | None = None
    """psm: Receive long messages by expected TID. If false, they come as LONG_DATA. Default:
    `true`."""
    flow_credits: int | None = None
    """psm: Packets that a flow may have unacknowledged before it stops sending. Default: `64`."""
    send_engine: str | None = None
    """psm: Sends every packet by PIO, every packet by SDMA, or each by its message's length.
    Default: `"auto"`."""
    endpoint_mtu: int | str | None = None
    """psm: The largest payload that the endpoint offers its peers, if the NIC's `mtu` is no
    smaller. Two peers use the smaller of their offers. Default: the NIC's `mtu`."""
    tiny_limit: int | str | None = None
    """psm: The longest message that rides in a header, as TINY. Default: `8`."""
    pio_limit: int | str | None = None
    """psm: The longest message that goes by PIO rather than SDMA. Default: `"16KiB"`."""
    blocking_pio_limit: int | str | None = None
    """psm: The same for a blocking send that needs no rendezvous. Default: `34000`."""
    eager_limit: int | str | None = None
    """psm: The longest message of several packets that is sent without a rendezvous, and the
    longest rendezvous that is received without TIDs. Default: `64000`. ch3: The longest
    standard or synchronous message that goes without a rendezvous. Default: `131040`."""
    header_interval: int | None = None
    """psm: Of a window that goes by PIO, every Nth packet shows its header and asks for an ACK. It
    is cut to a quarter of `flow_credits`. Default: 16, or the packets in a window if fewer."""
    interleave_grants: bool | None = None
    """psm: Grants windows to the waiting receives in turn, rather than all to the oldest. Default:
    `false`."""
    one_window_per_peer: bool | None = None
    """psm: Grants each peer one window at a time, which keeps few pages registered. Default:
    `false`."""
    coalesce_acks: bool | None = None
    """psm: Sends one ACK or NAK for a flow when a poll ends, rather than each at once. Default:
    `true`."""
    checksum: bool | None = None
    """psm: Appends a CRC-32 to each packet that the host builds itself, except EXPTID. Default:
    `false`."""
    send_blocks: int | None = None
    """psm: Send control blocks. Each holds a PIO packet or an SDMA request until its ACK. Default:
    `4096`."""
    bounce_buffers: int | None = None
    """psm: Buffers to which a blocking SHORT by PIO is copied, so that it completes at once.
    Default: `1024`."""
    send_descriptors: int | None = None
    """psm: Granted windows that the endpoint sends at once. Default: `8192`."""
    tidflows: int | None = None
    """psm: Windows that the endpoint grants at once. Default: `32`."""
    dma_requests: int | None = None
    """psm: SDMA requests that may be outstanding. Default: `8`."""
    hold_limit: int | None = None
    """psm: How far a message may overtake a peer's earlier ones and be held, rather than dropped
    and sent again. Default: `8192`."""
    active_slots: int | None = None
    """psm: Unacknowledged active messages to one peer: a third for requests, and two thirds and one
    more for replies. Default: `1024`."""
    ack_timeout: str | None = None
    """psm: The wait for an ACK before the first probe, for each packet of a block up to 32.
    Default: `"160ms"`."""
    max_ack_timeout: str | None = None
    """psm: The longest wait between two probes. Default: `"640ms"`."""
    ack_timeout_factor: int | None = None
    """psm: Multiplies the wait at each probe. Default: `2`."""
    stray_warning_interval: str | None = None
    """psm: The least time between two warnings, in the run's story, of one sender's strays.
    Default: `"30s"`."""
    tid_error_warning_interval: str | None = None
    """psm: The least time between two warnings, in the run's story, of expected packets with a TID
    error. Default: no warnings."""
    tid_error_limit: int | None = None
    """psm: The run fails when a node has had this many expected packets with a TID error. Default:
    no limit."""
    cca: bool | None = None
    """psm: Congestion control: answers FECN with BECN, and slows down on BECN. Default: `true`."""
    cca_prescan: bool | None = None
    """psm: Starts each poll by acting on the FECN and BECN of all the headers that wait. Not on a
    shared context. Default: `false`."""
    ccti_increase: int | None = None
    """psm: What a BECN adds to the path's index into the table of delays (CCTI). Default: `5`."""
    ccti_timer: str | None = None
    """psm: The time in which the index falls by 1. Default: `"10us"`."""
    ccti_min: int | None = None
    """psm: Where the index starts and stops falling, if `cca` is on. 0 is the full rate. Default:
    `0`."""
    ccti_limit: int | None = None
    """psm: A BECN that would take the index above this is ignored. Default: `127`."""
    initial_msgseq: int | None = None
    """psm: The first message sequence number, both ways, of messages and of active messages. All
    nodes have the same. Default: `0`."""
    initial_generation: int | None = None
    """psm: The first generation of each tidflow, cut to 13 bits without `extended_psn`. The value
    of all ones is skipped. A shared context takes that of its first node to grant a window.
    Default: `0`."""
    initial_tidflow_sequence: int | None = None
    """psm: The sequence at which each window that the endpoint grants starts. Default: `0`."""
    initial_reuse_count: int | None = None
    """psm: The first reuse count (genc) of send descriptors. Cut to 16 bits it is that of tidflow
    0's receive descriptor, and cut to 8 that of tokens. Default: `0`."""
    retransmit_timeout: str | None = None
    """rudp, ch3: The first wait for an ACK. It doubles with each timeout in a row. Default:
    `"5ms"`. rxd: The first wait for an ack. It doubles with each timeout in a row. Default:
    `"1800us"`. rxr: The reliable layer's first wait for an ACK. It doubles with each timeout in
    a row. Default: `"5ms"`."""
    max_retransmit_timeout: str | None = None
    """rudp, rxd, ch3: Where the doubling stops. Default: `"250ms"`. rxr: Where the doubling stops,
    and how often a silent peer is probed. Default: `"250ms"`."""
    initial_sequence: int | None = None
    """rudp, ch3: The first sequence number of every connection, both ways. All nodes have the same.
    Default: `0`. rxd: The sequence number of each connect. Messages take those that follow. All
    nodes have the same. Default: `0`."""
    transmit_slots: int | None = None
    """rxd: Outgoing transfers under way, to all peers. One is kept for read responses. Default:
    `1024`."""
    receive_slots: int | None = None
    """rxd: Incoming transfers under way, from all peers. Unexpected messages leave one free.
    Default: `1024`."""
    active_transmits: int | None = None
    """rxd: Transfers under way to one peer, apart from read responses and messages that it holds as
    unexpected. Default: `8`."""
    credits: int | None = None
    """rxd: Segments that all windows together may grant. The port's receive queue also limits them:
    on an HFI to at most `nic.eager_buffers` - 3, which is 29 by default. Default: `1024`."""
    max_grant: int | None = None
    """rxd: Segments in one window. Default: `16`."""
    unexpected_limit: int | None = None
    """rxd: Unexpected messages that are kept, tagged and untagged together. One more is refused,
    and holds up its sender's later transfers. Default: `128`. rxr: What unexpected and early
    packets may fill before more are refused with RNR. A refused message holds up its sender's
    later messages, writes and atomics. Default: `"256MiB"`."""
    nack: bool | None = None
    """rxd: Holds early packets and asks for the missing segment with a nack, instead of dropping
    them. Default: `false`."""
    held_packet_limit: int | None = None
    """rxd: With `nack`, the early packets that may be held. Default: 512."""
    zero_window_wait: str | None = None
    """rxd: The first wait before a sender probes a peer that has no window or no receive for it.
    Default: `"2ms"`."""
    max_medium_message: int | str | None = None
    """rxr: The largest message that is sent at once, without a CTS. Default: `"64KiB"`."""
    device_reads: bool | None = None
    """rxr: Offers RDMA read in the HANDSHAKE. It is used once both ends have offered it. Default:
    `false`."""
    min_read_message: int | str | None = None
    """rxr: The smallest long message that its receiver fetches with device reads. Without
    `device_reads` it does nothing. Default: `"1MiB"`."""
    min_read_write: int | str | None = None
    """rxr: The smallest long write that its target fetches with device reads. Without
    `device_reads` it does nothing. Default: `"64KiB"`."""
    first_message_id: int | None = None
    """rxr: The first msg_id to each peer. All nodes have the same. Default: `0`."""
    reorder_window: int | None = None
    """rxr: Message ids, from the expected one on, whose first packet to arrive is always held.
    Further segments, and later ids, which overflow, are held only within `unexpected_limit`.
    Default: `16384`."""
    receive_buffers: int | None = None
    """rxr: Packet buffers posted in each progress pass, and the most credits granted in all. A pass
    takes at most 8 packets from a port, so with 8 or more no RNR is for want of a buffer.
    Default: `8192`."""
    receive_credits: int | None = None
    """rxr: Packets of long transfers that the peers sending at one time share. Default: `128`."""
    send_credits: int | None = None
    """rxr: Packets that the long transfers to one peer ask for between them. Default: `64`."""
    min_credits: int | None = None
    """rxr: The smallest request and grant, in packets. Default: `32`."""
    rnr_limit: int | None = None
    """rxr: Back-offs in a row that get no refused packet through, after which the peer is
    unreachable. Default: `4000`."""
    rnr_retry: int | None = None
    """rxr: How often the reliable layer itself repeats a refused packet before RxR sees RNR. 7
    means for ever. Default: `3`."""
    short_limit: int | str | None = None
    """ch3: The longest blocking eager message that goes inside its header. Default: `16`."""
    ready_limit: int | str | None = None
    """ch3: The longest ready message that goes without a rendezvous. Default: `4294967295`."""
    unexpected_budget: int | str | None = None
    """ch3: Memory for unexpected messages, each at its eager data plus 256 bytes. A message that
    does not fit ends its connection. Default: `"1GiB"`."""
    initial_request_reuse: int | None = None
    """ch3: The reuse count in each request id when it is first given out. Default: `0`."""
    max_piece: int | str | None = None
    """ch3: The longest piece of the stream that the channel hands to CH3. The seed decides where it
    cuts. Default: `"64KiB"`."""


@dataclass(kw_only=True, slots=True)
class Switch:
    """The simulated switch."""

    buffer: int | str | None = None
    """The buffer of each input port. A NIC waits while its port's buffer is full. Default:
    `"128KiB"`."""
    fecn_threshold: int | str | None = None
    """hfi: A packet is marked with FECN if more than this already waits for its output port.
    Default: `"32KiB"`."""


@dataclass(kw_only=True, slots=True)
class Timing:
    """The delays and rates of the simulation."""

    host_post: str | None = None
    """hfi: CPU time to take one send or receive from the application. Fitted for hfi; assumed for
    usnic. Default: `"128ns"`. usnic: CPU time to take one send or receive from the application.
    Fitted for hfi; assumed for usnic. Default: `"100ns"`."""
    host_poll: str | None = None
    """CPU time of one look for new packets. Assumed. Default: `"20ns"`."""
    host_receive: str | None = None
    """hfi: CPU time to handle one packet's header. Fitted for hfi; assumed for usnic. Default:
    `"107ns"`. usnic: CPU time to handle one packet's header. Fitted for hfi; assumed for usnic.
    Default: `"80ns"`."""
    host_send: str | None = None
    """CPU time to build one packet's header. Assumed. Default: `"80ns"`."""
    host_match: str | None = None
    """hfi: CPU time of one search of the matching queues. Fitted for hfi; assumed for usnic.
    Default: `"43ns"`. usnic: CPU time of one search of the matching queues. Fitted for hfi;
    assumed for usnic. Default: `"30ns"`."""
    host_copy_rate: str | None = None
    """hfi: How fast the CPU copies within memory. Fitted for hfi; assumed for usnic. Default:
    `"99Gb/s"`. usnic: How fast the CPU copies within memory. Fitted for hfi; assumed for usnic.
    Default: `"96Gb/s"`."""
    pio_copy_rate: str | None = None
    """hfi: How fast the CPU writes PIO blocks. Fitted. Default: `"95Gb/s"`."""
    system_call: str | None = None
    """hfi: CPU time to enter and leave the kernel, for a TID or SDMA call. Assumed. Default:
    `"400ns"`."""
    tid_page: str | None = None
    """hfi: CPU time to register one page for expected receive. Assumed. Default: `"30ns"`."""
    sdma_packet: str | None = None
    """hfi: CPU time for the kernel to cut one packet from an SDMA request. Assumed. Default:
    `"50ns"`."""
    context_lock: str | None = None
    """hfi: CPU time to take and give back a lock of a shared context. Assumed. Default:
    `"40ns"`."""
    bus_rate: str | None = None
    """hfi: Data rate of the host bus each way, after its own packet overhead. Assumed. Default:
    `"115200Mb/s"`. usnic: Data rate of the host bus each way, after its own packet overhead.
    Assumed. Default: `"58500Mb/s"`."""
    bus_latency: str | None = None
    """Time to cross the host bus one way. Assumed. Default: `"250ns"`."""
    sdma_start: str | None = None
    """hfi: Time from an idle SDMA engine's doorbell to its first data. Assumed. Default:
    `"1us"`."""
    receive_depth: int | None = None
    """hfi: Core clocks that a packet spends in the receive pipeline. Assumed: as in hfisim's RTL.
    Default: `8`."""
    receive_interval: int | None = None
    """hfi: Fewest core clocks between two packets in the receive pipeline. Assumed: as in hfisim's
    RTL. Default: `4`."""
    register_access: int | None = None
    """hfi: Core clocks that the receive side takes over a register access. Assumed: as in hfisim's
    RTL. Default: `5`."""
    link_rate: str | None = None
    """hfi: Data rate of each link, each way. Sourced. Default: `"100Gb/s"`. usnic: Data rate of
    each link, each way. Sourced. Default: `"10Gb/s"`."""
    link_latency: str | None = None
    """hfi: Time to cross one link, with the link layers at both ends. Assumed. Default: `"50ns"`.
    usnic: Time to cross one link, with the link layers at both ends. Assumed. Default:
    `"100ns"`."""
    switch_latency: str | None = None
    """hfi: Time for the start of a packet to cross an idle switch. Sourced. Default: `"105ns"`.
    usnic: Time for the start of a packet to cross an idle switch. Sourced. Default:
    `"190ns"`."""
    nic_latency: str | None = None
    """usnic: Time that a frame spends in the NIC's own pipeline, each way. Fitted. Default:
    `"63ns"`."""


@dataclass(kw_only=True, slots=True)
class Traffic:
    """Any traffic entry."""

    op: ClassVar[str]
    src: int
    """The node that sends, or starts the operation."""
    dst: int
    """The node that receives, or is the target."""
    size: int | str
    """The length of each message or operation."""
    count: int = 1
    """How many messages, round trips or operations."""
    outstanding: int = 64
    """The most sends of this entry in flight at once."""
    at: str = "0us"
    """When sending starts, counted from when all nodes are connected."""
    recv_at: str = "0us"
    """When the receives are posted. A later time makes the messages unexpected."""
    recv_size: int | str | None = None
    """The length of each receive buffer. Default: `size`."""
    recv_offset: int | str = 0
    """How far past a page boundary each receive or target buffer starts."""
    segments: int = 1
    """The buffers that each side's data is scattered over, unevenly. A target has at most 4."""
    tag: int | None = None
    """The tag that the messages carry. It may not be 64 ones. Default: unique to this entry."""
    recv_tag: int | str | None = None
    """The tag that the receives ask for. Default: `tag`."""
    recv_src: int | str | None = None
    """The sender that the receives ask for. Default: `src`."""
    sync: bool = False
    """A send completes only once a receive has matched it."""
    status: str | None = None
    """What each operation must end in. `truncated`, `not_ready` and `revoked` describe the receive.
    `unreachable` describes the send, whose receive need not end. With a cancel, `ok` says that
    it comes too late for all. Default: cancelled after a cancel, denied with `bad_access`,
    truncated if the message is longer than its buffer, else ok."""
    recv_mask: int | None = None
    """The bits of the tag that the receives compare. Default: all."""
    tagged: bool = True
    """If false, the messages go to the untagged queues."""
    communicator: int = 0
    """Its members are the nodes that use it. Every node is in communicator 0."""
    context: int = 0
    """The context within the communicator. Odd ones are its collectives'."""
    blocking: bool = False
    """The node starts no other send until each of these has completed."""
    ready: bool = False
    """The sender promises that the receive is already posted."""
    buffered: bool = False
    """A send is copied at once, and has no completion."""
    remote_data: bool = False
    """Each message or write carries 8 bytes for the completion at `dst`."""
    probe: str | None = None
    """From `recv_at` on, `dst` looks for each message before receiving it. `claim` is a matched
    probe, and `discard` throws the message away."""
    cancel_at: str | None = None
    """When the sends are cancelled. Each that ends as cancelled is then sent again."""
    recv_cancel_at: str | None = None
    """When the receives are cancelled. Each that ends as cancelled is then posted again."""


@dataclass(kw_only=True, slots=True)
class Message(Traffic):
    """Messages from `src` to `dst`."""

    op = "message"


@dataclass(kw_only=True, slots=True)
class PingPong(Traffic):
    """Round trips from `src` to `dst` and back, one at a time."""

    op = "pingpong"


@dataclass(kw_only=True, slots=True)
class Write(Traffic):
    """`src` writes to memory that `dst` has exposed, each time to another buffer."""

    op = "write"
    bad_access: str | None = None
    """Spoils the operation's last range: its key is unknown, it ends a byte past the exposed
    memory, or that memory does not allow the access."""


@dataclass(kw_only=True, slots=True)
class Read(Traffic):
    """`src` reads memory that `dst` has exposed, each time from another buffer."""

    op = "read"
    bad_access: str | None = None
    """Spoils the operation's last range: its key is unknown, it ends a byte past the exposed
    memory, or that memory does not allow the access."""


@dataclass(kw_only=True, slots=True)
class Atomic(Traffic):
    """`src` changes memory that `dst` has exposed, each time the same `size` bytes."""

    op = "atomic"
    atomic: str = "sum"
    """What is done to each element."""
    datatype: str = "uint64"
    """The type of the elements."""
    fetch: bool = False
    """Also returns the previous contents, as `read` and the swaps always do."""
    bad_access: str | None = None
    """Spoils the operation's last range: its key is unknown, it ends a byte past the exposed
    memory, or that memory does not allow the access."""


@dataclass(kw_only=True, slots=True)
class ActiveMessage(Traffic):
    """Active messages from `src`, which run a handler at `dst`."""

    op = "active"
    arguments: int = 0
    """The 64-bit words that each carries beside its data."""
    reply: bool = False
    """The handler answers each with one like it."""


@dataclass(kw_only=True, slots=True)
class Fault:
    """Any fault rule."""

    do: ClassVar[str]
    optional: bool = False
    """The run may pass even if this fault never fires."""
    armed_by: int | None = None
    """An earlier fault, counted from 0. This one does nothing until that one has fired, and its
    `at` counts from then. `after` and `until` still count from the start."""


@dataclass(kw_only=True, slots=True)
class WireFault(Fault):
    """A rule that selects packets."""

    src: int | None = None
    """Selects packets from this node."""
    dst: int | None = None
    """Selects packets to this node."""
    opcode: str | Sequence[str] | None = None
    """Selects these opcodes."""
    flow: int | None = None
    """psm: The tidflow of an EXPTID packet. Otherwise 0 for the PIO flow, 1 for the DMA flow, and 2
    for a control packet about a tidflow."""
    psn: int | None = None
    """psm: The PSN of a go-back-N data packet."""
    sequence: int | None = None
    """psm: The sequence of an EXPTID packet in its window. rudp, ch3: The seqno of a FIRST or LAST
    packet. rxd: The number of the packet's transfer. The connect has `initial_sequence`, and
    the first message the next. rxr: The reliable layer's sequence number, from 0 for each
    peer."""
    generation: int | None = None
    """psm: The generation of an EXPTID packet."""
    ack_req: bool | None = None
    """psm: Whether a data packet or a probe asks for an ACK."""
    last_in_window: bool | None = None
    """psm: Whether an EXPTID packet carries the end of its window."""
    entry: int | None = None
    """Selects the packets, in both directions, that serve the messages of this traffic entry,
    counted from 0. On PSM that leaves out a go-back-N flow's ACK, NAK and ERR_CHK. RUDP and
    CH3, whose packets show no tags, refuse it."""
    attempt: int | None = None
    """Selects a packet's first sending (1), its first resend (2), and so on."""
    after: str | None = None
    """Selects packets from this time on."""
    until: str | None = None
    """Selects packets before this time."""
    nth: int | Sequence[int] | None = None
    """Fires on these of the selected packets, counted from 1."""
    every: int | None = None
    """Fires on every Nth selected packet."""
    probability: float | None = None
    """Fires on each selected packet with this probability."""
    segment: int | None = None
    """rxd: The seg_no of a start_data (0) or data packet, or the segment that an ack or nack asks
    for."""
    window: int | None = None
    """rxd: The segments that an ack grants."""
    start_op: int | None = None
    """rxd: A start_data's op: 0 msg, 1 tagged, 2 read_req, 3 read_rsp, 4 write."""
    msg_id: int | None = None
    """rxr: The id of a message or an atomic, in its RTM or RTA."""
    seg_offset: int | None = None
    """rxr: Where the data of a medium RTM, a DATA or an SRD_READ_DATA lies in its transfer."""


@dataclass(kw_only=True, slots=True)
class Drop(WireFault):
    """Loses the packet."""

    do = "drop"


@dataclass(kw_only=True, slots=True)
class Delay(WireFault):
    """Holds the packet back, so that later ones overtake it."""

    do = "delay"
    by: str
    """How long the packet is held."""


@dataclass(kw_only=True, slots=True)
class Duplicate(WireFault):
    """Sends a copy of the packet, as the other rules left it. No rule selects the copy."""

    do = "duplicate"
    by: str = "0us"
    """How long after the packet its copy follows."""


@dataclass(kw_only=True, slots=True)
class Corrupt(WireFault):
    """Changes one byte. A packet too short to have that byte is not selected."""

    do = "corrupt"
    offset: int | str | None = None
    """The byte's place in the payload. Default: a seeded choice; in the header if there is no
    payload."""
    header_offset: int | str | None = None
    """The byte's place in the header."""
    xor: int | None = None
    """The bits of that byte that are flipped. Default: a seeded choice."""
    undetected: bool = False
    """Also repairs the CRCs, so that no NIC notices."""


@dataclass(kw_only=True, slots=True)
class Truncate(WireFault):
    """Cuts the payload short, while the header still claims all of it."""

    do = "truncate"
    to: int | str
    """The payload bytes that are kept. A packet with no more is not selected."""


@dataclass(kw_only=True, slots=True)
class Mark(WireFault):
    """Sets FECN."""

    do = "mark"


@dataclass(kw_only=True, slots=True)
class Flag(WireFault):
    """Causes the errors that these RHF flags report."""

    do = "flag"
    rhf: str | Sequence[str]
    """The errors. ICRC, ECC, DC and DCUN also change a byte of any payload. LEN takes a dword off
    the payload, or adds one if there is none, and KHDRLEN cuts the packet to 52 bytes."""


@dataclass(kw_only=True, slots=True)
class Hold(WireFault):
    """Holds the packet back until a later one is sent. The table `release` selects that one, with
    selectors, `nth` (counted from the hold; by default 1), and `same` for the header fields in
    which the two must agree. The later packet releases it even if a rule drops that one."""

    do = "hold"
    by: str = "0us"
    """How long after the packet that releases it the held one follows."""


@dataclass(kw_only=True, slots=True)
class Stall(Fault):
    """Stops one unit of a node for a while. It fires even if the unit has no work."""

    do = "stall"
    node: int
    """The node."""
    at: str = "0us"
    """When it happens, counted from when all nodes are connected."""
    duration: str
    """How long it lasts."""
    unit: str
    """What stops. A stalled host neither polls, posts nor runs timers; its NIC goes on. On a usNIC
    with no software HFI, `sdma` is the work queue."""


@dataclass(kw_only=True, slots=True)
class LinkDown(Fault):
    """Loses the packets on their way to or from a node's NIC. Its unsent ones wait."""

    do = "link_down"
    node: int
    """The node."""
    at: str = "0us"
    """When it happens, counted from when all nodes are connected."""
    duration: str
    """How long it lasts."""


@dataclass(kw_only=True, slots=True)
class Inject(Fault):
    """Delivers a hand-made packet."""

    do = "inject"
    dst: int
    """The node that it is sent to."""
    hex: str
    """The header and payload, as hexadecimal bytes."""
    src: int | None = None
    """The node that it seems to come from. Default: the first peer of `dst`."""
    at: str = "0us"
    """When it happens, counted from when all nodes are connected."""
    raw: bool = False
    """Takes `hex` as the whole packet on the wire, ending in its ICRC or FCS. Otherwise it is the
    protocol's packet, and any framing, CRCs, addresses, job key and connection index are filled
    in."""


@dataclass(kw_only=True, slots=True)
class Reset(Fault):
    """Halts a node's PIO send context. The packets in it are lost, and its host resets it."""

    do = "reset"
    node: int
    """The node."""
    at: str = "0us"
    """When it happens, counted from when all nodes are connected."""


@dataclass(kw_only=True, slots=True)
class Revoke(Fault):
    """Has a node revoke a communicator."""

    do = "revoke"
    node: int
    """The node."""
    at: str = "0us"
    """When it happens, counted from when all nodes are connected."""
    communicator: int = 0
    """The communicator."""


@dataclass(kw_only=True, slots=True)
class Restart(Fault):
    """Has a node close its endpoint and open a new one at the same address, without telling its
    peers. It waits until the node has no open operation and no unexpected message."""

    do = "restart"
    node: int
    """The node."""
    at: str = "0us"
    """When it happens, counted from when all nodes are connected."""


TRAFFIC: dict[str, type[Traffic]] = {
    kind.op: kind for kind in (Message, PingPong, Write, Read, Atomic, ActiveMessage)
}
FAULTS: dict[str, type[Fault]] = {
    kind.do: kind
    for kind in (
        Drop,
        Delay,
        Duplicate,
        Corrupt,
        Truncate,
        Mark,
        Flag,
        Hold,
        Stall,
        LinkDown,
        Inject,
        Reset,
        Revoke,
        Restart,
    )
}

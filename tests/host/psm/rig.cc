#include "tests/host/psm/rig.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/base/random.h"

namespace hfisim::psm {
namespace {

constexpr Duration kStep = 500ns;
constexpr Duration kLatency = 1us;
constexpr std::uint8_t kGuard = 0xA5;
constexpr std::size_t kGuardBytes = kPageBytes;

/// Random bytes that start somewhere else for each message.
std::vector<std::uint8_t> contents(std::size_t number, std::size_t size) {
  static const std::vector<std::uint8_t> noise = [] {
    std::vector<std::uint8_t> bytes(5 * kMiB);
    RandomStream random(1, "contents");
    for (std::size_t at = 0; at < bytes.size(); at += 8) {
      store<std::uint64_t>(&bytes[at], random.next());
    }
    return bytes;
  }();
  const std::uint8_t* start = noise.data() + number % 65536 * 13;
  return {start, start + size};
}

bool untouched(const std::uint8_t* begin, const std::uint8_t* end) {
  return begin == end || (*begin == kGuard && std::memcmp(begin, begin + 1, end - begin - 1) == 0);
}

template <class Range>
std::vector<Range> split(Range whole, std::size_t segments) {
  std::vector<Range> pieces;
  for (; segments > 1; --segments) {
    pieces.push_back(whole.first(whole.size() / 3));
    whole = whole.subspan(pieces.back().size());
  }
  pieces.push_back(whole);
  return pieces;
}

}  // namespace

bool Transfer::guards_hold() const {
  return untouched(memory.data(), buffer.data()) &&
         untouched(buffer.data() + buffer.size(), memory.data() + memory.size());
}

testing::AssertionResult Transfer::arrived() const {
  const auto failure = [&](const char* what) {
    return testing::AssertionFailure() << "the message of " << sent.size() << " bytes: " << what;
  };
  const std::size_t stored = std::min(sent.size(), buffer.size());
  if (!send || send->status != Status::kOk) return failure("the send did not succeed");
  if (!receive || receive->status != (stored < sent.size() ? Status::kTruncated : Status::kOk)) {
    return failure("the receive did not end as it should");
  }
  if (receive->length_bytes != stored || receive->message_bytes != sent.size() ||
      receive->tag != message.tag || receive->peer != message.src) {
    return failure("the completion is wrong");
  }
  if (!std::equal(buffer.data(), buffer.data() + stored, sent.data())) {
    return failure("bytes differ");
  }
  if (!guards_hold() || !untouched(buffer.data() + stored, buffer.data() + buffer.size())) {
    return failure("bytes outside it changed");
  }
  return testing::AssertionSuccess();
}

Letter Letter::numbered(std::size_t number, std::size_t arguments, std::size_t size) {
  Letter letter{.handler = static_cast<std::uint8_t>(number), .data = contents(number, size)};
  for (std::size_t index = 0; index < arguments; ++index) {
    letter.arguments.push_back(mix_bits(16 * number + index + 1));
  }
  return letter;
}

Node::Node(const RigConfig& setup, std::uint32_t number, std::function<void(Transit)> send)
    : port(setup.nic, number + 1, std::move(send)),
      endpoint(make_endpoint(setup.host, {.hfi = &port,
                                          .events = this,
                                          .seed = number,
                                          .watches_idle_peers = setup.watches_idle_peers})) {}

void Node::record(const EventKind& kind, const EventValues& values) {
  story.push_back(
      fmt::format(fmt::runtime(kind.format), values[0], values[1], values[2], values[3]));
}

void Node::on_active_message(PeerId peer, const ActiveMessage& message, bool is_reply,
                             Replier* replier) {
  (is_reply ? replies : requests)[peer].push_back(
      {message.handler,
       {message.arguments.begin(), message.arguments.end()},
       {message.data.begin(), message.data.end()}});
  if (replier != nullptr && message.data.size() <= echo_limit_bytes) replier->reply(message);
}

std::uint64_t Node::count(std::string_view counter) const {
  for (const NamedValue& named : endpoint->inspect().counters()) {
    if (named.name == counter) return named.value;
  }
  ADD_FAILURE() << "no counter is called " << counter;
  return 0;
}

Rig::Rig(const RigConfig& setup) {
  for (std::uint32_t number = 0; number < setup.nodes; ++number) {
    RigConfig own = setup;
    if (setup.per_node) setup.per_node(number, own);
    nodes_.emplace_back(own, number, [this](Transit packet) {
      tap(packet);
      log.push_back(packet.payload.size() <= 168 ? packet
                                                 : Transit{.header = packet.header,
                                                           .rate_clocks = packet.rate_clocks,
                                                           .by_dma = packet.by_dma});
      const Duration delay = kLatency + packet.delay;
      if (!packet.lost) deliver_later(std::move(packet), delay);
    });
  }
  if (!setup.connect) return;
  for (std::uint32_t node = 0; node < setup.nodes; ++node) {
    for (std::uint32_t peer = 0; peer < setup.nodes; ++peer) {
      if (peer != node) connect(node, peer);
    }
  }
  run();
  log.clear();
}

OperationId Rig::add(Operation operation) {
  operations_.push_back(operation);
  return operations_.size() - 1;
}

const std::optional<Completion>& Rig::connect(std::uint32_t node, std::uint32_t peer) {
  nodes_[node].endpoint->connect(add({&results_.emplace_back()}), peer,
                                 nodes_[peer].endpoint->address_for(node), now);
  collect(nodes_[node]);
  return results_.back();
}

const std::optional<Completion>& Rig::disconnect(std::uint32_t node, std::uint32_t peer) {
  nodes_[node].endpoint->disconnect(add({&results_.emplace_back()}), peer, now);
  collect(nodes_[node]);
  return results_.back();
}

void Rig::close(std::uint32_t node) {
  nodes_[node].stalled = nodes_[node].port.sdma_stalled = true;
  nodes_[node].endpoint.reset();
}

Transfer& Rig::prepare(const Message& message) {
  Transfer& transfer = transfers.emplace_back();
  transfer.message = message;
  transfer.source = transfer.sent = contents(transfers.size(), message.size);
  const std::size_t room = message.recv_size.value_or(message.size);
  transfer.memory.resize(room + message.recv_offset + 2 * kGuardBytes + 8);
  std::memset(transfer.memory.data(), kGuard, transfer.memory.size());
  const auto address = reinterpret_cast<std::uintptr_t>(transfer.memory.data());
  const std::size_t page = round_up(address + 1, kPageBytes) - address;
  transfer.buffer = Bytes(transfer.memory).subspan(page + message.recv_offset, room);
  return transfer;
}

void Rig::post_send(Transfer& transfer) {
  const Message& message = transfer.message;
  nodes_[message.src].endpoint->tagged()->send_tagged(
      {.id = add({&transfer.send, &transfer.source}),
       .peer = message.dst,
       .buffers = split<ConstBytes>(transfer.source, message.segments),
       .blocking = message.blocking},
      message.tag, message.mode, now);
  collect(nodes_[message.src]);
}

void Rig::post_receive(Transfer& transfer) {
  post_receive(transfer, transfer.message.src, {transfer.message.tag});
}

void Rig::post_receive(Transfer& transfer, PeerId source, TagFilter filter) {
  Node& node = nodes_[transfer.message.dst];
  transfer.receive_id = add({&transfer.receive});
  node.endpoint->tagged()->receive_tagged(
      {transfer.receive_id, source, split(transfer.buffer, transfer.message.segments)}, filter,
      now);
  collect(node);
}

void Rig::post_claimed(Transfer& transfer, std::uint64_t claim) {
  const Message& message = transfer.message;
  nodes_[message.dst].endpoint->probing()->receive_claimed(
      {add({&transfer.receive}), message.src, split(transfer.buffer, message.segments)}, claim,
      now);
  collect(nodes_[message.dst]);
}

void Rig::cancel_receive(const Transfer& transfer, PeerId source, TagFilter filter) {
  Node& node = nodes_[transfer.message.dst];
  node.endpoint->cancelling()->cancel_receive({transfer.receive_id, source}, filter, now);
  collect(node);
}

const std::optional<Completion>& Rig::request(std::uint32_t node, std::uint32_t peer, Letter letter,
                                              bool wants_reply) {
  for (const std::uint32_t end : {node, peer}) {
    nodes_[end].endpoint->active_messages()->set_handlers(nodes_[end]);
  }
  nodes_[node].endpoint->active_messages()->request(add({&results_.emplace_back()}), peer,
                                                    {letter.handler, letter.arguments, letter.data},
                                                    wants_reply, now);
  // The endpoint must have its own copy by now.
  std::ranges::fill(letter.data, 0xEE);
  collect(nodes_[node]);
  return results_.back();
}

Transfer& Rig::post(const Message& message) {
  Transfer& transfer = prepare(message);
  post_receive(transfer);
  post_send(transfer);
  return transfer;
}

void Rig::collect(Node& node) {
  while (const std::optional<Completion> completion = node.endpoint->next_completion()) {
    const Operation& operation = operations_.at(completion->id);
    EXPECT_FALSE(operation.result->has_value()) << "an operation completed twice";
    *operation.result = completion;
    if (auto* source = operation.to_overwrite; source != nullptr && !source->empty()) {
      std::memset(source->data(), 0xEE, source->size());
    }
  }
}

bool Rig::step() {
  bool active = false;
  while (deliver_next()) active = true;
  for (Node& node : nodes_) {
    active |= node.port.step_sdma();
    if (node.stalled) continue;
    const Deadline deadline = node.endpoint->deadline();
    if (!node.port.wrote && !(deadline && *deadline <= now)) continue;
    node.port.wrote = false;
    node.endpoint->progress(now);
    collect(node);
    ++wakeups;
    active = true;
  }
  return active;
}

void Rig::run(Duration limit) {
  const Instant end = now + limit;
  while (now < end) {
    if (step()) {
      now += kStep;
      continue;
    }
    Deadline next = wire_.empty() ? Deadline{} : wire_.begin()->first;
    for (const Node& node : nodes_) {
      if (!node.stalled) next = earlier(next, node.endpoint->deadline());
    }
    if (!next) return;
    now = std::min(*next, end);
  }
}

void Rig::deliver(const Transit& packet) {
  const std::uint32_t node = packet.get<lrh::Dlid>() - 1;
  if (node < nodes_.size()) nodes_[node].port.receive(packet);
}

void Rig::deliver_later(Transit packet, Duration delay) {
  wire_.emplace(now + delay, std::move(packet));
}

bool Rig::deliver_next(Duration horizon) {
  if (wire_.empty() || wire_.begin()->first > now + horizon) return false;
  deliver(wire_.extract(wire_.begin()).mapped());
  return true;
}

void Rig::drop(Opcode opcode, int nth) {
  tap = [before = tap, opcode, nth](Transit& packet) mutable {
    before(packet);
    if (packet.is(opcode) && --nth == 0) packet.lost = true;
  };
}

std::vector<Transit> Rig::sent(Opcode opcode) const {
  std::vector<Transit> packets;
  for (const Transit& packet : log) {
    if (packet.is(opcode)) packets.push_back(packet);
  }
  return packets;
}

testing::AssertionResult Rig::clean() const {
  for (const Node& node : nodes_) {
    if (!node.endpoint) continue;
    const Inspection& state = node.endpoint->inspect();
    if (!state.drained() || !state.held().empty() || node.port.tids_in_use() != 0 ||
        node.endpoint->deadline()) {
      return testing::AssertionFailure() << "node " << node.port.info().lid - 1 << " waits for "
                                         << testing::PrintToString(state.awaited()) << " and holds "
                                         << testing::PrintToString(state.held());
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Rig::finished() const {
  if (testing::AssertionResult result = clean(); !result) return result;
  for (const Transfer& transfer : transfers) {
    if (testing::AssertionResult result = transfer.arrived(); !result) return result;
  }
  return testing::AssertionSuccess();
}

}  // namespace hfisim::psm

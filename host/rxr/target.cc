#include "hfisim/host/rxr/target.h"

#include <algorithm>

#include "hfisim/host/rxr/arithmetic.h"
#include "hfisim/host/rxr/bins.h"

namespace hfisim::rxr {
namespace {

// RXR-41, RXR-42 and RXR-W9.
bool is_sound_atomic(const Header& request, std::size_t mtu_bytes) {
  if (request.datatype > static_cast<std::uint64_t>(Datatype::kLongDoubleComplex) ||
      request.op > static_cast<std::uint64_t>(AtomicOp::kMaskedSwap)) {
    return false;
  }
  const auto datatype = static_cast<Datatype>(request.datatype);
  const auto op = static_cast<AtomicOp>(request.op);
  const std::uint64_t length = request.targets.total_bytes();
  return is_defined(op, datatype) && is_swap(op) == (request.type == Type::kCompareRta) &&
         (op != AtomicOp::kRead || request.type == Type::kFetchRta) &&
         length <= mtu_bytes - kDataHeaderBytes &&
         request.data_len == (is_swap(op) ? 2 * length : length) &&
         std::ranges::all_of(request.targets.all(), [datatype](const RemoteRange& range) {
           return range.length_bytes % element_bytes(datatype) == 0;
         });
}

}  // namespace

std::optional<ExposedMemory> Target::admit(Peer& peer, const Header& request, bool is_sound,
                                           Access wanted) {
  std::optional<ExposedMemory> memory;
  if (is_sound) memory = request.targets.resolve(context_.shared.keys, wanted);
  COVER(context_.shared.events, bins::kAccess,
        {{is_atomic(request.type), "atomic"}, {wanted.write, "write"}, "read"},
        {{memory.has_value(), "allowed"}, {is_sound, "denied"}, "unsound"});
  if (memory) return memory;
  if (is_sound) {
    ++context_.counters.denied_requests;
    context_.shared.events.record(srd::kDenial, {peer.id});
  } else {
    ++context_.counters.malformed_packets;
  }
  if (request.type == Type::kShortRtr || request.type == Type::kLongRtr) {
    peer.outbox.post_receipt(request.rx_id, srd::Outcome::kReadDenied);
  } else {
    peer.outbox.post_receipt(request.tx_id, srd::Outcome::kDenied);
  }
  return std::nullopt;
}

// RXR-37.
void Target::on_write(Peer& peer, const Parsed& request) {
  const Header& header = request.header;
  const auto memory =
      admit(peer, header, header.targets.total_bytes() == header.data_len, {.write = true});
  if (!memory) return;
  context_.cpu.spend(Work::kCopy, request.data.size());
  copy_in(request.data, *memory, 0);
  Inbound& write = transfers_.table().make(context_, peer, Inbound::Kind::kWrite, header);
  write.received_bytes = request.data.size();
  transfers_.begin(write);
}

void Target::on_read(Peer& peer, const Header& request) {
  const bool can_start =
      request.type == Type::kShortRtr ? request.data_len <= peer.data_bytes() : request.window > 0;
  if (admit(peer, request, can_start && request.targets.total_bytes() == request.data_len,
            {.read = true})) {
    sender_.respond(peer, request);
  }
}

void Target::on_atomic(Peer& peer, const Parsed& request) {
  const Header& header = request.header;
  const bool fetches = header.type != Type::kWriteRta;
  const bool changes = header.op != static_cast<std::uint64_t>(AtomicOp::kRead);
  const auto memory = admit(peer, header, is_sound_atomic(header, peer.channel->mtu_bytes()),
                            {.read = fetches, .write = changes});
  if (!memory) return;

  const std::size_t length = header.targets.total_bytes();
  if (fetches) {
    Header response{.type = Type::kAtomRsp, .tx_id = header.tx_id};
    srd::Packet& packet = context_.make_packet(response, length);
    copy_out<Bytes>(*memory, 0, packet.body().last(length));
    peer.outbox.post(packet);
  } else {
    peer.outbox.post_receipt(header.tx_id, srd::Outcome::kDone);
  }
  ++context_.counters.atomics_applied;
  context_.cpu.spend(Work::kCopy, length);
  const std::uint8_t* operands = request.data.data();
  for (const Bytes range : *memory) {
    apply(static_cast<AtomicOp>(header.op), static_cast<Datatype>(header.datatype), range, operands,
          operands + (request.data.size() - length));
    operands += range.size();
  }
}

}  // namespace hfisim::rxr

#include "hfisim/host/rxr/srd/read_server.h"

#include "hfisim/host/rxr/bins.h"

namespace hfisim::rxr::srd {

void ReadServer::on_read(std::uint32_t cookie, ConstBytes body) {
  const std::size_t count = body.size() < kReadBytes ? 0 : load<std::uint32_t>(body.data());
  if (count == 0 || count > kMaxRemoteRanges || body.size() != kReadBytes + count * kIovBytes) {
    ++shared_.counters.malformed_packets;
    return;
  }
  reads_.push_back({cookie, RemoteRanges::read(body.data() + kReadBytes, count)});
}

Packet* ReadServer::next_packet(std::size_t most_bytes) {
  if (reads_.empty()) return nullptr;
  Read& read = reads_.front();
  // For each packet, since a key may be withdrawn at any time.
  const std::optional<ExposedMemory> memory = read.from.resolve(shared_.keys, {.read = true});
  if (!memory) {
    ++shared_.counters.denied_requests;
    COVER(shared_.events, bins::kTransfer, "device_read_denied");
    shared_.events.record(kDenial, {peer_});
    Packet& receipt = shared_.make_receipt(read.cookie, Outcome::kReadDenied);
    reads_.pop_front();
    return &receipt;
  }
  const std::uint64_t left = read.from.total_bytes() - read.sent_bytes;
  const std::size_t length = std::min(left, most_bytes - kReadDataBytes);
  Packet& packet = shared_.make_packet(Kind::kReadData, read.cookie, kReadDataBytes + length);
  store<std::uint64_t>(packet.body().data(), read.sent_bytes);
  copy_out<Bytes>(*memory, read.sent_bytes, packet.body().subspan(kReadDataBytes));
  read.sent_bytes += length;
  if (length == left) reads_.pop_front();
  return &packet;
}

}  // namespace hfisim::rxr::srd

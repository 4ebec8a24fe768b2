#include "hfisim/scenarios/engine/faults/packet_reader.h"

#include <algorithm>

#include "hfisim/scenarios/engine/scenario/references.h"

namespace hfisim {

bool selects(const PacketSelection& selection, const SeenPacket& seen,
             const PacketDecoder& decoder) {
  if ((selection.src && selection.src != seen.route.src) ||
      (selection.dst && selection.dst != seen.route.dst) ||
      (selection.attempt && selection.attempt != seen.attempt) ||
      (selection.entry && selection.entry != seen.entry) ||
      (selection.after && seen.phase.elapsed < selection.after) ||
      (selection.until && seen.phase.elapsed >= selection.until)) {
    return false;
  }
  const auto& opcodes = selection.opcodes;
  if (!opcodes.empty() && std::find(opcodes.begin(), opcodes.end(), seen.opcode) == opcodes.end()) {
    return false;
  }
  for (std::size_t index = 0; index < selection.fields.size(); ++index) {
    if (selection.fields[index] && selection.fields[index] != seen.fields[index]) return false;
  }
  return seen.phase.has_traffic || names_connection(selection, decoder);
}

PacketReader::PacketReader(const Scenario& scenario)
    : scenario_(scenario), decoder_(*scenario.protocol().decoder) {
  seen_.fields.resize(decoder_.selectors().size());
}

void PacketReader::read_for(const PacketSelection& selection) {
  counts_attempts_ |= selection.attempt.has_value();
  if (!tracker_ && tracked_key(selection, decoder_)) tracker_ = decoder_.make_tracker();
  for (std::size_t index = 0; index < selection.fields.size(); ++index) {
    if (selection.fields[index] && std::ranges::count(wanted_fields_, index) == 0) {
      wanted_fields_.push_back(index);
    }
  }
}

void PacketReader::read_everything() {
  read_for({.fields = std::vector(seen_.fields.size(), std::optional<std::uint64_t>(0)),
            .entry = 0,
            .attempt = 1});
}

const SeenPacket& PacketReader::read(ConstBytes wire, Extent extent, Route route, RunPhase phase) {
  seen_.bytes = wire.subspan(extent.header, extent.end - extent.header);
  seen_.extent = extent;
  seen_.route = route;
  seen_.phase = phase;
  seen_.opcode = decoder_.opcode(seen_.bytes);
  if (counts_attempts_) seen_.attempt = count_attempt();
  if (tracker_) track();
  for (const std::size_t index : wanted_fields_) {
    seen_.fields[index] = decoder_.selectors()[index].is_tracked
                              ? tracker_->select(index)
                              : decoder_.select(index, seen_.bytes);
  }
  return seen_;
}

void PacketReader::track() {
  const auto message = tracker_->follow(seen_.route.src, seen_.route.dst, seen_.bytes);
  seen_.entry = message ? entry_of(*message) : std::nullopt;
}

std::optional<std::uint64_t> PacketReader::count_attempt() {
  const std::optional<std::uint64_t> identity = decoder_.identity(seen_.bytes);
  if (!identity) return std::nullopt;
  return ++attempts_[{seen_.route.src, seen_.route.dst, *identity}];
}

std::optional<std::uint64_t> PacketReader::entry_of(const MessageTracker::Message& message) {
  // A script can add traffic at any time.
  for (; streams_known_ < scenario_.streams.size(); ++streams_known_) {
    const Stream& stream = scenario_.streams[streams_known_];
    if (!shows_its_tag(scenario_, stream)) continue;
    const auto [known, is_new] =
        entries_.try_emplace({stream.src, stream.dst, stream.tag}, stream.entry_index);
    if (!is_new) known->second.reset();
  }
  const auto [src, dst] = seen_.route;
  const auto found =
      entries_.find(message.goes_back ? Key{dst, src, message.tag} : Key{src, dst, message.tag});
  return found == entries_.end() ? std::nullopt : found->second;
}

}  // namespace hfisim

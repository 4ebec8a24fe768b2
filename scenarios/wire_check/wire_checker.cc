#include "hfisim/scenarios/wire_check/wire_checker.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/wire_check/connection.h"
#include "hfisim/scenarios/wire_check/objection.h"

namespace hfisim::wire_check {
namespace {

/// Two nodes, the lower of which is side 0.
using Pair = std::uint64_t;

Pair pair_of(const WirePacket& packet) {
  return std::uint64_t{std::max(packet.src, packet.dst)} << 32 | std::min(packet.src, packet.dst);
}
std::uint32_t node_at(Pair pair, Side side) {
  return static_cast<std::uint32_t>(pair >> (32 * side));
}
Side sending_side(const WirePacket& packet) { return packet.src > packet.dst ? 1 : 0; }

std::string describe(const WirePacket& packet) {
  const Header header = Header::of(packet.bytes);
  const auto opcode = static_cast<Opcode>(header.get<bth::Opcode>());
  return fmt::format("packet {}, {} from node {} to node {} on {} {},", packet.id, name_of(opcode),
                     packet.src, packet.dst, opcode == Opcode::kExpTid ? "tidflow" : "flow",
                     header.get<bth::Flow>());
}

Header without_marks(Header header) { return header.set<bth::Fecn>(0).set<kdeth::Hcrc>(0); }

class PsmChecker final : public WireChecker {
 public:
  explicit PsmChecker(Options options) : options_(std::move(options)) {}

  void on_sent(const WirePacket& packet, Instant now) override {
    record_hits();
    ++tally_.sent;
    last_.move = {};
    last_.hit_at.reset();
    if (!is_psm(packet)) {
      ++tally_.excused;
      return;
    }
    try {
      check_form(packet.bytes);
      judge(packet, now);
    } catch (const Objection& objection) {
      throw CheckFailure(
          "wire", fmt::format("{}: {} {}", objection.rule(), describe(packet), objection.what()));
    }
  }

  void on_fault(std::size_t rule, Instant now) override {
    last_.hit_at = now;
    if (last_.move.kind == Move::Kind::kNone || last_.move.redundant) return;
    last_.rules.push_back(rule);
  }

  void on_passed(const WirePacket& packet, Condition condition, Instant now) override {
    if (condition == Condition::kTampered && !only_payload_changed(packet)) {
      suspect(packet);
      return;
    }
    if (packet.bytes.size() < kHeaderBytes || find(pair_of(packet)) == nullptr) return;
    const PsmPacket psm(packet.bytes);
    const Side from = sending_side(packet);
    Connection& connection = connection_of(packet);
    if (condition == Condition::kDamaged) {
      connection.pass_damaged(from, psm);
      return;
    }
    if (condition == Condition::kTampered && psm.is_grant()) connection.suspect_grant(1 - from);
    if (connection.is_astray(from, psm)) suspect(packet);

    if (packet.id == last_.id) last_.rules.clear();  // nothing has overtaken it
    record_hits();
    const Moves moves =
        connection.pass(from, psm, packet.id != last_.id || last_.hit_at.has_value());
    if (!connection.losses().empty()) clock_.on_passed(connection.losses(), moves, packet.id, now);
  }

  void excuse(std::uint32_t node) override {
    for (auto& [pair, connection] : connections_) {
      if (node_at(pair, 0) == node || node_at(pair, 1) == node) connection.excuse();
    }
  }

  [[nodiscard]] Recovery recovery(std::size_t rule) const override { return clock_.of(rule); }
  [[nodiscard]] Tally tally() const override { return tally_; }

 private:
  /// The packet sent last.
  struct LastSent {
    std::uint64_t id = 0;
    Header header;
    std::size_t size = 0;
    Connection* connection = nullptr;
    Move move;
    /// Those that hit it. They come to nothing if it is passed before anything else happens.
    std::vector<std::size_t> rules;
    std::optional<Instant> hit_at;
  };

  void judge(const WirePacket& packet, Instant now) {
    const PsmPacket psm(packet.bytes);
    Connection& connection = connection_of(packet);
    last_.id = packet.id;
    last_.header = Header::of(packet.bytes);
    last_.size = packet.bytes.size();
    last_.connection = &connection;
    const Moves moves = connection.send(sending_side(packet), psm);
    last_.move = moves.own;
    if (moves.own.kind == Move::Kind::kNone && psm.opcode() != Opcode::kBecn) ++tally_.excused;
    if (!connection.losses().empty()) clock_.on_sent(connection.losses(), moves, now);
  }

  void record_hits() {
    for (const std::size_t rule : last_.rules) {
      RecoveryClock::hit(last_.connection->losses(), rule, last_.move, last_.id, *last_.hit_at);
    }
    last_.rules.clear();
  }

  [[nodiscard]] SenderLimits limits_of(std::uint32_t node) const {
    SenderLimits limits;
    limits.psn_mask = options_.extended_psn ? bth::Psn::Bits::kMax : Field<0, 24>::kMax;
    if (node < options_.flow_credits.size()) limits.credits = options_.flow_credits[node];
    if (node < options_.initial_psn.size()) limits.first_psn = options_.initial_psn[node];
    return limits;
  }

  /// Other protocols can share a fabric. Two nodes speak PSM from their first connection packet on.
  bool is_psm(const WirePacket& packet) {
    return find(pair_of(packet)) != nullptr ||
           (packet.bytes.size() >= kHeaderBytes && PsmPacket(packet.bytes).is_connection());
  }

  Connection* find(Pair pair) {
    if (recent_ != nullptr && recent_pair_ == pair) return recent_;
    const auto found = connections_.find(pair);
    recent_pair_ = pair;
    recent_ = found == connections_.end() ? nullptr : &found->second;
    return recent_;
  }

  Connection& connection_of(const WirePacket& packet) {
    const Pair pair = pair_of(packet);
    if (Connection* known = find(pair)) return *known;
    const std::uint32_t low = node_at(pair, 0);
    const std::uint32_t high = node_at(pair, 1);
    Connection& made =
        connections_.try_emplace(pair, limits_of(low), limits_of(high), storage_).first->second;
    // A node that talks to itself has no two ends to tell apart.
    if (misled_.contains(low) || misled_.contains(high) || low == high) made.mislead();
    return made;
  }

  /// Then the protocol goes on as if it were intact, unless the payload is the protocol's own.
  [[nodiscard]] bool only_payload_changed(const WirePacket& packet) const {
    return packet.id != 0 && packet.id == last_.id && packet.bytes.size() == last_.size &&
           without_marks(Header::of(packet.bytes)) == without_marks(last_.header) &&
           !PsmPacket(packet.bytes).is_connection();
  }

  /// Its receiver goes by the connidx or the epid in it, not by where it came from.
  void suspect(const WirePacket& packet) {
    const Header header = Header::of(packet.bytes);
    const PsmPacket psm(header.bytes);
    const bool handshake = psm.is_connection();
    if (handshake && packet.bytes.size() < kHeaderBytes + connect::Epid::kEnd) return;
    if (handshake) misled_.insert(packet.dst);
    for (auto& [pair, connection] : connections_) {
      for (const Side to : {0U, 1U}) {
        if (node_at(pair, to) != packet.dst && !connection.is_addressed(to, psm)) continue;
        if (!handshake) {
          connection.suspect(to, psm);
        } else if (node_at(pair, 1 - to) == packet.src || connection.has_epid(1 - to, 0) ||
                   connection.has_epid(1 - to, connect::Epid::get(&packet.bytes[kHeaderBytes]))) {
          connection.mislead();
        }
      }
    }
  }

  Options options_;
  Storage storage_;
  std::unordered_map<Pair, Connection> connections_;
  Pair recent_pair_ = 0;
  Connection* recent_ = nullptr;
  /// Nodes that a false connection packet has reached.
  std::unordered_set<std::uint32_t> misled_;
  LastSent last_;
  RecoveryClock clock_;
  Tally tally_;
};

}  // namespace

std::unique_ptr<WireChecker> make_psm_checker(Options options) {
  return std::make_unique<PsmChecker>(std::move(options));
}

}  // namespace hfisim::wire_check

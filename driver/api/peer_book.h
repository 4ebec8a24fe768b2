// A datagram port's peers, both ways: where to send to each, and whom a datagram is from.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "hfisim/base/errors.h"
#include "hfisim/driver/api/datagram_driver.h"

namespace hfisim {

/// A `Source` is what a datagram shows of its sender.
template <class Destination, class Source>
class PeerBook {
 public:
  /// Replaces all that was known of that peer.
  void add(DatagramPeer peer, Destination destination, const Source& source) {
    if (!destinations_.insert_or_assign(peer, std::move(destination)).second) {
      std::erase_if(sources_, [peer](const auto& known) { return known.second == peer; });
    }
    add_source(peer, source);
  }
  void add_source(DatagramPeer peer, const Source& source) {
    sources_.emplace_hint(sources_.lower_bound(source), source, peer);
  }

  [[nodiscard]] const Destination& destination(DatagramPeer peer) const {
    const auto found = destinations_.find(peer);
    ensure(found != destinations_.end(), "a peer is added before it is used");
    return found->second;
  }
  [[nodiscard]] std::map<DatagramPeer, Destination>& destinations() { return destinations_; }

  /// Nothing for a stranger. Of several peers that have this source, the one added last.
  [[nodiscard]] std::optional<DatagramPeer> sender(const Source& source) const {
    const auto found = sources_.lower_bound(source);
    if (found == sources_.end() || found->first != source) return std::nullopt;
    return found->second;
  }

 private:
  std::map<DatagramPeer, Destination> destinations_;
  std::multimap<Source, DatagramPeer> sources_;
};

}  // namespace hfisim

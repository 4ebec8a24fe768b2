#include "hfisim/scenarios/engine/trace/packet_memory.h"

#include "hfisim/base/crc32.h"

namespace hfisim {

Attempts::Count Attempts::add(Route route, std::uint64_t identity, std::uint64_t id) {
  auto& [young, old] = routes_[{route.src, route.dst}];
  if (young.size() == kRemembered) {
    young.swap(old);
    young.clear();
  }
  const auto earlier = old.find(identity);
  Count& count = young.try_emplace(identity, earlier == old.end() ? Count{0, id} : earlier->second)
                     .first->second;
  ++count.attempts;
  return count;
}

void Travellers::add(std::uint32_t to_nic, ConstBytes bytes, const Provenance& origin) {
  if (recent_.size() == kRemembered) {
    under_way_.erase(recent_.front());
    recent_.pop_front();
  }
  under_way_[recent_.emplace_back(to_nic, crc32(bytes), ++added_)] = origin;
}

Provenance Travellers::take(std::uint32_t to_nic, ConstBytes bytes, const Provenance& known) {
  if (under_way_.empty()) return known;
  const std::uint32_t crc = crc32(bytes);
  const auto last = under_way_.upper_bound({to_nic, crc, added_});
  for (auto at = under_way_.lower_bound({to_nic, crc, 0}); at != last; ++at) {
    if (known.serial == 0 || known.serial == at->second.serial) {
      return under_way_.extract(at).mapped();
    }
  }
  return known;
}

}  // namespace hfisim

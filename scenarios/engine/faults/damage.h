// What the altering faults do to an HFI packet's bytes, CRCs and link status.
#pragma once

#include "hfisim/base/packet.h"
#include "hfisim/base/random.h"
#include "hfisim/scenarios/engine/scenario/fault_rule.h"

namespace hfisim {

/// False if the packet lacks the byte that the rule would change or cut.
[[nodiscard]] bool can_damage(const FaultRule& rule, ConstBytes packet, std::size_t header_bytes);

/// Damage that leaves the CRCs right must come first, or it would repair the other kind.
enum class DamagePass { kBeforeCrc, kAfterCrc };

void damage(const FaultRule& rule, DamagePass pass, Packet& packet, std::size_t header_bytes,
            RandomStream& random);

/// Makes an injected packet's CRCs: right ones, or with `raw` those among its bytes.
void finish_injected(Packet& packet, bool raw);

}  // namespace hfisim

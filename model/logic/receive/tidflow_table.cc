#include "hfisim/model/logic/receive/tidflow_table.h"

#include "hfisim/base/layout/rhf.h"

namespace hfisim::rx {
namespace {

constexpr std::uint64_t kSticky = tidflow::SeqMismatch::kMask | tidflow::GenMismatch::kMask;
constexpr std::uint64_t kReplaced = tidflow::SeqNum::kMask | tidflow::GenVal::kMask |
                                    tidflow::FlowValid::kMask | tidflow::HdrSuppEnabled::kMask |
                                    tidflow::KeepAfterSeqErr::kMask | tidflow::KeepOnGenErr::kMask |
                                    tidflow::KeepPayloadOnGenErr::kMask;

}  // namespace

void TidflowTable::write(std::uint32_t flow, std::uint64_t value) {
  entries_[flow] = (value & kReplaced) | (entries_[flow] & kSticky & ~value);
}

FlowVerdict TidflowTable::judge(const Header& header, bool enabled) const {
  using namespace tidflow;
  const std::uint64_t entry = entries_[header.get<bth::Flow>()];

  if (!enabled || FlowValid::get(entry) == 0) return {.entry_afterwards = entry};  // row 1

  if (header.get<bth::Generation>() != GenVal::get(entry)) {  // row 2
    return {.write_payload = KeepPayloadOnGenErr::get(entry) != 0,
            .withhold_header = KeepOnGenErr::get(entry) == 0,
            .error = rhf::kFlowGenerationError,
            .entry_afterwards = entry | GenMismatch::kMask};
  }
  if (SeqMismatch::get(entry) != 0) {  // row 5
    return {.withhold_header = KeepAfterSeqErr::get(entry) == 0,
            .error = rhf::kFlowSequenceError,
            .entry_afterwards = entry};
  }
  const Sequence expected{SeqNum::get(entry)};
  if (Sequence{header.get<bth::Sequence>()} != expected) {  // row 4
    return {.error = rhf::kFlowSequenceError, .entry_afterwards = entry | SeqMismatch::kMask};
  }
  // Row 3.
  return {.suppress_header = header.get<kdeth::Sh>() != 0 && HdrSuppEnabled::get(entry) != 0,
          .entry_afterwards = SeqNum::with(entry, expected.next().value())};
}

}  // namespace hfisim::rx

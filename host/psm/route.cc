#include "hfisim/host/psm/route.h"

#include <algorithm>

#include "hfisim/host/psm/grant.h"

namespace hfisim::psm {
namespace {

// Each entry can end in a short packet, and so can the start of the window.
constexpr std::uint32_t kFullPacketsPerWindow = 512;
constexpr std::uint32_t kEntriesPerWindow = 510;

template <class... Fields>
void copy_fields(const Header& from, Bytes packet) {
  ((Fields::kEnd <= packet.size() ? Fields::set(packet.data(), from.get<Fields>()) : void()), ...);
}

}  // namespace

Route::Route(const Context& context, std::uint64_t peer_epid, std::uint32_t slot)
    : context_(context), slot_(slot) {
  const HfiContextInfo& info = context.driver.info();
  blank_.set<lrh::Lnh>(lrh::kLnhBth)
      .set<lrh::Dlid>(epid::Lid::get(peer_epid))
      .set<lrh::Slid>(info.lid)
      .set_payload_bytes(0)
      .set<bth::PKey>(info.pkey)
      .set<bth::QpPrefix>(info.qp_prefix)
      .set<bth::Subcontext>(epid::Subcontext::get(peer_epid))
      .set<bth::Context>(epid::Context::get(peer_epid))
      .set<kdeth::KVer>(kdeth::kVersion)
      .set<kdeth::JobKey>(info.job_key);
}

void Route::adopt(std::uint32_t connidx, std::uint32_t mtu_bytes) {
  blank_.set<field::ConnIdx>(connidx);
  const auto fragment_within = [this](std::uint32_t limit_bytes) {
    const std::uint32_t room = limit_bytes - context_.trailer_bytes;
    return std::max(kFragmentUnitBytes, room - room % kFragmentUnitBytes);
  };
  const std::uint32_t agreed = std::min(mtu_bytes, context_.mtu_bytes);
  dma_fragment_bytes_ = fragment_within(agreed);
  pio_fragment_bytes_ = fragment_within(std::min(agreed, context_.driver.max_pio_payload_bytes()));
}

void Route::address(Bytes packet) const {
  copy_fields<lrh::Dlid, lrh::Slid, bth::Subcontext, bth::Context, kdeth::JobKey, field::ConnIdx>(
      blank_, packet);
}

FlowId Route::flow_for(std::size_t length_bytes, bool blocking) const {
  const Config& config = context_.config;
  const std::uint32_t limit = blocking ? config.blocking_pio_limit_bytes : config.pio_limit_bytes;
  return length_bytes > limit ? context_.bulk_flow : context_.message_flow;
}

std::uint32_t Route::window_bytes() const {
  return std::min(context_.config.window_bytes, kFullPacketsPerWindow * pio_fragment_bytes_);
}

std::uint32_t Route::window_entries() const {
  return std::min(kEntriesPerWindow,
                  (fragment_bytes(context_.message_flow) - Grant::kFixedBytes) / kDwordBytes);
}

}  // namespace hfisim::psm

#include "hfisim/scenarios/wire_check/direction.h"

#include <algorithm>
#include <utility>

#include "hfisim/scenarios/wire_check/objection.h"

namespace hfisim::wire_check {
namespace {

struct RdId {
  std::uint32_t index;
  std::uint32_t genc;
};

RdId rd_of(const PsmPacket& packet) {
  if (packet.opcode() == Opcode::kExpTid) return {packet.flow(), packet.get<field::DataRdGenc>()};
  return {packet.get<field::RdIndex>(), packet.get<field::RdGenc>()};
}

}  // namespace

GoBackN* Direction::flow(std::uint32_t id) {
  if (id >= kGoBackNFlows) return nullptr;
  if (!flows_[id]) flows_[id] = std::make_unique<GoBackN>(limits_, storage_->rings);
  return flows_[id]->is_excused() ? nullptr : flows_[id].get();
}

Window* Direction::open_window(std::uint32_t rd) const {
  if (!windows_) return nullptr;
  const auto found = std::ranges::find(windows_->open, rd, &Window::rd);
  return found == windows_->open.end() ? nullptr : found->get();
}

Window* Direction::window_by_rd(const PsmPacket& packet) {
  const RdId rd = rd_of(packet);
  Window* window = open_window(rd.index);
  return window != nullptr && window->genc() == rd.genc ? window : nullptr;
}

Window* Direction::granted_window(const PsmPacket& packet) {
  const RdId rd = rd_of(packet);
  if (Window* window = window_by_rd(packet)) {
    if (!window->is_ambiguous()) return window;
    excuse_tidflow(rd.index);
  }
  const bool finished =
      windows_ && rd.index < kTidflows && windows_->finished_genc[rd.index] == rd.genc;
  const bool forged_grant = rd.index >= kTidflows && excused_tidflows_ != 0;
  if (!finished && !forged_grant && !is_excused(rd.index)) {
    object("TID-9", "names tidflow {} with reuse count {}, which was not granted", rd.index,
           rd.genc);
  }
  return nullptr;
}

Window* Direction::window_by_sd(const PsmPacket& packet) {
  if (!windows_) return nullptr;
  const auto found = std::ranges::find(windows_->open, std::optional(packet.sd()), &Window::sd);
  return found == windows_->open.end() ? nullptr : found->get();
}

void Direction::grant(const PsmPacket& cts, const GoBackN& carrier, Position position) {
  const std::uint32_t rd = cts.get<field::RdIndex>();
  if (rd >= kTidflows) object("TID-1", "grants tidflow {}, but there are {}", rd, kTidflows);
  if (is_excused(rd)) return;
  if (open_window(rd) != nullptr) {
    object("TID-1", "grants tidflow {}, whose last window is not complete", rd);
  }
  std::unique_ptr<Window> window = storage_->windows.take();
  if (!window) window = std::make_unique<Window>();
  window->open(cts, carrier, position, limits_);
  if (!windows_) windows_ = std::make_unique<Windows>();
  windows_->open.push_back(std::move(window));
}

std::optional<std::uint32_t> Direction::complete(const PsmPacket& completion) {
  const Window* window = window_by_sd(completion);
  if (window == nullptr) {
    if (excused_tidflows_ != 0) return std::nullopt;
    object("TID-20", "completes send descriptor {:#x}, which has sent nothing for any open window",
           completion.sd());
  }
  window->send_completion(completion);
  const std::uint32_t rd = window->rd();
  windows_->finished_genc[rd] = static_cast<std::uint16_t>(window->genc());
  close(*window);
  return rd;
}

void Direction::close(const Window& window) {
  const auto found = std::ranges::find(windows_->open, &window, &std::unique_ptr<Window>::get);
  storage_->windows.give(std::move(*found));
  windows_->open.erase(found);
}

void Direction::excuse_flow(std::uint32_t id) {
  if (GoBackN* judged = flow(id)) judged->excuse();
}

void Direction::excuse_tidflow(std::uint32_t rd) {
  excused_tidflows_ |= 1U << rd;
  if (const Window* window = open_window(rd)) close(*window);
}

void Direction::excuse_windows() {
  excused_tidflows_ = ~0U;
  windows_.reset();
}

void Direction::reset() { *this = Direction(limits_, *storage_); }

}  // namespace hfisim::wire_check

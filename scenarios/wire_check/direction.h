// The data that one node sends to another: two go-back-N flows, and the windows granted for it.
// Each part is made when first used, and can be excused on its own.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hfisim/scenarios/wire_check/go_back_n.h"
#include "hfisim/scenarios/wire_check/spares.h"
#include "hfisim/scenarios/wire_check/window.h"

namespace hfisim::wire_check {

/// Shared by all connections.
struct Storage {
  Spares<GoBackN::Ring> rings;
  Spares<std::unique_ptr<Window>> windows;
};

class Direction {
 public:
  Direction(const SenderLimits& limits, Storage& storage) : limits_(limits), storage_(&storage) {}

  // These give null for what is excused or over.
  [[nodiscard]] GoBackN* flow(std::uint32_t id);
  /// The window that an EXPTID or ERR_CHK_GEN packet names by its receive descriptor.
  [[nodiscard]] Window* window_by_rd(const PsmPacket& packet);
  /// The same for a packet just sent, objecting if that window was never granted.
  [[nodiscard]] Window* granted_window(const PsmPacket& packet);
  [[nodiscard]] Window* window_by_sd(const PsmPacket& packet);

  void grant(const PsmPacket& cts, const GoBackN& carrier, Position position);
  /// Returns the window's tidflow, if it was judged.
  std::optional<std::uint32_t> complete(const PsmPacket& completion);

  void excuse_flow(std::uint32_t id);
  void excuse_tidflow(std::uint32_t rd);
  void excuse_windows();
  /// Forgets all, for a new connection.
  void reset();

 private:
  struct Windows {
    std::vector<std::unique_ptr<Window>> open;  ///< oldest first
    /// By tidflow. Only the last to finish can still have packets queued at its sender, who gets
    /// its completion before the next grant.
    std::array<std::optional<std::uint16_t>, kTidflows> finished_genc;
  };

  [[nodiscard]] Window* open_window(std::uint32_t rd) const;
  [[nodiscard]] bool is_excused(std::uint32_t rd) const {
    return rd < kTidflows && (excused_tidflows_ >> rd & 1) != 0;
  }
  void close(const Window& window);

  SenderLimits limits_;
  Storage* storage_;
  std::array<std::unique_ptr<GoBackN>, kGoBackNFlows> flows_;
  std::unique_ptr<Windows> windows_;
  std::uint32_t excused_tidflows_ = 0;  ///< a bit each
};

}  // namespace hfisim::wire_check

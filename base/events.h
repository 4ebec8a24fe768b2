// How NICs and stacks report what went wrong and what they did about it. Recording an event never
// changes a run, and formats nothing, so it is cheap even when thousands of packets are lost.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace hfisim {

/// Declare each kind as an `inline constexpr` or `static constexpr` object: sinks keep its address.
struct EventKind {
  std::string_view name;
  /// Continues a sentence whose subject is the node or its NIC, with {0} to {3} for the values:
  /// "sends a NAK for flow {0}".
  std::string_view format;
};

using EventValues = std::array<std::uint64_t, 4>;

class Coverage;
class Probe;

/// Belongs to one host or one NIC, and knows the time.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void record(const EventKind& kind, const EventValues& values) = 0;

  Coverage* coverage = nullptr;  ///< null unless the run collects it
  Probe* probe = nullptr;        ///< null unless the run is traced
};

class NoEvents final : public EventSink {
 public:
  void record(const EventKind& /*kind*/, const EventValues& /*values*/) override {}
};

}  // namespace hfisim

// How to run a scenario, as opposed to what it says.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "hfisim/scenarios/engine/bench/rendezvous.h"

namespace hfisim {

class Coverage;
class Script;

/// The backend cannot run anything here. The message says what it lacks.
class BackendUnavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Which real port each NIC opens. What is not given is chosen by the driver.
struct PortChoice {
  std::string device;
  std::optional<std::uint32_t> port;
  std::optional<std::uint32_t> gid_index;
  std::optional<std::uint32_t> mtu_bytes;
  std::string bind_address = "127.0.0.1";
};

struct RunOptions {
  std::string backend = "model";
  PortChoice port;
  /// With these two, this process runs one node, and its result is that of all.
  std::optional<std::uint32_t> node;
  Rendezvous* rendezvous = nullptr;
  std::string rtl_library;
  /// An existing folder, or empty for no tracing.
  std::string trace_folder;
  /// It sees every packet, and may add rules to the scenario.
  Script* script = nullptr;
  Coverage* coverage = nullptr;
  /// Called many times a second, on the caller's stack. It abandons the run by throwing.
  std::function<void()> check_interrupt = [] {};
};

}  // namespace hfisim

// The rig for any DevicePort, and the suite of what such a port promises besides.
#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include <poll.h>

#include "tests/driver/conformance/rig.h"

namespace hfisim::test {

using DeviceOpener = std::unique_ptr<DevicePort> (*)(std::optional<std::uint32_t> mtu_bytes);

class DeviceRig : public DriverRig {
 public:
  explicit DeviceRig(DeviceOpener opener) : opener_(opener) {}

  DevicePort& open() override { return *ports_.emplace_back(opener_(std::nullopt)); }
  void pass_time() override { std::this_thread::sleep_for(std::chrono::microseconds{100}); }

 private:
  DeviceOpener opener_;
  std::vector<std::unique_ptr<DevicePort>> ports_;
};

template <DeviceOpener Opener>
std::unique_ptr<DriverRig> make_device_rig() {
  return std::make_unique<DeviceRig>(Opener);
}

/// For tests that open their own ports.
class DeviceTest : public PortTest {
 protected:
  DriverRig& rig() override { return clock_; }

  static bool is_readable(const DevicePort& port, int within_ms) {
    pollfd wanted{.fd = port.descriptor(), .events = POLLIN};
    return poll(&wanted, 1, within_ms) == 1;
  }

  /// A port may wake once or twice for its own reasons, but not for ever.
  void fall_asleep(DevicePort& port) {
    settle();
    wait_until("the port asleep", [&] { return port.prepare_to_sleep() && !is_readable(port, 0); });
  }

  /// The message of the DriverError that it throws.
  static std::string refusal(const std::function<void()>& action) {
    try {
      action();
    } catch (const DriverError& error) {
      return error.what();
    }
    return "nothing was refused";
  }

 private:
  DeviceRig clock_{nullptr};
};

class DeviceConformance : public DeviceTest, public testing::WithParamInterface<DeviceOpener> {};

}  // namespace hfisim::test

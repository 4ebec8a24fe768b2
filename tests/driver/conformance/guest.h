// For tests that change the network of scripts/softroce's guest. They fail anywhere else.
#pragma once

#include <cstdlib>
#include <string>
#include <utility>

#include "tests/driver/conformance/device_rig.h"

namespace hfisim::test {

class GuestTest : public DeviceTest {
 protected:
  void SetUp() override {
    ASSERT_NE(std::getenv("HFISIM_IN_SOFTROCE"), nullptr) << "run this through scripts/softroce";
  }

  void TearDown() override {
    if (!undo_.empty()) run(undo_);
  }

  /// Runs a shell command now, and `undo` when the test ends.
  void change(const std::string& command, const std::string& undo) {
    undo_ = undo;
    run(command);
  }

  void undo() { run(std::exchange(undo_, "")); }

  static void run(const std::string& command) {
    ASSERT_EQ(std::system(command.c_str()), 0) << command;
  }

 private:
  std::string undo_;
};

}  // namespace hfisim::test

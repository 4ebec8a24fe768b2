#include "hfisim/scenarios/engine/run/watchdog.h"

#include <gtest/gtest.h>

#include "hfisim/base/errors.h"

namespace hfisim {
namespace {

using namespace std::chrono_literals;

class WatchdogTest : public testing::Test {
 protected:
  void send(int packets, Duration gap) {
    for (int sent = 0; sent < packets; ++sent) watchdog.on_packet(now += gap);
  }

  std::optional<std::uint64_t> progress = 0;
  Instant now;
  Watchdog watchdog{60s, 2, [this] { return progress; }};
};

TEST_F(WatchdogTest, BarksAfterItsPatienceOfFruitlessRetries) {
  EXPECT_NO_THROW(send(59, 1s));
  EXPECT_THROW(send(3, 1s), CheckFailure);
}

TEST_F(WatchdogTest, ProgressStartsItAgain) {
  for (int round = 0; round < 10; ++round) {
    ++*progress;
    EXPECT_NO_THROW(send(50, 1s));
  }
}

TEST_F(WatchdogTest, AFewLongTimeoutsAreNoStall) { EXPECT_NO_THROW(send(5, 10min)); }

TEST_F(WatchdogTest, AnOutageExcusesRetries) {
  progress.reset();
  EXPECT_NO_THROW(send(1000, 1s));
}

TEST_F(WatchdogTest, ItsPatienceStartsAtTheLastPosting) {
  watchdog.wait_until(now + 1000s);
  EXPECT_NO_THROW(send(1059, 1s));
  EXPECT_THROW(send(3, 1s), CheckFailure);
}

TEST_F(WatchdogTest, BarksAtAFastLoopLongBeforeItsPatience) {
  EXPECT_THROW(send(1'000'000, 1us), CheckFailure);
}

TEST_F(WatchdogTest, BarksAtHostsThatSpinInSilence) {
  const auto spin = [this] {
    for (int step = 0; step < 30'000'000; ++step) watchdog.on_host_step();
  };
  EXPECT_THROW(spin(), CheckFailure);
}

}  // namespace
}  // namespace hfisim

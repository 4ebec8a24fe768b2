#include "hfisim/driver/api/hfi_driver.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <thread>

#include <gtest/gtest.h>

#include "hfisim/base/errors.h"
#include "hfisim/base/random.h"
#include "tests/driver/api/scripted_port.h"
#include "tests/model/logic/receive_rig.h"

namespace hfisim {
namespace {

namespace rig = receive_rig;

/// Puts the receive logic behind the port. Only memory passes between the two unlocked.
class ReceivingPort : public ScriptedPort {
 public:
  ReceivingPort(std::uint32_t entry_bytes, bool tail_mode)
      : ScriptedPort(with_entries_of(entry_bytes), tail_mode) {
    nic_.write(rig::kHdrEntSize, entry_bytes / 32);
    nic_.write(rig::kCtrl, rig::kRunning | rig::kDontDropEager | rig::kDontDropHeaders |
                               (tail_mode ? rig::kTailUpdate : 0));
  }

  void write_register(std::uint32_t offset, std::uint64_t value) override {
    const std::scoped_lock lock(mutex_);
    nic_.write(reg::user(rig::kUser, offset), value);
  }

  static std::uint32_t length_of(std::uint32_t number) { return number % 7 * 4 * (number % 171); }

  /// False while there is no room for the packet.
  bool receive(std::uint32_t number) {
    Arrival arrival = rig::eager(length_of(number));
    arrival.header.set<bth::Psn>(number);
    std::unique_lock lock(mutex_);
    const auto result = nic_.receive(arrival);
    lock.unlock();
    const auto* delivery = std::get_if<Delivery>(&result);
    if (delivery == nullptr) return false;

    if (const auto [address, length] = delivery->payload[0]; length != 0) {
      std::memset(&eager[address - rig::kEager], static_cast<std::uint8_t>(number), length);
    }
    const QueueEntry& entry = delivery->entry.value();
    std::uint8_t* flags = &queue[entry.rhf_address - rig::kQueue];
    std::ranges::copy(entry.header.value().bytes, flags - kHeaderBytes);
    std::atomic_ref(*reinterpret_cast<std::uint64_t*>(flags)).store(entry.rhf);
    if (delivery->tail) std::atomic_ref(tail).store(delivery->tail->tail_dwords);
    return true;
  }

 private:
  static HfiContextInfo with_entries_of(std::uint32_t entry_bytes) {
    HfiContextInfo shape = kSmall;
    shape.header_entry_bytes = entry_bytes;
    return shape;
  }

  std::mutex mutex_;
  rig::Rig nic_;
};

bool is_packet(const ReceivedPacket& packet, std::uint32_t number) {
  const std::vector payload(ReceivingPort::length_of(number), static_cast<std::uint8_t>(number));
  return packet.header.get<bth::Psn>() == number && packet.payload.size() == payload.size() &&
         std::equal(payload.data(), payload.data() + payload.size(), packet.payload.data());
}

/// By entry size, and tail mode or not.
class DriverReceive : public testing::TestWithParam<std::tuple<std::uint32_t, bool>> {
 protected:
  static constexpr std::uint32_t kPackets = 3000;
  ReceivingPort port{std::get<0>(GetParam()), std::get<1>(GetParam())};
  HfiDriver driver{port};
};

TEST_P(DriverReceive, KeepsUpWithANicThatTakesAllTheRoomItIsGiven) {
  EXPECT_FALSE(driver.poll());
  std::uint32_t sent = 0;
  for (std::uint32_t number = 0; number < kPackets; ++number) {
    while (sent < kPackets && port.receive(sent)) ++sent;
    const auto packet = driver.poll();
    ASSERT_TRUE(packet) << number;
    ASSERT_TRUE(is_packet(*packet, number)) << number;
    driver.release(*packet);
  }
  EXPECT_FALSE(driver.poll());
}

TEST_P(DriverReceive, SeesWholePacketsFromANicInAnotherThread) {
  const std::jthread nic([this](const std::stop_token& stop) {
    for (std::uint32_t sent = 0; sent < kPackets && !stop.stop_requested();) {
      if (port.receive(sent)) {
        ++sent;
      } else {
        std::this_thread::yield();
      }
    }
  });
  for (std::uint32_t number = 0; number < kPackets;) {
    if (const auto packet = driver.poll()) {
      ASSERT_TRUE(is_packet(*packet, number++));
      driver.release(*packet);
    } else {
      std::this_thread::yield();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Modes, DriverReceive,
                         testing::Combine(testing::Values(64, 128), testing::Bool()));

void post_entry(ScriptedPort& port, std::uint32_t number, std::uint64_t flags = 0) {
  const std::uint32_t entry = number % port.context.header_queue_entries;
  store<std::uint64_t>(&port.queue[128 * entry + 120], flags | rhf::RcvSeq::of(number % 13 + 1));
}

constexpr std::uint64_t in_eager_buffer(std::uint32_t index, std::uint32_t offset_units) {
  return rhf::UseEgrBfr::kMask | rhf::EgrIndex::of(index) | rhf::EgrOffset::of(offset_units) |
         rhf::PktLen::of(15 + 100);
}

class Driver : public testing::Test {
 protected:
  bool send_pio(std::uint32_t payload_bytes, std::uint16_t rate_clocks = 0) {
    return driver.send_pio(Header{}.set_payload_bytes(payload_bytes),
                           ConstBytes{data}.first(payload_bytes), rate_clocks);
  }
  std::optional<SdmaTicket> send_sdma() {
    return driver.send_sdma({.header = Header{}.set_payload_bytes(0), .fragment_bytes = 64});
  }

  ScriptedPort port;
  HfiDriver driver{port};
  std::vector<std::uint8_t> data = std::vector<std::uint8_t>(1024, 0xDA);
};

TEST_F(Driver, APacketStaysAtTheHeadUntilReleasedAndItsHeaderIsWhereTheRhfSays) {
  port.queue[4 * 5 + 8] = 0xC9;
  post_entry(port, 0, rhf::HdrqOffset::of(5));
  EXPECT_EQ(driver.poll().value().header.get<bth::Opcode>(), 0xC9);
  const ReceivedPacket again = driver.poll().value();
  driver.release(again);
  EXPECT_FALSE(driver.poll());
  EXPECT_EQ(port.polls, 3);
  EXPECT_THROW(driver.release(again), CheckFailure);
}

TEST_F(Driver, APayloadEndsWithItsBufferWhateverPktLenClaims) {
  post_entry(port, 0, in_eager_buffer(7, 62) | rhf::LenErr::kMask);
  const ConstBytes payload = driver.poll().value().payload;
  EXPECT_EQ(payload.data(), &port.eager[7 * 4096 + 62 * 64]);
  EXPECT_EQ(payload.size(), 128);

  post_entry(port, 0, rhf::PktLen::of(115) | rhf::TidErr::kMask);
  EXPECT_TRUE(driver.poll().value().payload.empty());
}

TEST_F(Driver, AnRhfThatPointsOutsideItsMemoryFailsTheRun) {
  for (const std::uint64_t flags :
       {rhf::HdrqOffset::of(17), in_eager_buffer(8, 0), in_eager_buffer(0, 64)}) {
    post_entry(port, 0, flags);
    EXPECT_THROW((void)driver.poll(), CheckFailure);
  }
}

TEST_F(Driver, OnlyThePacketThatOpensAnEagerBufferFreesThoseBeforeIt) {
  std::uint32_t number = 0;
  for (const std::uint64_t flags : {in_eager_buffer(3, 0), in_eager_buffer(3, 7), std::uint64_t{0},
                                    in_eager_buffer(4, 0) | rhf::IcrcErr::kMask}) {
    post_entry(port, number++, flags);
    driver.release(driver.poll().value());
  }
  EXPECT_EQ(port.register_writes, (ScriptedPort::RegisterWrites{{0x18, 3}, {0x18, 4}}));
}

TEST(DriverQueue, TheHeadIsWrittenBackEveryQuarterOfTheQueueAndAtLeastEvery64Entries) {
  for (const auto& [entries, batch] : {std::pair{64U, 16U}, {2048, 64}}) {
    HfiContextInfo shape = ScriptedPort::kSmall;
    shape.header_queue_entries = entries;
    ScriptedPort port(shape);
    HfiDriver driver(port);
    for (std::uint32_t number = 0; number < 3 * batch - 1; ++number) {
      post_entry(port, number);
      driver.release(driver.poll().value());
    }
    EXPECT_EQ(port.register_writes,
              (ScriptedPort::RegisterWrites{{0x08, 32 * batch}, {0x08, 64 * batch}}));
  }
}

TEST(DriverQueue, AMultipleOf13EntriesNeedsTailModeWhereOnlyTheTailAnnouncesAnEntry) {
  HfiContextInfo shape = ScriptedPort::kSmall;
  shape.header_queue_entries = 416;
  ScriptedPort sequence_mode(shape);
  EXPECT_THROW(HfiDriver{sequence_mode}, InputError);

  ScriptedPort tail_mode(shape, true);
  HfiDriver driver(tail_mode);
  post_entry(tail_mode, 0);
  EXPECT_FALSE(driver.poll());
  tail_mode.tail = 32;
  EXPECT_TRUE(driver.poll());
}

TEST_F(Driver, APioPayloadIsLimitedByHalfTheRingAndByTheMtu) {
  EXPECT_EQ(driver.max_pio_payload_bytes(), 576);
  EXPECT_THROW(send_pio(580), CheckFailure);
  port.context.pio_credits = 320;
  EXPECT_EQ(HfiDriver(port).max_pio_payload_bytes(), 4096);
}

TEST_F(Driver, PioSpendsCreditsAndAsksForThemBackOnceTheyRunLow) {
  EXPECT_TRUE(send_pio(575, 0x1234));
  EXPECT_TRUE(send_pio(0));
  EXPECT_TRUE(send_pio(65));
  EXPECT_FALSE(send_pio(388));
  port.credit_word = 1;
  EXPECT_TRUE(send_pio(388));
  EXPECT_FALSE(send_pio(0));
  port.credit_word = 22;
  EXPECT_TRUE(send_pio(0));

  const std::array<ScriptedPort::PioWrite, 5> wanted{
      {{0, 0x1234'0000'00A0}, {10, 0x10}, {11, 0x200'0021}, {14, 0x200'0071}, {1, 0x10}}};
  ASSERT_EQ(port.pio_writes.size(), wanted.size());
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    EXPECT_EQ(port.pio_writes[index].block, wanted[index].block) << index;
    EXPECT_EQ(port.pio_writes[index].pbc, wanted[index].pbc) << index;
  }
}

TEST_F(Driver, ANicThatReturnsCreditsOnlyOnRequestNeverStrandsTheSender) {
  RandomStream random(1, "pio sizes");
  std::uint32_t written = 0;
  std::uint32_t written_at_request = 0;
  while (written < 3 * 2048) {
    const auto bytes = static_cast<std::uint32_t>(random.below(577));
    if (!send_pio(bytes)) {
      port.credit_word = written_at_request % 2048;
      ASSERT_TRUE(send_pio(bytes));
    }
    ASSERT_EQ(port.pio_writes.back().block, written % 21);
    written += 1 + (bytes + 63) / 64;
    ASSERT_LE((written - port.credit_word) % 2048, 21);
    if (pbc::CreditReturn::get(port.pio_writes.back().pbc) != 0) written_at_request = written;
  }
}

TEST_F(Driver, AHaltedSendContextIsResetAndBusyUntilItRuns) {
  EXPECT_TRUE(send_pio(576));
  EXPECT_TRUE(send_pio(576));
  port.reset_is_immediate = false;
  port.credit_word = 0x480A;
  EXPECT_FALSE(send_pio(0));
  EXPECT_EQ(port.resets, 1);

  port.credit_word = 0;
  EXPECT_TRUE(send_pio(576));
  EXPECT_EQ(port.pio_writes.back().block, 0);

  port.reset_is_immediate = true;
  port.credit_word = 0x4800;
  EXPECT_TRUE(send_pio(0));
  EXPECT_EQ(port.pio_writes.back().block, 0);
}

TEST_F(Driver, AnSdmaRequestHasTheKernelsLayout) {
  const std::array<std::uint32_t, 2> tids{0x01300003, 0x01500002};
  SdmaSend request{.header = Header{}.set_payload_bytes(256),
                   .payload = data,
                   .packets = 4,
                   .fragment_bytes = 256,
                   .tidinfo = tids,
                   .rate_clocks = 0x1234};
  const auto first_vector = [&](std::uint8_t kind, std::uint8_t vectors, std::uint8_t slot) {
    std::vector<std::uint8_t> bytes{kind, vectors, 4, 0, 0,    1,    slot, 0,
                                    0x50, 0,       0, 0, 0x34, 0x12, 0,    0};
    bytes.insert(bytes.end(), request.header.bytes.begin(), request.header.bytes.end());
    return bytes;
  };

  EXPECT_EQ(driver.send_sdma(request), 0);
  EXPECT_EQ(port.requests.back(), (ScriptedPort::Vectors{first_vector(0x11, 2, 0), data}));

  request.header.set<kdeth::TidCtrl>(3);
  EXPECT_EQ(driver.send_sdma(request), 1);
  EXPECT_EQ(
      port.requests.back(),
      (ScriptedPort::Vectors{first_vector(0x01, 3, 1), data, {3, 0, 0x30, 1, 2, 0, 0x50, 1}}));
}

TEST_F(Driver, SdmaRequestsCompleteInAnyOrderAndASlowOneHoldsOnlyItsOwnSlot) {
  for (SdmaTicket ticket = 0; ticket < 4; ++ticket) EXPECT_EQ(send_sdma(), ticket);
  for (SdmaTicket ticket = 3; ticket < 20; ++ticket) {
    EXPECT_EQ(send_sdma(), std::nullopt);
    EXPECT_FALSE(driver.sdma_done(ticket));
    port.slot_of(ticket).status = ticket % 2 == 0 ? sdma::kComplete : sdma::kError;
    EXPECT_TRUE(driver.sdma_done(ticket));
    ASSERT_EQ(send_sdma(), ticket + 1);
    EXPECT_TRUE(driver.sdma_done(ticket)) << "though its slot is in use again";
    EXPECT_FALSE(driver.sdma_done(0));
  }
  EXPECT_EQ(driver.sdma_in_flight(), 4);
  port.slot_of(1).status = sdma::kComplete;
  EXPECT_EQ(driver.sdma_in_flight(), 3);
}

TEST_F(Driver, ALinkThatIsDownMakesSdmaBusyAndCostsNoSlot) {
  port.kernel_error = ECOMM;
  for (int attempt = 0; attempt < 10; ++attempt) EXPECT_EQ(send_sdma(), std::nullopt);
  EXPECT_EQ(driver.sdma_in_flight(), 0);
  port.kernel_error = 0;
  EXPECT_EQ(send_sdma(), 0);
}

TEST_F(Driver, AKernelRefusalIsNeverPassedOver) {
  const std::array<std::uint32_t, 1> tids{0x00100001};
  driver.free_tids(tids);
  port.kernel_error = EINVAL;
  EXPECT_THROW(send_sdma(), CheckFailure);
  EXPECT_THROW(driver.free_tids(tids), CheckFailure);
  port.kernel_error = ENOMEM;
  EXPECT_THROW(send_sdma(), std::system_error);
}

TEST_F(Driver, TidflowsAreUserRegistersFrom0x800) {
  EXPECT_EQ(driver.read_tidflow(31), 0x8F8);
  driver.write_tidflow(1, 77);
  EXPECT_EQ(port.register_writes, (ScriptedPort::RegisterWrites{{0x808, 77}}));
  EXPECT_THROW(driver.write_tidflow(32, 0), CheckFailure);
}

}  // namespace
}  // namespace hfisim

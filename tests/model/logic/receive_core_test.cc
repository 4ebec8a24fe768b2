// What surrounds the receive logic: the link check, the timed core, the counters and the story.
#include <map>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "hfisim/base/layout/crc.h"
#include "hfisim/model/logic/receive/link_check.h"
#include "hfisim/model/logic/receive/model_receive_core.h"
#include "hfisim/model/logic/receive/receive_counters.h"
#include "hfisim/model/logic/receive/receive_events.h"
#include "tests/model/logic/receive_rig.h"

namespace hfisim::receive_rig {
namespace {

using Lines = std::vector<std::string>;

Packet on_the_wire(std::uint32_t payload_bytes) {
  Packet packet;
  packet.resize(kHeaderBytes + payload_bytes);
  std::ranges::copy(eager(payload_bytes).header.bytes, packet.bytes().begin());
  insert_hcrc(packet.bytes());
  seal(packet);
  return packet;
}

std::uint64_t errors_after_link(const Packet& packet) {
  return errors_of(Rig{}.rhf_of(check_link(packet)));
}

TEST(LinkCheck, PassesAGoodPacketEvenIfASwitchMarkedIt) {
  Packet packet = on_the_wire(64);
  bth::Fecn::set(packet.bytes().data(), 1);
  packet.sideband.sc4 = true;
  EXPECT_EQ(Rig{}.rhf_of(check_link(packet)), 0x000100001800901f);
}

TEST(LinkCheck, TellsDamageToTheFixedHeaderFromDamageBehindIt) {
  for (const std::size_t offset : {0, 25, 27, 28, 55, 119}) {
    Packet packet = on_the_wire(64);
    packet.bytes()[offset] ^= 0x10;
    EXPECT_EQ(errors_after_link(packet),
              rhf::IcrcErr::kMask | rhf::RcvTypeErr::of(offset < 28 ? 3 : 0));
  }
}

TEST(LinkCheck, CarriesEachSidebandErrorToItsFlag) {
  for (const auto& [error, flag] : {std::pair{&Sideband::ended_bad, rhf::DcErr::kMask},
                                    {&Sideband::link_uncorrectable, rhf::DcUncErr::kMask},
                                    {&Sideband::ecc_error, rhf::EccErr::kMask}}) {
    Packet packet = on_the_wire(0);
    packet.sideband.*error = true;
    EXPECT_EQ(errors_after_link(packet), flag);
  }
}

TEST(LinkCheck, APacketCutAnywhereIsFlaggedAndItsMissingBytesAreZero) {
  for (std::uint32_t size = 0; size < 120; ++size) {
    Packet packet = on_the_wire(64);
    packet.bytes()[55] = 0xFF;
    packet.resize(size);
    const Arrival arrival = check_link(packet);
    const std::uint64_t flags = Rig{}.rhf_of(arrival);
    EXPECT_EQ(arrival.header.bytes[55], size > 55 ? 0xFF : 0);
    EXPECT_EQ(rhf::LenErr::get(flags), 1) << size;
    EXPECT_EQ(rhf::RcvType::get(flags), size < 14 ? 2 : size < 28 ? 3 : 1) << size;
  }
}

/// Times count from the end of the opening writes.
class TimedCore : public testing::Test, RetireSink {
 protected:
  TimedCore() {
    for (const RegisterAccess& access : opening_writes()) core.submit(access, CoreClocks{0});
    core.advance(kStart, *this);
    log.clear();
  }

  static CoreClocks at(int clocks) { return kStart + CoreClocks{clocks}; }
  void read(std::uint32_t address, int clocks) { core.submit(RegisterAccess{address}, at(clocks)); }
  void write(std::uint32_t address, std::uint64_t value, int clocks) {
    core.submit(RegisterAccess{address, true, value}, at(clocks));
  }
  std::optional<CoreClocks> advance(int clocks) {
    now_ = clocks;
    return core.advance(at(clocks), *this);
  }
  /// Calls the core exactly when it asks, until it is idle.
  void run_from(int clocks) {
    while (const auto next = advance(clocks)) clocks = static_cast<int>((*next - kStart).count());
  }

  ModelReceiveCore core{
      {.depth = CoreClocks{10}, .interval = CoreClocks{3}, .access = CoreClocks{2}}};
  Lines log;

 private:
  static constexpr CoreClocks kStart{100};

  void retire_packet(const Delivery& delivery) override {
    log.push_back(fmt::format("{} packet of {}", now_, delivery.payload[0].length_bytes));
  }
  void retire_access(std::uint64_t value) override {
    log.push_back(fmt::format("{} access {}", now_, value));
  }
  void packet_stalled(bool for_eager_space) override {
    log.push_back(fmt::format("{} stall for {}", now_, for_eager_space ? "eager" : "header"));
  }

  int now_ = 0;
};

TEST_F(TimedCore, APacketTakesTheDepthAndABurstIsSpacedByTheInterval) {
  for (const std::uint32_t bytes : {4, 8, 12}) core.submit(eager(bytes), at(0));
  EXPECT_EQ(advance(9), at(10));
  core.submit(eager(16), at(9));
  core.submit(eager(20), at(9));
  run_from(9);
  core.submit(eager(24), at(50));
  run_from(50);
  EXPECT_EQ(log, (Lines{"10 packet of 4", "13 packet of 8", "16 packet of 12", "19 packet of 16",
                        "22 packet of 20", "60 packet of 24"}));
}

TEST_F(TimedCore, AnAccessOvertakesAPacketUnlessTheyAreDueTogether) {
  core.submit(eager(4), at(0));
  read(kHdrTail, 7);
  read(kHdrTail, 8);
  EXPECT_EQ(advance(8), at(9));
  // A late call changes no order.
  EXPECT_EQ(advance(40), std::nullopt);
  EXPECT_EQ(log, (Lines{"40 access 0", "40 packet of 4", "40 access 32"}));
}

TEST_F(TimedCore, APacketCanLandBetweenATidflowReadAndItsRewrite) {
  write(kTidflow, 0x6F'0000'0000, 0);
  core.submit(expected({.generation = 0, .sequence = 0}), at(0));
  read(kTidflow, 5);
  write(kTidflow, 0x6F'0000'0000, 9);
  read(kTidflow, 9);
  run_from(9);
  // The rewrite wins, and puts SeqNum back behind the packet.
  const std::string armed = std::to_string(0x0F'0000'0000);
  EXPECT_EQ(log, (Lines{"9 access 0", "9 access " + armed, "10 packet of 64", "11 access 0",
                        "11 access " + armed}));
}

TEST_F(TimedCore, AStalledPacketHoldsUpPacketsButNotAccessesAndIsReportedOncePerReason) {
  write(kCtrl, kRunning | kDontDropHeaders | kDontDropEager, 0);
  write(kHdrHead, 32, 0);
  write(kEgrHead, 1, 0);
  advance(2);
  log.clear();
  core.submit(eager(4), at(2));
  core.submit(eager(0), at(2));
  run_from(2);
  write(kOptions, 0, 20);
  run_from(20);
  write(kHdrHead, 0, 30);
  run_from(30);
  write(kEgrHead, 0, 40);
  run_from(40);
  EXPECT_EQ(log, (Lines{"12 stall for header", "22 access 0", "32 access 0", "32 stall for eager",
                        "42 access 0", "42 packet of 4", "45 packet of 0"}));
}

TEST_F(TimedCore, EachPacketThatStallsIsReported) {
  write(kCtrl, kRunning | kDontDropHeaders, 0);
  write(kHdrHead, 32, 0);
  core.submit(eager(4), at(0));
  core.submit(eager(8), at(0));
  run_from(0);
  write(kHdrHead, 64, 20);
  run_from(20);
  EXPECT_EQ(log, (Lines{"2 access 0", "2 access 0", "10 stall for header", "22 access 0",
                        "22 packet of 4", "25 stall for header"}));
}

class ReceiveReports : public testing::Test, EventSink {
 protected:
  using Counts = std::map<std::string, std::uint64_t>;

  ReceiveReports() {
    rig.write(kTidflow, kArm);
    rig.write(kOptions, 1);
  }

  void receive(const Arrival& arrival) {
    const Delivery delivery = rig.deliver(arrival);
    counters.count(arrival, delivery);
    record_events(arrival, delivery, *this);
  }

  /// The counters that are not 0, but for those that every packet raises.
  [[nodiscard]] Counts raised() const {
    Counts counts;
    for (const auto& [name, value] : counters.values(4)) {
      if (value != 0) counts[name] = value;
    }
    for (const char* name : {"RxPkt", "RxWords", "DcRcvFlits"}) counts.erase(name);
    return counts;
  }

  Rig rig;
  ReceiveCounters counters;
  Lines story;

 private:
  void record(const EventKind& kind, const EventValues& values) override {
    story.push_back(fmt::format(fmt::runtime(kind.format), values[0], values[1], values[2]));
  }
};

TEST_F(ReceiveReports, GoodPacketsAreCountedAndTellNoStory) {
  Arrival with_becn = eager(8);
  with_becn.header.set<bth::Becn>(1);
  receive(with_becn);
  receive(expected({.sh = true}));
  receive(expected({.sequence = 38}));
  receive(expected({.sequence = 39, .sh = true, .fecn = true}));

  EXPECT_EQ(story, Lines{});
  const NamedValues values = counters.values(0);
  EXPECT_EQ(NamedValues(values.begin(), values.begin() + 3),
            (NamedValues{{"RxPkt", 4}, {"RxWords", 17 + 3 * 31}, {"DcRcvFlits", 9 + 3 * 16}}));
  EXPECT_EQ(
      raised(),
      (Counts{{"DcRcvBcn", 1}, {"DcRcvFcn", 1}, {"RxFecnDiverted", 1}, {"RxHdrSuppressed", 1}}));
}

TEST_F(ReceiveReports, FlowErrorsCountWhetherOrNotTheHeaderIsDelivered) {
  receive(expected({.sequence = 38}));
  receive(expected({.generation = 5, .tid = 0, .offset_bytes = 128}));
  rig.write(kTidflow, 0x01'0000'3025);
  receive(expected({.sequence = 39}));
  receive(expected({.generation = 5}));
  receive(expected({.generation = 4}));

  EXPECT_EQ(raised(), (Counts{{"RxTidFLSMs", 2}, {"RxTidFLGMs", 3}, {"RxTIDInvalid", 1}}));
  EXPECT_EQ(
      story,
      (Lines{"flags a sequence error on tidflow 17: generation 6, sequence 38",
             "flags a generation error on tidflow 17: generation 5, sequence 37",
             "drops a payload: TID 0 has no buffer for it at offset 128",
             "drops a header after a sequence error on tidflow 17: generation 6, sequence 39",
             "drops a header of the wrong generation on tidflow 17: generation 5, sequence 37",
             "drops a header of the wrong generation on tidflow 17: generation 4, sequence 37"}));
}

TEST_F(ReceiveReports, LackOfRoomIsPutDownToItsContext) {
  rig.write(eager_entry(0), rcvarray::kInvalidate);
  receive(eager(64));
  rig.write(kEgrHead, 1);
  receive(eager(64));
  rig.fill_queue();
  receive(eager());
  rig.write(kHdrHead - 0x3000, 32);
  receive({.header = Header{}.set_payload_bytes(0)});
  counters.count_stall(true);
  counters.count_stall(false);

  EXPECT_EQ(raised(), (Counts{{"RxTIDInvalid", 1},
                              {"RxTIDFullEr", 1},
                              {"RxCtxEgrS", 1},
                              {"RcvHdrOvr", 2},
                              {"RcvHdrOvr0", 1},
                              {"RcvHdrOvr3", 1}}));
  EXPECT_EQ(story, (Lines{"drops a payload: context 3's next eager buffer is invalid",
                          "drops a payload: context 3 has no eager space",
                          "drops a packet: context 3's header queue is full",
                          "drops a packet: context 0's header queue is full"}));
}

TEST_F(ReceiveReports, EachDataErrorIsNamed) {
  const Header header = eager(64).header;
  receive({header, {.received_bytes = 120, .icrc_error = true, .ecc_error = true}});
  receive({header, {.received_bytes = 120, .dc_error = true}});
  receive({header, {.received_bytes = 40, .dc_uncorrectable = true}});

  EXPECT_EQ(raised(), (Counts{{"RxICrcErr", 1},
                              {"RxEbpCnt", 1},
                              {"DcRecvErr", 1},
                              {"DcUnctblErr", 1},
                              {"RxLenErr", 1},
                              {"RxShrErr", 1}}));
  EXPECT_EQ(story, (Lines{"flags an ICRC error on a packet for context 3",
                          "flags an ECC error on a packet for context 3",
                          "flags a link error on a packet for context 3",
                          "flags a length error: 40 bytes arrived of a packet that claims 120",
                          "flags a header that ends after 40 bytes",
                          "flags an uncorrectable link error on a packet for context 3"}));
}

TEST_F(ReceiveReports, APacketForTheKernelIsNamedByItsOneCause) {
  receive({eager().header, {.hcrc_error = true, .icrc_error = true}});
  receive({eager().header.set<bth::Context>(9)});
  receive({});
  rig.write(kKernelCtrl, 0);
  receive({});
  EXPECT_EQ(story, (Lines{"rejects a packet: its header CRC is wrong",
                          "rejects a packet: context 9 is closed or has another job key",
                          "hands the kernel a packet that is not KDETH",
                          "drops a packet bound for context 0, which is disabled"}));
}

}  // namespace
}  // namespace hfisim::receive_rig

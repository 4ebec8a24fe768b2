// A receive side programmed as a kernel would, and packets for it. Addresses and register values
// are spelled as in docs/spec/receive-core.md, so that the tests also hold the layout headers to
// it.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "hfisim/model/logic/receive/receive_logic.h"

namespace hfisim::receive_rig {

inline constexpr std::uint32_t kUser = 3;
inline constexpr std::uint32_t kJobKey = 0x1234;
inline constexpr std::uint32_t kFlow = 17;

inline constexpr std::uint32_t kOptions = 0x1000000;
// Of context 3. Context 0's are 0x300 and 0x3000 lower.
inline constexpr std::uint32_t kCtrl = 0x1100300;
inline constexpr std::uint32_t kEgrCtrl = 0x1100310;
inline constexpr std::uint32_t kTidCtrl = 0x1100318;
inline constexpr std::uint32_t kKeyCtrl = 0x1100320;
inline constexpr std::uint32_t kHdrAddr = 0x1100328;
inline constexpr std::uint32_t kHdrCnt = 0x1100330;
inline constexpr std::uint32_t kHdrEntSize = 0x1100338;
inline constexpr std::uint32_t kHdrTailAddr = 0x1100348;
inline constexpr std::uint32_t kHdrTail = 0x1303000;
inline constexpr std::uint32_t kHdrHead = 0x1303008;
inline constexpr std::uint32_t kEgrTail = 0x1303010;
inline constexpr std::uint32_t kEgrHead = 0x1303018;
inline constexpr std::uint32_t kEgrOffsetTail = 0x1303020;
inline constexpr std::uint32_t kTidflow = 0x1303800 + 8 * kFlow;
inline constexpr std::uint32_t kKernelCtrl = 0x1100000;

/// Enable, TidFlowEnable and 4 KiB eager buffers.
inline constexpr std::uint64_t kRunning = 0x111;
inline constexpr std::uint64_t kOnePacketPerBuffer = 0x02;
inline constexpr std::uint64_t kDontDropEager = 0x04;
inline constexpr std::uint64_t kDontDropHeaders = 0x08;
inline constexpr std::uint64_t kTailUpdate = 0x40;

inline constexpr BusAddress kKernelQueue = 0x10'0000;
inline constexpr BusAddress kQueue = 0x20'0000;
inline constexpr BusAddress kTailCopy = 0x30'0000;
inline constexpr BusAddress kEager = 0x40'0000;
inline constexpr BusAddress kEven = 0x90'0000;  ///< TID 1's even entry, of 8 KiB
inline constexpr BusAddress kOdd = 0x70'0000;   ///< TID 1's odd entry, of 4 KiB

constexpr std::uint32_t eager_entry(std::uint32_t index) { return 0x1200000 + 8 * (16 + index); }
constexpr std::uint32_t expected_entry(std::uint32_t index) { return 0x1200000 + 8 * (24 + index); }
constexpr std::uint64_t range(std::uint64_t base_groups, std::uint64_t groups) {
  return groups << 32 | base_groups;
}

/// Opens contexts 0 and 3 with 64 entries of 128 bytes. Context 3 has 8 eager buffers of 4 KiB and
/// 8 expected entries.
inline std::vector<RegisterAccess> opening_writes() {
  std::vector<RegisterAccess> writes;
  const auto write = [&](std::uint32_t address, std::uint64_t value) {
    writes.push_back({address, true, value});
  };
  for (const std::uint32_t lower : {0x300, 0}) {
    write(kHdrAddr - lower, lower == 0 ? kQueue : kKernelQueue);
    write(kHdrCnt - lower, 2);
    write(kHdrEntSize - lower, 4);
    write(kCtrl - lower, kRunning);
  }
  write(kHdrTailAddr, kTailCopy);
  write(kKeyCtrl, std::uint64_t{1} << 33 | kJobKey);
  write(kEgrCtrl, range(2, 1));
  write(kTidCtrl, range(3, 1));
  for (std::uint32_t index = 0; index < 8; ++index) {
    write(eager_entry(index), rcvarray::entry(kEager + index * 4096, 4096));
  }
  write(expected_entry(2), rcvarray::entry(kEven, 8192));
  write(expected_entry(3), rcvarray::entry(kOdd, 4096));
  return writes;
}

inline Arrival eager(std::uint32_t payload_bytes = 0) {
  Arrival arrival{.link = {.received_bytes = 56 + payload_bytes}};
  arrival.header.set_payload_bytes(payload_bytes)
      .set<bth::Opcode>(0xC2)
      .set<bth::QpPrefix>(0x80)
      .set<bth::Context>(kUser)
      .set<kdeth::KVer>(1)
      .set<kdeth::JobKey>(kJobKey);
  return arrival;
}

struct ExpectedPacket {
  std::uint32_t generation = 6;
  std::uint32_t sequence = 37;
  bool sh = false;
  std::uint32_t payload_bytes = 64;
  std::uint32_t tid = 1;
  std::uint32_t control = 1;
  std::uint32_t offset_bytes = 0;
  bool om = false;
  bool fecn = false;
};

inline Arrival expected(const ExpectedPacket& packet = {}) {
  Arrival arrival = eager(packet.payload_bytes);
  arrival.header.set<bth::Flow>(kFlow)
      .set<bth::Fecn>(packet.fecn)
      .set<bth::Generation>(packet.generation)
      .set<bth::Sequence>(packet.sequence)
      .set<kdeth::Sh>(packet.sh)
      .set<kdeth::Tid>(packet.tid)
      .set<kdeth::TidCtrl>(packet.control)
      .set_tid_offset(packet.offset_bytes, packet.om);
  return arrival;
}

/// Generation 6, sequence 37, as libpsm2 arms a flow and as it then reads.
inline constexpr std::uint64_t kArm = 0x6F'0000'3025;
inline constexpr std::uint64_t kArmed = 0x0F'0000'3025;

struct Rig : ReceiveLogic {
  Rig() {
    for (const RegisterAccess& access : opening_writes()) write(access.address, access.value);
  }

  /// Throws if the packet stalls.
  Delivery deliver(const Arrival& arrival) { return std::get<Delivery>(receive(arrival)); }
  /// Throws if no entry is written.
  std::uint64_t rhf_of(const Arrival& arrival) { return deliver(arrival).entry.value().rhf; }
  /// Moves the head to just beyond the tail.
  void fill_queue() { write(kHdrHead, (read(kHdrTail) + 32) % 2048); }
};

inline std::uint64_t errors_of(std::uint64_t flags) { return flags & rhf::Errors::kMask; }

}  // namespace hfisim::receive_rig

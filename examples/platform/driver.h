// A bare-metal driver for one tidflow of context 1. The registers are those of
// docs/spec/receive-core.md and hfi-model.md, and the header is in hfi-hardware.md 1.1.
#pragma once

#include <cstdint>
#include <vector>

#include "server.h"

inline constexpr std::uint64_t kPayloadBytes = 1024;
inline constexpr std::uint64_t kJobKey = 0x1234;
inline constexpr std::uint64_t kPKey = 0x8001;
inline constexpr std::uint64_t kSenderLid = 1;
inline constexpr std::uint64_t kReceiverLid = 2;

/// It neither counts credits nor wraps round its ring, which holds 60 packets.
class Sender {
 public:
  explicit Sender(Server& server) : server_(server) {
    server_.write(kSendCheck, kPayloadBytes << 48 | kPKey << 32 | kJobKey << 16 | kSenderLid);
    server_.write(kSendCtrl, 1024 << 16 | 1);  // blocks in the ring, and Enable
  }

  /// Packet `sequence` of the buffer, filled with `sequence` + 1.
  void send_expected(std::uint64_t generation, std::uint64_t sequence) {
    const std::uint64_t packet_dwords = (56 + kPayloadBytes + 4) / 4;
    const std::uint64_t offset_dwords = sequence * kPayloadBytes / 4;
    std::vector<std::uint8_t> block;
    const auto little = [&](std::uint64_t value, int bytes) {
      for (int byte = 0; byte < bytes; ++byte) block.push_back((value >> 8 * byte) & 0xFF);
    };
    const auto big = [&](std::uint64_t value, int bytes) {
      while (bytes-- > 0) block.push_back((value >> 8 * bytes) & 0xFF);
    };
    little(packet_dwords + 1, 8);                                                // PBC
    big(2ULL << 48 | kReceiverLid << 32 | packet_dwords << 16 | kSenderLid, 8);  // LRH
    big(0xC7ULL << 24 | kPKey, 4);                                               // BTH: EXPTID
    big(0x80 << 16 | 1, 4);                        // KDETH's queue pair prefix, flow 0, context 1
    big(generation << 11 | sequence, 4);           // PSN
    little(1 << 30 | 1 << 26 | offset_dwords, 4);  // KDETH: version 1, the even entry of TID 0
    little(kJobKey, 2);
    block.resize(64);

    server_.write(kPio + kStartOfPacket + ring_offset_, block);
    server_.write(kPio + ring_offset_ + 64,
                  std::vector(kPayloadBytes, static_cast<std::uint8_t>(sequence + 1)));
    ring_offset_ += 64 + kPayloadBytes;
  }

 private:
  static constexpr std::uint64_t kSendCtrl = 0x1800100;
  static constexpr std::uint64_t kSendCheck = 0x1800110;
  static constexpr std::uint64_t kPio = 0x2020000;
  static constexpr std::uint64_t kStartOfPacket = 0x1000000;

  Server& server_;
  std::uint64_t ring_offset_ = 0;
};

/// It never frees an entry of its header queue, which holds 31.
class Receiver {
 public:
  static constexpr std::uint64_t kBuffer = 0x4000;  ///< one page

  explicit Receiver(Server& server) : server_(server) {
    server_.write(kRcvArray, 1ULL << 63 | 1ULL << 36 | kBuffer >> 12);
    server_.write(kRcvTidCtrl, 1ULL << 32);  // one group of entries
    server_.write(kRcvHdrAddr, kQueue);
    server_.write(kRcvHdrCnt, 1);       // 32 entries
    server_.write(kRcvHdrEntSize, 2);   // of 64 bytes
    server_.write(kRcvCtxtCtrl, 0x11);  // Enable and TidFlowEnable
  }

  /// Also sets FlowValid, and clears the mismatch bits.
  void arm_flow(std::uint64_t generation, std::uint64_t sequence) {
    server_.write(kRcvTidFlowTable, 0x61ULL << 32 | generation << 11 | sequence);
  }
  std::uint64_t expected_sequence() { return server_.read(kRcvTidFlowTable) & 0x7FF; }

  /// Sleeps until the next entry's RHF has landed.
  std::uint64_t next_rhf() {
    const std::uint64_t address = kQueue + 64 * entries_read_++ + 56;
    while (server_.word_at(address) == 0) sc_core::wait(server_.hfi.status_written_event());
    return server_.word_at(address);
  }

 private:
  static constexpr std::uint64_t kQueue = 0x1000;
  static constexpr std::uint64_t kRcvCtxtCtrl = 0x1100100;
  static constexpr std::uint64_t kRcvTidCtrl = 0x1100118;
  static constexpr std::uint64_t kRcvHdrAddr = 0x1100128;
  static constexpr std::uint64_t kRcvHdrCnt = 0x1100130;
  static constexpr std::uint64_t kRcvHdrEntSize = 0x1100138;
  static constexpr std::uint64_t kRcvArray = 0x1200000;
  static constexpr std::uint64_t kRcvTidFlowTable = 0x1301800;

  Server& server_;
  std::uint64_t entries_read_ = 0;
};

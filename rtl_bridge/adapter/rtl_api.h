// The C interface of an RTL library. The library only evaluates and dumps: handshakes and checks
// stay in hfisim, so improving them outdates no library.
#pragma once

#include <cstdint>

// A library holds the text HFISIM_RTL_STAMP, by which it is known before any of its code runs.
// Raise the version with any change to HfisimRtlApi, or to what a port means.
#define HFISIM_RTL_MARK "hfisim RTL library, interface "
#define HFISIM_RTL_STAMP HFISIM_RTL_MARK "1;"

// The ports of docs/spec/receive-ports.md, each with the type in which Verilator keeps it.
// A port of more than 64 bits is an array of 32-bit words, the lowest first.
#define HFISIM_RTL_PINS(PIN)                \
  PIN(std::uint8_t, clk_i)                  \
  PIN(std::uint8_t, rst_ni)                 \
  PIN(std::uint8_t, hdr_valid_i)            \
  PIN(std::uint8_t, hdr_ready_o)            \
  PIN(std::uint32_t, hdr_data_i)            \
  PIN(std::uint16_t, hdr_received_bytes_i)  \
  PIN(std::uint8_t, hdr_sc4_i)              \
  PIN(std::uint8_t, hdr_hcrc_error_i)       \
  PIN(std::uint8_t, hdr_icrc_error_i)       \
  PIN(std::uint8_t, hdr_dc_error_i)         \
  PIN(std::uint8_t, hdr_dc_uncorrectable_i) \
  PIN(std::uint8_t, hdr_ecc_error_i)        \
  PIN(std::uint8_t, req_valid_i)            \
  PIN(std::uint8_t, req_ready_o)            \
  PIN(std::uint8_t, req_write_i)            \
  PIN(std::uint32_t, req_address_i)         \
  PIN(std::uint64_t, req_data_i)            \
  PIN(std::uint8_t, rsp_valid_o)            \
  PIN(std::uint8_t, rsp_ready_i)            \
  PIN(std::uint64_t, rsp_data_o)            \
  PIN(std::uint8_t, dma_valid_o)            \
  PIN(std::uint8_t, dma_ready_i)            \
  PIN(std::uint64_t, dma_address_o)         \
  PIN(std::uint16_t, dma_bytes_o)           \
  PIN(std::uint8_t, entry_valid_o)          \
  PIN(std::uint8_t, entry_ready_i)          \
  PIN(std::uint64_t, entry_rhf_address_o)   \
  PIN(std::uint8_t, entry_has_header_o)     \
  PIN(std::uint32_t, entry_header_o)        \
  PIN(std::uint64_t, entry_rhf_o)           \
  PIN(std::uint8_t, tail_valid_o)           \
  PIN(std::uint8_t, tail_ready_i)           \
  PIN(std::uint64_t, tail_address_o)        \
  PIN(std::uint32_t, tail_dwords_o)         \
  PIN(std::uint8_t, retire_valid_o)         \
  PIN(std::uint8_t, retire_packet_o)        \
  PIN(std::uint8_t, retire_context_o)       \
  PIN(std::uint8_t, retire_events_o)        \
  PIN(std::uint8_t, retire_pieces_o)        \
  PIN(std::uint8_t, retire_entry_o)         \
  PIN(std::uint8_t, retire_tail_o)          \
  PIN(std::uint8_t, stall_queue_o)          \
  PIN(std::uint8_t, stall_eager_o)          \
  PIN(std::uint8_t, idle_o)

extern "C" {

struct HfisimRtlPins {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot take them.
#define HFISIM_DECLARE_PIN(type, name) type* name;
  HFISIM_RTL_PINS(HFISIM_DECLARE_PIN)
#undef HFISIM_DECLARE_PIN
};

/// The cores of one run, and their waveform file.
struct HfisimRtlBench;
struct HfisimRtlCore;

/// What a library exports, as `hfisim_rtl_api`. No function throws or ends the process.
struct HfisimRtlApi {
  const char* stamp;
  /// `waves_path` is null, or a file that can be written.
  HfisimRtlBench* (*open)(const char* waves_path);
  /// Completes the waveform file, and frees the bench with its cores.
  void (*close)(HfisimRtlBench* bench);
  /// Fills `pins`. The state is random, by `seed`. No core may be added after the first dump.
  HfisimRtlCore* (*add_core)(HfisimRtlBench* bench, const char* name, std::uint32_t seed,
                             HfisimRtlPins* pins);
  /// Settles the core on its inputs. Returns null, or why the RTL stopped, which is for good.
  const char* (*eval)(HfisimRtlCore* core, std::uint64_t time_ps, bool with_assertions);
  /// Records every core. Each time is later than the one before.
  void (*dump)(HfisimRtlBench* bench, std::uint64_t time_ps);
};

/// Two signals that the waveform shows beside a core's ports, and that the RTL never sees.
struct HfisimRtlPacketIds {
  std::uint64_t hdr_packet_id;     ///< 0 unless hdr_valid_i is high
  std::uint64_t retire_packet_id;  ///< 0 unless retire_valid_o and retire_packet_o are high
};
/// Exported as `hfisim_rtl_packet_ids`, except by libraries from before it existed.
using HfisimRtlFindPacketIds = HfisimRtlPacketIds*(HfisimRtlCore* core);
}

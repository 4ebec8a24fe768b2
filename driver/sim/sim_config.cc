#include "hfisim/driver/sim/sim_config.h"

namespace hfisim {
namespace {

constexpr Duration kLongestDelay = std::chrono::milliseconds{1};
constexpr std::uint64_t kMostClocks = 100'000;
constexpr std::uint64_t kLargestBufferBytes = 64 * kMiB;

Setting& delay(Settings& keys, std::string_view name, Duration& target, std::string_view meaning) {
  return keys.time(name, target, meaning).range(Duration{0}, kLongestDelay);
}

void rate(Settings& keys, std::string_view name, std::uint64_t& target, std::string_view meaning) {
  keys.bit_rate(name, target, meaning).range(kGigabit, 100'000 * kGigabit);
}

void declare_host(Settings& keys, HostCosts& host) {
  delay(keys, "host_post", host.post,
        "CPU time to take one send or receive from the application. Assumed.");
  // Time must pass for a host that does nothing but poll.
  delay(keys, "host_poll", host.poll, "CPU time of one look for new packets. Assumed.")
      .range(std::chrono::nanoseconds{1}, kLongestDelay);
  delay(keys, "host_receive", host.receive, "CPU time to handle one packet's header. Assumed.");
  delay(keys, "host_send", host.send, "CPU time to build one packet's header. Assumed.");
  delay(keys, "host_match", host.match, "CPU time of one search of the matching queues. Assumed.");
  rate(keys, "host_copy_rate", host.copy_bits_per_second,
       "How fast the CPU copies within memory. Assumed.");
  rate(keys, "pio_copy_rate", host.pio_bits_per_second,
       "How fast the CPU writes PIO blocks. Assumed.");
  delay(keys, "system_call", host.system_call,
        "CPU time to enter and leave the kernel, for a TID or SDMA call. Assumed.");
  delay(keys, "tid_page", host.tid_page,
        "CPU time to register one page for expected receive. Assumed.");
  delay(keys, "sdma_packet", host.sdma_packet,
        "CPU time for the kernel to cut one packet from an SDMA request. Assumed.");
}

}  // namespace

void declare_timing(Settings& keys, SimConfig& config) {
  declare_host(keys, config.host);
  rate(keys, "bus_rate", config.nic.bus.bits_per_second,
       "Data rate of the host bus each way, after its own packet overhead. Assumed.");
  delay(keys, "bus_latency", config.nic.bus.latency,
        "Time to cross the host bus one way. Assumed.");
  delay(keys, "sdma_start", config.nic.sdma_start,
        "Time from an idle SDMA engine's doorbell to its first data. Assumed.");
  keys.clocks("receive_depth", config.receive.depth,
              "Core clocks that a packet spends in the receive pipeline. Assumed.")
      .range(1, kMostClocks);
  keys.clocks("receive_interval", config.receive.interval,
              "Fewest core clocks between two packets in the receive pipeline. Assumed.")
      .range(1, kMostClocks);
  keys.clocks("register_access", config.receive.access,
              "Core clocks that the receive side takes over a register access. Assumed.")
      .range(1, kMostClocks);
  rate(keys, "link_rate", config.fabric.link.bits_per_second,
       "Data rate of each link, each way. Sourced.");
  delay(keys, "link_latency", config.fabric.link.latency,
        "Time to cross one link, with the link layers at both ends. Assumed.");
  delay(keys, "switch_latency", config.fabric.latency,
        "Time for the start of a packet to cross an idle switch. Sourced.");
}

void declare_switch(Settings& keys, SimConfig& config) {
  keys.bytes("buffer", config.fabric.buffer_bytes,
             "The buffer of each input port. A NIC waits while its port's buffer is full.")
      .range(16 * kKiB, kLargestBufferBytes);
  keys.bytes("fecn_threshold", config.fabric.mark_threshold_bytes,
             "A packet is marked with FECN if more than this already waits for its output port.")
      .range(0, 1024 * kMiB);
}

}  // namespace hfisim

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
        "CPU time to take one send or receive from the application. Fitted for hfi; assumed for "
        "usnic.");
  // Time must pass for a host that does nothing but poll.
  delay(keys, "host_poll", host.poll, "CPU time of one look for new packets. Assumed.")
      .range(std::chrono::nanoseconds{1}, kLongestDelay);
  delay(keys, "host_receive", host.receive,
        "CPU time to handle one packet's header. Fitted for hfi; assumed for usnic.");
  delay(keys, "host_send", host.send, "CPU time to build one packet's header. Assumed.");
  delay(keys, "host_match", host.match,
        "CPU time of one search of the matching queues. Fitted for hfi; assumed for usnic.");
  rate(keys, "host_copy_rate", host.copy_bits_per_second,
       "How fast the CPU copies within memory. Fitted for hfi; assumed for usnic.");
}

void declare_hfi_host(Settings& keys, HostCosts& host) {
  rate(keys, "pio_copy_rate", host.pio_bits_per_second,
       "How fast the CPU writes PIO blocks. Fitted.");
  delay(keys, "system_call", host.system_call,
        "CPU time to enter and leave the kernel, for a TID or SDMA call. Assumed.");
  delay(keys, "tid_page", host.tid_page,
        "CPU time to register one page for expected receive. Assumed.");
  delay(keys, "sdma_packet", host.sdma_packet,
        "CPU time for the kernel to cut one packet from an SDMA request. Assumed.");
  delay(keys, "context_lock", host.context_lock,
        "CPU time to take and give back a lock of a shared context. Assumed.");
}

void declare_bus(Settings& keys, BusTiming& bus) {
  rate(keys, "bus_rate", bus.bits_per_second,
       "Data rate of the host bus each way, after its own packet overhead. Assumed.");
  delay(keys, "bus_latency", bus.latency, "Time to cross the host bus one way. Assumed.");
}

void declare_links(Settings& keys, SwitchConfig& fabric) {
  rate(keys, "link_rate", fabric.link.bits_per_second,
       "Data rate of each link, each way. Sourced.");
  delay(keys, "link_latency", fabric.link.latency,
        "Time to cross one link, with the link layers at both ends. Assumed.");
  delay(keys, "switch_latency", fabric.latency,
        "Time for the start of a packet to cross an idle switch. Sourced.");
}

void declare_buffer(Settings& keys, SwitchConfig& fabric) {
  keys.bytes("buffer", fabric.buffer_bytes,
             "The buffer of each input port. A NIC waits while its port's buffer is full.")
      .range(16 * kKiB, kLargestBufferBytes);
}

}  // namespace

void declare_timing(Settings& keys, SimConfig& config) {
  declare_host(keys, config.host);
  declare_hfi_host(keys, config.host);
  declare_bus(keys, config.nic.bus);
  delay(keys, "sdma_start", config.nic.sdma_start,
        "Time from an idle SDMA engine's doorbell to its first data. Assumed.");
  keys.clocks(
          "receive_depth", config.receive.depth,
          "Core clocks that a packet spends in the receive pipeline. Assumed: as in hfisim's RTL.")
      .range(1, kMostClocks);
  keys.clocks("receive_interval", config.receive.interval,
              "Fewest core clocks between two packets in the receive pipeline. Assumed: as in "
              "hfisim's RTL.")
      .range(1, kMostClocks);
  keys.clocks("register_access", config.receive.access,
              "Core clocks that the receive side takes over a register access. Assumed: as in "
              "hfisim's RTL.")
      .range(1, kMostClocks);
  declare_links(keys, config.fabric);
}

void declare_switch(Settings& keys, SimConfig& config) {
  declare_buffer(keys, config.fabric);
  keys.bytes("fecn_threshold", config.fabric.mark_threshold_bytes,
             "A packet is marked with FECN if more than this already waits for its output port.")
      .range(0, 1024 * kMiB);
}

SimConfig default_usnic_sim_config() {
  SimConfig config;
  // The HFI's fitted costs are another CPU's, and include an MPI library.
  config.host.post = std::chrono::nanoseconds{100};
  config.host.receive = std::chrono::nanoseconds{80};
  config.host.match = std::chrono::nanoseconds{30};
  config.host.copy_bits_per_second = 96 * kGigabit;
  config.fabric.link = {.bits_per_second = 10 * kGigabit, .latency = std::chrono::nanoseconds{100}};
  config.fabric.latency = std::chrono::nanoseconds{190};
  return config;
}

void declare_usnic_timing(Settings& keys, SimConfig& config) {
  declare_host(keys, config.host);
  declare_bus(keys, config.usnic.bus);
  delay(keys, "nic_latency", config.usnic.pipeline,
        "Time that a frame spends in the NIC's own pipeline, each way. Fitted.");
  declare_links(keys, config.fabric);
}

void declare_usnic_switch(Settings& keys, SimConfig& config) {
  declare_buffer(keys, config.fabric);
}

}  // namespace hfisim

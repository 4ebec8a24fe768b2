// packets.pcapng: every packet as its sender made it, written as the run goes.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "hfisim/base/bytes.h"
#include "hfisim/base/time.h"

namespace hfisim {

/// Every call throws InputError if the file cannot be written.
class PacketCapture {
 public:
  enum class Link { kOmniPath, kEthernet };

  PacketCapture(std::string path, Link link);
  void add(ConstBytes packet, std::uint32_t link_crc, Instant when);
  void finish();

 private:
  template <class T>
  void put(T value);
  void put_erf_header(std::size_t wire_bytes, std::uint64_t nanoseconds);
  /// Writes what has been put since the last block.
  void write_block(std::uint32_t type);
  void check() const;

  std::string path_;
  Link link_;
  std::ofstream file_;
  std::vector<std::uint8_t> body_;
};

}  // namespace hfisim

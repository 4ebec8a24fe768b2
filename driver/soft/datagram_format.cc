#include "hfisim/driver/soft/datagram_format.h"

#include <algorithm>

#include "hfisim/base/field.h"
#include "hfisim/base/random.h"

namespace hfisim::soft {
namespace {

constexpr std::uint32_t kMagic = 'H' | 'S' << 8;
constexpr std::uint32_t kVersion = 1;

namespace head {
using Magic = Le16<0>;
using Version = Le16<2, 0, 8>;
using WantsCredit = Le16<2, 8, 1>;
using Probe = Le16<2, 9, 1>;
using Answer = Le16<2, 10, 1>;
using MidPacket = Le16<2, 11, 1>;
using Check = Le32<4>;
using RunId = Le32<8>;
using Records = Le32<12>;
constexpr std::size_t kSent = 16;
constexpr std::size_t kTaken = 24;
constexpr std::size_t kLimit = 32;
}  // namespace head

namespace entry {
using PacketBytes = Le16<0>;
using Offset = Le16<2>;
using Length = Le16<4>;
using Sc4 = Le16<6, 0, 1>;
using EndedBad = Le16<6, 1, 1>;
using Uncorrectable = Le16<6, 2, 1>;
using EccError = Le16<6, 3, 1>;
using SourceContext = Le16<6, 8, 8>;
using Icrc = Le32<8>;
using SourceNic = Le32<12>;
}  // namespace entry

// One wrong count would put the two ends out of step for good, so the header has a check of its
// own. The packets have their ICRC.
std::uint32_t compute_check(ConstBytes header_and_table) {
  std::uint64_t state = mix_bits(load<std::uint32_t>(header_and_table.data()));
  for (std::size_t at = head::Check::kEnd; at < header_and_table.size(); at += sizeof state) {
    state = mix_bits(state + load<std::uint64_t>(&header_and_table[at]));
  }
  return static_cast<std::uint32_t>(state);
}

void write_record(const Record& record, std::uint8_t* at) {
  entry::PacketBytes::set(at, record.packet_bytes);
  entry::Offset::set(at, record.offset_bytes);
  entry::Length::set(at, record.bytes.size());
  entry::Sc4::set(at, record.sideband.sc4);
  entry::EndedBad::set(at, record.sideband.ended_bad);
  entry::Uncorrectable::set(at, record.sideband.link_uncorrectable);
  entry::EccError::set(at, record.sideband.ecc_error);
  entry::SourceContext::set(at, record.sideband.source_context);
  entry::Icrc::set(at, record.sideband.crc.value());
  entry::SourceNic::set(at, record.sideband.source_nic);
}

Record read_record(const std::uint8_t* at, ConstBytes bytes) {
  return {.packet_bytes = entry::PacketBytes::get(at),
          .offset_bytes = entry::Offset::get(at),
          .bytes = bytes,
          .sideband = {.source_nic = entry::SourceNic::get(at),
                       .source_context = entry::SourceContext::get(at),
                       .crc = entry::Icrc::get(at),
                       .sc4 = entry::Sc4::get(at) != 0,
                       .ended_bad = entry::EndedBad::get(at) != 0,
                       .link_uncorrectable = entry::Uncorrectable::get(at) != 0,
                       .ecc_error = entry::EccError::get(at) != 0}};
}

bool is_sound(const Record& record, bool is_alone) {
  return record.packet_bytes <= kMostPacketBytes &&
         record.offset_bytes + record.bytes.size() <= record.packet_bytes &&
         (record.bytes.size() == record.packet_bytes || (is_alone && !record.bytes.empty()));
}

}  // namespace

void write_header_and_table(const Contents& contents, Bytes into) {
  const Bytes written = into.first(table_end(contents.count));
  std::ranges::fill(written, 0);
  std::uint8_t* at = written.data();
  const LinkHeader& header = contents.header;
  head::Magic::set(at, kMagic);
  head::Version::set(at, kVersion);
  head::WantsCredit::set(at, header.wants_credit);
  head::Probe::set(at, header.is_probe);
  head::Answer::set(at, header.is_answer);
  head::MidPacket::set(at, header.is_mid_packet);
  head::RunId::set(at, header.run_id);
  head::Records::set(at, contents.count);
  store<std::uint64_t>(at + head::kSent, header.sent);
  store<std::uint64_t>(at + head::kTaken, header.taken);
  store<std::uint64_t>(at + head::kLimit, header.limit);
  for (std::size_t index = 0; index < contents.count; ++index) {
    write_record(contents.table[index], at + table_end(index));
  }
  head::Check::set(at, compute_check(written));
}

bool parse_datagram(ConstBytes datagram, Contents& contents) {
  if (datagram.size() < kLinkHeaderBytes) return false;
  const std::uint8_t* at = datagram.data();
  const std::size_t count = head::Records::get(at);
  if (head::Magic::get(at) != kMagic || head::Version::get(at) != kVersion ||
      count > kMostRecords || datagram.size() < table_end(count) ||
      head::Check::get(at) != compute_check(datagram.first(table_end(count)))) {
    return false;
  }
  contents.header = {.run_id = head::RunId::get(at),
                     .sent = load<std::uint64_t>(at + head::kSent),
                     .taken = load<std::uint64_t>(at + head::kTaken),
                     .limit = load<std::uint64_t>(at + head::kLimit),
                     .wants_credit = head::WantsCredit::get(at) != 0,
                     .is_probe = head::Probe::get(at) != 0,
                     .is_answer = head::Answer::get(at) != 0,
                     .is_mid_packet = head::MidPacket::get(at) != 0};
  contents.count = count;

  ConstBytes rest = datagram.subspan(table_end(count));
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t length = entry::Length::get(at + table_end(index));
    if (length > rest.size()) return false;
    contents.table[index] = read_record(at + table_end(index), rest.first(length));
    if (!is_sound(contents.table[index], count == 1)) return false;
    rest = rest.subspan(length);
  }
  return rest.empty();
}

}  // namespace hfisim::soft

#include "hfisim/host/psm/active_packet.h"

#include <algorithm>

namespace hfisim::psm {
namespace {

constexpr std::size_t kArgumentBytes = 8;
constexpr std::size_t kHeaderArguments = 2;
constexpr std::size_t kInlineBytes = kHeaderArguments * kArgumentBytes;

bool fits_in_header(std::size_t arguments, std::size_t data_bytes) {
  return data_bytes > 0 && arguments * kArgumentBytes + data_bytes <= kInlineBytes;
}

std::size_t spilled_bytes(std::size_t arguments) {
  return (std::max(arguments, kHeaderArguments) - kHeaderArguments) * kArgumentBytes;
}

/// The place of an argument, in the header or in the payload.
template <class Range>
auto* argument_at(std::size_t index, Range header, Range payload) {
  return index < kHeaderArguments ? &header[field::kAmData + index * kArgumentBytes]
                                  : &payload[spilled_bytes(index)];
}

}  // namespace

std::uint32_t active_payload_bytes(const ActiveMessage& message) {
  const std::size_t count = message.arguments.size();
  if (fits_in_header(count, message.data.size())) return 0;
  return round_up(static_cast<std::uint32_t>(spilled_bytes(count) + message.data.size()),
                  kDwordBytes);
}

void encode_active(const ActiveMessage& message, Header& header, Bytes payload) {
  const std::size_t count = message.arguments.size();
  header.set<field::AmHandler>(message.handler)
      .set<field::AmArguments>(count)
      .set_payload_bytes(static_cast<std::uint32_t>(payload.size()));
  for (std::size_t index = 0; index < count; ++index) {
    store<std::uint64_t>(argument_at<Bytes>(index, header.bytes, payload),
                         message.arguments[index]);
  }
  if (fits_in_header(count, message.data.size())) {
    header.set<field::AmIsTiny>(1).set<field::AmLength>(message.data.size() % kInlineBytes);
    set_inline_bytes(header, field::kAmData + count * kArgumentBytes, message.data);
    return;
  }
  const Bytes rest = payload.subspan(spilled_bytes(count));
  std::copy_n(message.data.data(), message.data.size(), rest.begin());
  std::ranges::fill(rest.subspan(message.data.size()), 0);
  header.set<field::AmLength>(rest.size() - message.data.size());
}

std::optional<ActiveMessage> decode_active(const Header& header, ConstBytes payload,
                                           ActiveArguments& arguments) {
  const std::size_t count = header.get<field::AmArguments>();
  const std::size_t length = header.get<field::AmLength>();
  const std::size_t spilled = spilled_bytes(count);
  ConstBytes data;
  if (header.get<field::AmIsTiny>() != 0) {
    const std::size_t data_bytes = length == 0 ? kInlineBytes : length;
    if (!payload.empty() || !fits_in_header(count, data_bytes)) return std::nullopt;
    data = inline_bytes(header, field::kAmData + count * kArgumentBytes, data_bytes);
  } else {
    if (count > kMaxActiveArguments || length >= kDwordBytes || spilled + length > payload.size()) {
      return std::nullopt;
    }
    data = payload.subspan(spilled, payload.size() - spilled - length);
  }
  for (std::size_t index = 0; index < count; ++index) {
    arguments[index] = load<std::uint64_t>(argument_at<ConstBytes>(index, header.bytes, payload));
  }
  return ActiveMessage{.handler = static_cast<std::uint8_t>(header.get<field::AmHandler>()),
                       .arguments = std::span(arguments).first(count),
                       .data = data};
}

}  // namespace hfisim::psm

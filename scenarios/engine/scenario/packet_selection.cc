#include "hfisim/scenarios/engine/scenario/packet_selection.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/input/table_reader.h"
#include "hfisim/scenarios/engine/scenario/limits.h"

namespace hfisim {
namespace {

constexpr std::uint64_t kLargestCode = 15;

/// Nothing if no such packet can be built.
NamedValues fields_when_built(const PacketDecoder& decoder, std::size_t opcode,
                              const NamedValues& stated, ConstBytes payload = {}) {
  try {
    return decoder.fields(decoder.build(opcode, stated, payload));
  } catch (const InputError&) {
    return {};
  }
}

/// Which fields a packet has can depend on flags and small codes among them, so those are tried. A
/// field is taken for neither if 1 and 2 both leave the list as it is.
void add_variants(NamedValues& all, const PacketDecoder& decoder, std::size_t opcode,
                  NamedValues stated) {
  const NamedValues plain = fields_when_built(decoder, opcode, stated);
  add_missing(all, plain);
  stated.emplace_back();
  for (const NamedValue& field : plain) {
    for (std::uint64_t value = 1, last = 2; value <= last; ++value) {
      stated.back() = {field.name, value};
      const NamedValues variant = fields_when_built(decoder, opcode, stated);
      if (variant.empty()) break;
      if (std::ranges::equal(variant, plain, {}, &NamedValue::name, &NamedValue::name)) continue;
      last = kLargestCode;
      const std::size_t known = all.size();
      add_missing(all, variant);
      if (all.size() > known) add_variants(all, decoder, opcode, stated);
    }
  }
}

std::vector<std::string> find_field_names(const PacketDecoder& decoder) {
  NamedValues all;
  for (const SelectorInfo& selector : decoder.selectors()) {
    if (!selector.is_tracked) all.push_back({std::string(selector.name)});
  }
  for (std::size_t opcode = 0; opcode < decoder.opcodes().size(); ++opcode) {
    add_variants(all, decoder, opcode, {});
    add_missing(all, fields_when_built(decoder, opcode, {}, std::array<std::uint8_t, 64>{}));
  }
  std::vector<std::string> names;
  names.reserve(all.size());
  for (NamedValue& field : all) names.push_back(std::move(field.name));
  return names;
}

}  // namespace

void declare(Settings& keys, PacketSelection& selection, const PacketDecoder& decoder) {
  keys.count("src", selection.src, "Selects packets from this node.").range(0, limits::kLastNode);
  keys.count("dst", selection.dst, "Selects packets to this node.").range(0, limits::kLastNode);

  std::vector<std::string_view> opcodes;
  for (const OpcodeInfo& opcode : decoder.opcodes()) opcodes.push_back(opcode.name);
  keys.choice("opcode", selection.opcodes, std::move(opcodes), "Selects these opcodes.");

  selection.fields.resize(decoder.selectors().size());
  for (std::size_t index = 0; const SelectorInfo& field : decoder.selectors()) {
    Setting& key = keys.count(field.name, selection.fields[index++], field.meaning);
    key.range(0, field.max).unit = field.is_flag ? Unit::kFlag : Unit::kCount;
  }
  keys.count("entry", selection.entry,
             "Selects the packets, in both directions, that serve the messages of this traffic "
             "entry, counted from 0. On PSM that leaves out a go-back-N flow's ACK, NAK and "
             "ERR_CHK. RUDP and CH3, whose packets show no tags, refuse it.");
  keys.count("attempt", selection.attempt,
             "Selects a packet's first sending (1), its first resend (2), and so on.")
      .range(1, Setting::kAny);
  keys.time("after", selection.after, "Selects packets from this time on.");
  keys.time("until", selection.until, "Selects packets before this time.");
}

void check_consistent(const PacketSelection& selection, std::string_view path) {
  if (selection.src && selection.src == selection.dst) {
    throw InputError(fmt::format("{}: src and dst are the same node", path));
  }
  if (selection.until && *selection.until <= selection.after.value_or(Duration{0})) {
    throw InputError(fmt::format("{}: until must be later than after", path));
  }
}

PacketSelection read_selection(const Table& table, std::string_view path,
                               const PacketDecoder& decoder) {
  PacketSelection selection;
  Settings keys;
  declare(keys, selection, decoder);
  read_table(table, keys, path);
  check_consistent(selection, path);
  return selection;
}

bool names_connection(const PacketSelection& selection, const PacketDecoder& decoder) {
  return std::ranges::any_of(selection.opcodes, [&](std::size_t opcode) {
    return decoder.opcodes()[opcode].is_connection;
  });
}

std::optional<std::string_view> tracked_key(const PacketSelection& selection,
                                            const PacketDecoder& decoder) {
  if (selection.entry) return "entry";
  for (std::size_t index = 0; index < selection.fields.size(); ++index) {
    const SelectorInfo& selector = decoder.selectors()[index];
    if (selection.fields[index] && selector.is_tracked) return selector.name;
  }
  return std::nullopt;
}

const std::vector<std::string>& field_names(const PacketDecoder& decoder) {
  static std::mutex mutex;
  static std::map<const PacketDecoder*, std::vector<std::string>> known;
  const std::scoped_lock lock(mutex);
  std::vector<std::string>& names = known[&decoder];
  if (names.empty()) names = find_field_names(decoder);
  return names;
}

std::optional<std::uint64_t> field_of(ConstBytes packet, std::string_view name,
                                      const PacketDecoder& decoder) {
  const auto selectors = decoder.selectors();
  const auto selector = std::ranges::find(selectors, name, &SelectorInfo::name);
  if (selector != selectors.end()) return decoder.select(selector - selectors.begin(), packet);
  const NamedValues fields = decoder.fields(packet);
  const auto field = std::ranges::find(fields, name, &NamedValue::name);
  return field == fields.end() ? std::nullopt : std::optional(field->value);
}

}  // namespace hfisim

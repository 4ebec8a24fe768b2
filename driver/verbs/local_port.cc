#include "hfisim/driver/verbs/local_port.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include <fmt/core.h>

namespace hfisim::verbs {
namespace {

constexpr std::uint8_t kHopLimit = 255;
/// An address handle has eight bits for the index.
constexpr int kMaxGids = 256;

constexpr std::string_view kHowToGetADevice =
    "Load the driver of an InfiniBand or RoCE NIC and install ibverbs-providers; or make a "
    "Soft-RoCE device with `sudo rdma link add rxe0 type rxe netdev INTERFACE`; or run the "
    "command in a guest that has one, with `scripts/softroce COMMAND...`";

void append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty()) list += separator;
  list += item;
}

const char* type_name(const ibv_gid_entry& entry) {
  if (entry.gid_type == IBV_GID_TYPE_IB) return "InfiniBand";
  return entry.gid_type == IBV_GID_TYPE_ROCE_V1 ? "RoCE v1" : "RoCE v2";
}

Network network_of(const ibv_gid_entry& entry) {
  if (entry.gid_type == IBV_GID_TYPE_IB) return Network::kInfiniBand;
  if (entry.gid_type == IBV_GID_TYPE_ROCE_V1) return Network::kRoceV1;
  return Gid::of(entry.gid).is_ipv4() ? Network::kRoceV2Ipv4 : Network::kRoceV2Ipv6;
}

/// Lower is better. Index 0 of a RoCE port is link-local, and often has no route.
std::tuple<bool, bool, bool, std::uint32_t> rank(const ibv_gid_entry& entry) {
  if (entry.gid_type == IBV_GID_TYPE_IB) return {false, false, false, entry.gid_index};
  const Gid gid = Gid::of(entry.gid);
  return {entry.gid_type != IBV_GID_TYPE_ROCE_V2, gid.is_link_local(), !gid.is_ipv4(),
          entry.gid_index};
}

std::string listed(const std::vector<ibv_gid_entry>& table) {
  std::string list;
  for (const ibv_gid_entry& entry : table) {
    append(
        list, ", ",
        fmt::format("{} ({}, {})", entry.gid_index, type_name(entry), Gid::of(entry.gid).text()));
  }
  return list;
}

Handle<ibv_context> open_device(ibv_device* device) {
  return own(ibv_open_device(device), fmt::format("ibv_open_device({})", device->name));
}

/// The ports of the device that the options allow.
std::vector<std::uint8_t> port_numbers(ibv_device* device, std::optional<std::uint32_t> wanted) {
  if (device->transport_type != IBV_TRANSPORT_IB) {
    throw DriverError(fmt::format("{} is neither InfiniBand nor RoCE", device->name));
  }
  ibv_device_attr attributes{};
  check(ibv_query_device(open_device(device).get(), &attributes), "ibv_query_device");
  std::vector<std::uint8_t> numbers;
  std::string all;
  for (std::uint32_t number = 1; number <= attributes.phys_port_cnt; ++number) {
    if (wanted.value_or(number) == number) numbers.push_back(static_cast<std::uint8_t>(number));
    append(all, ", ", std::to_string(number));
  }
  if (numbers.empty()) {
    throw DriverError(
        fmt::format("{} has no port {}; its ports are: {}", device->name, wanted.value_or(1), all));
  }
  return numbers;
}

}  // namespace

LocalPort LocalPort::choose(const VerbsOptions& options) {
  int count = 0;
  const Handle<ibv_device*> devices(ibv_get_device_list(&count));
  if (!devices || count == 0) {
    const std::string cause = devices ? "" : ": " + failed_call("ibv_get_device_list", errno);
    throw DriverError(fmt::format("no RDMA device{}. {}", cause, kHowToGetADevice));
  }

  std::string names;
  std::string objections;
  for (ibv_device* device : std::span(devices.get(), count)) {
    append(names, ", ", device->name);
    if (!options.device.empty() && options.device != device->name) continue;
    std::vector<std::uint8_t> numbers;
    try {
      numbers = port_numbers(device, options.port);
    } catch (const DriverError& error) {
      append(objections, ". ", error.what());
    }
    for (const std::uint8_t number : numbers) {
      try {
        return {device, number, options};
      } catch (const DriverError& error) {
        append(objections, ". ", error.what());
      }
    }
  }
  if (!objections.empty()) throw DriverError(objections);
  throw DriverError(
      fmt::format("no RDMA device is named \"{}\"; this machine has: {}", options.device, names));
}

LocalPort::LocalPort(ibv_device* device, std::uint8_t number, const VerbsOptions& options)
    : context_(open_device(device)),
      domain_(own(ibv_alloc_pd(context()), "ibv_alloc_pd")),
      number_(number) {
  check(ibv_query_port(context(), number, &attributes_), "ibv_query_port");
  if (attributes_.state != IBV_PORT_ACTIVE) {
    throw DriverError(fmt::format(
        "{} is down ({}); check the cable, and {}", name(), ibv_port_state_str(attributes_.state),
        attributes_.link_layer == IBV_LINK_LAYER_ETHERNET
            ? "bring its interface up with `ip link set INTERFACE up` (`rdma link` names it)"
            : "that a subnet manager such as opensm is running"));
  }
  address_.lid = attributes_.lid;
  address_.mtu_bytes = options.mtu_bytes.value_or(active_mtu_bytes());
  if (address_.mtu_bytes < kMinMtuBytes || address_.mtu_bytes > active_mtu_bytes()) {
    throw DriverError(fmt::format("an MTU of {} is not possible: {} allows {} to {}",
                                  address_.mtu_bytes, name(), kMinMtuBytes, active_mtu_bytes()));
  }
  choose_gid(options.gid_index);
}

std::vector<ibv_gid_entry> LocalPort::gid_table() const {
  std::vector<ibv_gid_entry> table;
  for (int index = 0; index < std::min(attributes_.gid_tbl_len, kMaxGids); ++index) {
    ibv_gid_entry entry{};
    const int result = ibv_query_gid_ex(context(), number_, index, &entry, 0);
    if (result == ENODATA) continue;
    check(result, "ibv_query_gid_ex");
    table.push_back(entry);
  }
  return table;
}

void LocalPort::choose_gid(std::optional<std::uint32_t> index) {
  const std::vector<ibv_gid_entry> table = gid_table();
  std::vector<ibv_gid_entry> candidates = table;
  if (index) std::erase_if(candidates, [&](const auto& gid) { return gid.gid_index != *index; });
  std::ranges::sort(candidates, {}, rank);

  std::string cause;
  for (const ibv_gid_entry& candidate : candidates) {
    gid_ = candidate;
    address_.gid = Gid::of(gid_.gid);
    address_.network = network_of(gid_);
    // A GID that cannot reach itself reaches nobody.
    if (route_to(address_)) return;
    cause = ": " + failed_call("ibv_create_ah", errno);
  }
  const std::string known = table.empty() ? "none" : listed(table);
  if (index) {
    throw DriverError(
        fmt::format("{} has no usable GID {}{}; its GIDs are: {}", name(), *index, cause, known));
  }
  throw DriverError(
      fmt::format("{} has no usable GID{}; its GIDs are: {}. Give its interface an address with "
                  "`ip address add`",
                  name(), cause, known));
}

bool LocalPort::find_gid_again() {
  for (const ibv_gid_entry& entry : gid_table()) {
    if (entry.gid_type == gid_.gid_type && Gid::of(entry.gid) == address_.gid) {
      gid_ = entry;
      return true;
    }
  }
  return false;
}

Handle<ibv_ah> LocalPort::route_to(const UdAddress& peer) const {
  ibv_ah_attr route{.dlid = peer.lid, .port_num = number_};
  if (address_.network != Network::kInfiniBand || !peer.gid.shares_subnet_with(address_.gid) ||
      (attributes_.flags & IBV_QPF_GRH_REQUIRED) != 0) {
    route.is_global = 1;
    std::ranges::copy(peer.gid.bytes, route.grh.dgid.raw);
    route.grh.sgid_index = static_cast<std::uint8_t>(gid_.gid_index);
    route.grh.hop_limit = kHopLimit;
  }
  return Handle<ibv_ah>(ibv_create_ah(domain(), &route));
}

std::uint32_t LocalPort::active_mtu_bytes() const {
  return kMinMtuBytes << (attributes_.active_mtu - IBV_MTU_256);
}

std::string LocalPort::name() const {
  return fmt::format("{} port {}", context_->device->name, number_);
}

std::string LocalPort::description() const {
  const std::string lid =
      address_.network == Network::kInfiniBand ? fmt::format("LID {}, ", address_.lid) : "";
  return fmt::format("{}, {}, {}GID {} ({}), MTU {}", name(), type_name(gid_), lid, gid_.gid_index,
                     address_.gid.text(), address_.mtu_bytes);
}

}  // namespace hfisim::verbs

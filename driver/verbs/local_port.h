// The device, port and GID that the options name or leave to us, and routes from there.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hfisim/driver/verbs/handles.h"
#include "hfisim/driver/verbs/ud_address.h"
#include "hfisim/driver/verbs/verbs_port.h"

namespace hfisim::verbs {

class LocalPort {
 public:
  /// Opens the first port that suits. Throws DriverError with what is wrong with each.
  static LocalPort choose(const VerbsOptions& options);

  [[nodiscard]] ibv_context* context() const { return context_.get(); }
  [[nodiscard]] ibv_pd* domain() const { return domain_.get(); }
  [[nodiscard]] std::uint8_t number() const { return number_; }
  [[nodiscard]] std::uint32_t active_mtu_bytes() const;
  /// Lacks the queue pair and its key.
  [[nodiscard]] const UdAddress& address() const { return address_; }
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string description() const;

  /// Null, with errno set, if there is no route.
  [[nodiscard]] Handle<ibv_ah> route_to(const UdAddress& peer) const;
  /// A RoCE GID leaves the table when its interface goes down, and may return at another index.
  /// False while it is absent.
  bool find_gid_again();

 private:
  LocalPort(ibv_device* device, std::uint8_t number, const VerbsOptions& options);
  [[nodiscard]] std::vector<ibv_gid_entry> gid_table() const;
  void choose_gid(std::optional<std::uint32_t> index);

  Handle<ibv_context> context_;
  Handle<ibv_pd> domain_;
  std::uint8_t number_;
  ibv_port_attr attributes_{};
  ibv_gid_entry gid_{};
  UdAddress address_;
};

}  // namespace hfisim::verbs

// The PSM stack on an Omni-Path adapter, with no scenario, no Python and no SystemC. Two contexts
// of this process exchange messages. Without an adapter: hfisim exec -- hfi1_messages
#include <array>
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>

#include "hfisim/driver/hfi1/hfi1_port.h"
#include "hfisim/host/psm/endpoint.h"

namespace {

using namespace hfisim;

Instant now() {
  static const auto start = std::chrono::steady_clock::now();
  return Instant{std::chrono::steady_clock::now() - start};
}

struct Context {
  NoEvents events;
  std::unique_ptr<Hfi1Port> port = open_hfi1_port();
  std::unique_ptr<Endpoint> endpoint =
      psm::make_endpoint({}, {.hfi = port.get(), .events = &events, .seed = port->info().context});
};

void await_one(Endpoint& waiting, Endpoint& other) {
  std::optional<Completion> completion;
  while (!(completion = waiting.next_completion())) {
    waiting.progress(now());
    other.progress(now());
    std::this_thread::yield();
  }
  if (completion->status != Status::kOk) throw std::runtime_error("an operation failed");
}

void await_both(Endpoint& one, Endpoint& other) {
  await_one(one, other);
  await_one(other, one);
}

void send_text(Endpoint& sender, Endpoint& receiver, const std::string& text) {
  std::string arrived(text.size(), '?');
  const std::array from{
      ConstBytes{reinterpret_cast<const std::uint8_t*>(text.data()), text.size()}};
  const std::array into{Bytes{reinterpret_cast<std::uint8_t*>(arrived.data()), arrived.size()}};
  receiver.receive({.buffers = into}, now());
  sender.send({.peer = 1, .buffers = from}, now());
  await_both(sender, receiver);
  if (arrived != text) throw std::runtime_error("the message arrived damaged");
  std::cout << text.size() << " bytes arrived intact\n";
}

}  // namespace

int main() try {
  std::cout << describe_hfi1_port() << '\n';
  std::array<Context, 2> contexts;
  Endpoint& sender = *contexts[0].endpoint;
  Endpoint& receiver = *contexts[1].endpoint;
  sender.connect(/*id=*/0, /*peer=*/1, receiver.address_for(0), now());
  receiver.connect(/*id=*/0, /*peer=*/0, sender.address_for(1), now());
  await_both(sender, receiver);

  std::string numbers;
  while (numbers.size() < kMiB) numbers += std::to_string(numbers.size());
  send_text(sender, receiver, "by PIO");
  send_text(sender, receiver, numbers.substr(0, kMiB));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

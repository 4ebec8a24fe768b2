// psm_interop SENDER RECEIVER STEP...
//
// Two processes, each "ours" or "libpsm2", connect, take the steps and disconnect. The sender opens
// the device first, so under `hfisim exec` it is node 0. A step is one of
//
//   message:SIZE:OFFSET   received OFFSET bytes past a page boundary
//   sync:SIZE:OFFSET      which must not complete before its receive is posted
//   active:SIZE:ARGUMENTS a request, and a reply with the same contents
//
// Each process on our stack prints its counters. Wrong data is reported, and the exit status is 1.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hfisim/base/random.h"
#include "peer.h"

namespace hfisim::interop {
namespace {

constexpr std::uint8_t kUntouched = 0xEE;
constexpr std::chrono::milliseconds kUnmatchedTime{100};
constexpr unsigned kPatienceSeconds = 120;

struct Step {
  std::string kind;
  std::size_t size = 0;
  std::size_t detail = 0;

  static Step parse(std::string text) {
    std::ranges::replace(text, ':', ' ');
    Step step;
    std::istringstream(text) >> step.kind >> step.size >> step.detail;
    if (step.kind == "message" || step.kind == "sync" || step.kind == "active") return step;
    throw std::runtime_error("no such step: " + text);
  }
};

ActiveContents contents_of(std::size_t size, std::size_t arguments, std::uint64_t number) {
  RandomStream random(number, "contents");
  ActiveContents contents{std::vector<std::uint64_t>(arguments), std::vector<std::uint8_t>(size)};
  for (std::uint64_t& argument : contents.arguments) argument = random.next();
  for (std::uint8_t& byte : contents.data)
    byte = static_cast<std::uint8_t>(random.below(kUntouched));
  return contents;
}

class Side {
 public:
  Side(bool sends, std::string_view stack, int socket) : sends_(sends), socket_(socket) {
    if (stack != "ours" && stack != "libpsm2")
      throw std::runtime_error("a stack is ours or libpsm2");
    Address other;
    if (!sends) other = hear(0).value();
    peer_ = stack == "ours" ? open_our_stack() : open_libpsm2();
    tell(peer_->address());
    if (sends) other = hear(0).value();
    peer_->connect(other);
    meet();
  }

  void take(const Step& step, std::uint64_t number) {
    if (step.kind == "active") return exchange_active(contents_of(step.size, step.detail, number));
    const std::vector<std::uint8_t> message = contents_of(step.size, 0, number).data;
    // Both halves of the tag matter.
    const std::uint64_t tag = mix_bits(number);
    sends_ ? send(message, tag, step.kind == "sync") : receive(message, tag, step);
  }

  int finish() {
    meet();
    peer_->disconnect();
    meet();
    for (const auto& [name, value] : peer_->counters()) {
      fmt::print("{}.{} {}\n", sends_ ? "sender" : "receiver", name, value);
      std::fflush(stdout);  // so that the two processes' lines stay whole
    }
    return wrong_ ? 1 : 0;
  }

 private:
  void tell(Address word) const {
    if (::send(socket_, &word, sizeof word, MSG_NOSIGNAL) < 0)
      throw std::runtime_error("the other side has gone");
  }
  [[nodiscard]] std::optional<Address> hear(int flags) const {
    Address word;
    const ssize_t length = recv(socket_, &word, sizeof word, flags);
    if (length == 0) throw std::runtime_error("the other side has gone");
    return length > 0 ? std::optional(word) : std::nullopt;
  }

  template <class Goal>
  void poll_until(const Goal& goal) {
    while (!goal()) {
      if (const auto length = peer_->poll()) completed_ = length;
      std::this_thread::sleep_for(std::chrono::microseconds{50});  // leaves the model a core
    }
  }
  /// Waits for the other side to get here too.
  void meet() {
    tell({});
    poll_until([this] { return hear(MSG_DONTWAIT).has_value(); });
  }
  void complete(std::size_t length_bytes) {
    poll_until([this] { return completed_.has_value(); });
    if (completed_ != length_bytes)
      object(fmt::format("{} bytes completed, of {}", *completed_, length_bytes));
    completed_.reset();
  }
  void object(const std::string& cause) {
    fmt::print(stderr, "WRONG: {}\n", cause);
    wrong_ = true;
  }

  void send(ConstBytes message, std::uint64_t tag, bool synchronous) {
    if (!synchronous) meet();
    peer_->send(message, tag, synchronous);
    if (synchronous) {
      const auto until = std::chrono::steady_clock::now() + kUnmatchedTime;
      poll_until([until] { return std::chrono::steady_clock::now() >= until; });
      if (completed_) object("a synchronous send completed with no receive posted");
      meet();
    }
    complete(message.size());
  }

  void receive(ConstBytes message, std::uint64_t tag, const Step& step) {
    std::vector<std::uint8_t> memory(message.size() + step.detail + 3 * kPageBytes, kUntouched);
    const std::size_t start =
        2 * kPageBytes - reinterpret_cast<std::uintptr_t>(memory.data()) % kPageBytes + step.detail;
    std::vector<std::uint8_t> due = memory;
    std::ranges::copy(message, &due[start]);
    if (step.kind == "sync") meet();
    peer_->receive(Bytes(memory).subspan(start, message.size()), tag);
    if (step.kind != "sync") meet();
    complete(message.size());

    std::size_t wrong_bytes = 0;
    for (std::size_t at = 0; at < memory.size(); ++at) wrong_bytes += memory[at] != due[at];
    if (wrong_bytes == 0) return;
    const auto first = std::ranges::mismatch(memory, due).in1 - memory.begin() -
                       static_cast<std::ptrdiff_t>(start);
    object(fmt::format(
        "{} of {} bytes at offset {} differ, from byte {} on, and the receive reported no error",
        wrong_bytes, message.size(), step.detail, first));
  }

  void exchange_active(const ActiveContents& contents) {
    peer_->handled.clear();
    meet();
    if (sends_) peer_->request(contents);
    poll_until([this] { return !peer_->handled.empty(); });
    meet();
    if (peer_->handled != std::vector{contents}) object("an active message changed on its way");
  }

  bool sends_;
  int socket_;
  std::unique_ptr<Peer> peer_;
  std::optional<std::size_t> completed_;
  bool wrong_ = false;
};

int play(bool sends, std::span<char*> arguments, int socket) try {
  alarm(kPatienceSeconds);
  Side side(sends, arguments[sends ? 1 : 2], socket);
  for (std::size_t at = 3; at < arguments.size(); ++at) side.take(Step::parse(arguments[at]), at);
  return side.finish();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}: {}\n", sends ? "sender" : "receiver", error.what());
  return 2;
}

}  // namespace
}  // namespace hfisim::interop

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only printing can throw
  int sockets[2];
  if (count < 3 || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) != 0) {
    std::fputs("usage: psm_interop ours|libpsm2 ours|libpsm2 STEP...\n", stderr);
    return 2;
  }
  const pid_t receiver = fork();
  const bool sends = receiver != 0;
  close(sockets[sends ? 1 : 0]);
  const int own = hfisim::interop::play(sends, {words, words + count}, sockets[sends ? 0 : 1]);
  if (!sends) return own;
  close(sockets[0]);
  int status = 0;
  if (receiver < 0 || waitpid(receiver, &status, 0) < 0 || !WIFEXITED(status)) return 2;
  return std::max(own, WEXITSTATUS(status));
}

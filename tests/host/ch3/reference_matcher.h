// MPI's matching for one process, as plainly as it can be said. It shares no code with the stack.
#pragma once

#include <list>
#include <optional>

namespace reference {

inline constexpr int kAny = -1;

/// A message, or a receive, whose source and tag may be kAny.
struct Entry {
  int operation = 0;
  int source = 0;
  int tag = 0;
  int context = 0;
};

class Process {
 public:
  // Each returns the partner, or else queues the newcomer.
  std::optional<Entry> arrive(Entry message) {
    for (const Entry receive : posted) {
      if (fits(receive, message) && remove(posted, receive.operation)) return receive;
    }
    unexpected.push_back(message);
    return std::nullopt;
  }

  std::optional<Entry> post(Entry receive) {
    const std::optional<Entry> message = claim(receive);
    if (!message) posted.push_back(receive);
    return message;
  }

  [[nodiscard]] std::optional<Entry> peek(Entry wanted) const {
    for (const Entry message : unexpected) {
      if (fits(wanted, message)) return message;
    }
    return std::nullopt;
  }

  std::optional<Entry> claim(Entry wanted) {
    const std::optional<Entry> message = peek(wanted);
    if (message) remove(unexpected, message->operation);
    return message;
  }

  static bool remove(std::list<Entry>& queue, int operation) {
    return queue.remove_if([operation](Entry entry) { return entry.operation == operation; }) > 0;
  }

  std::list<Entry> posted;
  std::list<Entry> unexpected;

 private:
  static bool fits(Entry receive, Entry message) {
    return receive.context == message.context &&
           (receive.source == kAny || receive.source == message.source) &&
           (receive.tag == kAny || receive.tag == message.tag);
  }
};

}  // namespace reference

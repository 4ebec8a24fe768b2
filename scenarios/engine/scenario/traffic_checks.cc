#include "hfisim/scenarios/engine/scenario/traffic_checks.h"

#include <initializer_list>

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace hfisim {
namespace {

class EntryChecker {
 public:
  EntryChecker(const TrafficEntry& entry, const Table& table, std::string_view path,
               const Protocol& protocol)
      : entry_(entry), table_(table), path_(path), protocol_(protocol) {}

  void check() const {
    check_nodes();
    check_abilities();
    if (is_matched(entry_.op)) {
      check_tags();
      check_modes();
      check_cancels();
    } else {
      refuse_message_keys();
    }
    if (entry_.op == Operation::kAtomic) check_atomic();
    if (entry_.status) check_status(*entry_.status);
  }

 private:
  void refuse_if(bool wrong, std::string_view key, std::string_view cause) const {
    if (wrong) throw InputError(fmt::format("{}.{}: {}", path_, key, cause));
  }
  void needs(bool asked, bool offered, std::string_view key, std::string_view what) const {
    if (asked && !offered) refuse_if(true, key, fmt::format("{} has no {}", protocol_.name, what));
  }
  void refuse_keys(std::initializer_list<std::string_view> keys, std::string_view cause) const {
    for (const std::string_view key : keys) refuse_if(find(table_, key) != nullptr, key, cause);
  }

  void check_nodes() const {
    if (entry_.src == entry_.dst) {
      throw InputError(fmt::format("{}.dst = {}: a node cannot send to itself", path_, entry_.dst));
    }
    if (entry_.recv_src == entry_.dst) {
      throw InputError(
          fmt::format("{}.recv_src = {}: a node cannot receive from itself", path_, entry_.dst));
    }
  }

  void check_abilities() const {
    const Abilities& can = protocol_.can;
    const Operation op = entry_.op;
    needs(op == Operation::kWrite || op == Operation::kRead, can.remote_memory, "op", name_of(op));
    needs(op == Operation::kAtomic, can.atomics, "op", "atomics");
    needs(op == Operation::kActive, can.active_messages, "op", "active messages");
    needs(entry_.tag.has_value(), can.tags, "tag", "tags");
    needs(entry_.recv_tag.has_value(), can.tags, "recv_tag", "tags");
    needs(entry_.recv_mask.has_value(), can.tag_masks, "recv_mask", "tag masks");
    needs(!entry_.tagged, can.untagged_list || !can.tags, "tagged", "untagged messages");
    needs(entry_.scope.communicator != 0, can.communicators, "communicator", "communicators");
    needs(entry_.scope.context != 0, can.communicators, "context", "communicators");
    needs(entry_.sync, can.synchronous_send, "sync", "synchronous send");
    needs(entry_.ready, can.ready_send, "ready", "ready send");
    needs(entry_.buffered, can.buffered_send, "buffered", "buffered send");
    needs(entry_.remote_data, can.remote_data, "remote_data", "remote data");
    needs(entry_.probe.has_value(), can.probe, "probe", "probe");
    needs(entry_.probe == ProbeKind::kDiscard, can.discard, "probe", "way to discard a message");
    needs(entry_.cancel_at.has_value(), can.cancel_send, "cancel_at", "way to cancel a send");
    needs(entry_.recv_cancel_at.has_value(), can.cancel_receive, "recv_cancel_at",
          "way to cancel a receive");
    if (entry_.size_bytes > protocol_.max_message_bytes) {
      needs(true, false, "size",
            fmt::format("message longer than {} bytes", protocol_.max_message_bytes));
    }
  }

  void check_tags() const {
    const bool wants_any = entry_.recv_tag == Setting::kAny;
    if (entry_.tag > protocol_.max_tag || (entry_.recv_tag > protocol_.max_tag && !wants_any)) {
      needs(true, false, entry_.tag > protocol_.max_tag ? "tag" : "recv_tag",
            fmt::format("tag above {}", protocol_.max_tag));
    }
    refuse_if(wants_any && entry_.recv_mask, "recv_mask",
              "recv_tag = \"any\" leaves nothing to mask");
    if (entry_.tagged) return;
    refuse_keys({"tag", "recv_tag", "recv_mask", "probe"}, "it needs a tagged message");
    refuse_if(entry_.send_mode() != SendMode::kStandard, "tagged",
              "a sync, ready or buffered send needs a tagged message");
  }

  void check_modes() const {
    refuse_if(int{entry_.sync} + int{entry_.ready} + int{entry_.buffered} > 1,
              entry_.sync ? "sync" : "ready", "give only one of sync, ready and buffered");
    refuse_if(entry_.ready && entry_.probe, "probe",
              "a ready send needs its receive posted first, and a probe posts it afterwards");
    refuse_if(entry_.probe == ProbeKind::kDiscard && entry_.recv_size_bytes, "recv_size",
              "a message that is discarded has no receive");
  }

  void check_cancels() const {
    if (entry_.op == Operation::kPingPong) {
      refuse_keys({"cancel_at", "recv_cancel_at"}, "a pingpong cannot be cancelled; use a message");
    }
    if (entry_.cancel_at) {
      refuse_if(entry_.cancel_at < entry_.at, "cancel_at", "it is before `at`");
      refuse_if(entry_.blocking, "cancel_at", "a blocking send cannot be cancelled");
      refuse_if(entry_.count > entry_.outstanding, "cancel_at",
                "all of the sends must be in flight by then; raise `outstanding` to `count`");
    }
    if (entry_.recv_cancel_at) {
      refuse_if(entry_.recv_cancel_at < entry_.recv_at, "recv_cancel_at", "it is before `recv_at`");
      refuse_if(entry_.probe.has_value(), "recv_cancel_at",
                "a receive that follows a probe is matched at once");
    }
  }

  void refuse_message_keys() const {
    const std::string cause =
        fmt::format("it is for messages that are matched, and op is \"{}\"", name_of(entry_.op));
    refuse_keys({"recv_at", "recv_size", "tag", "recv_tag", "recv_src", "recv_mask", "tagged",
                 "communicator", "context", "sync", "ready", "buffered", "probe", "cancel_at",
                 "recv_cancel_at"},
                cause);
    if (entry_.op != Operation::kWrite)
      refuse_keys({"remote_data"}, "it is for messages and writes");
    if (entry_.op == Operation::kActive) {
      refuse_keys({"segments", "recv_offset"}, "an active message has no receive, and one buffer");
    }
  }

  void check_atomic() const {
    const std::size_t element = element_bytes(entry_.datatype);
    if (entry_.size_bytes == 0 || entry_.size_bytes % element != 0) {
      refuse_if(true, "size", fmt::format("it must be one or more elements of {} bytes", element));
    }
    using enum AtomicOp;
    const AtomicOp op = entry_.atomic;
    const Datatype type = entry_.datatype;
    const bool on_bits = op == kBitOr || op == kBitAnd || op == kBitXor || op == kMaskedSwap;
    const bool orders = op <= kMax || (op >= kSwapIfLessOrEqual && op <= kSwapIfGreater);
    refuse_if(on_bits && type > Datatype::kUint64, "atomic", "it needs an integer datatype");
    refuse_if(orders && type >= Datatype::kFloatComplex && type != Datatype::kLongDouble, "atomic",
              "complex numbers have no order");
  }

  void check_status(Status status) const {
    const bool is_message = entry_.op == Operation::kMessage;
    const auto only_with = [&](Status which, bool possible, std::string_view need) {
      if (status != which || possible) return;
      refuse_if(true, "status", fmt::format("\"{}\" needs {}", name_of(status), need));
    };
    const auto never_ends_so = [&](Status which, bool offered) {
      needs(status == which, offered, "status",
            fmt::format("operation that ends as \"{}\"", name_of(status)));
    };
    never_ends_so(Status::kCancelled, protocol_.can.cancel_receive);
    never_ends_so(Status::kDenied, protocol_.can.remote_memory);
    never_ends_so(Status::kRevoked, protocol_.can.communicators);
    never_ends_so(Status::kNotReady, protocol_.can.ready_send);
    only_with(Status::kTruncated, is_matched(entry_.op), "a message or a pingpong");
    only_with(Status::kCancelled, entry_.cancel_at || entry_.recv_cancel_at,
              "cancel_at or recv_cancel_at");
    only_with(Status::kDenied, entry_.bad_access.has_value(),
              "a write, read or atomic with bad_access");
    only_with(Status::kRevoked, is_message, "a message");
    only_with(Status::kNotReady, is_message && entry_.ready, "a message with ready = true");
    only_with(Status::kUnreachable, !entry_.buffered, "a send that has a completion");
    refuse_if(status == Status::kUnreachable && entry_.op == Operation::kPingPong, "status",
              "an unreachable peer answers no pingpong; use a message");
    refuse_if(status == Status::kOk && entry_.bad_access, "status",
              "with bad_access it cannot be \"ok\"");
  }

  const TrafficEntry& entry_;
  const Table& table_;
  std::string_view path_;
  const Protocol& protocol_;
};

}  // namespace

void check_traffic_entry(const TrafficEntry& entry, const Table& table, std::string_view path,
                         const Protocol& protocol) {
  EntryChecker(entry, table, path, protocol).check();
}

}  // namespace hfisim

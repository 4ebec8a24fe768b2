// Seeded comparisons with oracles that share no code with the stack.
#include <algorithm>
#include <array>

#include "tests/host/ch3/reference_matcher.h"
#include "tests/host/ch3/rig.h"

namespace hfisim::ch3::test {
namespace {

using enum PacketType;
using reference::Entry;
using reference::kAny;

constexpr int kRanks = 3;
constexpr std::size_t kReadyLimit = 150;
constexpr std::array<Scope, 3> kScopes{{{0, 0}, {0, 1}, {5, 4}}};
constexpr std::array<std::size_t, 8> kSizes{0, 1, 16, 17, 100, 101, 150, 222};

PeerId peer_of(int source) { return source == kAny ? kAnyPeer : source; }
std::uint64_t tag_of(int tag) { return tag == kAny ? kAnyTag : tag; }

/// Does the same random things to the stacks and to the reference. The script decides only when the
/// header of each message or cancel arrives. All other timing is left to the rig's cuts.
class Comparison {
 public:
  Comparison(std::uint64_t seed, std::size_t max_piece_bytes) : script_(seed, "script") {
    rig_.config.ready_limit_bytes = kReadyLimit;
    rig_.config.initial_request_reuse = 1022;
    rig_.max_piece_bytes = max_piece_bytes;
    rig_.cuts = RandomStream(seed, "cuts", max_piece_bytes);
    rig_.build(kRanks);
    rig_.join(5, {2, 0, 1});
  }

  void run(std::map<Status, int>& seen) {
    for (int step = 0; step < 250; ++step) {
      act(below(kRanks));
      trickle();
    }
    wind_up();
    for (const auto& [id, plan] : plans_) {
      judge(rig_.operations[id], plan);
      ++seen[plan.status];
    }
    rig_.expect_clean();
  }

 private:
  /// An operation, and what the reference says must become of it.
  struct Plan {
    int node = 0;
    Entry entry;
    std::size_t size = 0;
    int destination = 0;
    bool is_ready_packet = false;
    bool came_too_early = false;
    std::size_t element_bytes = 1;
    Status status = Status::kOk;
    std::optional<int> message;
  };
  struct Travelling {
    int send;
    bool is_cancel;
  };
  struct Claim {
    int node;
    std::uint64_t handle;
    int send;
  };

  int below(std::size_t bound) { return static_cast<int>(script_.below(bound)); }
  [[nodiscard]] int next_id() const { return static_cast<int>(rig_.operations.size()); }
  Entry random_wish() {
    return {next_id(), below(kRanks + 1) - 1, below(4) - 1, below(kScopes.size())};
  }

  template <class T>
  T take_any(std::vector<T>& items) {
    std::swap(items[below(items.size())], items.back());
    const T item = items.back();
    items.pop_back();
    return item;
  }

  void act(int node) {
    const int choice = below(20);
    if (choice < 5) return send(node);
    if (choice < 9) return receive(node, random_wish());
    if (choice < 11) return probe(node, choice == 10);
    if (choice == 11 && !claims_.empty()) return receive_claimed();
    if (choice == 12 && !promised_.empty()) return cancel_send();
    if (choice == 13 && !receives_.empty()) return cancel_receive(take_any(receives_));
    arrive(below(kRanks), node);
  }

  void send(int node) {
    const Entry entry{next_id(), node, below(3), below(kScopes.size())};
    const Options options{.mode = static_cast<SendMode>(below(3)),
                          .scope = kScopes[entry.context],
                          .blocking = below(2) == 0,
                          .will_cancel = below(3) == 0,
                          .segments = 1 + script_.below(2) * script_.below(5)};
    Plan& plan =
        plans_[entry.operation] = {node, entry, kSizes[below(kSizes.size())], below(kRanks)};
    plan.is_ready_packet = options.mode == SendMode::kReady && plan.size <= kReadyLimit;
    rig_.send(node, plan.destination, entry.tag, pattern(plan.size, entry.operation), options);
    if (options.will_cancel) promised_.push_back(entry.operation);
    travel({entry.operation, false});
  }

  void cancel_send() {
    const int id = take_any(promised_);
    rig_.cancel_send(plans_[id].node, rig_.operations[id]);
    travel({id, true});
  }

  void travel(Travelling item) {
    const Plan& plan = plans_[item.send];
    links_[plan.node][plan.destination].push_back(item);
    if (plan.node == plan.destination) arrive(plan.node, plan.node);
  }

  std::size_t bytes_through_next_arrival(PeerId from, PeerId to) {
    static const std::set<PacketType> matched{kEagerSend, kEagerShortSend, kEagerSyncSend,
                                              kReadySend, kRequestToSend,  kCancelSendRequest};
    return rig_.bytes_through_header(from, to, matched);
  }

  void arrive(int from, int to) {
    std::deque<Travelling>& link = links_[from][to];
    if (link.empty()) return;
    const auto [id, is_cancel] = link.front();
    link.pop_front();
    if (from != to) rig_.flow(from, to, bytes_through_next_arrival(from, to));
    Plan& sent = plans_[id];
    if (is_cancel) {
      if (reference::Process::remove(processes_[to].unexpected, id))
        sent.status = Status::kCancelled;
    } else if (const std::optional<Entry> receive = processes_[to].arrive(sent.entry)) {
      pair(receive->operation, id);
    } else {
      sent.came_too_early = sent.is_ready_packet;
    }
  }

  /// Moves payloads, replies and parts of headers.
  void trickle() {
    const auto from = static_cast<PeerId>(rig_.cuts.below(kRanks));
    const auto to = static_cast<PeerId>((from + 1 + rig_.cuts.below(kRanks - 1)) % kRanks);
    rig_.flow(
        from, to,
        std::min<std::size_t>(rig_.cuts.below(200), bytes_through_next_arrival(from, to) - 1));
  }

  Options plan_receive(int node, Entry wish) {
    const Options options{.scope = kScopes[wish.context],
                          .element_bytes = below(4) == 0 ? 4U : 1U,
                          .segments = 1 + script_.below(4)};
    plans_[wish.operation] = {.node = node,
                              .entry = wish,
                              .size = std::size_t{4} * below(80),
                              .element_bytes = options.element_bytes};
    return options;
  }

  void receive(int node, Entry wish) {
    const Options options = plan_receive(node, wish);
    rig_.receive(node, peer_of(wish.source), tag_of(wish.tag), plans_[wish.operation].size,
                 options);
    receives_.push_back(wish.operation);
    if (const std::optional<Entry> message = processes_[node].post(wish))
      pair(wish.operation, message->operation);
  }

  void receive_claimed() {
    const Claim claim = take_any(claims_);
    const int id = next_id();
    const Options options = plan_receive(claim.node, {id});
    rig_.receive_claimed(claim.node, claim.handle, plans_[id].size, options);
    pair(id, claim.send);
  }

  void cancel_receive(int id) {
    Plan& plan = plans_[id];
    rig_.cancel_receive(plan.node, rig_.operations[id], peer_of(plan.entry.source),
                        tag_of(plan.entry.tag), kScopes[plan.entry.context]);
    if (reference::Process::remove(processes_[plan.node].posted, id))
      plan.status = Status::kCancelled;
  }

  static std::size_t arriving_bytes(const Plan& sent) {
    return sent.came_too_early ? 0 : sent.size;
  }

  void probe(int node, bool claims) {
    const Entry wish = random_wish();
    const std::optional<Entry> due =
        claims ? processes_[node].claim(wish) : processes_[node].peek(wish);
    const std::optional<Sighting> seen = (rig_.*(claims ? &Rig::claim : &Rig::peek))(
        node, peer_of(wish.source), tag_of(wish.tag), kScopes[wish.context]);
    ASSERT_EQ(seen.has_value(), due.has_value());
    if (!due) return;
    EXPECT_EQ(seen->peer, due->source);
    EXPECT_EQ(seen->tag, due->tag);
    EXPECT_EQ(seen->message_bytes, arriving_bytes(plans_[due->operation]));
    if (claims) claims_.push_back({node, seen->claim, due->operation});
  }

  void pair(int receive_id, int send_id) {
    Plan& receive = plans_[receive_id];
    const Plan& sent = plans_[send_id];
    receive.message = send_id;
    if (sent.size % receive.element_bytes != 0) receive.status = Status::kMistyped;
    if (sent.size > receive.size) receive.status = Status::kTruncated;
    if (sent.came_too_early) receive.status = Status::kNotReady;
  }

  void wind_up() {
    while (!promised_.empty()) cancel_send();
    for (int to = 0; to < kRanks; ++to) {
      for (int from = 0; from < kRanks; ++from) {
        while (!links_[from][to].empty()) arrive(from, to);
      }
      for (const auto& queue = processes_[to].unexpected; !queue.empty();) {
        receive(to, {next_id(), kAny, kAny, queue.front().context});
      }
    }
    while (!claims_.empty()) receive_claimed();
    for (const int id : receives_) cancel_receive(id);
    rig_.run();
  }

  void judge(const Operation& operation, const Plan& plan) {
    ASSERT_TRUE(operation.ended(plan.status)) << "operation " << operation.id;
    if (!plan.message) return;
    const Plan& sent = plans_[*plan.message];
    EXPECT_EQ(operation.completion->peer, sent.node);
    EXPECT_EQ(operation.completion->tag, sent.entry.tag);
    EXPECT_EQ(operation.completion->message_bytes, arriving_bytes(sent));
    EXPECT_EQ(operation.data(), pattern(std::min(arriving_bytes(sent), plan.size), *plan.message));
  }

  RandomStream script_;
  Rig rig_;
  std::array<reference::Process, kRanks> processes_;
  std::array<std::array<std::deque<Travelling>, kRanks>, kRanks> links_;
  std::map<int, Plan> plans_;
  std::vector<int> promised_;
  std::vector<int> receives_;
  std::vector<Claim> claims_;
};

TEST(Ch3Property, AgreesWithAPlainMatcherHoweverTheStreamIsCut) {
  std::map<Status, int> seen;
  for (std::uint64_t seed = 0; seed < 30 && !HasFailure(); ++seed) {
    for (const std::size_t max_piece_bytes : {std::size_t{1}, std::size_t{70}, kAll}) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", pieces up to " << max_piece_bytes);
      Comparison(seed, max_piece_bytes).run(seen);
    }
  }
  for (const Status status : {Status::kOk, Status::kTruncated, Status::kCancelled,
                              Status::kNotReady, Status::kMistyped}) {
    EXPECT_GT(seen[status], 100);
  }
}

// The mutated stream goes from node 0 to node 1, where these requests are open.
constexpr std::uint32_t kRendezvousId = 0;
constexpr std::uint32_t kSyncId = 1;
constexpr std::uint32_t kCancelledId = 2;
constexpr std::uint32_t kMatchedReceiveId = 0;
constexpr std::size_t kMatchedBytes = 120;

void open_requests(Rig& rig) {
  rig.build();
  rig.send(1, 0, 0, pattern(200));
  rig.send(1, 0, 0, pattern(5), {.mode = SendMode::kSynchronous});
  rig.cancel_send(1, rig.send(1, 0, 0, pattern(5), {.will_cancel = true}));
  rig.receive(1, 0, 9, 100, {.segments = 3});
  rig.forge(0, 1, packet({kRequestToSend, {9}, 0, 0, kMatchedBytes}));
  for (const std::uint64_t tag : {1, 2, 99}) rig.receive(1, 0, tag, 20, {.segments = 2});
}

Data valid_stream() {
  return packet({kEagerSend, {1}, 1, 0, 30}, pattern(30)) + packet({kEagerSyncAck, {}, kSyncId}) +
         packet({kEagerShortSend, {2}, 0, 0, 16}) + packet({kClearToSend, {}, kRendezvousId}) +
         packet({kEagerSyncSend, {3}, 2, 0, 8}, pattern(8)) +
         packet({kRendezvousSend, {}, 0, kMatchedReceiveId}, pattern(kMatchedBytes)) +
         packet({kReadySend, {4}, 3, 0, 5}, pattern(5)) + packet({kRequestToSend, {5}, 4, 0, 999}) +
         packet({kCancelSendRequest, {3}, 2}) +
         packet({kCancelSendResponse, {}, kCancelledId, 0, 0, 1}) +
         packet({.type = kRevoke, .revoked_comm = 0x70}) + packet({kClose});
}

/// Reads the stream by the specification's offsets. Nothing if that takes more state than it keeps.
std::optional<bool> is_valid(const Data& stream) {
  std::map<std::uint64_t, std::uint64_t> awaited_ids{
      {3, kSyncId}, {6, kRendezvousId}, {7, kMatchedReceiveId}, {9, kCancelledId}};
  bool closed = false;
  for (std::size_t at = 0; at + 48 <= stream.size(); at += 48) {
    const auto number = [&](std::size_t offset, std::size_t size) {
      std::uint64_t value = 0;
      while (size-- > 0) value = value << 8 | stream[at + offset + size];
      return value;
    };
    const std::uint64_t type = number(0, 4);
    if (type == 35) {
      if (number(4, 4) != 0 || std::exchange(closed, true)) return false;
    } else if (type == 36) {
      if (number(4, 2) % 16 != 0) return false;
      if (number(4, 2) == 0) return std::nullopt;
    } else if (type == 3 || type == 6 || type == 7 || type == 9) {
      const auto awaited = awaited_ids.extract(type);
      if (!awaited || awaited.mapped() != number(4, 4) || (type == 9 && number(8, 4) > 1))
        return false;
      if (type == 7) at += kMatchedBytes;
    } else {
      const std::uint64_t context = number(14, 2);
      if (type > 9 || number(8, 4) >> 31 != 0 || context % 16 > 5 ||
          number(12, 2) > (context < 16 ? 0 : 16383))
        return false;
      if (type == 8) continue;
      const std::uint64_t size = number(type == 1 ? 16 : 24, 8);
      if (closed || size > (type == 1 ? 16 : 0xFFFFFFFF)) return false;
      if (type == 1 || type == 5) continue;
      if (size > 50000) return std::nullopt;  // it may or may not meet the budget
      at += size;
    }
  }
  return true;
}

void mutate(Data& stream, RandomStream& random) {
  const auto at = stream.begin() + static_cast<std::ptrdiff_t>(random.below(stream.size()));
  const std::uint64_t choice = random.below(10);
  if (choice == 0) {
    stream.erase(at);
  } else if (choice == 1) {
    stream.insert(at, static_cast<std::uint8_t>(random.next()));
  } else {
    *at = static_cast<std::uint8_t>(choice < 5 ? random.next() : *at ^ 1U << random.below(8));
  }
}

TEST(Ch3Property, AMutatedStreamEndsTheConnectionExactlyIfItIsInvalid) {
  ASSERT_EQ(is_valid(valid_stream()), true);
  std::map<std::optional<bool>, int> verdicts;
  for (std::uint64_t seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomStream random(seed, "mutations");
    Data stream = valid_stream();
    for (std::uint64_t left = 1 + random.below(3); left > 0; --left) mutate(stream, random);

    Rig rig;
    rig.config.unexpected_budget_bytes = 100000;
    rig.max_piece_bytes = 1 + random.below(300);
    open_requests(rig);
    rig.forge(0, 1, stream);
    const std::optional<bool> valid = is_valid(stream);
    ++verdicts[valid];
    const bool broke = !rig.endpoints[1]->inspect().closing_report().empty();
    EXPECT_EQ(broke, !valid.value_or(!broke));

    if (!broke) rig.lose(1, 0);
    for (const Operation& operation : rig.operations) EXPECT_TRUE(operation.completion);
    for (const std::string& thing : rig.held(1))
      EXPECT_NE(thing.find("unexpected"), std::string::npos) << thing;
  }
  EXPECT_GT(verdicts[true], 300);
  EXPECT_GT(verdicts[false], 300);
  EXPECT_LT(verdicts[std::nullopt], 100);
}

}  // namespace
}  // namespace hfisim::ch3::test

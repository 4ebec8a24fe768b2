// Random settings, traffic and faults. Each case follows from its seed alone; set HFISIM_PSM_SEEDS
// for a longer soak.
#include <cstdlib>

#include "hfisim/base/random.h"
#include "hfisim/host/psm/checksum.h"
#include "hfisim/host/psm/decoder.h"
#include "tests/host/psm/rig.h"

namespace hfisim::psm {
namespace {

std::uint64_t seeds() {
  const char* wanted = std::getenv("HFISIM_PSM_SEEDS");
  return wanted != nullptr ? std::stoull(wanted) : 100;
}

template <class T>
T pick(RandomStream& random, std::initializer_list<T> values) {
  return values.begin()[random.below(values.size())];
}

void vary(RandomStream& random, HfiConfig& nic, Config& host) {
  nic.pio_credits = pick(random, {16U, 320U, 320U});
  nic.sdma = random.chance(0.8);
  nic.sdma_ring_entries = pick(random, {2U, 128U});
  nic.header_suppression = random.chance(0.8);
  if (nic.sdma) {
    host.send_engine =
        pick(random, {SendEngine::kAuto, SendEngine::kAuto, SendEngine::kPio, SendEngine::kDma});
  }
  if (random.chance(0.2)) host.mtu_bytes = pick(random, {256U, 1088U});
  host.window_bytes = pick(random, {4 * kKiB, 36 * kKiB, 128 * kKiB, 4 * kMiB});
  host.flow_credits = pick(random, {1U, 5U, 64U, 64U, 1024U});
  host.tiny_limit_bytes = pick(random, {0U, 8U, 8U});
  host.pio_limit_bytes = pick(random, {0U, 16384U, 16384U});
  host.eager_limit_bytes = pick(random, {4U, 64000U, 64000U, 200'000U});
  host.blocks = pick(random, {1U, 6U, 4096U, 4096U});
  host.bounce_buffers = pick(random, {0U, 1U, 1024U});
  host.send_descriptors = pick(random, {1U, 8192U});
  host.tidflows = pick(random, {1U, 32U, 32U});
  host.dma_requests = pick(random, {1U, 8U});
  host.held_messages = pick(random, {0U, 1U, 8192U});
  host.active_slots = pick(random, {3U, 1024U});
  host.coalesce_acks = random.chance(0.7);
  host.interleave_grants = random.chance(0.3);
  host.checksum = random.chance(0.3);
  host.cca.enabled = random.chance(0.8);
  host.cca.prescan = host.cca.enabled && random.chance(0.3);
  host.one_window_per_peer = random.chance(0.2);
  host.initial_generation = pick(random, {0U, 0xF'FFFDU});
  host.initial_tidflow_sequence = pick(random, {0U, 2045U});
  host.initial_reuse_count = pick(random, {0U, 0xFFFF'FFFEU});
}

RigConfig random_config(RandomStream& random) {
  RigConfig config{.nodes = pick(random, {2U, 2U, 3U})};
  HfiConfig& nic = config.nic;
  nic.mtu_bytes = pick(random, {256U, 2048U, 4096U, 8192U, 10240U});
  nic.header_queue_entries = pick(random, {64U, 2048U});
  nic.eager_buffers = 8;
  nic.eager_buffer_bytes = pick(random, {16 * kKiB, 256 * kKiB});
  nic.expected_entries = pick(random, {8U, 64U, 2048U});
  nic.page_runs = {pick(random, {1U, 3U, 16U, 512U}), pick(random, {1U, 16U, 64U})};
  nic.extended_psn = random.chance(0.5);
  config.host.initial_psn = pick(random, {0U, 0x7FFF'FFF0U});
  config.host.initial_msgseq = pick(random, {0U, 65533U});
  config.host.expected_tid = random.chance(0.8);
  // The rest may differ from node to node.
  config.per_node = [seed = random.next(), differ = random.chance(0.5)](std::uint32_t node,
                                                                        RigConfig& own) {
    RandomStream stream(seed, "node", differ ? node : 0);
    vary(stream, own.nic, own.host);
  };
  return config;
}

Message random_message(RandomStream& random, const RigConfig& config) {
  const std::size_t near = pick<std::size_t>(
      random, {0, 4, 8, 100, config.nic.mtu_bytes, 16384, 40000, 64000, 131072, 200'000});
  Message message{.size = std::max<std::size_t>(near + random.below(7), 3) - 3};
  message.src = static_cast<std::uint32_t>(random.below(config.nodes));
  message.dst =
      (message.src + 1 + static_cast<std::uint32_t>(random.below(config.nodes - 1))) % config.nodes;
  if (random.chance(0.2)) message.recv_size = random.below(message.size + 100);
  message.recv_offset = pick<std::size_t>(random, {0, 1001, 4060, 4092}) + random.below(4);
  message.tag = random.below(2);
  if (random.chance(0.15)) message.mode = SendMode::kSynchronous;
  message.segments = pick<std::size_t>(random, {1, 1, 3});
  message.blocking = random.chance(0.3);
  return message;
}

/// The active messages of one node to another.
struct Letters {
  std::vector<Letter> requests;
  std::vector<Letter> replies;
};
using Mail = std::map<std::pair<std::uint32_t, std::uint32_t>, Letters>;

// The smallest MTU, less the checksum, leaves this much for an active message.
constexpr std::size_t kMostLetterBytes = 128;

void post_random_letter(Rig& rig, RandomStream& random, const Message& between, Mail& mail) {
  const std::size_t arguments = random.below(pick<std::size_t>(random, {2, 11}));
  const std::size_t size = random.below(pick<std::size_t>(random, {18, kMostLetterBytes + 1}));
  const Letter letter = Letter::numbered(random.below(1000), arguments, size);
  const bool wants_reply = random.chance(0.6);
  Letters& letters = mail[{between.src, between.dst}];
  letters.requests.push_back(letter);
  if (wants_reply) letters.replies.push_back(letter);
  for (const std::uint32_t end : {between.src, between.dst}) {
    rig[end].echo_limit_bytes = kMostLetterBytes;
  }
  rig.request(between.src, between.dst, letter, wants_reply);
}

void post_receive_or_claim(Rig& rig, RandomStream& random, Transfer& transfer) {
  const Message& message = transfer.message;
  Probing& probing = *rig[message.dst].endpoint->probing();
  if (const auto claimed = random.chance(0.5)
                               ? probing.claim(message.src, {message.tag}, {}, rig.now)
                               : std::nullopt) {
    rig.post_claimed(transfer, claimed->claim);
  } else {
    rig.post_receive(transfer);
  }
}

/// Sends and receives are each posted in order, so the nth of a tag must match the nth.
Mail post_random_traffic(Rig& rig, RandomStream& random, const RigConfig& config) {
  Mail mail;
  const std::size_t count = 1 + random.below(12);
  for (std::size_t made = 0; made < count; ++made) rig.prepare(random_message(random, config));
  for (std::size_t sends = 0, receives = 0; sends < count || receives < count;) {
    if (receives == count || (sends < count && random.chance(0.5))) {
      rig.post_send(rig.transfers[sends++]);
    } else {
      post_receive_or_claim(rig, random, rig.transfers[receives++]);
    }
    while (random.chance(0.5)) {
      post_random_letter(rig, random, rig.transfers[random.below(count)].message, mail);
    }
    Node& node = rig[static_cast<std::uint32_t>(random.below(config.nodes))];
    node.stalled = random.chance(0.1);
    node.port.sdma_stalled = random.chance(0.1);
    node.port.hold_credits(random.chance(0.2));
    rig.run(pick<Duration>(random, {0us, 0us, 3us, 50us, 300ms}));
    node.stalled = node.port.sdma_stalled = false;
    node.port.hold_credits(false);
  }
  return mail;
}

void damage(Rig& rig, RandomStream& random, double rate, Transit& packet) {
  const auto some_time = [&] { return pick<Duration>(random, {0us, 1us, 4us, 30us, 3ms, 200ms}); };
  if (random.chance(rate)) packet.header.set<bth::Fecn>(1);
  if (random.chance(rate)) rig.deliver_later(packet, 1us + some_time());
  if (random.chance(rate)) packet.delay = some_time();
  if (random.chance(rate)) {
    packet.link.icrc_error = true;
    packet.header.bytes[28 + random.below(28)] ^= static_cast<std::uint8_t>(random.below(256));
    if (!packet.payload.empty()) packet.payload[random.below(packet.payload.size())] ^= 0xFF;
  }
  packet.lost = random.chance(rate);
}

TEST(PsmProperty, EveryMessageArrivesIntactUnderMixedFaults) {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    RandomStream random(seed, "mixed faults");
    RigConfig config = random_config(random);
    config.connect = false;
    Rig rig(config);
    const double rate = pick(random, {0.0, 0.01, 0.05, 0.15});
    rig.tap = [&](Transit& packet) { damage(rig, random, rate, packet); };
    const auto on_every_pair = [&](auto operation) {
      std::vector<const std::optional<Completion>*> results;
      for (std::uint32_t node = 0; node < config.nodes; ++node) {
        for (std::uint32_t peer = 0; peer < config.nodes; ++peer) {
          if (peer != node) results.push_back(&(rig.*operation)(node, peer));
        }
      }
      rig.run();
      for (const auto* result : results) ASSERT_TRUE(*result && (*result)->status == Status::kOk);
    };
    for (std::uint32_t node = 0; node < config.nodes; ++node) {
      rig[node].port.during_read = [&] {
        while (random.chance(0.6) && rig.deliver_next(2us)) {
        }
      };
    }

    ASSERT_NO_FATAL_FAILURE(on_every_pair(&Rig::connect));
    const Mail mail = post_random_traffic(rig, random, config);
    rig.run(100'000s);
    ASSERT_TRUE(rig.finished());
    for (const auto& [ends, letters] : mail) {
      ASSERT_EQ(rig[ends.second].requests[ends.first], letters.requests);
      ASSERT_EQ(rig[ends.first].replies[ends.second], letters.replies);
    }
    ASSERT_NO_FATAL_FAILURE(on_every_pair(&Rig::disconnect));
    ASSERT_TRUE(rig.clean());
    for (std::uint32_t node = 0; node < config.nodes; ++node) {
      ASSERT_EQ(rig[node].count("malformed_packets") + rig[node].count("checksum_errors"), 0U);
    }
  }
}

void mutate(RandomStream& random, Transit& packet) {
  const auto change = [&](Bytes bytes) {
    std::uint8_t* word = &bytes[random.below(bytes.size() / 4) * 4];
    const auto old = load<std::uint32_t>(word);
    store<std::uint32_t>(word, pick(random, {0U, ~0U, old + 1, old - 1, old + 4, old - 4096,
                                             old ^ (1U << random.below(32))}));
  };
  const std::uint64_t kind = random.below(9);
  if (kind == 0) {
    packet.header.set<bth::Opcode>(0xC0 + random.below(24));
  } else if (kind == 1) {
    packet.payload.resize(4 * random.below(packet.payload.size() / 4 + 8));
    packet.header.set_payload_bytes(static_cast<std::uint32_t>(packet.payload.size()));
  } else if (kind == 2 && !packet.payload.empty()) {
    change(Bytes(packet.payload).first(std::min<std::size_t>(packet.payload.size(), 28)));
  } else if (kind == 3) {
    change(Bytes(packet.header.bytes).subspan(12, 12));
  } else if (kind == 4) {
    packet.header.set<bth::Fecn>(1).set<bth::Becn>(1).set<field::Flags>(random.below(8));
  } else {
    change(Bytes(packet.header.bytes).subspan(28));
  }
  // Most get past the checksum, to reach what lies behind it.
  if (packet.get<field::HasChecksum>() != 0 && packet.payload.size() >= kChecksumBytes &&
      random.chance(0.8)) {
    append_checksum(packet.header, packet.payload);
  }
}

// The NIC writes an expected payload wherever its TID says, within the registered pages. Guard
// bytes on such a page are beyond the stack's power, so they are checked where there are no TIDs.
TEST(PsmProperty, NoMutatedPacketCrashesOrOverrunsAnEndpoint) {
  std::map<std::string, std::uint64_t> reached{
      {"malformed_packets", 0}, {"unknown_packets", 0},   {"stray_packets", 0},
      {"checksum_errors", 0},   {"am_request_recv", 0},   {"am_reply_recv", 0},
      {"ccti_raised", 0},       {"congestion_pauses", 0}, {"refused_packets", 0}};
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    RandomStream random(seed, "mutation");
    RigConfig config = random_config(random);
    config.host.retry_limit = 5;
    Rig rig(config);
    // Forged packets can start an exchange that never ends, so the wire goes dead after a while.
    rig.tap = [&](Transit& packet) {
      packet.lost = rig.log.size() > 3000;
      if (packet.lost || !random.chance(packet.is(Opcode::kExpTid) ? 0.03 : 0.2)) return;
      Transit forged = packet;
      for (std::uint64_t changes = 1 + random.below(2); changes > 0; --changes) {
        mutate(random, forged);
      }
      EXPECT_FALSE(decoder().summary(forged.header.bytes).empty());
      rig.deliver_later(forged, pick<Duration>(random, {500ns, 500ns, 20us}));
      packet.lost = random.chance(0.3);
    };
    post_random_traffic(rig, random, config);
    rig.run(20s);
    rig.disconnect(0, 1);
    rig.disconnect(1, 0);
    rig.connect(0, 1);
    rig.run(20s);
    for (const Transfer& transfer : rig.transfers) {
      ASSERT_TRUE(config.host.expected_tid || transfer.guards_hold());
    }
    for (auto& [counter, total] : reached) total += rig[0].count(counter) + rig[1].count(counter);
    ASSERT_EQ(rig[0].endpoint->inspect().closing_report().empty(),
              rig[0].count("stray_packets") == 0);
  }
  for (const auto& [counter, total] : reached) EXPECT_GT(total, 0U) << counter;
}

}  // namespace
}  // namespace hfisim::psm

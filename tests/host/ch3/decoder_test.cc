// What the narrator makes of CH3's stream inside RUDP's packets.
#include "hfisim/host/ch3/decoder.h"

#include <gtest/gtest.h>

#include "hfisim/host/ch3/wire.h"
#include "hfisim/host/rudp/wire.h"

namespace hfisim::ch3 {
namespace {

class Narrated : public testing::Test {
 protected:
  std::string send(std::uint32_t sequence, ConstBytes data,
                   rudp::Opcode opcode = rudp::Opcode::kLast) {
    packet.assign(rudp::kPacketHeaderBytes, 0);
    rudp::PacketHeader{opcode, connection, rudp::Sequence{sequence}, data.size()}.write(
        packet.data());
    packet.insert(packet.end(), data.begin(), data.end());
    narrator->follow(0, 1, packet);
    return narrator->summary(packet);
  }

  const HeaderBytes eager =
      Header{.type = PacketType::kEagerSend, .match = {7, 3, 16}, .data_bytes = 96}.write();
  std::uint32_t connection = 1;
  std::unique_ptr<PacketNarrator> narrator = decoder().make_narrator();
  std::vector<std::uint8_t> packet;
};

TEST_F(Narrated, AHeaderAddsItsFieldsToRudps) {
  EXPECT_EQ(send(5, eager), "EAGER_SEND (tag 7, 96 bytes) in LAST (sequence 5)");
  NamedValues wanted = decoder().fields(packet);
  wanted.insert(wanted.end(), {{"ch3_type", 0},
                               {"ch3_tag", 7},
                               {"ch3_rank", 3},
                               {"ch3_context_id", 16},
                               {"ch3_sender_req_id", 0},
                               {"ch3_data_sz", 96}});
  EXPECT_EQ(narrator->fields(packet), wanted);
}

TEST_F(Narrated, PayloadThatLooksLikeAHeaderStaysPayloadThroughResendsAndWraps) {
  for (std::uint32_t first = 65'534; first < 200'000; first += 3) {
    for (int attempt = 1; attempt <= 2; ++attempt) {
      ASSERT_TRUE(send(first, eager).starts_with("EAGER_SEND"));
      ASSERT_TRUE(send(first + 1, eager, rudp::Opcode::kFirst).starts_with("payload 0-47 of"));
      ASSERT_TRUE(send(first + 2, eager).starts_with("payload 48-95 of EAGER_SEND in LAST"));
    }
  }
}

TEST_F(Narrated, APacketBeyondAGapIsNotGuessedAt) {
  send(0, eager);
  EXPECT_EQ(send(2, eager), "LAST (sequence 2)");
  EXPECT_EQ(send(1, eager), "payload 0-47 of EAGER_SEND in LAST (sequence 1)");
}

TEST_F(Narrated, ANewConnectionStartsWithAHeader) {
  send(0, eager);
  ++connection;
  EXPECT_TRUE(send(1, eager).starts_with("EAGER_SEND"));
}

}  // namespace
}  // namespace hfisim::ch3

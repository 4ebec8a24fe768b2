#include "hfisim/driver/api/peer_book.h"

#include <gtest/gtest.h>

namespace hfisim {
namespace {

TEST(PeerBook, ANewEntryReplacesEverySourceOfThatPeerAndOfNoOther) {
  PeerBook<char, int> book;
  book.add(1, 'a', 10);
  book.add(2, 'b', 20);
  book.add_source(2, 10);
  EXPECT_EQ(book.sender(10), 2U);
  EXPECT_EQ(book.sender(15), std::nullopt);

  book.add(2, 'c', 30);
  EXPECT_EQ(book.destination(2), 'c');
  EXPECT_EQ(book.sender(10), 1U);
  EXPECT_EQ(book.sender(20), std::nullopt);
  EXPECT_EQ(book.sender(30), 2U);
  EXPECT_THROW((void)book.destination(3), CheckFailure);
}

}  // namespace
}  // namespace hfisim

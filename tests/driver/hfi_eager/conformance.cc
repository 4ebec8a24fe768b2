// The suite of every DatagramDriver, which eager_datagrams_test.cc instantiates.
#include "tests/driver/conformance/datagram_test.cc"  // NOLINT(bugprone-suspicious-include)

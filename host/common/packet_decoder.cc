#include "hfisim/host/common/packet_decoder.h"

#include "hfisim/base/errors.h"

namespace hfisim {

std::vector<std::uint8_t> PacketDecoder::build(std::size_t /*opcode*/,
                                               const NamedValues& /*fields*/,
                                               ConstBytes /*payload*/) const {
  throw InputError("this protocol's packets cannot be built from fields; give their bytes as hex");
}

}  // namespace hfisim

#include "hfisim/host/common/packet_decoder.h"

#include "hfisim/base/errors.h"

namespace hfisim {
namespace {

class PlainNarrator final : public PacketNarrator {
 public:
  explicit PlainNarrator(const PacketDecoder& decoder) : decoder_(decoder) {}

  void follow(std::uint32_t /*src*/, std::uint32_t /*dst*/, ConstBytes /*packet*/) override {}
  [[nodiscard]] std::string summary(ConstBytes packet) const override {
    return decoder_.summary(packet);
  }
  [[nodiscard]] NamedValues fields(ConstBytes packet) const override {
    return decoder_.fields(packet);
  }

 private:
  const PacketDecoder& decoder_;
};

}  // namespace

std::unique_ptr<PacketNarrator> PacketDecoder::make_narrator() const {
  return std::make_unique<PlainNarrator>(*this);
}

std::vector<std::uint8_t> PacketDecoder::build(std::size_t /*opcode*/,
                                               const NamedValues& /*fields*/,
                                               ConstBytes /*payload*/) const {
  throw InputError("this protocol's packets cannot be built from fields; give their bytes as hex");
}

}  // namespace hfisim

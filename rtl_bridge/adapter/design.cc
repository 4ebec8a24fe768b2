#include "prelude.h"

// Verilator writes this header. It must follow the prelude.
#include <Vrtl.h>

namespace hfisim::adapter {
namespace {

template <class Word>
Word* address_of(Word& pin) {
  return &pin;
}
template <std::size_t Words>
std::uint32_t* address_of(VlWide<Words>& pin) {
  return pin.data();
}

class VerilatedDesign final : public Design {
 public:
  VerilatedDesign(VerilatedContext& context, const char* name, HfisimRtlPins& pins)
      : top_(&context, name) {
#define HFISIM_FIND_PIN(type, name) pins.name = address_of(top_.name);
    HFISIM_RTL_PINS(HFISIM_FIND_PIN)
  }

  void eval() override { top_.eval(); }
  void trace(VerilatedFstC& waves) override { top_.trace(&waves, kAllLevels); }

 private:
  static constexpr int kAllLevels = 99;
  Vrtl top_;
};

}  // namespace

std::unique_ptr<Design> make_design(VerilatedContext& context, const char* name,
                                    HfisimRtlPins& pins) {
  return std::make_unique<VerilatedDesign>(context, name, pins);
}

}  // namespace hfisim::adapter

// The stack's settings as a scenario's [host] keys.
#pragma once

#include "hfisim/base/settings.h"
#include "hfisim/host/psm/config.h"

namespace hfisim::psm {

void declare_keys(Settings& keys, Config& config);
/// Throws InputError if the settings contradict each other.
void validate(const Config& config);

}  // namespace hfisim::psm

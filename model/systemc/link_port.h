// The interface to which a NIC's link port is bound: a port of our switch, or a platform's own.
#pragma once

#include <systemc>

#include "hfisim/model/systemc/link.h"

namespace hfisim {

class LinkInterface : public LinkEnd, public virtual sc_core::sc_interface {};

using LinkPort = sc_core::sc_port<LinkInterface>;

}  // namespace hfisim

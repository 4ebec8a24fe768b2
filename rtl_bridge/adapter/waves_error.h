// The FST writer ignores its errors, so they are noted behind its back.
#pragma once

namespace hfisim::adapter {

/// The errno of its first failure since this was cleared.
inline thread_local int waves_error = 0;

}  // namespace hfisim::adapter

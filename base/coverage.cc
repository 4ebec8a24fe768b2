#include "hfisim/base/coverage.h"

namespace hfisim {
namespace {

constinit const EnrolledGroup* last_enrolled = nullptr;

std::uint32_t enrolled_bins() { return last_enrolled == nullptr ? 0 : last_enrolled->end_bin; }

}  // namespace

EnrolledGroup::EnrolledGroup(const CoverGroup& enrolled) noexcept
    : group(enrolled),
      previous(last_enrolled),
      first_bin(enrolled_bins()),
      end_bin(first_bin + group.labels(0) * group.labels(1) * group.labels(2)) {
  last_enrolled = this;
}

const EnrolledGroup* EnrolledGroup::last() { return last_enrolled; }

Coverage::Coverage() : hits_(enrolled_bins()) {}

}  // namespace hfisim

#include "hfisim/base/named_values.h"

#include <set>

namespace hfisim {

void add_missing(NamedValues& values, const NamedValues& more) {
  std::set<std::string> names;
  for (const NamedValue& value : values) names.insert(value.name);
  for (const NamedValue& value : more) {
    if (!names.contains(value.name)) values.push_back(value);
  }
}

}  // namespace hfisim

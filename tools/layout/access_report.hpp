// The reports of `banks` and `coalescing`.
#pragma once

#include <layout/analysis.hpp>
#include <ostream>

namespace weft::explorer {

void report_banks(const AccessPattern& pattern, std::ostream& out);
void report_coalescing(const AccessPattern& pattern, std::ostream& out);

}  // namespace weft::explorer

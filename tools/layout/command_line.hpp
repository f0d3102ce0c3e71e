#pragma once

#include <iosfwd>

namespace weft::explorer {

struct Terminal {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
  bool wants_colour = false;
};

inline constexpr int exit_refused = 1, exit_usage = 2;

// The whole of weft-layout. Returns its exit status.
int run(int argc, const char* const* argv, const Terminal& terminal);

}  // namespace weft::explorer
